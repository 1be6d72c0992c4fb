"""Making a log awkward in the ways that users' logs are."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.feedback.logs.format import Log, shuffle_feedback, write_log

Edit = Literal["shuffled", "negative only", "positive only", "propensities of 1", "no domain"]


def draw_answers(log: Log, count: int, seed: int) -> Log:
    """Rewrite an SLU log with that many of its answers, drawn at random."""
    kept = np.sort(np.random.default_rng(seed).permutation(log.n_turns)[:count])
    return _rewrite(log, log.read().take(kept))


def edit_log(log: Log, edit: Edit, seed: int) -> Log:
    """Rewrite a log in place."""
    if edit == "shuffled":
        shuffled = shuffle_feedback(log, log.path.with_suffix(".shuffled"), seed)
        return Log(shuffled.path.replace(log.path))
    return _rewrite(log, _ROW_EDITS[edit](log))


def _rewrite(log: Log, rows: pa.Table) -> Log:
    return write_log(log.path, log.manifest, [rows], force=True)


def _with_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), rows.schema.field(name), values)


def _one_sided(log: Log, feedback: bool) -> pa.Table:
    rows = log.read()
    is_kept = pc.equal(rows["feedback"], feedback)
    if not log.format.multi_turn:
        return rows.filter(is_kept)
    # A dialog keeps all its turns, and the others go unrated.
    return _with_column(rows, "feedback", pc.if_else(is_kept, rows["feedback"], None))


def _without_confidence(log: Log) -> pa.Table:
    """As a deterministic bot logs its best answers: with no propensities and no scores."""
    rows = log.read()
    return _with_column(rows, "scores", pa.nulls(len(rows), rows["scores"].type))


def _without_domain(log: Log) -> pa.Table:
    return _with_column(log.read(), "domain", pa.repeat("default", log.n_turns))


_ROW_EDITS: dict[Edit, Callable[[Log], pa.Table]] = {
    "negative only": lambda log: _one_sided(log, feedback=False),
    "positive only": lambda log: _one_sided(log, feedback=True),
    "propensities of 1": _without_confidence,
    "no domain": _without_domain,
}
