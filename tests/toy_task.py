"""A whole task in one module: name the parity of a number. An agent knows only the numbers that it was told about."""

import json
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from backchannel.agents.loading import data_for
from backchannel.agents.metadata import CARD, Origin, read_model, read_weights, write_checkpoint
from backchannel.feedback.logs.columns import LogFormat
from backchannel.feedback.logs.format import feedback_column, make_rows
from backchannel.intervals import wilson
from backchannel.protocols import Exchange, detect
from backchannel.tasks.base import DataVersion, DemoPlan, Evaluation, Importer, LogRows, Task
from backchannel.tasks.metrics import PERCENT, Metric, Metrics
from backchannel.tasks.results import Column, Result

ACCURACY = Metric("Accuracy", PERCENT)


def load_numbers(data):
    if data == "ten":
        return np.arange(10)
    return np.array(json.loads(Path(data).read_text()))


class Card(Origin):
    task: Literal["parity"] = "parity"


class NoSettings(BaseModel):
    pass


class Memory:
    name = "unsaved"

    def __init__(self, card, odd):
        self.card = card
        self.odd = odd

    def is_odd(self, numbers):
        return np.isin(numbers, self.odd)

    def save(self, folder):
        write_checkpoint(folder, self.card, {"odd": self.odd})


class ParityTask(Task):
    name = "parity"
    data_names = ("ten",)
    data_noun = "numbers"
    agent_noun = "a parity guesser"
    agent_method = "is_odd(numbers)"
    key_column = "number"
    row_noun = "a guess"
    metrics = Metrics("numbers", {"accuracy": ACCURACY}, ranked_by=["accuracy"], score=ACCURACY)
    log_format = LogFormat([pa.field("number", pa.int64()), pa.field("guess", pa.bool_())], multi_turn=False)

    def reads(self, path):
        return path.suffix == ".numbers"

    def data_version(self, data):
        return DataVersion(str(load_numbers(data).sum()))

    def require_test_set(self, data, needed_by):
        load_numbers(data)

    def accepts(self, agent):
        return hasattr(agent, "is_odd")

    def load_checkpoint(self, folder):
        return Memory(read_model(folder, CARD, Card), read_weights(folder)["odd"])

    def train(self, run, options):
        numbers = load_numbers(options.data)[: options.labelled]
        return Memory(
            Card(data=options.data, learner="supervised", settings={}, seed=run.seed), numbers[numbers % 2 == 1]
        )

    def train_from_log(self, run, log, start, learner, settings):
        rows = log.read().to_pylist()
        odd = [row["number"] for row in rows if row["guess"] == row["feedback"]]
        return Memory(run.next_card(start.card, learner, NoSettings(), log.name), np.array(odd))

    def replay(self, agent, data, manifest, options, samples):
        numbers = load_numbers(data)
        guesses = agent.is_odd(numbers)
        feedback = detect(options.detector, Exchange(numbers.astype(np.uint64), label=guesses == numbers % 2))
        rows = make_rows(
            self.name,
            episode=np.arange(len(numbers)),
            turn=[0] * len(numbers),
            feedback=feedback_column(feedback),
            sampled=[False] * len(numbers),
            terminated=[True] * len(numbers),
            truncated=[False] * len(numbers),
            number=numbers,
            guess=guesses,
        )
        return LogRows([rows])

    def importer(self, path, first, manifest, data):
        def convert(episodes):
            return {
                "number": [int(row.cells["number"]) for [row] in episodes],
                "guess": [row.flag("guess") for [row] in episodes],
                "sampled": [False] * len(episodes),
            }

        return Importer(["number", "guess"], convert)

    def evaluate(self, agent, data, options):
        data = data_for(agent, data)
        numbers = load_numbers(data)
        is_right = agent.is_odd(numbers) == numbers % 2
        result = Result(
            task=self.name,
            agent="",
            data=data,
            data_checksum=self.data_version(data).checksum,
            environment="parity",
            scoring="strict",
            count=len(numbers),
            metrics={"accuracy": wilson(is_right.sum(), len(numbers))},
            domains={},
            failures={},
            outcomes={"accuracy": Column(is_right)},
        )
        return Evaluation(result, flags={})

    def demo_plan(self, data):
        return DemoPlan(labelled=4)
