"""The training loop that every learner shares: updates, curves, and picking up after an interruption."""

import math
import time
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import safe_open
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from backchannel.agents.learners.base import Learner, Material, Step
from backchannel.errors import InputError

SAVE_SECONDS = 10.0
CURVES = "curves"
STATE = "state.safetensors"
_POINTS = 100


def count_steps(learner: Learner[Any], material: Material) -> int:
    n_turns = len(material.labelled) if material.log is None else len(material.rated_rows)
    settings = learner.settings
    return int(
        min(max(math.ceil(settings.epochs * n_turns / settings.batch_size), settings.min_steps), settings.max_steps)
    )


def fit(
    learner: Learner[Any], material: Material, seed: int, device: torch.device, folder: Path, progress: bool
) -> None:
    """Train in place. `folder` gets the curves and, now and then, the state from which a later call goes on."""
    settings, total = learner.settings, count_steps(learner, material)
    learner.to(device)
    trainable = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trainable, weight_decay=settings.weight_decay, fused=True)
    first = _restore(learner, optimiser, folder / STATE)
    saved_at = time.monotonic()
    steps = tqdm(range(first, total), "Training", total, leave=False, initial=first, disable=None if progress else True)
    with SummaryWriter(str(folder / CURVES), purge_step=first) as curves:
        for number in steps:
            optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - number / total)
            losses = learner.losses(Step(material, settings.batch_size, seed, number, total, device))
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            optimiser.step()
            if number % max(total // _POINTS, 1) == 0:
                for name, loss in losses.items():
                    curves.add_scalar(f"loss/{name}", loss.item(), number)
            if time.monotonic() - saved_at >= SAVE_SECONDS:
                _save(learner, optimiser, number + 1, folder / STATE)
                saved_at = time.monotonic()
    if not all(parameter.isfinite().all() for parameter in trainable):
        raise InputError("Training diverged. Lower the learning_rate.")


def _save(learner: Learner[Any], optimiser: torch.optim.Optimizer, next_step: int, path: Path) -> None:
    tensors = {f"learner/{name}": tensor for name, tensor in learner.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    draft = path.with_suffix(".draft")
    safetensors.torch.save_file(tensors, draft, {"next_step": str(next_step)})
    draft.replace(path)


def _restore(learner: Learner[Any], optimiser: torch.optim.Optimizer, path: Path) -> int:
    if not path.exists():
        return 0
    groups: dict[str, dict[str, torch.Tensor]] = {}
    with safe_open(path, "pt") as file:
        next_step = int(file.metadata()["next_step"])
        for key in file.keys():  # noqa: SIM118
            owner, name = key.split("/", 1)
            groups.setdefault(owner, {})[name] = file.get_tensor(key).clone()
    learner.load_state_dict(groups.pop("learner"))
    optimiser.load_state_dict({**optimiser.state_dict(), "state": {int(index): g for index, g in groups.items()}})
    return next_step
