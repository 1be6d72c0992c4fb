"""Logging an SLU agent's answers to the utterances that it didn't train on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, resplit
from backchannel.errors import InputError
from backchannel.feedback.logs.format import feedback_column, make_rows
from backchannel.feedback.logs.slu_rows import utterance_table
from backchannel.protocols import SluAgent, TrainedSluAgent, tag_checked, tokenizer_of
from backchannel.simulator import streams
from backchannel.simulator.follow_ups import Reactions

_ANSWERS_AT_ONCE = 32_768


def unlabelled_part(agent: SluAgent, data: SluData) -> list[Utterance]:
    """In the agent's own words."""
    used = agent.labelled_rows(data) if isinstance(agent, TrainedSluAgent) else set()
    if len(used) == len(data.require_train()):
        raise InputError(
            f"The agent trained on all of {data.name}, so nothing is left to replay. Train it with --labelled."
        )
    tokenizer = tokenizer_of(agent)
    return [resplit(utterance, tokenizer) for number, utterance in enumerate(data.given_train) if number not in used]


def replay_rows(
    agent: SluAgent, utterances: Sequence[Utterance], samples: int | None, reactions: Reactions, seed: int
) -> Iterator[pa.Table]:
    answer = agent.answer if isinstance(agent, TrainedSluAgent) else None
    n_each = samples or 1
    if samples and answer is None:
        raise InputError("Only a model that `backchannel train` wrote can be sampled. Leave out --samples.")
    root, size = streams.root_key(seed, streams.LOGGING), _ANSWERS_AT_ONCE // n_each
    for first in range(0, len(utterances), size):
        block = utterances[first : first + size]
        episodes, sentences = first * n_each + np.arange(len(block) * n_each), [u.words for u in block]
        keys, labels = streams.episode_keys(root, episodes), [u for u in block for _ in range(n_each)]
        if answer is None:
            answers, chances = tag_checked(agent, sentences), None
        else:
            own_keys = streams.turn_keys(keys, 0, streams.AGENT).reshape(-1, n_each) if samples else None
            answers, chances = map(list, zip(*answer(sentences, own_keys), strict=True))
        right, feedback = reactions.judge(labels, answers, streams.turn_keys(keys, 0, streams.DETECTOR))
        table = utterance_table(answers)
        yield make_rows(
            "slu",
            episode=episodes,
            turn=np.zeros(len(episodes), np.int32),
            feedback=feedback_column(feedback),
            sampled=np.full(len(episodes), bool(samples)),
            terminated=np.ones(len(episodes), bool),
            truncated=np.zeros(len(episodes), bool),
            probabilities=chances if samples else [[1.0] * (2 + len(words)) for words in sentences],
            **({} if samples or chances is None else {"scores": chances}),
            truth_label=[label.label for label in labels],
            truth_feedback=right,
            text=[label.text for label in labels],
            **{name: table[name] for name in table.column_names},
        )
