"""Sending trials to a Ray cluster. Each takes its files along and brings its own back, so no disk is shared."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from backchannel.agents.metadata import CHECKPOINT
from backchannel.data.catalog import BUILT_IN, DATA_SETS, DIALOG_DATA, data_folder
from backchannel.data.schema_file import schema_file_of
from backchannel.errors import InputError
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.trials import Trial, data_of, own_code_of
from backchannel.outputs import Output
from backchannel.scratch import scratch_folder

Files = dict[str, bytes]

_RETRIES = 5


def _pack(root: Path, paths: Iterable[Path]) -> Files:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def _unpack(files: Files, root: Path) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def _pack_data(data: str) -> tuple[Files, Files]:
    """What goes into a worker's data folder, and what into its working folder."""
    if data in BUILT_IN:
        return {}, {}
    named = DATA_SETS.get(data, DATA_SETS["multiwoz21-2k"])  # a corpus without a database uses MultiWOZ's
    schema_file = None if data in DIALOG_DATA else schema_file_of(data)
    is_own_schema = schema_file is not None and not (data in DATA_SETS and schema_file.parent == named.folder)
    public = {} if is_own_schema else _pack(data_folder(), (named.folder / name for name in named.files))
    if data in DATA_SETS and not is_own_schema:
        return public, {}
    if Path(data).is_absolute() or ".." in Path(data).parts:
        raise InputError(f"To send {data} to a cluster, give it as a relative path inside the working folder.")
    own = [Path(data), Path(data).parent / "db"] if schema_file is None else [schema_file.parent]
    return public, _pack(Path(), own)


def _work(runner: Runner, trial: Trial, data: tuple[Files, Files], agents: Files) -> tuple[Files, bytes]:
    with scratch_folder() as scratch:
        public, own, runs, modules = (scratch / name for name in ("data", "work", "runs", "modules"))
        sources = {name: source for code in own_code_of(trial) for name, source in code.files.items()}
        for files, root in zip((*data, agents, sources), (public, own, runs, modules), strict=True):
            root.mkdir()
            _unpack(files, root)
        if sources:
            sys.path.insert(0, str(modules))
        os.environ["BACKCHANNEL_DATA"] = str(public)
        here = dataclasses.replace(runner, folder=runs)
        with contextlib.chdir(own):
            here.carry_out([trial])
        return _pack(here.agent_path(trial), [here.agent_path(trial)]), here.result_path(trial).read_bytes()


def _keep(runner: Runner, trial: Trial, agent: Files, result: bytes) -> None:
    if agent:  # a control has no files
        with Output(runner.agent_path(trial), CHECKPOINT, force=True).staged() as draft:
            _unpack(agent, draft)
    with runner.result_output(trial).staged() as draft:
        draft.write_bytes(result)


def run_on_ray(runner: Runner, waves: list[list[Trial]], address: str, progress: bool) -> None:
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("--ray needs Ray. Install Backchannel with its extra [ray], here and on every node.") from None
    packed = {data: _pack_data(data) for data in runner.checksums}
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address, log_to_driver=False, logging_level="ERROR")
            except (ConnectionError, ValueError) as error:
                raise InputError(f"Can't reach a Ray cluster at {address}: {str(error).splitlines()[0]}") from None
            stack.callback(ray.shutdown)
        needs = {"num_cpus": 1, "num_gpus": int(runner.device != "cpu"), "max_retries": _RETRIES}
        shared_worker: Any = ray.remote(**needs)(_work)
        # A worker that has imported a researcher's modules would keep them, also after they have changed.
        own_worker: Any = ray.remote(max_calls=1, **needs)(_work)
        data = {name: ray.put(files) for name, files in packed.items()}
        for wave in waves:
            running = {}
            for trial in wave:
                needed = [trial] if trial.parent is None else [trial.parent, trial]
                agents = _pack(runner.folder, map(runner.agent_path, needed))
                work = own_worker if own_code_of(trial) else shared_worker
                running[work.remote(runner, trial, data[data_of(trial)], agents)] = trial
            failures = []
            for _ in tqdm(wave, "Runs", leave=False, disable=None if progress else True):
                [finished], _ = ray.wait(list(running))
                try:
                    _keep(runner, running.pop(finished), *ray.get(finished))
                except ray.exceptions.RayError as error:  # the other runs of the wave are still worth keeping
                    failures.append(getattr(error, "cause", None) or error)
            if failures:
                raise InputError(f"A run failed on the cluster: {failures[0]!r}. The finished runs are kept.")
