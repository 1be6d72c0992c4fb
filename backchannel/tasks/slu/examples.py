"""Training examples from a log, for the assistant's own stack: its texts, with a better model's confident labels."""

import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from backchannel.agents.loading import AgentLike, load_slu_agent
from backchannel.data import rasa_writing
from backchannel.data.utterances import ONLY_DOMAIN, Utterance, plain_text
from backchannel.delimited import write_csv
from backchannel.errors import InputError, choose, require_range
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.logs.slu_turns import LoggedTurn, is_typed, logged_turns
from backchannel.files import PathLike
from backchannel.outputs import FileKind, Output, mentions, starts_with
from backchannel.protocols import SluAgent, TrainedSluAgent
from backchannel.tasks.slu.second_opinion import Opinion, SecondOpinion, labelled_utterances, unknown_intents

MIN_CONFIDENCE = 0.99
"""A model is too sure of the texts that it was trained on, and most of a log's are such."""
_MIN_TAGS_PROBABILITY = 0.9
_TEXTS_AT_ONCE = 4096


@dataclass
class Examples:
    """What was written, and what wasn't. Each different text counts once."""

    path: Path
    utterances: list[Utterance] = field(default_factory=list)
    n_corrected: int = 0
    """How many of them the assistant had answered otherwise."""
    left_out: Counter[str] = field(default_factory=Counter)

    def describe(self) -> list[str]:
        written = f"Wrote {len(self.utterances):,} examples to {self.path}."
        return [
            f"{written} {self.n_corrected:,} of them correct the assistant. A model labelled them, so look them over.",
            *(f"Left out: {count:,} {reason}." for reason, count in self.left_out.most_common()),
        ]


def export_examples(
    log: Log | PathLike,
    agent: AgentLike,
    *,
    to: str,
    out: PathLike,
    min_confidence: float = MIN_CONFIDENCE,
    force: bool = False,
) -> Examples:
    """Write the log's texts with the labels that `agent` is sure of, in the format `to`: rasa or csv.

    Each text comes once. Those that `agent` had labels for, or where users' feedback speaks against it, are left out.
    """
    form = choose("format for examples", to, _FORMATS)
    require_range("min_confidence", min_confidence, 0, 1)
    log = open_log(log, "slu")
    output = Output(Path(out), form.kind, force, [log.path])
    output.check()
    examples = Examples(Path(out))
    for utterance, is_correction in _select(log, load_slu_agent(agent), min_confidence, examples.left_out):
        if form.can_hold(utterance):
            examples.utterances.append(utterance)
            examples.n_corrected += is_correction
        else:
            examples.left_out["whose brackets Rasa would take for an entity (csv can hold them)"] += 1
    if not examples.utterances:
        reasons = examples.describe()[1:] or ["It has only button presses."]
        if _too_unsure(min_confidence) in examples.left_out:
            reasons.append("A lower --min-confidence may give some.")
        raise InputError(" ".join([f"No text of {log.path} makes an example.", *reasons]))
    with output.staged() as draft:
        form.write(examples.utterances, draft)
    return examples


def _identity(text: str) -> str:
    """Texts that differ only in case, spaces or punctuation are duplicates."""
    return re.sub(r"[!-/:-@\[-`{-~\u2010-\u2027\u3001\u3002\uff01\uff1f]", "", plain_text(text)) or plain_text(text)


def _tidied(turn: LoggedTurn) -> LoggedTurn:
    """As a text file gives it back: without spaces around it, and with one kind of line break."""
    return turn._replace(text=re.sub(r"\r\n?", "\n", turn.text.strip()))


@dataclass(slots=True)
class _Votes:
    """What the log says of the model's answer to one text."""

    is_correction: bool = False
    thumbs: int = 0
    """Those that speak for it, less those that speak against it."""
    detected: int = 0
    confirms_slots: bool = False
    may_be_unknown: bool = False
    """Whether the assistant gave it an intent that the model lacks, and nobody disliked that."""

    def add(self, turn: LoggedTurn, is_same: bool, is_unknown: bool) -> None:
        self.is_correction |= not is_same
        self.may_be_unknown |= is_unknown and turn.feedback is not False
        if turn.clear_feedback is None or not (turn.feedback or is_same):
            return  # that another answer was disliked doesn't make this one right
        vote = 1 if turn.feedback and is_same else -1
        if turn.source == THUMB:
            self.thumbs += vote
        else:
            self.detected += vote
        self.confirms_slots |= vote > 0 and turn.slots_known


def _select(log: Log, agent: SluAgent, least: float, left_out: Counter[str]) -> list[tuple[Utterance, bool]]:
    """The examples, each with whether it corrects the assistant."""
    first_texts: dict[str, str] = {}
    for turn in map(_tidied, logged_turns(log, is_typed)):
        first_texts.setdefault(_identity(turn.text), turn.text)
    n_texts = len(first_texts)
    for utterance in labelled_utterances(agent):
        first_texts.pop(_identity(utterance.text), None)
    left_out["that are among the labelled examples already"] = n_texts - len(first_texts)

    opinions = SecondOpinion(agent, first_texts.values())
    unknown = set(unknown_intents(log, agent))
    votes: defaultdict[str, _Votes] = defaultdict(_Votes)
    for turn in map(_tidied, logged_turns(log, is_typed)):
        if text := first_texts.get(_identity(turn.text)):
            votes[text].add(turn, opinions.difference(turn._replace(text=text)) is None, turn.intent in unknown)

    chosen = []
    for text, opinion in opinions.of_text.items():
        if reason := _objection(opinion, votes[text], least):
            left_out[reason] += 1
        else:
            chosen.append(opinion.answer_to(text))
    if opinions.slot_names and isinstance(agent, TrainedSluAgent):
        sure = _with_sure_slots(agent, [one for one in chosen if not votes[one.text].confirms_slots], least)
        n_chosen = len(chosen)
        chosen = [one for one in chosen if votes[one.text].confirms_slots or one.text in sure]
        left_out["whose slots the model isn't sure of"] = n_chosen - len(chosen)
    left_out += Counter()  # drops the reasons with no count
    return [(utterance, votes[utterance.text].is_correction) for utterance in chosen]


def _objection(opinion: Opinion, votes: _Votes, least: float) -> str | None:
    if opinion.fits_no_intent:
        return "that fit no intent"
    if votes.may_be_unknown and votes.thumbs <= 0:
        return "that the assistant gave an intent which the model never learned"
    if (votes.thumbs or votes.detected) < 0:
        return "where the feedback speaks against the model's answer"
    if votes.thumbs <= 0 and not opinion.is_at_least(least):
        return _too_unsure(least)
    return None


def _too_unsure(least: float) -> str:
    return f"with a confidence under {least:g} and no thumb up"


def _with_sure_slots(agent: TrainedSluAgent, examples: Sequence[Utterance], least: float) -> set[str]:
    """The texts whose tags are together probable enough. A confidence is only in the intent."""
    sure = set()
    remaining = iter(examples)
    while block := list(itertools.islice(remaining, _TEXTS_AT_ONCE)):
        for example, (_, probabilities) in zip(block, agent.answer([one.words for one in block], None), strict=True):
            if math.prod(probabilities[2:]) >= min(least, _MIN_TAGS_PROBABILITY):
                sure.add(example.text)
    return sure


def _write_rasa(examples: Sequence[Utterance], path: Path) -> None:
    marked = [(example.intent, text) for example in examples if (text := rasa_writing.marked_up(example))]
    path.write_text(rasa_writing.rasa_yaml(marked), encoding="utf-8")


def _write_table(examples: Sequence[Utterance], path: Path) -> None:
    """It has columns for domains and slots only if the examples have those."""
    columns: dict[str, Callable[[Utterance], str]] = {"text": lambda one: one.text, "intent": lambda one: one.intent}
    if any(example.domain != ONLY_DOMAIN for example in examples):
        columns["domain"] = lambda one: one.domain
    if any(example.slot_spans() for example in examples):
        columns["words"] = lambda one: json.dumps(one.words, ensure_ascii=False)
        columns["tags"] = lambda one: json.dumps(one.tags, ensure_ascii=False)
    columns["labelled_by"] = lambda _: "backchannel"
    ordered = sorted(examples, key=lambda example: example.intent)
    write_csv(path, list(columns), ([cell(example) for cell in columns.values()] for example in ordered))


class _Format(NamedTuple):
    kind: FileKind
    can_hold: Callable[[Utterance], bool]
    write: Callable[[Sequence[Utterance], Path], None]


_FORMATS = {
    "rasa": _Format(
        FileKind("file of Rasa examples", mentions(rasa_writing.HEADING)),
        lambda example: rasa_writing.marked_up(example) is not None,
        _write_rasa,
    ),
    "csv": _Format(
        FileKind("table of examples", starts_with(rb"(\xef\xbb\xbf)?text,intent,[a-z,]*labelled_by\r\n")),
        lambda _: True,
        _write_table,
    ),
}
