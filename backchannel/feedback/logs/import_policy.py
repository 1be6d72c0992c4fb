"""The propensities and scores of a user's own dialog turns. A row may have dozens, so a block's are read at once."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.data.vocabulary import Vocabulary
from backchannel.feedback.logs.dialog_rows import Policy
from backchannel.tabular import Row

ActFinder = Callable[[Row, str, object], int]
"""From a row, a column and a name in it to the act's number. It refuses an unknown name."""


class _Numbers(NamedTuple):
    """Numbers for some cells of a block's table of turns and acts."""

    cells: Ints
    """Each is its turn's position times the number of acts, plus its act's number."""
    values: Floats


class _Entries(NamedTuple):
    """Each act that a turn took or has a number for, in order of turn and act."""

    turns: Ints
    acts: Ints
    is_taken: Bools
    propensities: Floats
    """NaN where the row states none, as for `scores`."""
    scores: Floats


def policy_columns(
    rows: Sequence[Row], taken: Sequence[Sequence[int]], actions: Bits, vocabulary: Vocabulary, find_act: ActFinder
) -> dict[str, pa.Array | Floats | Bools]:
    """Confidences look just like propensities, so only the file's own word makes a turn a sampled one."""
    sampled = np.array([row.flag("sampled", False) for row in rows], bool)
    has_propensities = sampled | np.array([row.has("propensities") for row in rows])
    has_scores = np.array([row.has("scores") for row in rows])
    others = np.array([_other_probability(row) for row in rows], np.float32)
    read = functools.partial(_read_numbers, rows=rows, taken=taken, vocabulary=vocabulary, find_act=find_act)
    entries = _merge(read("propensities", has_propensities), read("scores", has_scores), actions)
    turns = entries.turns
    is_stated = ~np.isnan(entries.propensities)
    propensities = np.where(is_stated, entries.propensities, others[turns])
    _refuse_impossible(rows, entries, entries.is_taken & (propensities == 0) & has_propensities[turns], vocabulary)
    _refuse_certain(rows, entries, sampled[turns] & (propensities == 1), sampled & (others == 1), vocabulary)

    # Without a draw, the acts that were taken were certain to be, and what a row calls propensities are its scores.
    is_doubt = (entries.propensities > 0) & (entries.propensities < 1)
    states_scores = ~sampled & ~has_scores & (np.bincount(turns[is_doubt], minlength=len(rows)) > 0)
    probabilities = np.where(sampled[turns], propensities, entries.is_taken)
    scores = np.where(states_scores[turns], entries.propensities, entries.scores)

    is_listed = is_stated | ~np.isnan(entries.scores) | ~sampled[turns]
    policy = Policy(
        offsets=np.searchsorted(turns[is_listed], np.arange(len(rows) + 1)),
        acts=entries.acts[is_listed].astype(np.uint16),
        probabilities=probabilities[is_listed],
        other_probability=np.where(sampled, others, 0),
        scores=np.nan_to_num(scores[is_listed]),
        n_acts=vocabulary.n_acts,
    )
    columns = policy.columns()
    return {**columns, "sampled": sampled, "scores": pc.if_else(has_scores | states_scores, columns["scores"], None)}


def _merge(propensities: _Numbers, scores: _Numbers, actions: Bits) -> _Entries:
    is_taken = actions.reshape(-1).view(np.bool_)
    cells, places = _distinct(np.concatenate([propensities.cells, scores.cells, np.flatnonzero(is_taken)]))
    turns, acts = np.divmod(cells, actions.shape[1])

    def spread(numbers: _Numbers, first: int) -> Floats:
        values = np.full(len(cells), np.nan, np.float32)
        values[places[first : first + len(numbers.cells)]] = numbers.values
        return values

    return _Entries(turns, acts, is_taken[cells], spread(propensities, 0), spread(scores, len(propensities.cells)))


def _refuse_impossible(rows: Sequence[Row], entries: _Entries, is_impossible: Bools, vocabulary: Vocabulary) -> None:
    """An act that was taken must have had a chance."""
    if is_impossible.any():
        entry = is_impossible.argmax()
        row = rows[entries.turns[entry]]
        name = vocabulary.acts[entries.acts[entry]]
        if np.isnan(entries.propensities[entry]):
            raise row.error("propensities", f"{name} was taken, but has no propensity")
        raise row.error("propensities", f"a probability is above 0 for an act that was taken, as {name} was")


def _refuse_certain(
    rows: Sequence[Row], entries: _Entries, is_certain: Bools, others_are_certain: Bools, vocabulary: Vocabulary
) -> None:
    """An act that was certain must have been taken."""
    untaken = [(entries.turns[at], entries.acts[at]) for at in np.flatnonzero(is_certain & ~entries.is_taken)]
    for turn in np.flatnonzero(others_are_certain):
        unlisted = np.setdiff1d(np.arange(vocabulary.n_acts), entries.acts[entries.turns == turn])
        untaken += [(turn, act) for act in unlisted[:1]]
    if untaken:
        turn, act = min(untaken)
        raise rows[turn].error("propensities", f"{vocabulary.acts[act]} has the probability 1, but wasn't taken")


def _other_probability(row: Row) -> float:
    value = row.cells.get("other_probability")
    if isinstance(value, float) and 0 <= value <= 1:
        return value
    return row.probability("other_probability", value, may_be_zero=True) if row.has("other_probability") else 0


def _distinct(cells: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse, but quick on a few runs that are each nearly in order."""
    order = np.argsort(cells, kind="stable")
    ordered = cells[order]
    is_new = np.diff(ordered, prepend=-1) != 0
    places = np.empty(len(cells), np.int64)
    places[order] = np.cumsum(is_new) - 1
    return ordered[is_new], places


def _read_numbers(
    column: str,
    is_read: Bools,
    rows: Sequence[Row],
    taken: Sequence[Sequence[int]],
    vocabulary: Vocabulary,
    find_act: ActFinder,
) -> _Numbers:
    by_name = [
        _by_name(row, column, acts, vocabulary) if wanted else {}
        for row, acts, wanted in zip(rows, taken, is_read.tolist(), strict=True)
    ]
    turns = np.repeat(np.arange(len(rows)), list(map(len, by_name)))
    try:
        acts = np.fromiter(map(vocabulary.act_numbers.__getitem__, itertools.chain(*by_name)), np.int64, len(turns))
        values = np.fromiter(itertools.chain(*map(dict.values, by_name)), float, len(turns))
        if ((values >= 0) & (values <= 1)).all():
            return _Numbers(turns * vocabulary.n_acts + acts, values.astype(np.float32))
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    # Some name or number is spelled in another way, or is wrong. Parquet has a null for a name of only other rows.
    numbers = {
        turn * vocabulary.n_acts + find_act(row, column, name): row.probability(column, value, may_be_zero=True)
        for turn, (row, cell) in enumerate(zip(rows, by_name, strict=True))
        for name, value in cell.items()
        if value is not None
    }
    return _Numbers(np.array(list(numbers), np.int64), np.array(list(numbers.values()), np.float32))


def _by_name(row: Row, column: str, taken: Sequence[int], vocabulary: Vocabulary) -> dict[str, object]:
    content = row.structure(column)
    if isinstance(content, dict):
        return content
    if len(content) != len(taken):
        raise row.error(column, f"expected a number for each of the {len(taken)} system acts, not {len(content)}")
    return {vocabulary.acts[act]: value for act, value in zip(taken, content, strict=True)}
