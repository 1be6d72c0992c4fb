"""The kernels that start, step and replay a batch of dialogs."""

from backchannel.data import ontology as o
from backchannel.simulator import agenda, ledger, reactions, tracker, user
from backchannel.simulator import state as s
from backchannel.simulator.acts import value_of
from backchannel.simulator.filling import fill_action
from backchannel.simulator.jit import kernel, rule, wide
from backchannel.simulator.observation import observe
from backchannel.simulator.opinion import form_opinion
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.sampler import draw_goal
from backchannel.simulator.state import Array, Record


@rule
def _hear_user(dialog: Record) -> None:
    tracker.track_user_turn(dialog)
    reactions.remember_last_inform(dialog)


@kernel
def start(
    worlds: Array, dialogs: Array, words: Array, rows: Array, keys: Array, template: Array, observations: Array
) -> None:
    """Begin each dialog as a copy of `template`, draw a goal if that has none, and let the user speak first.

    `words` is `dialogs` again, and `template` one dialog, as 64-bit words.
    """
    world = worlds[0]
    for index in range(len(rows)):
        dialog, own_words = dialogs[rows[index]], words[rows[index]]
        for word in range(s.CLEARED_WORDS):
            own_words[word] = template[word]
        dialog.key = keys[index]
        if dialog.n_domains == 0:
            draw_goal(world, dialog)
        agenda.stack_goal(dialog)
        agenda.speak(dialog)
        _hear_user(dialog)
        observe(world, dialog, observations[index])


@rule
def _reply(style: Record, dialog: Record) -> None:
    domain = agenda.first_unfinished(dialog)
    if dialog.ending == s.ONGOING:
        if dialog.turn == s.MAX_TURNS:
            dialog.ending = s.OUT_OF_TURNS
        elif domain == o.GENERAL:
            dialog.ending = s.GOAL_MET
        elif reactions.loses_patience(style, dialog):
            dialog.ending = s.GAVE_UP
    if dialog.ending == s.ONGOING:
        agenda.pursue(dialog, domain)
        agenda.speak(dialog)
        reactions.show_opinion(style, dialog)
    else:
        reactions.take_leave(style, dialog, dialog.ending == s.GOAL_MET)


@rule
def _speak(world: Record, dialog: Record, action: Array) -> None:
    dialog.turn += 1
    fill_action(world, dialog, action)
    for position in range(dialog.n_system_acts):
        act = dialog.system_acts[position]
        ledger.enter(world, dialog, act, wide(world.formats[min(value_of(act), s.MAX_VALUES - 1)]))
    tracker.track_system_turn(dialog)


@kernel
def answer(worlds: Array, dialogs: Array, actions: Array) -> None:
    """Only the system's turn, for dialogs whose user isn't ours."""
    for index in range(len(dialogs)):
        _speak(worlds[0], dialogs[index], actions[index])


@rule
def take_turn(world: Record, style: Record, dialog: Record, action: Array, observation: Array) -> None:
    """One system turn and the user's reply, which `observation` then shows."""
    _speak(world, dialog, action)
    dialog.n_said = 0
    user.listen(dialog)
    dialog.complaints = form_opinion(world, dialog)
    _reply(style, dialog)
    _hear_user(dialog)
    observe(world, dialog, observation)


@kernel
def step(
    worlds: Array, styles: Array, dialogs: Array, rows: Array, actions: Array, observations: Array, endings: Array
) -> None:
    world = worlds[0]
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        dialog = dialogs[rows[index]]
        take_turn(world, styles[0], dialog, actions[index], observations[index])
        endings[index] = dialog.ending


@kernel
def replay(worlds: Array, dialogs: Array, turns: Array, acts: Array, observations: Array, cues: Array) -> None:
    """Pass recorded turns through the tracker and the ledger.

    A row of `turns` has its dialog's number and how many user and system acts it takes from `acts`; -1 system acts
    means that the system had no turn. A row of `acts` has an act and the slots that its value is well formed for.
    """
    world = worlds[0]
    position = 0
    for turn in range(len(turns)):
        dialog = dialogs[turns[turn, 0]]
        dialog.n_said = turns[turn, 1]
        for index in range(dialog.n_said):
            dialog.said[index] = acts[position + index, 0]
        position += dialog.n_said
        tracker.track_user_turn(dialog)
        observe(world, dialog, observations[turn])
        cues[turn] = dialog.cues
        dialog.turn += turns[turn, 2] >= 0
        dialog.n_system_acts = max(turns[turn, 2], 0)
        for index in range(dialog.n_system_acts):
            dialog.system_acts[index] = acts[position + index, 0]
            ledger.enter(world, dialog, acts[position + index, 0], acts[position + index, 1])
        position += dialog.n_system_acts
        tracker.track_system_turn(dialog)
