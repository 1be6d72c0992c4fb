"""Patterns of whole words, for the text that `words.read` gives: in lower case, with spaces around each word."""

import re

STOP = "(?= [.,?]| $)"
"""The end of a clause."""
_HESITATION = "(?: (?:[.,]|u+h+|u+m+|e+r+m?|a+h+|o+h+|h+m+|well|hey|wait|sorry|i am sorry|actually))"


def anywhere(*phrases: str) -> re.Pattern[str]:
    return re.compile(_one_of(phrases))


def opening(*phrases: str) -> re.Pattern[str]:
    """At the start of a turn, after any hesitation."""
    return re.compile(f"^{_HESITATION}{{0,8}}{_one_of(phrases)}")


def clause(*phrases: str) -> re.Pattern[str]:
    """At the start of a clause, after any hesitation."""
    return re.compile(f"(?:^| [.,?]| but| no){_HESITATION}{{0,4}}{_one_of(phrases)}")


def _one_of(phrases: tuple[str, ...]) -> str:
    return f" (?:{'|'.join(phrases)})(?= )"
