"""The runs that suites are made of. Each is kept under a digest of all that decides it, so none is repeated."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.deployment import log_dialogs, log_replay
from backchannel.agents.learners.registry import find_recipe
from backchannel.agents.learners.supervised import Supervised
from backchannel.agents.training import train, train_from_log
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.sim.batch import SCORINGS
from backchannel.eval.evaluation import Result, evaluate
from backchannel.feedback.detectors import Noise
from backchannel.feedback.log_format import Log, shuffle_feedback
from backchannel.files import staged

_RESULTS = TypeAdapter(dict[str, Result])
_SEEDS_A_ROUND = 1_000_000


@dataclass(frozen=True)
class Start:
    """An agent that imitates labelled dialogs."""

    data: str
    labelled: float | None
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self) -> Any:
        return {**asdict(self), "settings": {**Supervised.defaults.model_dump(), **self.settings}}


@dataclass(frozen=True)
class Logging:
    agent: "Start | Learned"
    dialogs: int | Literal["replay"]
    flips: float = 0.0
    shuffled: bool = False

    @property
    def start(self) -> Start:
        return self.agent if isinstance(self.agent, Start) else self.agent.log.start

    @property
    def round(self) -> int:
        return 0 if isinstance(self.agent, Start) else self.agent.log.round + 1

    def describe(self) -> Any:
        return [self.agent.describe(), self.dialogs, float(self.flips), self.shuffled]


@dataclass(frozen=True)
class Learned:
    log: Logging
    learner: str
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self) -> Any:
        recipe = find_recipe(self.learner, self.log.dialogs != "replay")
        settings = recipe.kind.defaults.model_validate(
            {**recipe.kind.defaults.model_dump(), **recipe.settings, **self.settings}
        )
        return [self.log.describe(), self.learner, settings.model_dump()]


Trial = Start | Learned


def start_of(trial: Trial) -> Start:
    return trial if isinstance(trial, Start) else trial.log.start


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([ENVIRONMENT, *parts], sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Workshop:
    """Carries out trials on one thread, and keeps their agents and results in `folder`."""

    folder: Path
    dialogs: int
    evaluation_seed: int
    device: str = "cpu"

    def _result_path(self, trial: Trial) -> Path:
        return self.folder / "runs" / f"{_digest(trial.describe(), self.dialogs, self.evaluation_seed)}.json"

    def is_done(self, trial: Trial) -> bool:
        return self._result_path(trial).exists()

    def results(self, trial: Trial) -> dict[str, Result]:
        """A finished trial's result under each scoring."""
        return _RESULTS.validate_json(self._result_path(trial).read_bytes())

    def carry_out(self, trials: list[Trial]) -> None:
        """Trials in a row that learn from the same log share it."""
        with tempfile.TemporaryDirectory() as scratch:
            logs = _Logs(Path(scratch))
            for trial in trials:
                agent, data = self._agent(trial, logs), start_of(trial).data
                shared: dict[str, Any] = {"dialogs": self.dialogs, "seed": self.evaluation_seed, "threads": 1}
                results = {scoring: evaluate(agent, data, scoring=scoring, **shared) for scoring in SCORINGS}
                with staged(self._result_path(trial), force=True) as draft:
                    draft.write_bytes(_RESULTS.dump_json(results))

    def _agent(self, trial: Trial, logs: "_Logs") -> Checkpoint:
        out = self.folder / "agents" / _digest(trial.describe())
        if out.exists():
            return Checkpoint.load(out)
        shared: dict[str, Any] = {"out": out, "settings": trial.settings, "seed": start_of(trial).seed, "threads": 1}
        if isinstance(trial, Start):
            train(trial.data, labelled=trial.labelled, device=self.device, **shared)
        else:
            init = self._agent(trial.log.agent, logs)
            train_from_log(logs.get(trial.log, init), init, learner=trial.learner, device=self.device, **shared)
        return Checkpoint.load(out)


class _Logs:
    """Holds only the latest log: one takes seconds to make, and a suite's would fill gigabytes."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "log.parquet"
        self._latest: Logging | None = None

    def get(self, logging: Logging, agent: Checkpoint) -> Log:
        if logging != self._latest:
            seed = logging.start.seed + _SEEDS_A_ROUND * logging.round
            shared: dict[str, Any] = {
                "out": self._path,
                "seed": seed,
                "force": True,
                "noise": Noise(logging.flips, logging.flips),
            }
            if logging.dialogs == "replay":
                log = log_replay(agent, logging.start.data, **shared)
            else:
                log = log_dialogs(agent, logging.start.data, dialogs=logging.dialogs, threads=1, **shared)
            if logging.shuffled:
                shuffle_feedback(log, self._path, seed, force=True)
            self._latest = logging
        return Log(self._path)
