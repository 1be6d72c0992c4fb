"""Training a policy: on labelled dialogs, or offline from a log."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from torch import nn

from backchannel.agents.checkpoint import CARD, Card, Checkpoint
from backchannel.agents.demonstrations import draw_labelled, load_examples
from backchannel.agents.learners.base import Learner, Material, Settings, build_mlp, linear_layers, to_layers, to_module
from backchannel.agents.learners.loop import CURVES, fit
from backchannel.agents.learners.registry import OURS, Recipe, find_recipe
from backchannel.agents.learners.supervised import Supervised
from backchannel.agents.loading import AgentLike, agent_name, load_agent
from backchannel.agents.network import Network
from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.rollout import MAX_SEED, MAX_THREADS
from backchannel.envs.sim.observation import N_FEATURES
from backchannel.envs.sim.state import Array
from backchannel.errors import InputError, explain, require_range
from backchannel.feedback.dialog_rows import open_dialog_log, read_turns
from backchannel.feedback.log_format import Log
from backchannel.files import PathLike, require_writable, staged

_RARE_ACT_LOGIT = -3.0
_COUNTED_TURNS = 100_000


def train(
    data: str = "town",
    *,
    out: PathLike,
    labelled: float | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Checkpoint:
    """Imitate a share (below 1) or a count of the data's dialogs; all of them by default."""
    require_writable(Path(out), force, CARD)
    chosen: Any = _settings(Supervised.defaults, settings)
    with _torch_run(seed, threads):
        examples = load_examples(data)
        material = Material(examples.select(np.isin(examples.dialogs, draw_labelled(examples, labelled, seed))))
        policy = build_mlp([N_FEATURES, *chosen.hidden, N_ACTS])
        nn.init.constant_(linear_layers(policy)[-1].bias, _RARE_ACT_LOGIT)
        card = Card(data=data, learner="supervised", settings=chosen.model_dump(), seed=seed, hidden=chosen.hidden)
        seen = material.labelled.observations.sum(axis=0), material.labelled.actions.sum(axis=0)
        return _run(Supervised(policy, chosen, material), material, card, seen, Path(out), device, force, progress)


def train_from_log(
    log: Log | PathLike,
    init: AgentLike,
    *,
    out: PathLike,
    learner: str | type[Learner[Any]] | None = None,
    data: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Checkpoint:
    """Improve the agent `init` offline. The learner gets the log, that agent and its labelled turns, nothing else.

    `learner` is a name or a subclass of `Learner`; ours by default. `data`, if given, must be the log's.
    """
    require_writable(Path(out), force, CARD)
    start, log, learner = load_agent(init), open_dialog_log(log), learner or OURS
    if data not in (None, log.manifest.data):
        raise InputError(f"{log.path} was logged on {log.manifest.data}, not on {data}. Leave out --data.")
    if not isinstance(start, Checkpoint):
        raise InputError(f"{agent_name(init)} has no weights to improve. Give a folder that `backchannel train` wrote.")
    explored = bool(log.n_turns and log.read(["sampled"])["sampled"].to_numpy().mean() > 0.5)
    recipe = find_recipe(learner, explored) if isinstance(learner, str) else Recipe(learner)
    kind, chosen = recipe.kind, _settings(recipe.kind.defaults, {**recipe.settings, **(settings or {})})
    material = Material(start.labelled, read_turns(log, kind.needs_propensities))
    if not len(material.rated_rows):
        raise InputError(f"No turn of {log.path} has feedback, so there is nothing to learn from.")
    name = learner if isinstance(learner, str) else kind.__name__
    origin = {
        "learner": name,
        "settings": chosen.model_dump(),
        "seed": seed,
        "init": agent_name(init),
        "log": str(log.path),
    }
    with _torch_run(seed, threads):
        model, seen = kind(to_module(start.layers), chosen, material), (start.seen_features, start.seen_acts)
        return _run(model, material, start.card.model_copy(update=origin), seen, Path(out), device, force, progress)


def _settings(defaults: Settings, changes: Mapping[str, Any] | None) -> Settings:
    try:
        return type(defaults).model_validate({**defaults.model_dump(), **(changes or {})})
    except ValidationError as error:
        raise InputError(
            f"Bad setting {explain(error)}. The settings are: {', '.join(defaults.model_dump())}."
        ) from None


@contextmanager
def _torch_run(seed: int, threads: int | None) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were.

    One thread by default: more gain little on networks this small, and stall badly when the cores are shared.
    """
    require_range("seed", seed, 0, MAX_SEED)
    before = torch.get_num_threads()
    require_range("threads", 1 if threads is None else threads, 1, MAX_THREADS)
    torch.set_num_threads(threads or 1)
    torch.set_flush_denormal(True)  # a confident policy's gradients underflow, which is many times slower
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Can't use the device {name!r}: {str(error).splitlines()[0]}. Use --device cpu.") from None


def _fingerprint(learner: Learner[Any], material: Material, card: Card) -> str:
    """Only the very same run may pick up a saved state."""
    digest = hashlib.sha256(card.model_dump_json().encode())
    arrays = [
        *(array for layer in to_layers(learner) for array in layer),
        material.labelled.actions,
        material.labelled.observations,
    ]
    if material.log is not None:
        arrays += [material.log.packed_observations, material.log.packed_actions, material.log.feedback]
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:12]


def _run(
    learner: Learner[Any],
    material: Material,
    card: Card,
    seen: tuple[Array, Array],
    out: Path,
    device: str,
    force: bool,
    progress: bool,
) -> Checkpoint:
    target = _device(device)
    work = out.resolve().with_name(f"{out.resolve().name}.{_fingerprint(learner, material, card)}.partial")
    work.mkdir(parents=True, exist_ok=True)
    fit(learner, material, card.seed, target, work, progress)
    layers = to_layers(learner.policy)
    if material.log is not None:
        observations = material.log.observations(material.rated_rows[:: -(-len(material.rated_rows) // _COUNTED_TURNS)])
        seen = seen[0] + observations.sum(axis=0), seen[1] + Network(layers).act(observations).sum(axis=0)
    checkpoint = Checkpoint(card, layers, material.labelled, *seen, name=str(out))
    with staged(out, force, CARD) as draft:
        checkpoint.save(draft)
        shutil.copytree(work / CURVES, draft / CURVES)
    shutil.rmtree(work)
    return checkpoint
