"""The columns of a user's own SLU predictions."""

from backchannel.data.slu_tables import read_utterance, words_for_count
from backchannel.data.utterances import Utterance, checked, resplit
from backchannel.feedback.logs.slu_rows import move_parts
from backchannel.tabular import Row


def slu_columns(episodes: list[list[Row]]) -> dict[str, list[object]]:
    rows = [_read(row) for episode in episodes for row in episode]
    return {name: [row[name] for row in rows] for name in rows[0]}


def _read(row: Row) -> dict[str, object]:
    given = _given_answer(row)
    # A row that lists its words, as an export does, keeps them. Learning splits them as its model does.
    answer = given if row.has("words") else checked(resplit(given), f"{row.where}, column text: the answer")
    sampled = row.flag("sampled", False)
    propensities = None
    if sampled or row.has("propensities"):
        propensities = _per_part(row, "propensities", given, answer)
    scores = None if sampled else propensities  # without a draw, what the row calls propensities are confidences
    if row.has("scores"):
        scores = _per_part(row, "scores", given, answer)
    return {
        **answer._asdict(),
        "text": str(row.cells["text"]) if row.has("text") else None,
        "sampled": sampled,
        "probabilities": propensities if sampled else None,
        "scores": scores,
        "slots_known": row.flag("slots_known") if "slots_known" in row.cells else "tags" in row.cells,
        "truth_label": _true_label(row, given, answer) if row.has("truth_label") else None,
    }


def _given_answer(row: Row) -> Utterance:
    """In the words that the row's tags, or else its propensities, go with."""
    answer = read_utterance(row)
    if row.has("propensities") and not (row.has("tags") or row.has("words")):
        words = words_for_count(answer.text, len(row.items("propensities")) - 2)
        answer = Utterance(words, answer.domain, answer.intent, ("O",) * len(words))
    return checked(answer, f"{row.where}, column tags: the answer")


def _per_part(row: Row, column: str, given: Utterance, answer: Utterance) -> list[float]:
    """Of a word that is split further, the first piece gets the number and the others 1, which keeps the product."""
    values = row.items(column)
    if len(values) != len(given.label):
        raise row.error(
            column, f"expected {len(given.label)} numbers (the domain, the intent, each tag), not {len(values)}"
        )
    numbers = [1.0] * len(answer.label)
    for part, value in zip(move_parts(given.words, answer.words), values, strict=True):
        numbers[part] *= row.probability(column, value)
    return numbers


def _true_label(row: Row, given: Utterance, answer: Utterance) -> list[str]:
    label = [str(part) for part in row.items("truth_label")]
    if given.words == answer.words or len(label) != len(given.label):
        return label
    truth = Utterance(given.words, label[0], label[1], tuple(label[2:]))
    return list(resplit(checked(truth, f"{row.where}, column truth_label: the label")).label)
