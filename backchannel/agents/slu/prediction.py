"""Tagging plain text."""

from collections.abc import Sequence
from typing import overload

from backchannel.agents.loading import AgentLike, load_slu_agent, place
from backchannel.data.predictions import Prediction
from backchannel.data.utterances import FALLBACK_INTENT, ONLY_DOMAIN, check_words, split_words
from backchannel.errors import InputError
from backchannel.protocols import SluAgent, TrainedSluAgent, tag_checked


@overload
def predict(  # type: ignore[overload-overlap]
    agent: AgentLike, text: str, *, min_confidence: float = 0.0, device: str = "cpu"
) -> Prediction: ...
@overload
def predict(
    agent: AgentLike, text: Sequence[str], *, min_confidence: float = 0.0, device: str = "cpu"
) -> list[Prediction]: ...
def predict(
    agent: AgentLike, text: str | Sequence[str], *, min_confidence: float = 0.0, device: str = "cpu"
) -> Prediction | list[Prediction]:
    """The domain, intent, slots and confidence of a sentence, or of each of many.

    An answer whose confidence is below `min_confidence` becomes "none of these": the intent `nlu_fallback`.
    """
    if not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence is a probability, from 0 to 1, and {min_confidence:g} isn't.")
    loaded = load_slu_agent(agent)
    if min_confidence and not isinstance(loaded, TrainedSluAgent):
        raise InputError("Only a model that `backchannel train` wrote has a confidence. Leave out --min-confidence.")
    place(loaded, device, None)
    answers = predict_texts(loaded, [text] if isinstance(text, str) else list(text))
    answers = [_fall_back(answer) if (answer.confidence or 0) < min_confidence else answer for answer in answers]
    return answers[0] if isinstance(text, str) else answers


def _fall_back(answer: Prediction) -> Prediction:
    """It keeps the confidence of the answer that it replaces."""
    fallback = Prediction(answer.words, ONLY_DOMAIN, FALLBACK_INTENT, ("O",) * len(answer.words))
    fallback.confidence = answer.confidence
    return fallback


def predict_texts(agent: SluAgent, texts: Sequence[str]) -> list[Prediction]:
    """The one way from text to answers, which `evaluate` takes too."""
    if isinstance(agent, TrainedSluAgent):
        return agent.predict(texts)
    sentences = [split_words(text) for text in texts]
    for number, words in enumerate(sentences, start=1):
        check_words(words, f"Utterance {number}")
    return [Prediction(*answer) for answer in tag_checked(agent, sentences)]
