"""Training a dialog policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import nn

from backchannel.agents import loop
from backchannel.agents.checkpoint import Card, Checkpoint
from backchannel.agents.demonstrations import draw_labelled, load_examples
from backchannel.agents.job import Job
from backchannel.agents.learners.base import Learner, Material, Step, build_mlp, linear_layers, to_layers, to_module
from backchannel.agents.learners.registry import find_recipe
from backchannel.agents.learners.supervised import Supervised
from backchannel.agents.network import Network
from backchannel.agents.recipes import OURS, Recipe
from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.sim.observation import N_FEATURES
from backchannel.envs.sim.state import Array
from backchannel.errors import InputError
from backchannel.feedback.dialog_rows import open_dialog_log, read_turns
from backchannel.feedback.log_format import Log

_RARE_ACT_LOGIT = -3.0
_COUNTED_TURNS = 100_000


def imitate(job: Job, data: str, labelled: float | None, settings: Mapping[str, Any] | None) -> Checkpoint:
    chosen: Any = Supervised.defaults.changed(settings)
    examples = load_examples(data)
    dialogs = draw_labelled(np.unique(examples.dialogs), labelled, job.seed)
    material = Material(examples.select(np.isin(examples.dialogs, dialogs)))
    policy = build_mlp([N_FEATURES, *chosen.hidden, N_ACTS])
    nn.init.constant_(linear_layers(policy)[-1].bias, _RARE_ACT_LOGIT)
    card = Card(data=data, learner="supervised", settings=chosen.model_dump(), seed=job.seed, hidden=chosen.hidden)
    seen = material.labelled.observations.sum(axis=0), material.labelled.actions.sum(axis=0)
    return _run(job, Supervised(policy, chosen, material), material, card, seen)


def improve(
    job: Job,
    log: Log,
    start: Checkpoint,
    learner: str | type | None,
    settings: Mapping[str, Any] | None,
    origin: Mapping[str, Any],
) -> Checkpoint:
    log, learner = open_dialog_log(log), learner or OURS
    explored = bool(log.n_turns and log.read(["sampled"])["sampled"].to_numpy().mean() > 0.5)
    recipe = find_recipe(learner, explored) if isinstance(learner, str) else Recipe(learner)
    chosen = recipe.choose(settings)
    material = Material(start.labelled, read_turns(log, recipe.kind.needs_propensities))
    if not len(material.rated_rows):
        raise InputError(f"No turn of {log.path} has feedback, so there is nothing to learn from.")
    name = getattr(learner, "__name__", learner)
    card = start.card.model_copy(update={**origin, "learner": name, "settings": chosen.model_dump()})
    model = recipe.kind(to_module(start.layers), chosen, material)
    return _run(job, model, material, card, (start.seen_features, start.seen_acts))


def _run(job: Job, learner: Learner[Any], material: Material, card: Card, seen: tuple[Array, Array]) -> Checkpoint:
    log, labelled, size = material.log, material.labelled, learner.settings.batch_size
    inputs = [*(array for layer in to_layers(learner) for array in layer), labelled.actions, labelled.observations]
    work = job.work_folder(
        card, inputs + ([] if log is None else [log.packed_observations, log.packed_actions, log.feedback])
    )
    total = loop.count_steps(learner.settings, len(labelled if log is None else material.rated_rows))
    loop.fit(
        learner, total, lambda n: Step(material, size, job.seed, n, total, job.device), job.device, work, job.progress
    )
    layers = to_layers(learner.policy)
    if log is not None:
        observations = log.observations(material.rated_rows[:: -(-len(material.rated_rows) // _COUNTED_TURNS)])
        seen = seen[0] + observations.sum(axis=0), seen[1] + Network(layers).act(observations).sum(axis=0)
    checkpoint = Checkpoint(card, layers, labelled, *seen, name=str(job.out))
    job.publish(checkpoint.save, work)
    return checkpoint
