"""The chat task's entry in the registry. Each method imports what it needs, so that other commands start quickly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from backchannel.agents.chat.protocols import ChatAgent
from backchannel.errors import InputError
from backchannel.protocols import Agent
from backchannel.tasks.base import (
    ChatOptions,
    Evaluation,
    EvaluationOptions,
    LoggingOptions,
    LogRows,
    Task,
    Transcripts,
)
from backchannel.tasks.chat.metrics import METRICS

if TYPE_CHECKING:
    import pyarrow as pa

    from backchannel.feedback.logs.columns import LogFormat
    from backchannel.feedback.logs.format import Log, Manifest
    from backchannel.feedback.logs.import_source import ImportSource

_ADVICE = {
    "train": "To fine-tune a model on it, give TRL what `backchannel export --to sft` or `--to kto` writes.",
    "estimate": "Estimates need each reply's probability, which chat agents don't give. Use `backchannel evaluate`.",
    "report": "Reports are about intents and slots. To read its rated turns, run `backchannel export --to jsonl`.",
}


class ChatTask(Task[ChatAgent | Agent, NoReturn]):
    """A dialog policy can play too, as a control. It has no data of its own, and plays on any dialog data."""

    name = "chat"
    data_names = ("town",)
    data_noun = "dialog data"
    agent_noun = "a chat agent"
    agent_method = "respond(messages, tools)"
    key_column = "messages"
    row_noun = "a chat dialog"
    metrics = METRICS
    evaluated_dialogs = 50
    studied_dialogs = 25
    advice = _ADVICE

    def reads(self, path: Path) -> bool:
        return False

    def accepts(self, agent: object) -> bool:
        return isinstance(agent, ChatAgent)

    def check_chat_options(self, agent: object, options: ChatOptions) -> None:
        if not isinstance(agent, ChatAgent | Agent):
            raise InputError("Only a dialog policy can play as a chat agent. Leave out --as-chat.")

    @property
    def log_format(self) -> LogFormat:
        from backchannel.feedback.logs.chat_rows import CHAT_LOG

        return CHAT_LOG

    def simulate(
        self,
        agent: ChatAgent | Agent,
        data: str,
        manifest: Manifest,
        options: LoggingOptions,
        dialogs: int,
        greedy: bool,
    ) -> LogRows:
        from backchannel.tasks.chat import logs

        if greedy and self.accepts(agent):
            raise InputError("A chat agent does its own sampling. For --greedy, write openai/MODEL,temperature=0.")
        return logs.simulate(agent, data, manifest, options, dialogs)

    def import_blocks(self, source: ImportSource) -> Iterator[pa.Table]:
        from backchannel.feedback.logs.chat_import import import_dialogs

        return import_dialogs(source)

    def exported_records(self, log: Log) -> Iterable[dict[str, Any]]:
        from backchannel.feedback.logs.chat_export import dialog_records

        return dialog_records(log)

    def evaluate(self, agent: ChatAgent | Agent, data: str | None, options: EvaluationOptions) -> Evaluation:
        from backchannel.tasks.chat import evaluation

        return evaluation.evaluate(agent, data, options)

    def transcribe(
        self, agent: ChatAgent | Agent, data: str, options: EvaluationOptions
    ) -> AbstractContextManager[Transcripts]:
        from backchannel.tasks.chat import evaluation

        return evaluation.transcribe(agent, data, options)
