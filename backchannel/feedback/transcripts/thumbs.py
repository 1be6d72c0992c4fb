"""Thumbs up and down, as people and their tools spell them."""

import functools
import re
from collections.abc import Callable, Iterable

from backchannel.tabular import BLANK, FALSE, TRUE, Row, as_word

_UP = (
    *TRUE,
    *("positive", "pos", "up", "thumbup", "thumbsup", "upvote", "upvoted", "like", "liked", "y", "+", "+1"),
    *("good", "helpful", "correct", "right", "satisfied"),
    *("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"),  # as spreadsheets in other languages save TRUE
    *("\N{THUMBS UP SIGN}", "\N{WHITE HEAVY CHECK MARK}", "\N{HEAVY CHECK MARK}", "\N{CHECK MARK}"),
)
_DOWN = (
    *FALSE,
    *("negative", "neg", "down", "thumbdown", "thumbsdown", "downvote", "downvoted", "dislike", "disliked", "n", "-1"),
    *("bad", "unhelpful", "nothelpful", "incorrect", "wrong", "unsatisfied", "dissatisfied"),
    *("falsch", "faux", "falso", "onwaar"),
    *("\N{THUMBS DOWN SIGN}", "\N{CROSS MARK}", "\N{HEAVY BALLOT X}", "\N{BALLOT X}"),
)
_NEITHER = (*BLANK, "neutral", "unrated", "notrated", "skipped", "nofeedback", "<na>", "#n/a", "\\n")
_MEANINGS: dict[str, bool | None] = dict.fromkeys(_UP, True) | dict.fromkeys(_DOWN, False) | dict.fromkeys(_NEITHER)
_DASHES = ("-", "\N{EN DASH}", "\N{EM DASH}")
# What joins words, the colons of :thumbsup:, and an emoji's skin tone or style.
_DECORATION = re.compile(r"[\s_:\ufe0f\U0001f3fb-\U0001f3ff]|(?<=[a-z])-")


@functools.lru_cache(maxsize=256)
def _bare(word: str) -> str:
    return _DECORATION.sub("", word)


def as_thumb(value: object) -> bool | None:
    """None for anything that isn't a thumb."""
    return _MEANINGS.get(_bare(as_word(str(value))))


class ThumbReader:
    """Reads one file's thumbs, and refuses a value that may mean two things. `all_rows` reads that file again."""

    def __init__(self, all_rows: Callable[[], Iterable[Row]]) -> None:
        self._all_rows = all_rows
        self._negative_numbers: set[str] = set()

    def read(self, row: Row, column: str = "feedback") -> bool | None:
        word = _bare(row.word(column))
        if word in ("0", "-1"):
            self._negative_numbers.add(word)
            if len(self._negative_numbers) > 1:
                raise row.error(
                    column, "the file has both 0 and -1. Use one for negative, and leave missing feedback empty"
                )
        if word in _DASHES:
            return False if self._has_plus_signs else None
        if word not in _MEANINGS:
            raise row.error(
                column,
                f"expected 1 or up (positive), 0 or down (negative), or nothing, not {row.cells[column]!r}"
                + (". Turn a scale into up and down first" if word.isdecimal() else ""),
            )
        return _MEANINGS[word]

    @functools.cached_property
    def _has_plus_signs(self) -> bool:
        """A dash is negative beside plus signs. Anywhere else, it stands for an empty cell."""
        return any(row.word("feedback") == "+" for row in self._all_rows())
