"""Reading MASSIVE (FitzGerald et al. 2022): a row for each utterance, with slots as in `at [time : five am]`."""

import re
from collections.abc import Iterable
from pathlib import Path

from backchannel.data.slu_dataset import MAX_UTTERANCES, Examples
from backchannel.data.splits import roles_in_name
from backchannel.data.utterances import ONLY_DOMAIN, SlotSpan, Utterance, checked, from_pieces, split_words, with_slots
from backchannel.tabular import Row

_SLOT = re.compile(r"\[\s*([^\[\]:\s]+)\s*:\s*([^\[\]]*)\]")


def is_massive(row: Row) -> bool:
    return not row.cells.keys().isdisjoint(("utt", "annot_utt")) and row.cells.keys().isdisjoint(("text", "words"))


def read_massive(rows: Iterable[Row]) -> Examples:
    """The `scenario` is the domain. The `partition` says whether a row is to be tested on."""
    train: list[Utterance] = []
    test: list[Utterance] = []
    for row in rows:
        part = test if _is_test(row) else train
        part.append(checked(_utterance(row), f"{row.where},"))
        if len(train) + len(test) > MAX_UTTERANCES:
            break
    return Examples(train, {}, test)


def _is_test(row: Row) -> bool:
    if "partition" not in row.cells:
        return False
    roles = roles_in_name(Path(row.word("partition")))
    if not roles:
        raise row.error("partition", f"expected train, dev or test, not {row.text('partition')!r}")
    return "test" in roles


def _utterance(row: Row) -> Utterance:
    domain = row.name("scenario") if "scenario" in row.cells else ONLY_DOMAIN
    if not row.has("annot_utt"):
        return from_pieces([(row.text("utt"), None)], domain, row.name("intent"))
    annotated = from_pieces(_pieces(row), domain, row.name("intent"))
    return _as_typed(annotated, row.text("utt")) if row.has("utt") else annotated


def _pieces(row: Row) -> list[tuple[str, str | None]]:
    # Splitting gives the text before the first slot, and then each slot's name, its value and the text after it.
    first, *rest = _SLOT.split(row.text("annot_utt"))
    pieces: list[tuple[str, str | None]] = [(first, None)]
    for slot, value, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [(value, slot), (after, None)]
    is_unclosed = any("[" in text for text, _ in pieces) and "[" not in str(row.cells.get("utt"))
    if is_unclosed:
        raise row.error("annot_utt", "a slot must read [name : value]")
    return pieces


def _as_typed(annotated: Utterance, text: str) -> Utterance:
    """Move the slots to the plain text. In Chinese and Japanese, the annotation has spaces that the text lacks."""
    spaced = annotated.text
    if spaced == text or "".join(spaced.split()) != "".join(text.split()):
        return annotated
    positions = dict(zip(_positions_of_letters(spaced), _positions_of_letters(text), strict=True))
    slots = [SlotSpan(slot, positions[start], positions[end - 1] + 1) for slot, start, end in annotated.slot_spans()]
    return with_slots(split_words(text), annotated.domain, annotated.intent, slots)


def _positions_of_letters(text: str) -> list[int]:
    return [position for position, character in enumerate(text) if not character.isspace()]
