"""A line that a person typed, as words that can be compared with a schema's whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from backchannel.language.names import singular

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*[+#]*|&")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_SAME_WORDS = {
    "&": "and", "center": "centre", "theater": "theatre", "saint": "st", "street": "st", "road": "rd",
    "northern": "north", "southern": "south", "eastern": "east", "western": "west",
}  # fmt: skip
_CLAUSE_END = re.compile(
    r"[;!?]|[.,](?= |$)|\b(?:but\b|as long as|and (?=i\b|it\b|what|how|when|is |does |can ))", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"[!?]|\.(?= |$)")
_LONGEST_VALUE = 12  # in words

COMMON_WORDS = frozenset(
    """a about all also am an and any anything are as at available be been best book but by can could do does
    else find fine for from get give go going good got great has have hello help here hi how i id if im in is it
    its just know leave like looking make me more much my need new nice no none not now of off ok okay on one or
    other our out place places please really same see should show so some something sure take tell than thanks
    that the their them then there these they this those to too type up us want was way we well what when where
    which who will with would yes you your""".split()  # noqa: SIM905
)


class Extent(NamedTuple):
    """Of characters."""

    start: int
    end: int

    def overlaps(self, other: "Extent") -> bool:
        return self.start < other.end and other.start < self.end


def _fold(word: str) -> str:
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold())).replace("'", "")
    return _SAME_WORDS.get(folded, folded)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split())).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def folded_words(text: str) -> list[str]:
    return [_fold(word) for word in _WORD.findall(_tidy(text))]


def key_of(words: list[str]) -> str:
    """What "the Guest Houses" and "guesthouse" have in common."""
    return singular("".join(words[1:] if words[:1] == ["the"] and words[1:] else words))


class Line:
    def __init__(self, text: str) -> None:
        self.text = _tidy(text)
        matches = list(_WORD.finditer(self.text))
        self.words = [_fold(match[0]) for match in matches]
        self.extents = [Extent(*match.span()) for match in matches]

    def at(self, extent: Extent) -> str:
        return self.text[extent.start : extent.end]

    def runs(self) -> Iterator[tuple[Extent, list[str]]]:
        """Every few words in a row."""
        for first, opening in enumerate(self.extents):
            for last in range(first, min(first + _LONGEST_VALUE, len(self.words))):
                yield Extent(opening.start, self.extents[last].end), self.words[first : last + 1]

    def words_in(self, start: int, end: int) -> list[str]:
        pairs = zip(self.words, self.extents, strict=True)
        return [word for word, extent in pairs if start <= extent.start and extent.end <= end]

    def clause(self, extent: Extent) -> Extent:
        return self._around(extent, _CLAUSE_END)

    def sentence(self, extent: Extent) -> Extent:
        return self._around(extent, _SENTENCE_END)

    def _around(self, extent: Extent, boundary: re.Pattern[str]) -> Extent:
        ends = [match.end() for match in boundary.finditer(self.text)]
        start = max((end for end in ends if end <= extent.start), default=0)
        return Extent(start, min((end for end in ends if end > extent.end), default=len(self.text)))
