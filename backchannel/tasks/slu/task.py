"""The SLU task's entry in the registry. Each method imports what it needs, so that commands start quickly."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from backchannel.agents.loading import data_for, place
from backchannel.data.catalog import SLU_DATA
from backchannel.errors import InputError
from backchannel.protocols import SluAgent
from backchannel.tasks.base import (
    DataVersion,
    DemoPlan,
    Evaluation,
    EvaluationOptions,
    Exporter,
    LoggingOptions,
    LogRows,
    Settings,
    SupervisedOptions,
    Task,
)
from backchannel.tasks.metrics import PERCENT, Metric, Metrics
from backchannel.tasks.slu import paper

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pyarrow as pa

    from backchannel.agents.learners.run import TrainingRun
    from backchannel.agents.slu.tagger import Tagger
    from backchannel.arrays import Bools, Ints
    from backchannel.feedback.logs.columns import LogFormat
    from backchannel.feedback.logs.format import Log, Manifest
    from backchannel.feedback.logs.import_source import ImportSource
    from backchannel.feedback.ope.estimators import WeightedTurns
    from backchannel.tabular import Row

_SEMANTIC_ACCURACY = Metric(
    "Semantic accuracy", PERCENT, meaning="The share of utterances whose domain, intent and slots are all right."
)


class SluTask(Task[SluAgent, "Tagger"]):
    name = "slu"
    data_names = SLU_DATA
    data_noun = "SLU data"
    agent_noun = "an SLU agent"
    agent_method = "tag(sentences)"
    has_encoder = True
    learner_base = "backchannel.agents.learners.slu.base.Learner"
    key_column = "intent"
    row_noun = "an SLU prediction"
    metrics = Metrics(
        cases="utterances",
        shown={
            "domain_accuracy": Metric("Domain accuracy", PERCENT, meaning="The share with the right domain."),
            "intent_accuracy": Metric("Intent accuracy", PERCENT, meaning="The share with the right intent."),
            "slot_f1": Metric("Slot F1", meaning="1 if it finds every slot, with its exact words, and no others."),
            "semantic_accuracy": _SEMANTIC_ACCURACY,
            "unseen_semantic_accuracy": Metric(
                "Semantic accuracy, unseen", PERCENT, meaning="The same, on utterances that it never trained on."
            ),
        },
        ranked_by=("semantic_accuracy",),
        score=_SEMANTIC_ACCURACY,
        leaderboard_columns=("domain_accuracy", "intent_accuracy", "slot_f1", "unseen_semantic_accuracy"),
        quoted=paper.TABLE,
        causes={
            "wrong_domain": "The domain is wrong.",
            "wrong_intent": "The domain is right, and the intent wrong.",
            "wrong_slots": "The domain and the intent are right, and a slot is wrong, missing or extra.",
        },
    )

    def reads(self, path: Path) -> bool:
        return True  # its readers know many formats, and say what is wrong with any other file

    def data_version(self, data: str) -> DataVersion:
        from backchannel.envs.slu_data import load_slu_data

        utterances = load_slu_data(data)
        return DataVersion(utterances.checksum, len(utterances.given_train))

    def require_test_set(self, data: str, needed_by: str) -> None:
        from backchannel.envs.slu_data import load_slu_data

        if not load_slu_data(data).is_split:
            raise InputError(
                f"{needed_by} needs a test set, which {data} lacks. Give a folder with a train and a test file."
            )

    def accepts(self, agent: object) -> bool:
        return isinstance(agent, SluAgent)

    def load_checkpoint(self, folder: Path) -> Tagger:
        from backchannel.agents.slu.tagger import Tagger

        return Tagger.load(folder)

    def train(self, run: TrainingRun, options: SupervisedOptions) -> Tagger:
        from backchannel.agents.learners.slu import training

        return training.train_supervised(run, options.data, options.labelled, options.encoder, options.settings)

    def train_from_log(
        self, run: TrainingRun, log: Log, start: Tagger, learner: str | type, settings: Settings | None
    ) -> Tagger:
        from backchannel.agents.learners.slu import training

        return training.train_from_log(run, log, start, learner, settings)

    def describe_held_out(self, agent: Tagger, log: Log) -> list[str]:
        from backchannel.tasks.slu.held_out import check_held_out

        return check_held_out(log, agent).describe()

    def supervised_settings(self, options: SupervisedOptions, data: DataVersion) -> Settings:
        import numpy as np

        from backchannel.agents.demonstrations import draw_labelled
        from backchannel.agents.learners.slu.training import choose_supervised

        n_labelled = len(draw_labelled(np.arange(data.size), options.labelled, seed=0))
        architecture, settings = choose_supervised(options.data, options.encoder, options.settings, n_labelled)
        return architecture.model_dump() | settings.model_dump()

    def learner_settings(self, start: SupervisedOptions, learner: str, settings: Settings, explored: bool) -> Settings:
        from backchannel.agents.learners.slu.registry import find_learner
        from backchannel.agents.learners.slu.training import choose_supervised

        architecture, _ = choose_supervised(start.data, start.encoder, start.settings)
        return find_learner(learner, architecture).resolve_settings(settings).model_dump()

    @property
    def log_format(self) -> LogFormat:
        from backchannel.feedback.logs.columns import SLU_LOG

        return SLU_LOG

    def replay(
        self, agent: SluAgent, data: str, manifest: Manifest, options: LoggingOptions, samples: int | None
    ) -> LogRows:
        from backchannel.tasks.slu import logs

        return logs.replay(agent, data, manifest, options, samples)

    def imports(self, first: Row) -> bool:
        from backchannel.feedback.logs.import_slu import holds_predictions

        return holds_predictions(first)

    def import_blocks(self, source: ImportSource) -> Iterator[pa.Table]:
        from backchannel.feedback.logs.import_slu import import_predictions

        return import_predictions(source)

    def exporter(self, log: Log) -> Exporter:
        from backchannel.tasks.slu import logs

        return logs.exported_rows

    def evaluate(self, agent: SluAgent, data: str | None, options: EvaluationOptions) -> Evaluation:
        from backchannel.tasks.slu.metrics import evaluate_slu

        if options.user != "agenda":
            raise InputError("An SLU agent is judged on a test set, not by a user. Leave out --user.")
        place(agent, options.device, options.threads)
        return Evaluation(evaluate_slu(agent, data_for(agent, data), options.scoring or "strict"), flags={})

    def importance_weights(
        self, agent: SluAgent, log: Log, sampled: Bools, rated: Ints, seed: int, data: str | None
    ) -> Iterable[WeightedTurns] | None:
        from backchannel.tasks.slu import off_policy

        return off_policy.importance_weights(agent, log, sampled)

    def demo_plan(self, data: str) -> DemoPlan:
        return DemoPlan(paper.LABELLED_UTTERANCES)
