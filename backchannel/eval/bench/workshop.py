"""Carrying out trials. Each is kept under a digest of its description, so none is repeated."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from backchannel.agents.deployment import log_dialogs, log_replay
from backchannel.agents.loading import load_agent
from backchannel.agents.online.training import train_online
from backchannel.agents.training import train, train_from_log
from backchannel.data.catalog import is_dialog_data
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import Run
from backchannel.envs.sim.batch import SCORINGS
from backchannel.envs.sim.world import load_world
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, explain
from backchannel.eval.bench.trials import Logging, Online, Start, Trial, lineage, start_of
from backchannel.eval.evaluation import evaluate, simulate
from backchannel.eval.records import Result, training_of
from backchannel.feedback.detectors import Noise
from backchannel.feedback.log_format import Log, shuffle_feedback
from backchannel.outputs import FileKind, Output, any_content
from backchannel.scratch import scratch_folder

_RESULTS = TypeAdapter(list[Result])
_SEEDS_A_ROUND = 1_000_000


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([ENVIRONMENT, *parts], sort_keys=True).encode()).hexdigest()[:16]


def data_checksums(names: Iterable[str]) -> dict[str, str]:
    return {name: (load_world if is_dialog_data(name) else load_slu_data)(name).checksum for name in names}


@dataclass(frozen=True)
class Workshop:
    """Works on one thread, and keeps agents and results in `folder`."""

    folder: Path
    checksums: Mapping[str, str]
    dialogs: int
    evaluation_seed: int
    device: str = "cpu"

    def agent_path(self, trial: Trial) -> Path:
        return self.folder / self.checksums[start_of(trial).data] / "agents" / _digest(trial.describe())

    def result_path(self, trial: Trial) -> Path:
        name = _digest(trial.describe(), self.dialogs, self.evaluation_seed)
        return self.agent_path(trial).parents[1] / "results" / f"{name}.json"

    def result_output(self, trial: Trial) -> Output:
        return Output(self.result_path(trial), FileKind("result", any_content), force=True)

    def is_done(self, trial: Trial) -> bool:
        return self.result_path(trial).exists()

    def results(self, trial: Trial) -> list[Result]:
        """A finished trial's result under each scoring, the strict one first."""
        try:
            return _RESULTS.validate_json(self.result_path(trial).read_bytes())
        except ValidationError as error:
            raise InputError(
                f"Can't read {self.result_path(trial)}: {explain(error)}. Delete it to run it again."
            ) from None

    def carry_out(self, trials: list[Trial]) -> None:
        """Trials in a row that learn from the same log share it."""
        with scratch_folder() as scratch:
            logs = _Logs(scratch, self.device)
            for trial in trials:
                results = self._evaluate(self._agent(trial, logs), start_of(trial).data)
                with self.result_output(trial).staged() as draft:
                    draft.write_bytes(_RESULTS.dump_json(results))

    def _evaluate(self, agent: Any, data: str) -> list[Result]:
        if is_dialog_data(data):
            results = simulate(agent, Run(load_world(data), self.dialogs, self.evaluation_seed), SCORINGS)
        else:
            results = [evaluate(agent, data, device=self.device)]
        # Paths say only where the run happened to be done.
        training = [origin.model_copy(update={"init": None, "log": None}) for origin in training_of(agent)]
        return [result.model_copy(update={"agent": training[0].learner, "training": training}) for result in results]

    def _agent(self, trial: Trial, logs: "_Logs") -> Any:
        out = self.agent_path(trial)
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_suffix(".lock")):  # another suite in this folder may need the same agent
            if out.exists():
                return load_agent(out)
            shared: dict[str, Any] = {
                "out": out,
                "settings": trial.settings,
                "seed": start_of(trial).seed,
                "device": self.device,
            }
            if isinstance(trial, Start):
                train(trial.data, labelled=trial.labelled, encoder=trial.encoder, **shared)
            elif isinstance(trial, Online):
                train_online(self._agent(trial.parent, logs), trial.parent.data, learner=trial.learner, **shared)
            else:
                init = self._agent(trial.parent, logs)
                train_from_log(logs.get(trial.log, init), init, learner=trial.learner, **shared)
        return load_agent(out)


class _Logs:
    """Holds only the latest log: one takes seconds to make, and a suite's would fill gigabytes."""

    def __init__(self, folder: Path, device: str) -> None:
        self._path, self._device = folder / "log.parquet", device
        self._latest: Logging | None = None

    def get(self, logging: Logging, agent: Any) -> Log:
        if logging != self._latest:
            start = start_of(logging.agent)
            seed = start.seed + _SEEDS_A_ROUND * (len(lineage(logging.agent)) - 1)
            shared: dict[str, Any] = {"out": self._path, "seed": seed, "threads": 1, "force": True}
            shared["noise"] = Noise(logging.flips, logging.flips)
            if logging.dialogs == "replay":
                log = log_replay(agent, start.data, device=self._device, **shared, **logging.options)
            else:
                log = log_dialogs(agent, start.data, dialogs=logging.dialogs, **shared)
            if logging.shuffled:
                shuffle_feedback(log, self._path, seed, force=True)
            self._latest = logging
        return Log(self._path)
