"""The answer in a row of a user's own SLU predictions."""

from backchannel.data.slu_tables import read_utterance, words_for_count
from backchannel.data.utterances import ONLY_DOMAIN, Utterance, checked, resplit, split_words, with_slots
from backchannel.feedback.logs.slu_rows import move_parts
from backchannel.feedback.transcripts.entities import read_slots
from backchannel.tabular import Row

ANSWER_COLUMNS = (
    *("text", "words", "domain", "intent", "tags", "entities", "slots_known", "confidence"),
    *("sampled", "propensities", "scores", "truth_label"),
)


def read_answer(row: Row) -> dict[str, object]:
    """The log's columns that hold it."""
    given, slots_known = _given_answer(row)
    # A row that lists its words, as an export does, keeps them. Learning splits them as its model does.
    answer = given if row.has("words") else checked(resplit(given), f"{row.where}, column text: the answer")
    sampled = row.flag("sampled", False)
    propensities = _per_part(row, "propensities", given, answer) if sampled or row.has("propensities") else None
    scores = _per_part(row, "scores", given, answer) if row.has("scores") else None
    if not sampled and propensities is not None and min(propensities) < 1:
        scores = scores or propensities  # without a draw, what the row calls propensities are confidences
        propensities = None
    return {
        **answer._asdict(),
        "text": _typed_text(row) if row.has("text") else None,
        "sampled": sampled,
        "probabilities": propensities,
        "scores": scores,
        "confidence": row.optional_probability("confidence"),
        "slots_known": row.flag("slots_known") if "slots_known" in row.cells else slots_known,
        "truth_label": _true_label(row, given, answer) if row.has("truth_label") else None,
    }


def _typed_text(row: Row) -> str:
    """With the spaces around it, which offsets count."""
    cell = row.cells["text"]
    return cell if isinstance(cell, str) else row.text("text")


def _given_answer(row: Row) -> tuple[Utterance, bool]:
    """In the words that the row's tags, or else its propensities, go with; and whether it says which slots it has."""
    domain = row.name("domain") if row.has("domain") else ONLY_DOMAIN
    if "entities" in row.cells and not row.has("tags"):
        text = _typed_text(row)
        slots = read_slots(row, text)
        return with_slots(split_words(text), domain, row.name("intent"), slots or []), slots is not None
    cells = {name: cell for name, cell in row.cells.items() if name not in ("domain", "tags") or row.has(name)}
    answer = read_utterance(Row(row.where, cells))
    if row.has("propensities") and not (row.has("tags") or row.has("words")):
        words = words_for_count(answer.text, len(row.items("propensities")) - 2)
        answer = Utterance(words, answer.domain, answer.intent, ("O",) * len(words))
    return checked(answer, f"{row.where}, column tags: the answer"), row.has("tags")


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
