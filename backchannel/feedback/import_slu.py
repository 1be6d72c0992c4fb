"""The columns of a user's own SLU predictions."""

from typing import Any

from backchannel.data.slu_files import read_utterance
from backchannel.data.utterances import checked
from backchannel.tabular import Row


def slu_columns(episodes: list[list[Row]]) -> dict[str, Any]:
    rows = [_read(row) for episode in episodes for row in episode]
    return {name: [row[name] for row in rows] for name in rows[0]}


def _read(row: Row) -> dict[str, Any]:
    answer = checked(read_utterance(row), f"{row.where}, column tags: the answer")
    words = answer.words
    sampled, given = row.flag("sampled", True), _per_part(row, "propensities", len(words))
    scores = _per_part(row, "scores", len(words)) if row.has("scores") else None if sampled else given
    return {
        **answer._asdict(),
        "sampled": sampled,
        "probabilities": given if sampled else [1.0] * len(given),
        "scores": scores,
        "truth_label": [str(part) for part in row.items("truth_label")] if row.has("truth_label") else None,
    }


def _per_part(row: Row, column: str, n_words: int) -> list[float]:
    values = row.items(column)
    if len(values) != 2 + n_words:
        raise row.error(column, f"expected {2 + n_words} numbers (the domain, the intent, each tag), not {len(values)}")
    return [row.probability(column, value) for value in values]
