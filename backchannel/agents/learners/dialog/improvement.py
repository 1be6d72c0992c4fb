"""Choosing better acts than the start's, by a hazard model and by what the log has tried.

utility(s, a) = exp(-hazard(s, a) - the cost of each act taken - the doubt of each departure from the start)
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from backchannel.agents.learners.dialog.hazard import HazardModel
from backchannel.agents.learners.dialog.pairs import Entries, Pairs
from backchannel.agents.network import Network
from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns

_HALF_COST_HARM = 0.84
"""A harm this large costs half of `harm_cost`. The cost levels off, so that an act which is needed stays affordable."""
_LEAST_NOVELTY = 0.15
"""Of an added act, so that none replaces one of the start's for a difference that may be noise."""
_DOUBT_OF_DROPPING = 0.2
"""Relative to that of adding. Its counts are of departures alone, so they are far lower."""
_MAX_COUNTED_TURNS = 60_000
_MAX_FLIPS = 30
_MIN_FLIP_GAIN = 1e-3
_MAX_RELIEF = 30.0
"""exp(relief) must fit in 32 bits."""
_DECISIONS_AT_ONCE = 1 << 17
"""The arrays of a search then stay in the processor's cache."""


@dataclass(frozen=True)
class Preferences:
    act_cost: float
    harm_cost: float
    caution: float
    min_gain: float


def _softplus(values: Floats) -> Floats:
    return torch.nn.functional.softplus(torch.from_numpy(values)).numpy()


def _sparse(bits: Bits | Bools) -> csr_array:
    entries = Entries.of(bits.view(np.int8))
    offsets = np.searchsorted(entries.turns, np.arange(len(bits) + 1))
    return csr_array((np.ones(len(entries.bits), np.float32), entries.bits, offsets), bits.shape)


class Precedents:
    """How often a decision about each act went well, with each feature on and with it off."""

    def __init__(self, pairs: Pairs, observations: csr_array, decisions: csr_array) -> None:
        when_on = (observations.T @ decisions).tocsr()[pairs.features, pairs.acts]
        when_off = decisions.sum(axis=0)[pairs.acts] - when_on

        def variances(counts: Floats) -> csr_array:
            """Pairs that are alike vouch for each other: those of the same kinds, and those of the same slot too."""
            pooled = [np.bincount(grouping, counts)[grouping] for grouping in pairs.groupings[1:3]]
            return pairs.matrix(np.mean(1 / (1 + np.array(pooled)), axis=0))

        off_variances = variances(when_off)
        self._with_all_off = off_variances.sum(axis=0)
        self._changes = variances(when_on) - off_variances

    def novelty(self, observations: csr_array) -> Floats:
        """By state and act. It is at least 1 if the decision never went well beside one of the state's bits."""
        variances: Floats = self._with_all_off + (observations @ self._changes).toarray()
        return np.sqrt(variances.clip(min=0))


class _Terms(NamedTuple):
    """All that the utility of any acts takes, in some states."""

    needs: Floats
    harms: Floats
    costs: Floats
    """Of taking each act rather than leaving it out. The doubt of dropping an act counts here as a reward for it."""
    cost_of_silence: Floats
    start_actions: Bools


class Improver:
    def __init__(
        self, model: HazardModel, start: Network, log: LoggedTurns, good_rows: Ints, preferences: Preferences
    ) -> None:
        """`good_rows` are the turns of the log that went well."""
        self._start = start
        self._preferences = preferences
        pairs = model.pairs
        reliefs = model.reliefs().numpy(force=True).clip(max=_MAX_RELIEF)
        self._needs = model.needs().numpy(force=True)
        self._reliefs_by_act = pairs.matrix(reliefs).T.tocsr()
        self._share_met = pairs.matrix(-np.expm1(-reliefs))
        self._growth_if_dropped = pairs.matrix(np.expm1(reliefs))
        self._harm_weights = pairs.matrix(model.harm_weights().numpy(force=True))
        self._harm_biases = model.harm_biases().numpy(force=True)
        self._tolerance = model.tolerance().item()

        rows = good_rows[:: len(good_rows) // _MAX_COUNTED_TURNS + 1]
        observations = log.observations(rows)
        actions = log.actions(rows)
        self._taken = Precedents(pairs, _sparse(observations), _sparse(actions))
        self._dropped = Precedents(pairs, _sparse(observations), _sparse(start.act(observations) > actions))

    def act(self, observations: Bits) -> Bits:
        """The best acts that a search finds, or the start's where those gain less than `min_gain`."""
        chosen = []
        block_size = max(_DECISIONS_AT_ONCE // self._start.n_acts, 1)
        for first in range(0, len(observations), block_size):
            terms = self._terms(observations[first : first + block_size])
            found = self._search(terms)
            gains = self._utility(terms, found) - self._utility(terms, terms.start_actions)
            is_better = gains > self._preferences.min_gain
            chosen.append(np.where(is_better[:, None], found, terms.start_actions))
        return np.concatenate(chosen).view(np.int8)

    def _terms(self, observations: Bits) -> _Terms:
        preferences = self._preferences
        states = _sparse(observations)
        start_actions = self._start.act(observations) > 0
        harms = _softplus(self._harm_biases + (states @ self._harm_weights).toarray())
        costs = preferences.act_cost + preferences.harm_cost * harms**2 / (_HALF_COST_HARM**2 + harms**2)
        doubt_of_adding = preferences.caution * (_LEAST_NOVELTY + self._taken.novelty(states)) * ~start_actions
        doubt_of_dropping = preferences.caution * _DOUBT_OF_DROPPING * self._dropped.novelty(states) * start_actions
        costs += doubt_of_adding - doubt_of_dropping
        return _Terms(observations * self._needs, harms, costs, doubt_of_dropping.sum(axis=1), start_actions)

    def _unmet(self, needs: Floats, actions: Bools) -> Floats:
        unmet: Floats = needs * np.exp(-(_sparse(actions) @ self._reliefs_by_act).toarray())
        return unmet

    def _utility(self, terms: _Terms, actions: Bools) -> Floats:
        excess_harm = _softplus((terms.harms * actions).sum(axis=1) - self._tolerance)
        hazards = self._unmet(terms.needs, actions).sum(axis=1) + excess_harm
        utility: Floats = np.exp(-hazards - terms.cost_of_silence - (terms.costs * actions).sum(axis=1))
        return utility

    def _search(self, terms: _Terms) -> Bools:
        """From no acts, add or drop the one that raises the utility most, until none does."""
        actions = np.zeros_like(terms.start_actions)
        rows = np.arange(len(actions))
        for _ in range(_MAX_FLIPS):
            taken = actions[rows]
            harms = terms.harms[rows]
            signs = np.where(taken, np.float32(-1), np.float32(1))
            unmet = csr_array(self._unmet(terms.needs[rows], taken))
            met_by_adding = (unmet @ self._share_met).toarray()
            lost_by_dropping = (unmet @ self._growth_if_dropped).toarray()
            excess = (harms * taken).sum(axis=1, keepdims=True) - self._tolerance
            added_harm = _softplus(excess + signs * harms) - _softplus(excess)
            log_gains = np.where(taken, -lost_by_dropping, met_by_adding) - added_harm - signs * terms.costs[rows]

            improves = log_gains.max(axis=1) > _MIN_FLIP_GAIN
            rows = rows[improves]
            if not len(rows):
                break
            actions[rows, log_gains.argmax(axis=1)[improves]] ^= True
        return actions
