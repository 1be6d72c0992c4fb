"""A line that a person typed, as words that can be compared with a schema's whatever their case and accents."""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from backchannel.language.names import singular
from backchannel.language.times import Time, find_times

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*[+#]*|&")
_SPACE_BEFORE_MARK = re.compile(r" (?=[,.?!](?: |$)|(?:n't|'s|'m|'d|'ll|'re|'ve)\b)")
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


class Run(NamedTuple):
    """A few words in a row."""

    extent: Extent
    words: list[str]
    key: str


@functools.lru_cache(maxsize=1 << 14)
def _fold(word: str) -> str:
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold())).replace("'", "")
    return _SAME_WORDS.get(folded, folded)


def _tidy(text: str) -> str:
    """Corpora often hold their sentences as tokens: "I do n't mind ."."""
    text = unicodedata.normalize("NFC", " ".join(text.split())).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return _SPACE_BEFORE_MARK.sub("", text)


def folded_words(text: str) -> list[str]:
    return [_fold(word) for word in _WORD.findall(_tidy(text))]


def key_of(words: list[str]) -> str:
    """What "the Guest Houses" and "guesthouse" have in common."""
    key = "".join(words[1:] if len(words) > 1 and words[0] == "the" else words)
    return singular(key) if key.endswith(("s", "people", "children")) else key


class Line:
    def __init__(self, text: str) -> None:
        self.text = _tidy(text)
        matches = list(_WORD.finditer(self.text))
        self.words = [_fold(match[0]) for match in matches]
        self.extents = [Extent(*match.span()) for match in matches]

    def at(self, extent: Extent) -> str:
        return self.text[extent.start : extent.end]

    def runs(self, is_wanted: Callable[[str], bool]) -> list[Run]:
        """Those whose keys are wanted."""
        return [
            Run(Extent(self.extents[first].start, self.extents[end - 1].end), self.words[first:end], key)
            for key, first, end in self._keys
            if is_wanted(key)
        ]

    @functools.cached_property
    def _keys(self) -> list[tuple[str, int, int]]:
        count = len(self.words)
        spans = ((first, end) for first in range(count) for end in range(first + 1, count + 1)[:_LONGEST_VALUE])
        return [(key_of(self.words[first:end]), first, end) for first, end in spans]

    @functools.cached_property
    def times(self) -> list[Time]:
        return list(find_times(self.text))

    @functools.cached_property
    def has_digits(self) -> bool:
        return any(map(str.isdecimal, self.text))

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
