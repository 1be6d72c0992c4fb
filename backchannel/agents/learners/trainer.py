"""The training loop that every learner shares: updates, loss curves, and resuming after an interruption."""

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
_CURVE_POINTS = 100


class Settings(BaseModel):
    """The settings that every learner has."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: PositiveFloat = 20
    min_steps: PositiveInt = 100
    max_steps: PositiveInt = 2000
    """Caps the time that a large log takes."""
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 1e-3
    """It falls to zero in a straight line."""
    weight_decay: NonNegativeFloat = 0.0

    def changed(self, *changes: Mapping[str, object] | None) -> Self:
        """A validated copy. Later changes override earlier ones."""
        values = self.model_dump()
        names = ", ".join(values)
        for change in changes:
            values.update(change or {})
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise InputError(f"Bad setting {explain(error)}. The settings are: {names}.") from None


def count_steps(settings: Settings, n_rows: int) -> int:
    steps = math.ceil(settings.epochs * n_rows / settings.batch_size)
    return min(max(steps, settings.min_steps), settings.max_steps)


class TrainingStep:
    """One gradient step. Its randomness depends only on the seed and its number, so a run resumes exactly."""

    def __init__(self, seed: int, number: int, total: int, device: torch.device) -> None:
        self.number = number
        self.progress = number / total
        self.device = device
        self.generator = np.random.default_rng([seed, number])


class ParameterGroup(NamedTuple):
    parameters: list[nn.Parameter]
    learning_rate_scale: float = 1.0
    frozen_until: float = 0.0
    """A share of the run."""


S = TypeVar("S", bound=Settings)


class Trainable(nn.Module, Generic[S]):
    """Anything that `fit` can train. State that must survive an interruption goes in buffers."""

    defaults: ClassVar[Settings] = Settings()
    max_gradient_norm: ClassVar[float | None] = None
    warm_up: ClassVar[float] = 0.0
    """The share of the run over which the learning rate first rises."""

    def __init__(self, settings: S) -> None:
        super().__init__()
        self.settings = settings

    def losses(self, step: Any) -> dict[str, Tensor]:
        """The terms of the loss. `fit` minimises their sum and draws a curve for each.

        `step` is a `TrainingStep`, or the subclass of it that the learner's task makes.
        """
        raise NotImplementedError

    def parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup([parameter for parameter in self.parameters() if parameter.requires_grad])]


def fit(
    learner: Trainable[S],
    total: int,
    make_step: Callable[[int], TrainingStep],
    device: torch.device,
    folder: Path,
    progress: bool,
    stage: str = "",
) -> None:
    """Train in place. `folder` gets the curves and, now and then, the state from which a later call resumes.

    A `stage` keeps those apart from the ones of another fit in the same run.
    """
    state_path = folder / f"{stage}{STATE}"
    learner.to(device)
    groups = learner.parameter_groups()
    parameters = [parameter for group in groups for parameter in group.parameters]
    optimiser = torch.optim.AdamW(
        [{"params": group.parameters} for group in groups], weight_decay=learner.settings.weight_decay, fused=True
    )
    first = _restore(learner, optimiser, state_path)
    next_save = time.monotonic() + SAVE_SECONDS
    steps_per_point = max(total // _CURVE_POINTS, 1)
    steps = tqdm(range(first, total), "Training", total, leave=False, initial=first, disable=None if progress else True)

    with SummaryWriter(str(folder / CURVES / stage), purge_step=first) as curves:
        for number in steps:
            learning_rate = _learning_rate(learner, number, total)
            for options, group in zip(optimiser.param_groups, groups, strict=True):
                is_frozen = number / total < group.frozen_until
                options["lr"] = 0.0 if is_frozen else learning_rate * group.learning_rate_scale

            losses = learner.losses(make_step(number))
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            if learner.max_gradient_norm:
                nn.utils.clip_grad_norm_(parameters, learner.max_gradient_norm, foreach=True)
            optimiser.step()

            if number % steps_per_point == 0:
                for name, loss in losses.items():
                    curves.add_scalar(f"loss/{name}", loss.item(), number)
            now = time.monotonic()
            if now >= next_save:
                _save(learner, optimiser, number + 1, state_path)
                seconds_taken = time.monotonic() - now
                # A large model saves less often.
                next_save = time.monotonic() + SAVE_SECONDS * max(1, 5 * seconds_taken)

    if not all(parameter.isfinite().all() for parameter in parameters):
        raise InputError("Training diverged. Lower the learning_rate.")


def _learning_rate(learner: Trainable[S], number: int, total: int) -> float:
    """Linear warm-up, times linear decay to zero."""
    warm_up_steps = max(learner.warm_up * total, 1)
    rise = min((number + 1) / warm_up_steps, 1)
    decay = 1 - number / total
    return learner.settings.learning_rate * decay * rise


def _save(learner: nn.Module, optimiser: torch.optim.Optimizer, next_step: int, path: Path) -> None:
    tensors = {f"learner/{name}": tensor.clone() for name, tensor in learner.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    draft = path.with_suffix(".draft")
    safetensors.torch.save_file(tensors, draft, {"next_step": str(next_step)})
    draft.replace(path)


def _restore(learner: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> int:
    """Load the saved state, if there is one. Returns the number of the next step."""
    if not path.exists():
        return 0
    states: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as file:
        next_step = int(file.metadata()["next_step"])
        for key in file.keys():  # noqa: SIM118
            owner, name = key.split("/", 1)
            states.setdefault(owner, {})[name] = file.get_tensor(key).clone()
    learner.load_state_dict(states.pop("learner"))
    moments = {int(index): state for index, state in states.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return next_step
