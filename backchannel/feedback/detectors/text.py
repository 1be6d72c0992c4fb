"""The `text` detector: it adds up the signs in an exchange's words, and needs no fitting and no download."""

import functools

import numpy as np

from backchannel.arrays import Floats
from backchannel.feedback.detectors.signs import Sign, find_signs
from backchannel.protocols import Exchange, Wording

PRIOR = 1.2
"""The log odds that a turn with no sign was good."""
WEIGHTS = {
    Sign.COMPLAINS: -4.2,
    Sign.ASKS_FOR_HUMAN: -3.0,
    Sign.INTERRUPTS: -2.6,
    Sign.REJECTS: -3.8,
    Sign.DEMURS: -1.5,
    Sign.AMENDS: -3.0,
    Sign.CLARIFIES: -2.4,
    Sign.INSISTS: -3.6,
    Sign.REPEATS: -2.4,
    Sign.REPHRASES: -2.4,
    Sign.RESEMBLES: -1.2,
    Sign.RETURNS: -2.0,
    Sign.ACCEPTS: 1.8,
    Sign.CLOSES: 0.5,
    Sign.NOT_UNDERSTOOD: -4.2,
    Sign.MISQUOTES: -2.2,
    Sign.SUBSTITUTES: -0.9,
    Sign.LOOPS: -1.7,
    Sign.ECHOES: 0.6,
    Sign.NOTHING_ASKED: -1.2,
}
"""What each sign adds to those log odds."""
NEGATIVE_BELOW = 0.4
POSITIVE_ABOVE = 0.6


class TextDetector:
    name = "text"
    needs = ("text",)
    thread_safe = True

    def probabilities(self, exchange: Exchange) -> Floats:
        assert exchange.text is not None
        turns = (turn._replace(earlier=tuple(turn.earlier)) for turn in exchange.text)
        log_odds = np.array(list(map(_log_odds, turns)), np.float32)
        probabilities: Floats = 1 / (1 + np.exp(-log_odds))
        return probabilities

    def detect(self, exchange: Exchange) -> Floats:
        probabilities = self.probabilities(exchange)
        feedback = np.full_like(probabilities, np.nan)
        feedback[probabilities < NEGATIVE_BELOW] = 0
        feedback[probabilities > POSITIVE_ABOVE] = 1
        return feedback


@functools.lru_cache(maxsize=2048)  # a batch is asked for its feedback, and then for its probabilities
def _log_odds(turn: Wording) -> float:
    return PRIOR + sum(WEIGHTS[sign] for sign in set(find_signs(turn)))
