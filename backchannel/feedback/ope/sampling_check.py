"""Whether a log's actions can have been drawn with the propensities that it states.

An assistant that always gives its best answer, with its confidences logged as propensities, gives importance weights
that are too large. A test of their mean against its standard error misses this: the few largest weights swell the
error, and turns where the new agent disagrees pull the mean back to 1.
"""

import numpy as np

from backchannel.arrays import Floats

NEGLIGIBLE = 0.005
"""A bias in mean feedback that is too small to withhold an estimate for."""

_STAKES = (0.1, 0.5, 0.95)
_EVIDENCE = 1000
_UNLIKELY = (0.1, 0.25, 0.49)
_ROUNDING = 0.01


class Bets:
    """A test by betting, of weights whose expectation is at most 1 if the propensities are true.

    The product of 1 + stake * (weight - 1) then has an expectation of at most 1 too, however heavy the weights' tail.
    So by Markov's inequality, each stake wrongly rejects at most one log in `_EVIDENCE`.
    """

    def __init__(self) -> None:
        self._excess = 0.0
        self._log_winnings = np.zeros(len(_STAKES))

    def add(self, weights: Floats) -> None:
        excess = weights[weights != 1].astype(float) - 1
        self._excess += excess.sum()
        self._log_winnings += [np.log1p(stake * excess).sum() for stake in _STAKES]

    def weights_are_too_large(self, n_turns: int) -> bool:
        return self._excess > NEGLIGIBLE * n_turns and bool(self._log_winnings.max() > np.log(_EVIDENCE))


def favours_likely_choices(propensities: Floats, n_turns: int) -> bool:
    """`propensities` has the stated probability of each choice that was made: an act or its omission, a label, a tag.

    Where one choice has a probability of 0.9, a tenth of the draws must fall on choices with 0.1 or less. So the
    weights of an agent that always makes such a likely choice are known from the log alone.
    """
    for unlikely in _UNLIKELY:
        weights = np.where(propensities <= unlikely + _ROUNDING, 0.0, 1.0)
        np.divide(1, propensities, out=weights, where=propensities >= 1 - unlikely)
        bets = Bets()
        bets.add(weights)
        if bets.weights_are_too_large(n_turns):
            return True
    return False
