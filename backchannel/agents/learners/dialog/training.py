"""Training a dialog policy."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from backchannel.agents.checkpoint import Card, Checkpoint
from backchannel.agents.demonstrations import draw_labelled, is_scripted, load_examples
from backchannel.agents.learners.base import TrainingData, build_mlp, linear_layers, to_layers, to_module
from backchannel.agents.learners.config import LearnerConfig
from backchannel.agents.learners.dialog.blame import Blame, improve
from backchannel.agents.learners.dialog.fitting import fit_policy
from backchannel.agents.learners.dialog.registry import find_learner
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.network import Layer
from backchannel.envs.worlds import keeping_worlds, open_world
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import read_turns, vocabulary_of
from backchannel.feedback.logs.format import Log

_RARE_ACT_LOGIT = -3.0
"""Each act is rare, so a new network starts by giving each about 5%."""
_COUNTED_TURNS = 100_000
"""At most this many logged turns are added to a checkpoint's counts of the bits and acts that it has seen."""


@keeping_worlds()
def train_supervised(
    run: TrainingRun, data: str, labelled: float | None, settings: Mapping[str, Any] | None
) -> Checkpoint:
    resolved = Supervised.defaults.changed(settings)
    vocabulary = open_world(data).vocabulary
    examples = load_examples(data)
    dialogs = draw_labelled(np.unique(examples.dialogs), labelled, run.seed)
    examples = examples.select(np.isin(examples.dialogs, dialogs))
    training_data = TrainingData(examples)
    policy = build_mlp([examples.observations.shape[1], *resolved.hidden, examples.actions.shape[1]])
    nn.init.constant_(linear_layers(policy)[-1].bias, _RARE_ACT_LOGIT)
    card = Card(
        data=data,
        demonstrations="scripted" if is_scripted(data) else "recorded",
        learner="supervised",
        settings=resolved.model_dump(),
        seed=run.seed,
        hidden=resolved.hidden,
        vocabulary=vocabulary.acts,
        features=vocabulary.features,
    )
    work = _work_folder(run, card, to_layers(policy), training_data)
    layers = fit_policy(run, Supervised(policy, resolved, training_data), training_data, work)
    return Checkpoint(card, layers, examples, examples.observations.sum(axis=0), examples.actions.sum(axis=0))


def train_from_log(
    run: TrainingRun,
    log: Log,
    start: Checkpoint,
    learner: str | type,
    settings: Mapping[str, Any] | None,
) -> Checkpoint:
    start.require_vocabulary(vocabulary_of(log), log.name)
    explored = bool(log.n_turns and log.read(["sampled"])["sampled"].to_numpy().mean() > 0.5)
    config = find_learner(learner, explored) if isinstance(learner, str) else LearnerConfig(learner)
    resolved = config.resolve_settings(settings)
    turns = read_turns(log, config.learner_class.needs_propensities)
    training_data = TrainingData(start.labelled, turns)
    if not len(training_data.rated_rows):
        raise InputError(f"No turn of {log.path} has feedback, so there is nothing to learn from.")
    card = run.next_card(start.card, learner, resolved, log.name)
    work = _work_folder(run, card, start.layers, training_data)

    if config.learner_class is Blame:
        is_replay = log.manifest.detector == "reference"
        layers, card.findings = improve(run, start, turns, is_replay, resolved, work)
    else:
        policy = to_module(start.layers)
        layers = fit_policy(run, config.learner_class(policy, resolved, training_data), training_data, work)
    checkpoint = Checkpoint(card, layers or start.layers, start.labelled, start.seen_features, start.seen_acts)
    if layers is not None:
        stride = math.ceil(len(training_data.rated_rows) / _COUNTED_TURNS)
        for rows in turns.vocabulary.split(training_data.rated_rows[::stride]):
            observations = turns.observations(rows)
            checkpoint.seen_features = checkpoint.seen_features + observations.sum(axis=0)
            checkpoint.seen_acts = checkpoint.seen_acts + checkpoint.act(observations).sum(axis=0)
    return checkpoint


def _work_folder(run: TrainingRun, card: Card, layers: list[Layer], training_data: TrainingData) -> Path:
    inputs: list[NDArray[np.number]] = [array for layer in layers for array in layer]
    inputs += [training_data.labelled.actions, training_data.labelled.observations]
    if training_data.log is not None:
        inputs += [training_data.log.packed_observations, training_data.log.packed_actions, training_data.log.feedback]
    return run.work_folder(card, inputs)
