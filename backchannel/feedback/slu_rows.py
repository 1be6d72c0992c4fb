"""An SLU log's columns, to and from utterances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.data.utterances import MAX_WORDS, Utterance
from backchannel.envs.sim.state import Array
from backchannel.errors import InputError
from backchannel.feedback.log_format import SCHEMAS, Log, open_log
from backchannel.files import PathLike

_SCHEMA = pa.schema([SCHEMAS["slu"].field(name) for name in Utterance._fields])


def utterance_table(utterances: Sequence[Utterance]) -> pa.Table:
    return pa.table([[utterance[column] for utterance in utterances] for column in range(len(_SCHEMA))], _SCHEMA)


@dataclass(frozen=True)
class RatedAnswers:
    """The rows of an SLU log that have feedback."""

    table: pa.Table
    """The columns of an `Utterance`."""
    feedback: Array
    propensities: Array
    """For each part of each answer: the chance that it was drawn with or, if it wasn't sampled, the model's score."""
    sampled: Array
    right_parts: Array | None

    def answers(self) -> list[Utterance]:
        rows = zip(*(self.table[name].to_pylist() for name in Utterance._fields), strict=True)
        return [Utterance(tuple(words), domain, intent, tuple(tags)) for words, domain, intent, tags in rows]


def read_rated(log: Log | PathLike, with_labels: bool = False) -> RatedAnswers:
    log = open_log(log, "slu")
    table = log.read([*_SCHEMA.names, "feedback", "sampled", "probabilities", "scores", *["truth_label"] * with_labels])
    table = table.filter(table["feedback"].is_valid())
    if not len(table):
        raise InputError(f"No answer of {log.path} has feedback.")
    chances = pc.if_else(table["sampled"], table["probabilities"], pc.coalesce(table["scores"], table["probabilities"]))
    n_words, n_tags, n_parts = (pc.list_value_length(c).to_numpy() for c in (table["words"], table["tags"], chances))
    propensities = pc.list_flatten(chances).to_numpy()
    tags_are_valid = pc.all(
        pc.match_substring_regex(pc.unique(pc.list_flatten(table["tags"])), r"^(O|[BI]-.+)$")
    ).as_py()
    aligned = ((n_words == n_tags) & (n_words + 2 == n_parts) & (n_words >= 1) & (n_words <= MAX_WORDS)).all()
    if not (aligned and tags_are_valid and ((propensities > 0) & (propensities <= 1)).all()):
        raise InputError(f"{log.path} is damaged: each word needs a tag, and each part a propensity above 0, up to 1.")
    right = _right_parts(table, n_parts, log) if with_labels else None
    return RatedAnswers(
        table.select(_SCHEMA.names),
        table["feedback"].to_numpy().astype(np.float32),
        propensities,
        table["sampled"].to_numpy(),
        right,
    )


def _right_parts(table: pa.Table, n_parts: Array, log: Log) -> Array:
    labels = table["truth_label"]
    if labels.null_count or (pc.list_value_length(labels).to_numpy() != n_parts).any():
        raise InputError(f"The oracle needs the true label of every answer, which {log.path} doesn't have.")
    right, starts = np.empty(n_parts.sum(), bool), np.cumsum(n_parts) - n_parts
    is_tag = np.ones(len(right), bool)
    for part, column in enumerate(("domain", "intent")):
        right[starts + part], is_tag[starts + part] = pc.equal(pc.list_element(labels, part), table[column]), False
    right[is_tag] = pc.equal(pc.list_flatten(labels).filter(pa.array(is_tag)), pc.list_flatten(table["tags"]))
    return right
