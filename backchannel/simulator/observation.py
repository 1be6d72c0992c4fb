"""The observation: named bits that the tracker's state sets. `data.features` names them."""

import numpy as np
from numpy.typing import ArrayLike

from backchannel.data import dialog_acts as da
from backchannel.errors import InputError
from backchannel.simulator import tracker
from backchannel.simulator.acts import domain_of, each, holds_a_value, intent_of, is_real, slot_of
from backchannel.simulator.jit import rule
from backchannel.simulator.lowering import members
from backchannel.simulator.state import Dialog, DomainState, Observations
from backchannel.simulator.structs import Span
from backchannel.simulator.tables import DomainTable, WorldTable


@rule
def _show(observation: Span[int], feature: int) -> None:
    if feature != da.ABSENT:
        observation[feature] = 1


@rule
def _feature_of(world: WorldTable, act: int) -> int:
    """The bit that shows a user act."""
    if not is_real(domain_of(act)):
        return da.ABSENT
    domain = world.domains[domain_of(act)]
    slot = slot_of(act)
    if intent_of(act) == da.REQUEST:
        if holds_a_value(slot):
            return domain.slots[slot].asks_feature
        if slot == da.REF:
            return domain.asks_reference_feature
    elif intent_of(act) == da.INFORM:
        if holds_a_value(slot):
            return domain.slots[slot].informs_feature
        if slot == da.NO_SLOT:
            return domain.opener_feature
        if slot == da.CHOICE:
            return world.any_choice_feature
        if slot == da.NOT_BOOKING:
            return world.not_booking_feature
    return da.ABSENT


@rule
def is_closing(dialog: Dialog) -> bool:
    # The corpus marks thanks only in turns that say nothing else, so thanks in passing sets no bit.
    return dialog.cues & (tracker.THANKED | tracker.LEFT) != 0 and not dialog.cues & tracker.SAID_MORE


@rule
def count_feature(domain: DomainTable, state: DomainState) -> int:
    """The bit that shows how many rows match, in a domain with a table."""
    return domain.count_features[min(tracker.count_matches(domain, state), len(domain.count_features) - 1)]


@rule
def observe(world: WorldTable, dialog: Dialog, observation: Span[int]) -> None:
    for feature in range(len(observation)):
        observation[feature] = 0
    for act in each(dialog.said):
        _show(observation, _feature_of(world, act))
    if is_closing(dialog):
        _show(observation, world.closing_feature)
    for intent in members(dialog.system_moves):
        _show(observation, world.move_features[intent])
    for number in members(dialog.named):
        domain = world.domains[number]
        state = dialog.domains[number]
        for slot in members(state.stated):
            _show(observation, domain.slots[slot].stated_feature)
        for slot in members(state.open_requests):
            _show(observation, domain.slots[slot].open_feature)
        if state.reference_requested:
            _show(observation, domain.open_reference_feature)
    if is_real(dialog.topic):
        _observe_topic(world, dialog, observation)


@rule
def _observe_topic(world: WorldTable, dialog: Dialog, observation: Span[int]) -> None:
    domain = world.domains[dialog.topic]
    state = dialog.domains[dialog.topic]
    observation[domain.topic_feature] = 1
    if domain.n_rows:
        observation[count_feature(domain, state)] = 1
    observation[world.offered_feature] = state.offered
    observation[world.details_complete_feature] = tracker.has_all_details(domain, state)
    observation[world.unavailable_feature] = tracker.is_unavailable(state)
    observation[world.booked_feature] = state.referenced


def as_rows(observations: ArrayLike, n_features: int) -> Observations:
    """One observation or many, as the rows that compiled agents trust."""
    array = np.asarray(observations)
    if array.shape[-1:] != (n_features,):
        raise InputError(
            f"This agent's observations have {n_features} bits, but it got an array of shape {array.shape}. "
            "An agent plays only the schema that it was made for."
        )
    rows = np.ascontiguousarray(array, np.int8).reshape(-1, n_features)
    return rows if rows.flags.writeable else rows.copy()
