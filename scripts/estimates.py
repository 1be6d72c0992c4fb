"""Do the intervals of `estimate` cover the truth on the simulator? Needs multiwoz21-2k.

The true value is measured by letting the new agent answer a copy of every state that the logging agent reaches.
"""

import tempfile
from pathlib import Path

import numpy as np

import backchannel
from backchannel.agents.exploration import logging_chooser
from backchannel.envs.dialogs import Dialogs
from backchannel.envs.rollout import BATCH_SIZE, Run
from backchannel.eval.text_tables import markdown_table
from backchannel.feedback.ope.estimators import ESTIMATORS
from backchannel.simulator.streams import LOGGING
from backchannel.simulator.world import load_world

DATA = "multiwoz21-2k"
TRIALS = 100
DIALOGS = 3000


def true_value(logger, agent):
    world = load_world(DATA)
    choose = logging_chooser(logger, explore=True, world=world)
    twin = Dialogs(world, BATCH_SIZE, backchannel.Users(), backchannel.load_detector("acts"))

    def answer_copies(cohort):
        feedback = []
        copies = cohort.dialogs.batch.memory.copy()
        for turn in cohort.play(choose):
            twin.batch.memory[:] = copies
            feedback.append(twin.step(turn.rows, turn.observations, agent.act(turn.observations)).feedback)
            copies[:] = cohort.dialogs.batch.memory
        return np.concatenate(feedback)

    return np.concatenate(list(Run(world, 100_000, 0, LOGGING).map(answer_copies))).mean(dtype=float)


def describe(name, trials, truth):
    intervals = [trial.estimates[name] for trial in trials if name in trial.estimates]
    covering = sum(interval.low <= truth <= interval.high for interval in intervals)
    if len(intervals) < 2:
        return [name, str(len(intervals)), str(covering), ""]
    width = np.mean([i.high - i.low for i in intervals]) / (2 * 1.96 * np.std([i.mean for i in intervals], ddof=1))
    return [name, str(len(intervals)), str(covering), f"{width:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        agent = backchannel.train(DATA, out=Path(scratch) / "agent", labelled=843)
        out = Path(scratch) / "log"
        logs = (
            backchannel.log_dialogs(agent, DATA, out=out, dialogs=DIALOGS, seed=seed, force=True)
            for seed in range(TRIALS, 2 * TRIALS)
        )
        trials = [backchannel.estimate(agent, log) for log in logs]
        truth = true_value(agent, agent)
    print(f"The true mean feedback is {truth:.4f}.\n")
    lines = [describe(name, trials, truth) for name in ESTIMATORS]
    print(markdown_table(["Estimator", "Trials with a number", "Covering the truth", "Width over spread"], lines))
