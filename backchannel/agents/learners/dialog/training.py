"""Training a dialog policy."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from backchannel.agents.checkpoint import Card, Checkpoint
from backchannel.agents.demonstrations import draw_labelled, load_examples
from backchannel.agents.learners import trainer as loop
from backchannel.agents.learners.base import Learner, Step, TrainingData, build_mlp, linear_layers, to_layers, to_module
from backchannel.agents.learners.config import DEFAULT_LEARNER, LearnerConfig
from backchannel.agents.learners.dialog.cautious import improve_cautiously
from backchannel.agents.learners.dialog.registry import find_learner
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.network import Layer, Network
from backchannel.data.vocabulary import N_ACTS
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import LoggedTurns, open_dialog_log, read_turns
from backchannel.feedback.logs.format import Log
from backchannel.simulator.observation import N_FEATURES

_RARE_ACT_LOGIT = -3.0
_COUNTED_TURNS = 100_000


def imitate(job: TrainingRun, data: str, labelled: float | None, settings: Mapping[str, Any] | None) -> Checkpoint:
    chosen: Any = Supervised.defaults.changed(settings)
    examples = load_examples(data)
    dialogs = draw_labelled(np.unique(examples.dialogs), labelled, job.seed)
    examples = examples.select(np.isin(examples.dialogs, dialogs))
    material = TrainingData(examples)
    policy = build_mlp([N_FEATURES, *chosen.hidden, N_ACTS])
    nn.init.constant_(linear_layers(policy)[-1].bias, _RARE_ACT_LOGIT)
    card = Card(data=data, learner="supervised", settings=chosen.model_dump(), seed=job.seed, hidden=chosen.hidden)
    work = _work_folder(job, card, to_layers(policy), material)
    layers = _fit(job, Supervised(policy, chosen, material), material, work)
    seen = examples.observations.sum(axis=0), examples.actions.sum(axis=0)
    checkpoint = Checkpoint(card, layers, examples, *seen, name=str(job.out))
    job.publish(checkpoint.save, work)
    return checkpoint


def improve(
    job: TrainingRun,
    log: Log,
    start: Checkpoint,
    learner: str | type | None,
    settings: Mapping[str, Any] | None,
    origin: Mapping[str, Any],
) -> Checkpoint:
    log = open_dialog_log(log)
    learner = learner or DEFAULT_LEARNER
    explored = bool(log.n_turns and log.read(["sampled"])["sampled"].to_numpy().mean() > 0.5)
    is_replay = log.manifest.detector == "reference"
    if learner == DEFAULT_LEARNER and is_replay:
        explored = False  # an answer is liked only if it equals a label, however it was chosen
    recipe = find_learner(learner, explored) if isinstance(learner, str) else LearnerConfig(learner)
    chosen = recipe.resolve_settings(settings)
    turns = read_turns(log, recipe.learner_class.needs_propensities)
    material = TrainingData(start.labelled, turns)
    if not len(material.rated_rows):
        raise InputError(f"No turn of {log.path} has feedback, so there is nothing to learn from.")
    name = learner if isinstance(learner, str) else learner.__name__
    card = start.card.model_copy(update={**origin, "learner": name, "settings": chosen.model_dump()})
    work = _work_folder(job, card, start.layers, material)

    def retrain(shown: LoggedTurns) -> list[Layer]:
        own = replace(material, log=shown)
        return _fit(job, recipe.learner_class(to_module(start.layers), chosen, own), own, work)

    if learner == DEFAULT_LEARNER:
        layers, is_retrained, card.findings = improve_cautiously(start, turns, retrain, explored, is_replay)
    else:
        layers, is_retrained = retrain(turns), True
    card.hidden = tuple(len(biases) for _, biases in layers[:-1])
    seen = start.seen_features, start.seen_acts
    if is_retrained:
        observations = turns.observations(material.rated_rows[:: -(-len(material.rated_rows) // _COUNTED_TURNS)])
        seen = seen[0] + observations.sum(axis=0), seen[1] + Network(layers).act(observations).sum(axis=0)
    checkpoint = Checkpoint(card, layers, start.labelled, *seen, name=str(job.out))
    job.publish(checkpoint.save, work)
    return checkpoint


def _work_folder(job: TrainingRun, card: Card, layers: list[Layer], material: TrainingData) -> Path:
    inputs = [array for layer in layers for array in layer]
    inputs += [material.labelled.actions, material.labelled.observations]
    if material.log is not None:
        inputs += [material.log.packed_observations, material.log.packed_actions, material.log.feedback]
    work = job.work_folder(card, inputs)
    (work / loop.CURVES).mkdir(exist_ok=True)
    return work


def _fit(job: TrainingRun, learner: Learner[Any], material: TrainingData, work: Path) -> list[Layer]:
    n_turns = len(material.labelled if material.log is None else material.rated_rows)
    total = loop.count_steps(learner.settings, n_turns)

    def make_step(number: int) -> Step:
        return Step(material, learner.settings.batch_size, job.seed, number, total, job.device)

    loop.fit(learner, total, make_step, job.device, work, job.progress)
    return to_layers(learner.policy)
