"""The dialog task's entry in the registry. Each method imports what it needs, so that evaluating starts quickly."""

from __future__ import annotations

import hashlib
import math
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backchannel.data.catalog import DIALOG_DATA, SCHEMA_DATA, is_dialog_data
from backchannel.protocols import Agent
from backchannel.tasks.base import (
    DataVersion,
    DemoPlan,
    Evaluation,
    EvaluationOptions,
    Exporter,
    Importer,
    LoggingOptions,
    LogRows,
    Settings,
    SupervisedOptions,
    Task,
    Transcripts,
)
from backchannel.tasks.dialog import paper
from backchannel.tasks.metrics import PERCENT, Metric, Metrics

if TYPE_CHECKING:
    from collections.abc import Iterable

    from backchannel.agents.checkpoint import Checkpoint
    from backchannel.agents.learners.run import TrainingRun
    from backchannel.arrays import Bools, Ints
    from backchannel.feedback.logs.columns import LogFormat
    from backchannel.feedback.logs.format import Log, Manifest
    from backchannel.feedback.ope.estimators import WeightedTurns
    from backchannel.tabular import Row
    from backchannel.tasks.results import Result


class DialogTask(Task[Agent, "Checkpoint"]):
    name = "dialog"
    data_names = (*DIALOG_DATA, *SCHEMA_DATA)
    data_noun = "dialog data"
    agent_noun = "a dialog policy"
    agent_method = "act(observations)"
    learner_base = "backchannel.agents.learners.base.Learner"
    key_column = "system_acts"
    row_noun = "a dialog turn"
    metrics = Metrics(
        cases="dialogs",
        shown={
            "success": Metric(
                "Success",
                PERCENT,
                meaning="The share of dialogs in which the user got every answer and booking, right.",
            ),
            "complete": Metric("Complete", PERCENT),
            "match": Metric("Match", meaning="The share of wanted bookings that were made, and right."),
            "inform_precision": Metric("Inform precision"),
            "inform_recall": Metric("Inform recall"),
            "inform_f1": Metric("Inform F1", meaning="1 if it gave the facts that were asked for, and no others."),
            "turns": Metric("Turns", ".2f", math.inf, "How many turns the agent took.", lower_is_better=True),
        },
        ranked_by=("success", "inform_f1"),
        score=Metric("Success \u00d7 F1", meaning="Their product. Success alone would reward reciting every fact."),
        leaderboard_columns=("success", "inform_f1", "match", "turns"),
        quoted=paper.TABLE,
        causes={
            "user_gave_up": "The user left after too many bad turns in a row.",
            "unanswered_request": "Something that the user wanted to know was never said.",
            "wrong_answer": "An answer wasn't true of an entity that meets the goal.",
            "not_booked": "A wanted booking wasn't made.",
            "booked_wrong_entity": "The booked entity doesn't meet the goal.",
            "booked_wrong_details": "The booking has other details than the goal.",
            "out_of_turns": "The dialog reached its limit of turns before the user was done.",
        },
    )

    def reads(self, path: Path) -> bool:
        return is_dialog_data(str(path.absolute()))

    def data_version(self, data: str) -> DataVersion:
        from backchannel.agents.demonstrations import SCRIPTED_DIALOGS, is_scripted, load_examples
        from backchannel.envs.worlds import open_world

        # The world's own checksum covers its database, but not the labelled dialogs.
        digest = hashlib.sha256(open_world(data).checksum.encode())
        if is_scripted(data):
            return DataVersion(digest.hexdigest()[:16], SCRIPTED_DIALOGS)
        examples = load_examples(data)
        for array in (examples.observations, examples.actions, examples.dialogs):
            digest.update(np.ascontiguousarray(array).data)
        return DataVersion(digest.hexdigest()[:16], len(np.unique(examples.dialogs)))

    def require_test_set(self, data: str, needed_by: str) -> None:
        from backchannel.envs.worlds import open_world

        open_world(data)  # any world that loads can draw new goals

    def accepts(self, agent: object) -> bool:
        return isinstance(agent, Agent)

    def load_checkpoint(self, folder: Path) -> Checkpoint:
        from backchannel.agents.checkpoint import Checkpoint

        return Checkpoint.load(folder)

    def train(self, run: TrainingRun, options: SupervisedOptions) -> Checkpoint:
        from backchannel.agents.learners.dialog import training

        return training.train_supervised(run, options.data, options.labelled, options.settings)

    def train_from_log(
        self, run: TrainingRun, log: Log, start: Checkpoint, learner: str | type, settings: Settings | None
    ) -> Checkpoint:
        from backchannel.agents.learners.dialog import training

        return training.train_from_log(run, log, start, learner, settings)

    def supervised_settings(self, options: SupervisedOptions, data: DataVersion) -> Settings:
        from backchannel.agents.learners.dialog.supervised import Supervised

        return Supervised.defaults.changed(options.settings).model_dump()

    def learner_settings(self, start: SupervisedOptions, learner: str, settings: Settings, explored: bool) -> Settings:
        from backchannel.agents.learners.dialog.registry import find_learner

        return find_learner(learner, explored).resolve_settings(settings).model_dump()

    @property
    def log_format(self) -> LogFormat:
        from backchannel.feedback.logs.columns import DIALOG_LOG

        return DIALOG_LOG

    def simulate(
        self, agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, dialogs: int, greedy: bool
    ) -> LogRows:
        from backchannel.tasks.dialog import logs

        return logs.simulate(agent, data, manifest, options, dialogs, greedy)

    def replay(
        self, agent: Agent, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None
    ) -> LogRows:
        from backchannel.tasks.dialog import logs

        return logs.replay(agent, data, manifest, options, samples)

    def importer(self, path: Path, first: Row, manifest: Manifest, data: str | None) -> Importer:
        from backchannel.tasks.dialog import files

        return files.importer(path, first, manifest, data)

    def exporter(self, log: Log) -> Exporter:
        from backchannel.tasks.dialog import files

        return files.exporter(log)

    def evaluate(self, agent: Agent, data: str | None, options: EvaluationOptions) -> Evaluation:
        from backchannel.tasks.dialog import evaluation

        return evaluation.evaluate(agent, data, options)

    def transcribe(self, agent: Agent, data: str, options: EvaluationOptions) -> AbstractContextManager[Transcripts]:
        from backchannel.tasks.dialog import examples

        return nullcontext(examples.transcripts(agent, data, options))

    def evaluate_for_suite(self, agent: Agent, data: str, options: EvaluationOptions) -> list[Result]:
        from backchannel.tasks.dialog import evaluation

        return evaluation.evaluate_under_all_scorings(agent, data, options)

    def importance_weights(
        self, agent: Agent, log: Log, sampled: Bools, rated: Ints, seed: int, data: str | None
    ) -> Iterable[WeightedTurns] | None:
        from backchannel.tasks.dialog import off_policy

        return off_policy.importance_weights(agent, log, sampled, rated, seed, data)

    def prepare_demo(self, threads: int | None) -> None:
        from backchannel.envs.first_run import compile_ahead

        compile_ahead(threads)

    def demo_plan(self, data: str) -> DemoPlan:
        from backchannel.envs.worlds import open_world

        return DemoPlan(paper.LABELLED_DIALOGS if open_world(data).is_multiwoz else 1.0, dialogs=10_000)
