"""The columns of a user's own SLU predictions."""

import re
from typing import Any

from backchannel.feedback.tabular import Row

_TAG = re.compile(r"O|[BI]-.+")


def slu_columns(episodes: list[list[Row]]) -> dict[str, Any]:
    rows = [_read(row) for episode in episodes for row in episode]
    return {name: [row[name] for row in rows] for name in rows[0]}


def _read(row: Row) -> dict[str, Any]:
    words = [str(word) for word in row.items("words")] if row.has("words") else row.text("text").split()
    tags = [str(tag) for tag in row.items("tags")]
    if not words or len(tags) != len(words):
        raise row.error("tags", f"there are {len(words)} words but {len(tags)} tags")
    for tag in tags:
        if not _TAG.fullmatch(tag):
            raise row.error("tags", f"{tag!r} isn't O, B-slot or I-slot")
    sampled, given = row.flag("sampled", True), _per_part(row, "propensities", len(words))
    scores = _per_part(row, "scores", len(words)) if row.has("scores") else None if sampled else given
    return {
        "words": words,
        "domain": row.text("domain"),
        "intent": row.text("intent"),
        "tags": tags,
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
