"""Mistyped words, mended towards the words of a schema."""

import functools
from collections import defaultdict
from collections.abc import Collection

from rapidfuzz import process
from rapidfuzz.distance import OSA

from backchannel.language.line import COMMON_WORDS, Line
from backchannel.language.names import singular

_DIALOG_WORDS = ("thanks", "goodbye", "hello", "book", "booking", "reserve", "reference", "tomorrow", "please")
_REAL_WORDS = frozenset(
    """after again along another around before being close coast could early either evening every first great
    hostel large later might money morning needs night other price quarter quite right small sorry sound sounds
    start still thank thing things think three today total under until while whole works world worry wrong""".split()  # noqa: SIM905
)
"""Frequent words that are often one slip from a name."""
_SHORTEST = 4
_MIDDLING = 7
_LONG = 9


class Speller:
    def __init__(self, targets: Collection[str]) -> None:
        self.known = {*targets, *_DIALOG_WORDS, *_REAL_WORDS, *COMMON_WORDS}
        """The words that are left as they are."""
        self._by_initial: dict[str, list[str]] = defaultdict(list)  # people seldom miss the first letter
        for word in sorted({*targets, *_DIALOG_WORDS}):
            if len(word) >= _SHORTEST and word.isalpha():
                self._by_initial[word[0]].append(word)
        self._nearest = functools.cache(self._find_nearest)

    def mend(self, line: Line) -> Line:
        text = line.text
        for word, extent in zip(reversed(line.words), reversed(line.extents), strict=True):
            if word not in self.known and (nearest := self._nearest(word)):
                text = text[: extent.start] + nearest + text[extent.end :]
        return line if text == line.text else Line(text)

    def _find_nearest(self, word: str) -> str | None:
        if len(word) < _SHORTEST or not word.isalpha() or singular(word) in self.known:
            return None
        most_edits = 2 if len(word) >= _LONG else 1
        found = process.extract(word, self._by_initial.get(word[0], []), scorer=OSA.distance, score_cutoff=most_edits)
        return next((target for target, _, _ in found if _is_likely_slip(word, target)), None)


def _is_likely_slip(word: str, target: str) -> bool:
    """A short word with another consonant or another ending is more often another word: "change", "past"."""
    if len(word) >= _MIDDLING or sorted(word) == sorted(target):
        return True
    if word[-1] != target[-1]:
        return False
    if len(word) != len(target):
        return len(target) > _SHORTEST
    return len(word) > _SHORTEST and all(
        typed == meant or typed in "aeiouy" for typed, meant in zip(word, target, strict=True)
    )
