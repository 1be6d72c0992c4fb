"""The expert's rules, and the table that tells them a schema's acts and features."""

from collections.abc import Iterable
from typing import NamedTuple

from backchannel.data import dialog_acts as da
from backchannel.data.features import BySlot, Features
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.simulator.acts import append
from backchannel.simulator.bits import mask_of
from backchannel.simulator.engine import begin, take_turn
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.lowering import members, reader, row_of
from backchannel.simulator.observation import count_feature, is_closing
from backchannel.simulator.state import (
    ONGOING,
    Actions,
    ActList,
    Dialog,
    Keys,
    Observations,
    Statuses,
    style_at,
    verdict_at,
)
from backchannel.simulator.strict import judge
from backchannel.simulator.structs import Bits, Int32, Memory, Span, Struct
from backchannel.simulator.tables import WorldTable, world_at
from backchannel.simulator.tracker import has_all_details, is_unavailable


class Situation(NamedTuple):
    """All that the expert reads of an observation, about one topic."""

    has_no_match: bool
    is_unavailable: bool
    has_all_details: bool
    open_requests: int  # a set of slots
    stated: int  # a set of slots


class Prompt(Struct):
    """An act, and the feature that calls for it."""

    feature: Int32
    act: Int32


class Prompts(Struct):
    slots: Bits  # those that have one
    by_slot: Span[Prompt]


class DomainScript(Struct):
    topic_feature: Int32
    no_match_feature: Int32
    no_offer: Int32
    book: Int32
    no_book: Int32
    answers: Prompts
    questions: Prompts  # each is asked while its feature is missing
    introduction: Span[Int32]
    possible_acts: Span[Int32]  # all that the expert may take on this topic, in order


class Script(Struct):
    closing_feature: Int32
    unavailable_feature: Int32
    details_complete_feature: Int32
    bye: Int32
    domains: Span[DomainScript]


_script_at = reader(Script)


def write_script(ontology: Ontology, features: Features) -> Memory:
    script = Script.new()
    script.closing_feature = features.closing
    script.unavailable_feature = features.unavailable
    script.details_complete_feature = features.details_complete
    script.bye = ontology.entry(da.BYE, da.GENERAL, da.NO_SLOT)
    script.reserve("domains", len(ontology.domains))
    for stored, domain in zip(script.domains, ontology.domains, strict=True):
        _write_domain(stored, domain, ontology, features)
    return script.memory()


def _write_domain(script: DomainScript, domain: Domain, ontology: Ontology, features: Features) -> None:
    def first_of(*acts: tuple[int, int, int]) -> int:
        return next((entry for act in acts if (entry := ontology.entry(*act)) != da.ABSENT), da.ABSENT)

    def entries(intent: int, slots: Iterable[Slot]) -> list[int]:
        return [ontology.entry(intent, own, slot.number) for slot in slots]

    def write_prompts(prompts: Prompts, by_slot: BySlot, intent: int, slots: tuple[Slot, ...]) -> None:
        prompts.slots = mask_of(slot.number for slot in slots)
        prompts.reserve("by_slot", len(domain.slots))
        for slot, entry in zip(slots, entries(intent, slots), strict=True):
            prompt = prompts.by_slot[slot.number]
            prompt.feature = by_slot[own, slot.number]
            prompt.act = entry

    own = domain.number
    script.topic_feature = features.topics[own]
    script.no_match_feature = features.counts[own][0] if domain.has_table else da.ABSENT
    script.no_offer = first_of((da.NO_OFFER, own, da.NO_SLOT), (da.INFORM, own, da.CHOICE))  # zero says the same
    script.book = first_of((da.BOOK, own, da.REF), (da.BOOK, da.BOOKING, da.REF))
    script.no_book = first_of((da.NO_BOOK, own, da.NO_SLOT), (da.NO_BOOK, da.BOOKING, da.NO_SLOT))
    write_prompts(script.answers, features.open, da.INFORM, domain.requests)
    write_prompts(script.questions, features.stated, da.REQUEST, domain.required)
    invented = [slot for slot in domain.requests if slot not in domain.constraints]
    if domain.key:
        introduction = entries(da.INFORM, [domain.key])
    elif domain.has_table and domain.naming_slot in domain.attributes:
        introduction = entries(da.INFORM, filter(None, [domain.naming_slot]))
    elif not domain.has_table and invented:
        introduction = entries(da.INFORM, invented)
    elif not domain.has_table and not domain.requests and domain.constraints == domain.required:
        introduction = entries(da.REQUEST, domain.details)
    else:
        introduction = [first_of((da.OFFER_BOOK, own, da.NO_SLOT), (da.INFORM, own, da.NO_SLOT))]
    script.store("introduction", introduction)
    possible_acts = {script.no_offer, script.book, script.no_book, *introduction}
    possible_acts.update(entries(da.INFORM, domain.requests), entries(da.REQUEST, domain.required))
    possible_acts.add(ontology.entry(da.BYE, da.GENERAL, da.NO_SLOT))
    script.store("possible_acts", sorted(possible_acts - {da.ABSENT}))


@rule
def _take(action: Span[int], act: int) -> None:
    if act != da.ABSENT:
        action[act] = 1


@rule
def _take_each(prompts: Prompts, slots: int, action: Span[int]) -> bool:
    """Take the act of each of these slots that has one, and say whether there was any."""
    prompted = slots & prompts.slots
    for slot in members(prompted):
        _take(action, prompts.by_slot[slot].act)
    return prompted != 0


@rule
def _respond(domain: DomainScript, situation: Situation, action: Span[int]) -> None:
    if situation.has_no_match:
        _take(action, domain.no_offer)
        return
    answered = _take_each(domain.answers, situation.open_requests, action)
    if situation.is_unavailable:
        _take(action, domain.no_book)
    elif situation.has_all_details:
        _take(action, domain.book)
    elif not answered and not _take_each(domain.questions, ~situation.stated, action):
        for act in domain.introduction:
            _take(action, act)


@rule
def _shown_slots(prompts: Prompts, observation: Span[int]) -> int:
    shown = 0
    for slot in members(prompts.slots):
        is_shown = observation[prompts.by_slot[slot].feature] != 0
        shown |= int(is_shown) << slot  # a branch here would often be mispredicted
    return shown


@rule
def _read_situation(script: Script, domain: DomainScript, observation: Span[int]) -> Situation:
    return Situation(
        has_no_match=domain.no_match_feature != da.ABSENT and observation[domain.no_match_feature] != 0,
        is_unavailable=observation[script.unavailable_feature] != 0,
        has_all_details=observation[script.details_complete_feature] != 0,
        open_requests=_shown_slots(domain.answers, observation),
        stated=_shown_slots(domain.questions, observation),
    )


@kernel
def decide_all(scripts: Memory, observations: Observations, actions: Actions) -> None:
    script = _script_at(scripts, 0)
    for row in range(len(observations)):
        observation = row_of(observations, row)
        action = row_of(actions, row)
        if observation[script.closing_feature]:
            _take(action, script.bye)
            continue
        for domain in script.domains:
            if observation[domain.topic_feature]:
                _respond(domain, _read_situation(script, domain, observation), action)


@rule
def _tracked_situation(world: WorldTable, dialog: Dialog) -> Situation:
    """What `_read_situation` would find in this dialog's observation."""
    domain = world.domains[dialog.topic]
    state = dialog.domains[dialog.topic]
    return Situation(
        has_no_match=domain.n_rows > 0 and count_feature(domain, state) == domain.count_features[0],
        is_unavailable=is_unavailable(state),
        has_all_details=has_all_details(domain, state),
        open_requests=state.open_requests,
        stated=state.stated,
    )


@rule
def _move_acts(possible_acts: Span[int], action: Span[int], spoken: ActList) -> None:
    """List the acts that were taken, and leave the action empty."""
    spoken.count = 0
    for act in possible_acts:
        if action[act]:
            action[act] = 0
            append(spoken, act)


@kernel
def finish_dialogs(
    scripts: Memory,
    actions: Actions,
    worlds: Memory,
    styles: Memory,
    dialogs: Memory,
    keys: Keys,
    template: Memory,
    verdicts: Memory,
    statuses: Statuses,
) -> None:
    """Begin, play and judge each episode. `actions` is an empty one, to work in.

    No observation is written or read and no whole action is scanned, as their lengths grow with the schema.
    """
    script = _script_at(scripts, 0)
    world = world_at(worlds, 0)
    style = style_at(styles, 0)
    action = row_of(actions, 0)
    for index in range(len(keys)):
        dialog = begin(world, dialogs, index % len(dialogs), keys[index], template)
        while dialog.ending == ONGOING:
            domain = script.domains[dialog.topic]
            if is_closing(dialog):
                _take(action, script.bye)
            else:
                _respond(domain, _tracked_situation(world, dialog), action)
            _move_acts(domain.possible_acts, action, dialog.system_acts)
            take_turn(world, style, dialog)
        judge(world, dialog, verdict_at(verdicts, index), row_of(statuses, index))
