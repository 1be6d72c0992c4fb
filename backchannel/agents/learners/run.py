"""What every training run does around the loop: seeding, the device, the work folder and the checkpoint."""

import glob
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel

from backchannel.agents.devices import find_device, torch_threads
from backchannel.agents.learners.trainer import CURVES, TrainingStep
from backchannel.agents.metadata import CHECKPOINT
from backchannel.errors import require_range
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED
from backchannel.outputs import Output
from backchannel.scratch import claimed, clear_abandoned
from backchannel.simulator.state import Array


@dataclass(frozen=True)
class TrainingRun:
    out: Path
    seed: int = 0
    threads: int | None = None
    device_name: str = "cpu"
    force: bool = False
    progress: bool = False
    inputs: Sequence[PathLike] = ()
    _held: ExitStack = field(default_factory=ExitStack, init=False)

    @property
    def output(self) -> Output:
        return Output(self.out, CHECKPOINT, self.force, self.inputs)

    @cached_property
    def device(self) -> torch.device:
        return find_device(self.device_name)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state and thread count as they were."""
        self.output.check()
        require_range("seed", self.seed, 0, MAX_SEED)
        with (
            self._held,
            torch_threads(self.threads),
            torch.random.fork_rng([self.device] * (self.device.type == "cuda")),
        ):
            torch.default_generator.manual_seed(self.seed)
            yield

    def work_folder(self, card: BaseModel, inputs: Iterable[Array]) -> Path:
        """Named after all that decides the run, so that only the very same run picks up a saved state."""
        digest = hashlib.sha256(card.model_dump_json().encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        out = self.out.resolve()
        work = out.with_name(f"{out.name}.{digest.hexdigest()[:12]}.partial")
        work.mkdir(parents=True, exist_ok=True)
        self._held.enter_context(claimed(work))
        clear_abandoned(out.parent, f"{glob.escape(out.name)}.{'[0-9a-f]' * 12}.partial")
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

    def publish(self, save: Callable[[Path], None], work: Path) -> None:
        with self.output.staged() as draft:
            save(draft)
            shutil.copytree(work / CURVES, draft / CURVES)
        self._held.close()
        shutil.rmtree(work)
