"""Compiling the simulator on two cores, when it is first used. Numba compiles one function at a time in a process."""

import subprocess
import sys
from pathlib import Path
from typing import Any, cast

import numpy as np

from backchannel.envs.dialogs import Dialogs
from backchannel.limits import count_threads
from backchannel.simulator import engine
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import load_world

_NO_ROWS = np.arange(0)


def _step_awaits_compiling() -> bool:
    """False also where there is no cache, through which another process could hand it over."""
    step = cast(Any, engine.step)
    folder = step.stats.cache_path
    return not step.signatures and folder is not None and not any(Path(folder).glob("engine.step-*.nbi"))


def _town_dialogs() -> Dialogs:
    return Dialogs(load_world("town"), 1, Users())


def compile_ahead(threads: int | None) -> None:
    """Another process compiles a dialog's turns, while this one compiles its start and its verdict."""
    if count_threads(threads) == 1 or not _step_awaits_compiling():
        return
    # With -P, no module of the working folder is imported. If the process fails, this one compiles as usual.
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL) as other:
        try:
            batch = _town_dialogs().batch
            batch.start(_NO_ROWS, np.zeros(0, np.uint64))
            batch.judge(_NO_ROWS)
            other.wait()
        finally:
            other.kill()


def _compile_turns() -> None:
    dialogs = _town_dialogs()
    dialogs.batch.step(dialogs.style, _NO_ROWS, np.zeros((0, dialogs.batch.world.vocabulary.n_acts), np.int8))


if __name__ == "__main__":
    _compile_turns()
