"""The learners and detectors that a suite compares: its own, and those that a researcher adds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from backchannel.errors import InputError, require_known
from backchannel.eval.bench.own_code import OwnCode
from backchannel.eval.bench.suites import Cell, Plan, Suite
from backchannel.eval.bench.summary import LOGGING_POLICY
from backchannel.eval.bench.trials import Learned, Trained, Trial
from backchannel.feedback.detectors.loading import load_detector
from backchannel.plugins import detector_name, is_reference
from backchannel.protocols import Detector
from backchannel.tasks.registry import task_named
from backchannel.tasks.training import own_learner

TrialT = TypeVar("TrialT", bound=Trial)

LearnerLike = str | type
DetectorLike = str | type | Detector


@dataclass
class Methods:
    suite: Suite
    built_in: list[str] = field(default_factory=list)
    """The built-in learners that were named. Without any, a suite runs its usual ones."""
    learners: dict[str, OwnCode] = field(default_factory=dict)
    detectors: dict[str, OwnCode] = field(default_factory=dict)

    @classmethod
    def of(cls, suite: Suite, learners: Sequence[LearnerLike], detectors: Sequence[DetectorLike]) -> "Methods":
        methods = cls(suite)
        for learner in dict.fromkeys(learners):
            if isinstance(learner, str) and not is_reference(learner):
                require_known("learner", learner, suite.learners)
                methods.built_in.append(learner)
            else:
                _add(methods.learners, own_learner_code(learner, suite.task), taken=suite.learners)
        for detector in detectors:
            _add(methods.detectors, detector_code(detector))
        return methods

    def cells(self, plan: Plan) -> list[Cell]:
        cells = list(self.suite.cells(replace(plan, learners=self.built_in or None)))
        if self.learners:
            usual = {(condition, row) for condition, row, _ in cells}
            for condition, row, trial in self.suite.cells(replace(plan, learners=list(self.learners))):
                if (condition, row) not in usual:
                    cells.append((condition, row, self._with_own_learners(trial)))
        if (self.learners or self.detectors) and not any(isinstance(trial, Learned) for _, _, trial in cells):
            raise InputError("This suite learns from no log, so it takes no learner or detector of your own.")
        return cells + [cell for detector in self.detectors.values() for cell in _rated_by(detector, cells)]

    def _with_own_learners(self, trial: TrialT) -> TrialT | Learned:
        if not isinstance(trial, Learned):
            return trial
        log = replace(trial.log, agent=self._with_own_learners(trial.parent))
        return replace(trial, log=log, learner=self.learners.get(trial.learner_name, trial.learner))


def _add(known: dict[str, OwnCode], method: OwnCode, taken: Iterable[str] = ()) -> None:
    if method.name in taken or known.setdefault(method.name, method) != method:
        raise InputError(f"Two methods are named {method.name}. Rename one, so that its rows can be told apart.")


def own_learner_code(learner: LearnerLike, task: str) -> OwnCode:
    found = own_learner(learner, task_named(task))
    return OwnCode.of(learner if isinstance(learner, str) else found.__name__, found)


def detector_code(detector: DetectorLike) -> OwnCode:
    found = load_detector(detector() if isinstance(detector, type) else detector)
    return OwnCode.of(detector if isinstance(detector, str) else detector_name(found), found)


def _rated_by(detector: OwnCode, cells: list[Cell]) -> Iterator[Cell]:
    """Each learner again, on the same episodes with this detector's feedback."""
    given = [trial for _, row, trial in cells if row == LOGGING_POLICY]

    def rated(trial: Trained) -> Trained:
        return relearned(trial) if isinstance(trial, Learned) and trial not in given else trial

    def relearned(trial: Learned) -> Learned:
        return replace(trial, log=replace(trial.log, agent=rated(trial.parent), detector=detector))

    for condition, row, trial in cells:
        if isinstance(trial, Learned) and row != LOGGING_POLICY:
            yield condition, f"{row}, feedback from {detector.name}", relearned(trial)
