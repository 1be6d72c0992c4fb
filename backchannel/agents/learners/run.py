"""What every training run does around the loop: seeding, the device, the work folder and the checkpoint."""

import glob
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel

from backchannel.agents.devices import find_device, torch_threads
from backchannel.agents.learners.trainer import CURVES, TrainingStep
from backchannel.agents.metadata import CHECKPOINT, Origin, TrainedAgent
from backchannel.errors import InputError, require_range
from backchannel.limits import MAX_SEED
from backchannel.outputs import Output
from backchannel.scratch import claimed, clear_abandoned

CardT = TypeVar("CardT", bound=Origin)


@dataclass
class TrainingRun:
    out: Path
    seed: int = 0
    threads: int | None = None
    device_name: str = "cpu"
    force: bool = False
    progress: bool = False
    init: str | None = None
    """The name of the agent that it starts from."""
    _work: Path | None = field(default=None, init=False)
    _held: ExitStack = field(default_factory=ExitStack, init=False)

    @property
    def output(self) -> Output:
        return Output(self.out, CHECKPOINT, self.force, inputs=[] if self.init is None else [self.init])

    @cached_property
    def device(self) -> torch.device:
        return find_device(self.device_name)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state and thread count as they were."""
        self.output.check()
        require_range("seed", self.seed, 0, MAX_SEED)
        gpus = [self.device] if self.device.type == "cuda" else []
        with self._held, torch_threads(self.threads), torch.random.fork_rng(gpus):
            torch.default_generator.manual_seed(self.seed)
            yield

    def nothing_to_improve(self) -> InputError:
        return InputError(f"{self.init} has no weights to improve. Give a folder that `backchannel train` wrote.")

    def next_card(self, start: CardT, learner: str | type, settings: BaseModel, log: str | None = None) -> CardT:
        """The card of the agent that this run makes from the one with the card `start`."""
        changes = {
            "learner": learner if isinstance(learner, str) else learner.__name__,
            "settings": settings.model_dump(),
            "seed": self.seed,
            "init": self.init,
            "log": log,
            "findings": [],
        }
        return start.model_copy(update=changes)

    def work_folder(self, card: BaseModel, inputs: Iterable[NDArray[Any]]) -> Path:
        """Named after all that decides the run, so that only the very same run picks up a saved state."""
        digest = hashlib.sha256(card.model_dump_json().encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        out = self.out.resolve()
        work = out.with_name(f"{out.name}.{digest.hexdigest()[:12]}.partial")
        work.mkdir(parents=True, exist_ok=True)
        self._held.enter_context(claimed(work))
        clear_abandoned(out.parent, f"{glob.escape(out.name)}.{'[0-9a-f]' * 12}.partial")
        self._work = work
        return work

    def updates(self, total: int) -> Callable[[int], TrainingStep]:
        """Each update also seeds torch, so that dropout resumes exactly too."""
        on_gpu = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator

        def make(number: int) -> TrainingStep:
            update = TrainingStep(self.seed, number, total, self.device)
            generator.manual_seed(int(update.generator.integers(2**63)))
            return update

        return make

    def save(self, agent: TrainedAgent) -> None:
        """Write the checkpoint, with the curves of its training, and clear the work folder."""
        agent.name = str(self.out)
        with self.output.staged() as draft:
            agent.save(draft)
            if self._work is not None:
                (self._work / CURVES).mkdir(exist_ok=True)  # nothing may have been trained
                shutil.copytree(self._work / CURVES, draft / CURVES)
        self._held.close()
        if self._work is not None:
            shutil.rmtree(self._work)
