"""Logging an SLU agent's answers to the utterances that it didn't train on, and exporting them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.agents.loading import place
from backchannel.arrays import Keys
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, Words, resplit
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError
from backchannel.feedback.logs.format import Manifest, feedback_column, make_rows, plain_rows
from backchannel.feedback.logs.slu_rows import utterance_table
from backchannel.protocols import SluAgent, TrainedSluAgent, tag_checked, tokenizer_of
from backchannel.simulator import streams
from backchannel.simulator.follow_ups import SLU_ENVIRONMENT, Reactions
from backchannel.tasks.base import LoggingOptions, LogRows

_ANSWERS_AT_ONCE = 32_768


def replay(agent: SluAgent, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None) -> LogRows:
    utterances = load_slu_data(data)
    manifest.data = utterances.name
    manifest.data_checksum = utterances.checksum
    manifest.environment = SLU_ENVIRONMENT
    manifest.users = options.users
    place(agent, options.device, options.threads)
    reactions = Reactions(options.detector, options.users)
    return LogRows(_replay_rows(agent, _unlabelled_part(agent, utterances), samples, reactions, options.seed))


def _unlabelled_part(agent: SluAgent, data: SluData) -> list[Utterance]:
    """Split by the agent's own tokenizer."""
    used = agent.labelled_rows(data) if isinstance(agent, TrainedSluAgent) else set()
    if len(used) == len(data.require_train()):
        raise InputError(
            f"The agent trained on all of {data.name}, so nothing is left to replay. Train it with --labelled."
        )
    tokenizer = tokenizer_of(agent)
    return [resplit(utterance, tokenizer) for number, utterance in enumerate(data.given_train) if number not in used]


def _answer(
    agent: SluAgent, sentences: Sequence[Words], samples: int | None, episode_keys: Keys
) -> tuple[list[Utterance], list[list[float]] | None]:
    """The answers and, if the agent gives them, the probabilities of each one's parts."""
    if not isinstance(agent, TrainedSluAgent):
        if samples:
            raise InputError("Only a model that `backchannel train` wrote can be sampled. Leave out --samples.")
        return tag_checked(agent, sentences), None
    keys = streams.turn_keys(episode_keys, 0, streams.AGENT).reshape(-1, samples) if samples else None
    answered = agent.answer(sentences, keys)
    return [answer for answer, _ in answered], [probabilities for _, probabilities in answered]


def _replay_rows(
    agent: SluAgent, utterances: Sequence[Utterance], samples: int | None, reactions: Reactions, seed: int
) -> Iterator[pa.Table]:
    n_each = samples or 1
    root = streams.root_key(seed, streams.LOGGING)
    block_size = _ANSWERS_AT_ONCE // n_each
    for first in range(0, len(utterances), block_size):
        block = utterances[first : first + block_size]
        sentences = [utterance.words for utterance in block]
        labels = [utterance for utterance in block for _ in range(n_each)]
        episodes = first * n_each + np.arange(len(labels))
        keys = streams.episode_keys(root, episodes)
        answers, probabilities = _answer(agent, sentences, samples, keys)
        is_right, feedback = reactions.judge(labels, answers, streams.turn_keys(keys, 0, streams.DETECTOR))
        table = utterance_table(answers)
        yield make_rows(
            "slu",
            episode=episodes,
            turn=np.zeros(len(episodes), np.int32),
            feedback=feedback_column(feedback),
            sampled=np.full(len(episodes), bool(samples)),
            terminated=np.ones(len(episodes), bool),
            truncated=np.zeros(len(episodes), bool),
            # The best answer was certain to be given, however sure of it the model was.
            probabilities=probabilities if samples else None,
            scores=None if samples else probabilities,
            slots_known=np.ones(len(episodes), bool),
            truth_label=[label.label for label in labels],
            truth_feedback=is_right,
            text=[label.text for label in labels],
            **{name: table[name] for name in table.column_names},
        )


def exported_rows(block: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    for row in plain_rows(block):
        probabilities = row.pop("probabilities")
        if probabilities is not None:
            row["propensities"] = probabilities
        yield row
