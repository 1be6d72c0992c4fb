"""The expert's rules, and the table that tells them a schema's acts and features."""

from collections.abc import Iterable

from backchannel.data import dialog_acts as da
from backchannel.data.features import BySlot, Features
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.simulator.engine import take_turn
from backchannel.simulator.jit import kernel, rule
from backchannel.simulator.lowering import reader, row_of
from backchannel.simulator.prefetch import prefetch_after
from backchannel.simulator.state import ONGOING, Actions, Observations, Rows, dialog_at, style_at
from backchannel.simulator.structs import Int32, Memory, Span, Struct
from backchannel.simulator.tables import world_at


class Prompt(Struct):
    """An act, and the feature that calls for it."""

    feature: Int32
    act: Int32


class DomainScript(Struct):
    topic_feature: Int32
    no_match_feature: Int32
    no_offer: Int32
    book: Int32
    no_book: Int32
    answers: Span[Prompt]
    questions: Span[Prompt]  # each is asked while its feature is missing
    introduction: Span[Int32]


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

    def write_prompts(name: str, by_slot: BySlot, intent: int, slots: tuple[Slot, ...]) -> None:
        script.reserve(name, len(slots))
        for prompt, slot, entry in zip(getattr(script, name), slots, entries(intent, slots), strict=True):
            prompt.feature = by_slot[own, slot.number]
            prompt.act = entry

    own = domain.number
    script.topic_feature = features.topics[own]
    script.no_match_feature = features.counts[own][0] if domain.has_table else da.ABSENT
    script.no_offer = first_of((da.NO_OFFER, own, da.NO_SLOT), (da.INFORM, own, da.CHOICE))  # zero says the same
    script.book = first_of((da.BOOK, own, da.REF), (da.BOOK, da.BOOKING, da.REF))
    script.no_book = first_of((da.NO_BOOK, own, da.NO_SLOT), (da.NO_BOOK, da.BOOKING, da.NO_SLOT))
    write_prompts("answers", features.open, da.INFORM, domain.requests)
    write_prompts("questions", features.stated, da.REQUEST, domain.required)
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


@rule
def _take(action: Span[int], act: int) -> None:
    if act != da.ABSENT:
        action[act] = 1


@rule
def _take_where(prompts: Span[Prompt], shown: int, observation: Span[int], action: Span[int]) -> bool:
    """Take each act whose feature has the value `shown`, and say whether there was any."""
    took = False
    for prompt in prompts:
        if observation[prompt.feature] == shown:
            _take(action, prompt.act)
            took = True
    return took


@rule
def _respond(script: Script, domain: DomainScript, observation: Span[int], action: Span[int]) -> None:
    if domain.no_match_feature != da.ABSENT and observation[domain.no_match_feature]:
        _take(action, domain.no_offer)
        return
    answered = _take_where(domain.answers, 1, observation, action)
    if observation[script.unavailable_feature]:
        _take(action, domain.no_book)
    elif observation[script.details_complete_feature]:
        _take(action, domain.book)
    elif not answered and not _take_where(domain.questions, 0, observation, action):
        for act in domain.introduction:
            _take(action, act)


@rule
def _decide(script: Script, observation: Span[int], action: Span[int]) -> None:
    if observation[script.closing_feature]:
        _take(action, script.bye)
        return
    for domain in script.domains:
        if observation[domain.topic_feature]:
            _respond(script, domain, observation, action)


@kernel
def decide_all(scripts: Memory, observations: Observations, actions: Actions) -> None:
    for row in range(len(observations)):
        _decide(_script_at(scripts, 0), row_of(observations, row), row_of(actions, row))


@kernel
def finish_dialogs(
    scripts: Memory,
    worlds: Memory,
    styles: Memory,
    dialogs: Memory,
    rows: Rows,
    observations: Observations,
    actions: Actions,
) -> None:
    """Play each dialog to its end. `actions` is room for one."""
    script = _script_at(scripts, 0)
    world = world_at(worlds, 0)
    style = style_at(styles, 0)
    action = row_of(actions, 0)
    for index in range(len(rows)):
        prefetch_after(dialogs, rows, index)
        dialog = dialog_at(dialogs, rows[index])
        observation = row_of(observations, index)
        while dialog.ending == ONGOING:
            for act in range(len(action)):
                action[act] = 0
            _decide(script, observation, action)
            take_turn(world, style, dialog, action, observation)
