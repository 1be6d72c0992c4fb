"""What an agent and a detector must provide."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from backchannel.arrays import Bits, Bools, Floats, Ints, Keys
from backchannel.data.predictions import Prediction
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, Words, checked
from backchannel.errors import InputError
from backchannel.language.tokenizer import TOKENIZER, TokenizerVersion


@runtime_checkable
class Agent(Protocol):
    """A dialog policy. Rows belong to different dialogs from call to call, so it keeps no state between calls.

    One thread calls it at a time, unless it has `thread_safe = True`.
    """

    def act(self, observations: Bits) -> Bits:
        """Map observations (n, the schema's features) to actions (n, its acts) of zeros and ones."""


@runtime_checkable
class SamplingAgent(Protocol):
    """An agent that takes each act by chance. Its acts are drawn from the episode's own random stream."""

    def probabilities(self, observations: Bits) -> Floats: ...


@runtime_checkable
class SluAgent(Protocol):
    """A model of spoken language understanding, which labels sentences."""

    def tag(self, sentences: Sequence[Words]) -> Sequence[Utterance]:
        """For each tuple of words: those words, a domain, an intent and a tag for each word."""


@runtime_checkable
class TrainedSluAgent(SluAgent, Protocol):
    """What a model that `train` wrote can do besides."""

    @property
    def tokenizer(self) -> TokenizerVersion:
        """The one that split its training text."""

    def answer(self, sentences: Sequence[Words], keys: Keys | None) -> list[tuple[Utterance, list[float]]]:
        """Answers with the probability of each part."""

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...

    def has_met(self, texts: Sequence[str]) -> Bools:
        """Whether it learned from each text, with a label or in a log."""

    def labelled_rows(self, data: SluData) -> set[int]:
        """Which of the data's training utterances it was given the labels of."""

    def drew_labels_from(self, data: SluData) -> bool:
        """Whether all its labelled utterances are rows of this data."""

    def run_on(self, device: str, threads: int | None) -> None: ...


def tokenizer_of(agent: SluAgent) -> TokenizerVersion:
    return agent.tokenizer if isinstance(agent, TrainedSluAgent) else TOKENIZER


def tag_checked(agent: SluAgent, sentences: Sequence[Words]) -> list[Utterance]:
    answers = agent.tag(sentences)
    try:
        answers = [
            Utterance(tuple(words), str(domain), str(intent), tuple(tags)) for words, domain, intent, tags in answers
        ]
    except (TypeError, ValueError):
        answers = []
    if [answer.words for answer in answers] != list(sentences):
        raise InputError("An SLU agent must return (words, domain, intent, tags) for each sentence, in order.")
    # The sentences still know their text, which the agent's copies may not.
    return [
        checked(Utterance(words, *answer[1:]), "The agent's answer")
        for words, answer in zip(sentences, answers, strict=True)
    ]


class Wording(NamedTuple):
    """A system turn between two user turns, and what was said before them, oldest first."""

    request: str
    response: str
    reply: str
    earlier: tuple[str, ...] = ()


@dataclass(frozen=True)
class ActsSeen:
    observations: Bits
    actions: Bits
    next_observations: Bits
    cues: Ints
    """What stood out in each reply, as the bits that `backchannel.simulator.tracker` names."""


@dataclass(frozen=True)
class Exchange:
    """A batch of system turns and the replies to them. Only what the detector `needs` is filled in."""

    keys: Keys
    """A random key for each turn, the same in every run with the same seed."""
    acts: ActsSeen | None = None
    text: list[Wording] | None = None
    opinion: Bools | None = None
    """Whether the user truly liked each turn. No deployed system sees this."""
    label: Bools | None = None
    """Whether each turn equals its label."""


@runtime_checkable
class Detector(Protocol):
    """Turns user behaviour into feedback. One thread calls it at a time, unless it has `thread_safe = True`."""

    @property
    def needs(self) -> Collection[str]:
        """Which fields of an `Exchange` it reads: "acts", "text", "opinion" or "label"."""

    def detect(self, exchange: Exchange) -> Floats | Bools:
        """For each turn, 1 for positive feedback, 0 for negative and NaN for none."""


@runtime_checkable
class ProbabilisticDetector(Detector, Protocol):
    """A detector that also says how sure it is."""

    def probabilities(self, exchange: Exchange) -> Floats:
        """For each turn, the probability that it was good."""


class ReferenceDetector:
    """Positive only for an exact match with the label."""

    name = "reference"
    needs = ("label",)
    thread_safe = True

    def detect(self, exchange: Exchange) -> Floats:
        return np.asarray(exchange.label, np.float32)


def require_detector(detector: Detector | None) -> Detector | None:
    if detector is not None and not isinstance(detector, Detector):
        raise InputError('An environment is handed its detector, such as backchannel.load_detector("text").')
    return detector


def require_supplied(detector: Detector, supplied: Collection[str], source: str) -> None:
    lacking = sorted(set(detector.needs) - set(supplied))
    if lacking:
        raise InputError(f"This detector needs {lacking[0]!r}, but {source} gives only: {', '.join(supplied)}.")


def detect(detector: Detector, exchange: Exchange) -> Floats:
    feedback = np.asarray(detector.detect(exchange), np.float32)
    is_allowed = (feedback == 0) | (feedback == 1) | np.isnan(feedback)
    if feedback.shape != exchange.keys.shape or not is_allowed.all():
        raise InputError(
            f"A detector must return a 1, 0 or NaN for each of the {len(exchange.keys)} turns it is given."
        )
    return feedback


def detect_with_probabilities(detector: Detector, exchange: Exchange) -> tuple[Floats, Floats]:
    """Each turn's feedback, and the probability that the turn was good, which is NaN if the detector gives none."""
    feedback = detect(detector, exchange)
    if not isinstance(detector, ProbabilisticDetector):
        return feedback, np.full_like(feedback, np.nan)
    probabilities = np.asarray(detector.probabilities(exchange), np.float32)
    if probabilities.shape != feedback.shape or (probabilities < 0).any() or (probabilities > 1).any():
        raise InputError(f"A detector's `probabilities` must be from 0 to 1, one for each of {len(feedback)} turns.")
    return feedback, probabilities
