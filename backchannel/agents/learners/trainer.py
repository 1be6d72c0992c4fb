"""The training loop that every learner of both tasks shares: updates, curves, and picking up after an interruption."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError
from safetensors import safe_open
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from backchannel.errors import InputError, explain

SAVE_SECONDS = 10.0
CURVES = "curves"
STATE = "state.safetensors"
_POINTS = 100


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: PositiveFloat = 20
    min_steps: PositiveInt = 100
    max_steps: PositiveInt = 2000
    """Caps the time that a large log takes."""
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 1e-3
    """It falls to zero in a straight line."""
    weight_decay: NonNegativeFloat = 0.0

    def changed(self, *changes: Mapping[str, Any] | None) -> Self:
        values = self.model_dump()
        try:
            return self.model_validate(values | {k: v for change in changes for k, v in (change or {}).items()})
        except ValidationError as error:
            raise InputError(f"Bad setting {explain(error)}. The settings are: {', '.join(values)}.") from None


def count_steps(settings: Settings, n_rows: int) -> int:
    return min(max(math.ceil(settings.epochs * n_rows / settings.batch_size), settings.min_steps), settings.max_steps)


class TrainingStep:
    """One update's randomness. It depends only on the seed and the update's number, so a run resumes exactly."""

    def __init__(self, seed: int, number: int, total: int, device: torch.device) -> None:
        self.number, self.progress, self.device = number, number / total, device
        self.generator = np.random.default_rng([seed, number])


class ParameterGroup(NamedTuple):
    parameters: list[nn.Parameter]
    rate_share: float = 1.0
    frozen_until: float = 0.0
    """A share of the run."""


S = TypeVar("S", bound=Settings)


class Trainable(nn.Module, Generic[S]):
    """Anything that the loop can train. State that must survive an interruption goes in buffers."""

    defaults: ClassVar[Settings] = Settings()
    max_gradient_norm: ClassVar[float | None] = None
    warm_up: ClassVar[float] = 0.0
    """The share of the run over which the learning rate first rises."""

    def __init__(self, settings: S) -> None:
        super().__init__()
        self.settings = settings

    def losses(self, step: Any) -> dict[str, Tensor]:
        """The terms of the loss. The loop minimises their sum and draws a curve for each."""
        raise NotImplementedError

    def parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup([parameter for parameter in self.parameters() if parameter.requires_grad])]


def fit(
    learner: Trainable[Any],
    total: int,
    make_step: Callable[[int], Any],
    device: torch.device,
    folder: Path,
    progress: bool,
) -> None:
    """Train in place. `folder` gets the curves and, now and then, the state from which a later call goes on."""
    settings, groups = learner.to(device).settings, learner.parameter_groups()
    trainable = [parameter for group in groups for parameter in group.parameters]
    optimiser = torch.optim.AdamW(
        [{"params": group.parameters} for group in groups], weight_decay=settings.weight_decay, fused=True
    )
    first = _restore(learner, optimiser, folder / STATE)
    saved_at, save_seconds = time.monotonic(), SAVE_SECONDS
    steps = tqdm(range(first, total), "Training", total, leave=False, initial=first, disable=None if progress else True)
    with SummaryWriter(str(folder / CURVES), purge_step=first) as curves:
        for number in steps:
            rate = settings.learning_rate * (1 - number / total) * min((number + 1) / (learner.warm_up * total or 1), 1)
            for options, group in zip(optimiser.param_groups, groups, strict=True):
                options["lr"] = rate * group.rate_share * (number / total >= group.frozen_until)
            losses = learner.losses(make_step(number))
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            if learner.max_gradient_norm:
                nn.utils.clip_grad_norm_(trainable, learner.max_gradient_norm, foreach=True)
            optimiser.step()
            if number % max(total // _POINTS, 1) == 0:
                for name, loss in losses.items():
                    curves.add_scalar(f"loss/{name}", loss.item(), number)
            if (started := time.monotonic()) - saved_at >= save_seconds:
                _save(learner, optimiser, number + 1, folder / STATE)
                saved_at = time.monotonic()
                save_seconds = SAVE_SECONDS * max(1, 5 * (saved_at - started))  # a large model saves less often
    if not all(parameter.isfinite().all() for parameter in trainable):
        raise InputError("Training diverged. Lower the learning_rate.")


def _save(learner: Trainable[Any], optimiser: torch.optim.Optimizer, next_step: int, path: Path) -> None:
    tensors = {f"learner/{name}": tensor.clone() for name, tensor in learner.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    draft = path.with_suffix(".draft")
    safetensors.torch.save_file(tensors, draft, {"next_step": str(next_step)})
    draft.replace(path)


def _restore(learner: Trainable[Any], optimiser: torch.optim.Optimizer, path: Path) -> int:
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
