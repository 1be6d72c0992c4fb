"""The kernels that start, step and replay a batch of dialogs."""

import numpy as np
from numpy.typing import NDArray

from backchannel.data import dialog_acts as da
from backchannel.simulator import agenda, ledger, reactions, tracker, user
from backchannel.simulator import state as s
from backchannel.simulator.acts import append, each, value_of
from backchannel.simulator.filling import fill_acts, list_acts
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.lowering import as_words, members, row_of
from backchannel.simulator.observation import observe
from backchannel.simulator.opinion import form_opinion
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.sampler import draw_goal
from backchannel.simulator.state import Actions, Dialog, Endings, Keys, Observations, Rows, Style, dialog_at, style_at
from backchannel.simulator.structs import Memory, Span
from backchannel.simulator.tables import Extent, WorldTable, world_at


@rule
def hear_user(world: WorldTable, dialog: Dialog) -> None:
    tracker.track_user_turn(world, dialog)
    reactions.remember_last_inform(dialog)


@rule
def _copy(source: Span[int], target: Span[int], extent: Extent) -> None:
    for word in range(extent.start, extent.end):
        target[word] = source[word]


@rule
def begin(world: WorldTable, dialogs: Memory, row: int, key: int, template: Memory) -> Dialog:
    """Begin a dialog as a copy of `template`, draw a goal if that has none, and let the user speak first."""
    dialog = dialog_at(dialogs, row)
    words = as_words(row_of(dialogs, row))
    fresh = as_words(row_of(template, 0))
    for domain in members(agenda.touched_domains(dialog) | dialog_at(template, 0).in_goal):
        _copy(fresh, words, world.domains[domain].state)
        _copy(fresh, words, world.domains[domain].values)
    _copy(fresh, words, world.header)
    dialog.key = key
    if dialog.n_domains == 0:
        draw_goal(world, dialog)
    agenda.stack_goal(world, dialog)
    agenda.speak(world, dialog)
    hear_user(world, dialog)
    return dialog


@kernel
def start(
    worlds: Memory, dialogs: Memory, rows: Rows, keys: Keys, template: Memory, observations: Observations
) -> None:
    world = world_at(worlds, 0)
    for index in range(len(rows)):
        dialog = begin(world, dialogs, rows[index], keys[index], template)
        observe(world, dialog, row_of(observations, index))


@rule
def reply(world: WorldTable, style: Style, dialog: Dialog) -> None:
    dialog.said.count = 0
    domain = agenda.first_unfinished(dialog)
    if dialog.ending == s.ONGOING:
        if dialog.turn == s.MAX_TURNS:
            dialog.ending = s.OUT_OF_TURNS
        elif domain == da.GENERAL:
            dialog.ending = s.GOAL_MET
        elif reactions.loses_patience(style, dialog):
            dialog.ending = s.GAVE_UP
    if dialog.ending == s.ONGOING:
        agenda.pursue(dialog, world.domains[domain])
        agenda.speak(world, dialog)
        reactions.show_opinion(style, dialog)
    else:
        reactions.take_leave(style, dialog, dialog.ending == s.GOAL_MET)


@rule
def _speak(world: WorldTable, dialog: Dialog) -> None:
    dialog.turn += 1
    fill_acts(world, dialog)
    for act in each(dialog.system_acts):
        ledger.enter(world, dialog, act, ledger.format_of(world, value_of(act)))
    tracker.track_system_turn(world, dialog)


@kernel
def answer(worlds: Memory, dialogs: Memory, actions: Actions) -> None:
    """Only the system's turn, for dialogs whose user isn't ours."""
    for index in range(len(dialogs)):
        dialog = dialog_at(dialogs, index)
        list_acts(row_of(actions, index), dialog.system_acts)
        _speak(world_at(worlds, 0), dialog)


@rule
def take_turn(world: WorldTable, style: Style, dialog: Dialog) -> None:
    """One system turn, of the entries listed in `dialog.system_acts`, and the user's reply."""
    _speak(world, dialog)
    user.listen(world, dialog)
    dialog.complaints = form_opinion(world, dialog)
    reply(world, style, dialog)
    hear_user(world, dialog)


@kernel
def step(
    worlds: Memory,
    styles: Memory,
    dialogs: Memory,
    rows: Rows,
    actions: Actions,
    observations: Observations,
    endings: Endings,
) -> None:
    world = world_at(worlds, 0)
    style = style_at(styles, 0)
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        dialog = dialog_at(dialogs, rows[index])
        list_acts(row_of(actions, index), dialog.system_acts)
        take_turn(world, style, dialog)
        observe(world, dialog, row_of(observations, index))
        endings[index] = dialog.ending


@kernel
def replay(
    worlds: Memory,
    dialogs: Memory,
    turns: NDArray[np.int64],
    acts: NDArray[np.int64],
    observations: Observations,
    cues: NDArray[np.int32],
) -> None:
    """Pass recorded turns through the tracker and the ledger.

    A row of `turns` has its dialog's number and how many user and system acts it takes from `acts`; -1 system acts
    means that the system had no turn. A row of `acts` has an act and the slots that its value is well formed for.
    """
    world = world_at(worlds, 0)
    position = 0
    for turn in range(len(turns)):
        dialog = dialog_at(dialogs, turns[turn, 0])
        dialog.said.count = 0
        for _ in range(turns[turn, 1]):
            append(dialog.said, acts[position, 0])
            position += 1
        tracker.track_user_turn(world, dialog)
        observe(world, dialog, row_of(observations, turn))
        cues[turn] = dialog.cues
        dialog.turn += turns[turn, 2] >= 0
        dialog.system_acts.count = 0
        for _ in range(turns[turn, 2]):
            append(dialog.system_acts, acts[position, 0])
            ledger.enter(world, dialog, acts[position, 0], acts[position, 1])
            position += 1
        tracker.track_system_turn(world, dialog)
