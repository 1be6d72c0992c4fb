"""Carrying out trials. Each is kept under a digest of its description, so none is repeated."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from backchannel.agents.learners.online.training import train_online
from backchannel.agents.loading import AnyAgent, agent_name, load_agent
from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.envs.worlds import keeping_worlds
from backchannel.errors import InputError, explain
from backchannel.eval.bench.digests import code_digest
from backchannel.eval.bench.log_edits import draw_answers, edit_log
from backchannel.eval.bench.own_code import OwnCode
from backchannel.eval.bench.trials import Control, Logging, Online, Start, Trained, Trial, data_of, lineage, start_of
from backchannel.feedback.detectors.noise import Noise
from backchannel.feedback.logs.format import Log
from backchannel.outputs import FileKind, Output, any_content
from backchannel.scratch import scratch_folder
from backchannel.simulator.user_presets import Users
from backchannel.tasks.base import DataVersion, EvaluationOptions
from backchannel.tasks.collecting import log_dialogs, log_replay
from backchannel.tasks.registry import task_of_data
from backchannel.tasks.results import Result, training_of
from backchannel.tasks.training import train, train_from_log

_RESULTS = TypeAdapter(list[Result])
_SEEDS_A_ROUND = 1_000_000


@dataclass(frozen=True)
class Runner:
    """Works on one thread, and keeps agents and results in `folder`."""

    folder: Path
    checksums: Mapping[str, DataVersion]
    dialogs: int
    evaluation_seed: int
    device: str = "cpu"
    code: str = field(default_factory=code_digest)

    def _path(self, trial: Trial, kind: str, *details: int) -> Path:
        data = self.checksums[data_of(trial)]
        description = json.dumps([self.code, trial.describe(data), *details], sort_keys=True)
        return self.folder / data.checksum / kind / hashlib.sha256(description.encode()).hexdigest()[:16]

    def agent_path(self, trial: Trial) -> Path:
        return self._path(trial, "agents")

    def result_path(self, trial: Trial) -> Path:
        return self._path(trial, "results", self.dialogs, self.evaluation_seed).with_suffix(".json")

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

    @keeping_worlds()
    @keeping_vectors()
    def carry_out(self, trials: list[Trial]) -> None:
        """Trials in a row that learn from the same log share it."""
        if self.code != code_digest():
            raise InputError(
                "A worker has other Backchannel code than this command. Install the same on every node, "
                "and leave it as it is while a suite runs."
            )
        with scratch_folder() as scratch:
            logs = _Logs(scratch, self.device)
            for trial in trials:
                results = self._evaluate(self._agent(trial, logs), data_of(trial))
                with self.result_output(trial).staged() as draft:
                    draft.write_bytes(_RESULTS.dump_json(results))

    def _evaluate(self, agent: AnyAgent, data: str) -> list[Result]:
        options = EvaluationOptions(self.dialogs, self.evaluation_seed, Users(), threads=1, device=self.device)
        results = task_of_data(data).evaluate_for_suite(agent, data, options)
        # Paths say only where the run happened to be done.
        training = [origin.model_copy(update={"init": None, "log": None}) for origin in training_of(agent)]
        name = training[0].learner if training else agent_name(agent)
        return [result.model_copy(update={"agent": name, "training": training}) for result in results]

    def _agent(self, trial: Trial, logs: "_Logs") -> AnyAgent:
        if isinstance(trial, Control):
            return load_agent(trial.agent)
        out = self.agent_path(trial)
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_suffix(".lock")):  # another suite in this folder may need the same agent
            if not out.exists():
                self._train(trial, out, logs)
        return load_agent(out)

    def _train(self, trial: Trained, out: Path, logs: "_Logs") -> None:
        start = start_of(trial)
        fit: Callable[..., AnyAgent]
        if isinstance(trial, Start):
            fit = partial(train, trial.data, labelled=trial.labelled, encoder=trial.encoder)
        elif isinstance(trial, Online):
            fit = partial(train_online, self._agent(trial.parent, logs), start.data, learner=trial.learner)
        else:
            init = self._agent(trial.parent, logs)
            learner = trial.learner.load() if isinstance(trial.learner, OwnCode) else trial.learner
            fit = partial(train_from_log, logs.get(trial.log, init), init, learner=learner)
        fit(out=out, settings=trial.settings, seed=start.seed, device=self.device)


class _Logs:
    """Holds only the latest log: one takes seconds to make, and a suite's would fill gigabytes."""

    def __init__(self, folder: Path, device: str) -> None:
        self._path = folder / "log.parquet"
        self._device = device
        self._latest: Logging | None = None

    def get(self, logging: Logging, agent: AnyAgent) -> Log:
        if logging != self._latest:
            start = start_of(logging.agent)
            seed = start.seed + _SEEDS_A_ROUND * (len(lineage(logging.agent)) - 1)
            collect: Callable[..., Log]
            if logging.dialogs == "replay":
                collect = partial(log_replay, device=self._device, **logging.options)
            else:
                collect = partial(log_dialogs, dialogs=logging.dialogs, greedy=logging.greedy)
            if logging.detector is not None:
                collect = partial(collect, feedback=logging.detector.load())
            noise = Noise(logging.flips, logging.flips)
            log = collect(agent, start.data, out=self._path, noise=noise, seed=seed, threads=1, force=True)
            if logging.answers is not None:
                log = draw_answers(log, logging.answers, seed)
            if logging.edit is not None:
                edit_log(log, logging.edit, seed)
            self._latest = logging
        return Log(self._path)
