"""Tagging plain text."""

from collections.abc import Sequence

from backchannel.agents.loading import AgentLike, load_slu_agent, place
from backchannel.data.utterances import Utterance, split_words
from backchannel.envs.protocols import tag_checked, tokenizer_of


def predict(agent: AgentLike, text: str | Sequence[str], *, device: str = "cpu") -> Utterance | list[Utterance]:
    """The domain, intent and tags of a sentence, or of each of many."""
    loaded = load_slu_agent(agent)
    place(loaded, device, None)
    tokenizer = tokenizer_of(loaded)
    answers = tag_checked(
        loaded, [split_words(sentence, tokenizer) for sentence in ([text] if isinstance(text, str) else text)]
    )
    return answers[0] if isinstance(text, str) else answers
