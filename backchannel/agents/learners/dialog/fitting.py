"""Running the shared trainer on a dialog policy."""

from pathlib import Path
from typing import Any

from backchannel.agents.learners import trainer
from backchannel.agents.learners.base import Learner, Step, TrainingData, to_layers
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.network import Layer


def fit_policy(run: TrainingRun, learner: Learner[Any], data: TrainingData, work: Path) -> list[Layer]:
    n_turns = len(data.labelled if data.log is None else data.rated_rows)
    total = trainer.count_steps(learner.settings, n_turns)

    def make_step(number: int) -> Step:
        return Step(data, learner.settings.batch_size, run.seed, number, total, run.device)

    trainer.fit(learner, total, make_step, run.device, work, run.progress)
    return to_layers(learner.policy)
