"""What every training run does around the loop: seeding, the device, the work folder and the checkpoint."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel

from backchannel.agents.cards import CARD
from backchannel.agents.loop import CURVES, Update
from backchannel.envs.sim.state import Array
from backchannel.errors import InputError, require_range
from backchannel.files import require_writable, staged
from backchannel.limits import MAX_SEED, MAX_THREADS


def find_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Can't use the device {name!r}: {str(error).splitlines()[0]}. Use --device cpu.") from None


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """One by default: more gain little on networks this small, and stall badly when the cores are shared."""
    require_range("threads", 1 if threads is None else threads, 1, MAX_THREADS)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or 1)
    torch.set_flush_denormal(True)  # a confident model's gradients underflow, which is many times slower
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


@dataclass(frozen=True)
class Job:
    out: Path
    seed: int = 0
    threads: int | None = None
    device_name: str = "cpu"
    force: bool = False
    progress: bool = False

    @cached_property
    def device(self) -> torch.device:
        return find_device(self.device_name)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state and thread count as they were."""
        require_writable(self.out, self.force, CARD)
        require_range("seed", self.seed, 0, MAX_SEED)
        with torch_threads(self.threads), torch.random.fork_rng([self.device] * (self.device.type == "cuda")):
            torch.default_generator.manual_seed(self.seed)
            yield

    def work_folder(self, card: BaseModel, inputs: Iterable[Array]) -> Path:
        """Named after all that decides the run, so that only the very same run picks up a saved state."""
        digest = hashlib.sha256(card.model_dump_json().encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        work = self.out.resolve().with_name(f"{self.out.resolve().name}.{digest.hexdigest()[:12]}.partial")
        work.mkdir(parents=True, exist_ok=True)
        return work

    def updates(self, total: int) -> Callable[[int], Update]:
        """Each update also seeds torch, so that dropout resumes exactly too."""
        on_gpu = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator

        def make(number: int) -> Update:
            update = Update(self.seed, number, total, self.device)
            generator.manual_seed(int(update.generator.integers(2**63)))
            return update

        return make

    def publish(self, save: Callable[[Path], None], work: Path) -> None:
        with staged(self.out, self.force, CARD) as draft:
            save(draft)
            shutil.copytree(work / CURVES, draft / CURVES)
        shutil.rmtree(work)
