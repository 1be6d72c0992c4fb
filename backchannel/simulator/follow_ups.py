"""What a replayed user does after an SLU answer, and the feedback that a detector reads from it."""

from collections.abc import Sequence

import numpy as np

from backchannel.arrays import Bools, Floats, Keys
from backchannel.data.utterances import Utterance
from backchannel.protocols import Detector, Exchange, Wording, detect, require_supplied
from backchannel.simulator.streams import unit_draws
from backchannel.simulator.user_presets import Users

SLU_ENVIRONMENT = "backchannel/SLUReplay-v0"

_TURNDOWNS = (
    *("No, that's not what I asked for.", "Stop.", "That's wrong.", "You didn't get that right."),
    *("No, wait.", "Never mind.", "That isn't it.", "No, cancel that."),
)
_RETRIES = ("{}", "I said {}", "please {}", "{} please", "no, {}", "once more, {}")
_THANKS = ("Thanks.", "Great, thank you.", "Perfect.")
_THANKING = 0.3
_FIRST_DRAW = 1000  # noise for a detector uses the draws from 0 on


def describe_answer(answer: Utterance) -> str:
    slots = ", ".join(f"{slot} {value}" for slot, value in answer.slots())
    return f"{answer.intent}: {slots}" if slots else answer.intent


def _follow_up(asked: Utterance, reacts: bool, is_right: bool, kind: float, variant: float) -> str:
    if not reacts:
        return _THANKS[int(variant * len(_THANKS))] if is_right and kind < _THANKING else ""
    if kind < 0.5:
        return _TURNDOWNS[int(variant * len(_TURNDOWNS))]
    skipped = int(2 * (kind - 0.5) * len(asked.words))  # a retry may leave out a word that is in no slot
    words = [word for place, word in enumerate(asked.words) if place != skipped or asked.tags[place] != "O"]
    return _RETRIES[int(variant * len(_RETRIES))].format(" ".join(words or asked.words))


class Reactions:
    def __init__(self, detector: Detector, users: Users) -> None:
        require_supplied(detector, ("label", "opinion", "text"), "a replay of utterances")
        self._detector, self._users = detector, users

    def judge(self, labels: Sequence[Utterance], answers: Sequence[Utterance], keys: Keys) -> tuple[Bools, Floats]:
        """Whether each answer is right, and its feedback."""
        right = np.array([answer[1:] == label[1:] for answer, label in zip(answers, labels, strict=True)])
        needs, text = self._detector.needs, None
        if "text" in needs:
            reaction, kinds, variants = (unit_draws(keys, _FIRST_DRAW + draw) for draw in range(3))
            reacts = reaction < np.where(right, self._users.noise, self._users.expressiveness)
            replies = map(_follow_up, labels, reacts.tolist(), right.tolist(), kinds.tolist(), variants.tolist())
            text = [Wording(a.text, describe_answer(a), reply) for a, reply in zip(answers, replies, strict=True)]
        known = {name: right if name in needs else None for name in ("label", "opinion")}
        return right, detect(self._detector, Exchange(keys, None, text, known["opinion"], known["label"]))
