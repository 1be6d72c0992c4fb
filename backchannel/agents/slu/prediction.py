"""Tagging plain text."""

from collections.abc import Sequence
from typing import overload

from backchannel.agents.loading import AgentLike, load_slu_agent, place
from backchannel.data.predictions import Prediction
from backchannel.data.utterances import check_words, split_words
from backchannel.protocols import SluAgent, TrainedSluAgent, tag_checked


@overload
def predict(agent: AgentLike, text: str, *, device: str = "cpu") -> Prediction: ...  # type: ignore[overload-overlap]
@overload
def predict(agent: AgentLike, text: Sequence[str], *, device: str = "cpu") -> list[Prediction]: ...
def predict(agent: AgentLike, text: str | Sequence[str], *, device: str = "cpu") -> Prediction | list[Prediction]:
    """The domain, intent, slots and confidence of a sentence, or of each of many."""
    loaded = load_slu_agent(agent)
    place(loaded, device, None)
    if isinstance(text, str):
        return predict_texts(loaded, [text])[0]
    return predict_texts(loaded, list(text))


def predict_texts(agent: SluAgent, texts: Sequence[str]) -> list[Prediction]:
    """The one way from text to answers, which `evaluate` takes too."""
    if isinstance(agent, TrainedSluAgent):
        return agent.predict(texts)
    sentences = [split_words(text) for text in texts]
    for number, words in enumerate(sentences, start=1):
        check_words(words, f"Utterance {number}")
    return [Prediction(*answer) for answer in tag_checked(agent, sentences)]
