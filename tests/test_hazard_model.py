"""The parts of the default dialog learner, against their formulas."""

from math import exp, log1p

import numpy as np
import pytest
import torch

from backchannel.agents.learners.dialog.blame import find_stalls
from backchannel.agents.learners.dialog.hazard import HazardModel
from backchannel.agents.learners.dialog.improvement import Improver, Preferences
from backchannel.agents.learners.dialog.pairs import Pairs
from backchannel.agents.network import Network
from backchannel.data.vocabulary import Vocabulary
from backchannel.feedback.logs.dialog_rows import LoggedTurns

VOCABULARY = Vocabulary(
    acts=("car-Inform-fee-1", "car-Inform-top-speed-1", "car-hire-Inform-fee-1", "general-bye-none-none"),
    features=("topic:car", "topic:car-hire", "open:car-fee", "open:car-top-speed", "open:car-hire-fee", "asks:car-fee"),
)
FEE, SPEED, HIRE_FEE, BYE = range(4)
CAR, HIRE, OPEN_FEE, OPEN_SPEED, OPEN_HIRE_FEE, ASKS_FEE = range(6)


def bits(size, *rows):
    array = np.zeros((len(rows), size), np.int8)
    for row, on in enumerate(rows):
        array[row, list(on)] = 1
    return array


def log_of(states, actions, episodes=None):
    yes = np.ones(len(states), bool)
    packed = np.packbits(bits(6, *states), axis=1), np.packbits(bits(4, *actions), axis=1)
    episodes = np.arange(len(states)) if episodes is None else np.array(episodes)
    return LoggedTurns(episodes, *packed, np.float32(yes), yes, yes, ~yes, None, VOCABULARY)


def pair(pairs, feature, act):
    [number] = np.flatnonzero((pairs.features == feature) & (pairs.acts == act))
    return number


def test_pairs_that_are_alike_share_a_group_even_if_names_hold_hyphens():
    pairs = Pairs(VOCABULARY)
    _, by_kinds, by_slot, _ = pairs.groupings
    fee, speed = pair(pairs, OPEN_FEE, FEE), pair(pairs, OPEN_SPEED, SPEED)
    hire_fee = pair(pairs, OPEN_HIRE_FEE, HIRE_FEE)
    assert by_kinds[fee] == by_kinds[speed] == by_kinds[hire_fee] != by_kinds[pair(pairs, OPEN_FEE, SPEED)]
    assert by_slot[fee] == by_slot[hire_fee] != by_slot[speed]
    assert list(pairs.acts[pairs.features == OPEN_FEE]) == [FEE, SPEED, BYE]


def test_without_sharing_no_two_pairs_share_their_kinds():
    pairs = Pairs(VOCABULARY, sharing=False)
    assert len(set(pairs.groupings[1])) == len(pairs)


def test_the_hazard_is_unmet_needs_plus_excess_harm():
    pairs = Pairs(VOCABULARY)
    model = HazardModel(pairs).requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(generator=torch.Generator().manual_seed(0))
    features, acts = (CAR, OPEN_FEE), (FEE, HIRE_FEE, BYE)
    related = (FEE, BYE)

    def softplus(value):
        return log1p(exp(value))

    def weight(weights, feature, act):
        return weights[pair(pairs, feature, act)].item() if act in related else 0

    unmet = sum(model.needs()[f].item() * exp(-sum(weight(model.reliefs(), f, a) for a in acts)) for f in features)
    harm = sum(
        softplus(model.harm_biases()[a] + sum(weight(model.harm_weights(), f, a) for f in features)) for a in acts
    )
    hazards = model(bits(6, (HIRE,), features), bits(4, (), acts))
    assert hazards.total[1].item() == pytest.approx(unmet + softplus(harm - model.tolerance().item()), rel=1e-4)
    assert hazards.unmet_needs[0] == model.needs()[HIRE]


def test_a_turn_stalls_if_the_dialog_goes_on_with_nothing_more_settled():
    states = [(CAR, OPEN_FEE, ASKS_FEE), (CAR, OPEN_FEE), (CAR,), (CAR,)]
    assert list(find_stalls(log_of(states, [()] * 4, episodes=[0, 0, 0, 1]))) == [True, False, False, False]


def choose(start_acts, logged_acts, state=(CAR, OPEN_FEE), **preferences):
    """By a model in which OPEN_FEE is the only need, and FEE or SPEED meets it. SPEED does more harm."""
    pairs = Pairs(VOCABULARY)
    model = HazardModel(pairs)
    model.needs = lambda: 3.0 * (torch.arange(6) == OPEN_FEE)
    model.reliefs = lambda: 9.0 * torch.from_numpy((pairs.features == OPEN_FEE) & (pairs.acts <= SPEED))
    model.harm_biases.forward = lambda: torch.tensor([-9.0, 1, -9, -9])
    start = Network([(np.zeros((6, 4), np.float32), np.float32(2 * bits(4, start_acts)[0] - 1))])
    log = log_of([(CAR, OPEN_FEE), (HIRE, OPEN_SPEED, OPEN_HIRE_FEE, ASKS_FEE)] * 2000, [logged_acts] * 4000)
    usual = {"act_cost": 0.3, "harm_cost": 0.9, "caution": 1.5, "min_gain": 0.03}
    improver = Improver(model, start, log, np.arange(len(log)), Preferences(**usual | preferences))
    return tuple(np.flatnonzero(improver.act(bits(6, state))))


def test_an_act_that_meets_a_need_is_added_only_with_precedents():
    assert choose((), logged_acts=(FEE,)) == (FEE,)
    assert choose((), logged_acts=()) == ()
    assert choose((), logged_acts=(), caution=0) == (FEE,)
    assert choose((), logged_acts=(FEE,), min_gain=0.9) == ()


def test_an_idle_act_is_dropped_only_if_good_turns_did_without_it():
    assert choose((FEE, BYE), logged_acts=(FEE,)) == (FEE,)
    assert choose((FEE, BYE), logged_acts=(FEE, BYE)) == (FEE, BYE)
    assert choose((FEE, BYE), logged_acts=(FEE,), act_cost=0) == (FEE, BYE)


def test_of_two_acts_that_meet_a_need_the_less_harmful_is_chosen():
    assert choose((SPEED,), logged_acts=(FEE,)) == (FEE,)
    assert choose((SPEED,), logged_acts=(FEE,), harm_cost=0) == (SPEED,)
