"""Telling judges apart, so that each counts once for a goal, with their newest answer."""

import re
from collections.abc import Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from backchannel.errors import InputError
from backchannel.eval.human.answers import Answer

Sheet = dict[str, Answer]
"""One judge's answers, by item."""

_STAND_IN_NAME = re.compile(r"judge-[a-z0-9]{6}")
"""What pages without sessions call a judge who has typed no name yet."""


def answer_sheets(answers: Sequence[Answer]) -> list[Sheet]:
    """Answers are one judge's if they share a name or a session or, having neither, a file."""
    aliases = DisjointSet()
    for answer in answers:
        aliases.add(_alias(answer))
        for session in answer.sessions:
            aliases.add(("session", session))
            aliases.merge(_alias(answer), ("session", session))
    sheets: dict[object, Sheet] = {}
    # Of two copies, the one that knows of more sessions was saved later.
    for answer in sorted(answers, key=lambda answer: (-answer.time, -len(answer.sessions))):
        sheet = sheets.setdefault(aliases[_alias(answer)], {})
        newest = sheet.setdefault(answer.item, answer)
        _require_known_order(newest, answer)
    kept = list(sheets.values())
    for sheet in filter(_is_nameless, sheets.values()):
        others = [other for other in kept if other is not sheet]
        if any(_is_copy(sheet, other) for other in others):
            kept = others
    return kept


def _alias(answer: Answer) -> tuple[str, str | Path]:
    return ("file", answer.file) if answer.name is None else ("name", answer.name)


def _require_known_order(newest: Answer, other: Answer) -> None:
    is_revision = newest.time > other.time and not newest.sessions.isdisjoint(other.sessions)
    if newest.choice != other.choice and not is_revision:
        raise InputError(
            f"{other.where}: this judge chose otherwise for {other.item} in {newest.where}, and nothing shows that one "
            "answer replaced the other. If they are two people, name each in the column `judge`. "
            "Otherwise keep only the later answer."
        )


def _is_nameless(sheet: Sheet) -> bool:
    """Whether nothing but its content can show it to be a copy."""
    return all(
        not answer.sessions and (answer.name is None or _STAND_IN_NAME.fullmatch(answer.name))
        for answer in sheet.values()
    )


def _is_copy(nameless: Sheet, other: Sheet) -> bool:
    if not all(item in other and other[item].choice == answer.choice for item, answer in nameless.items()):
        return False
    if any(answer.name for answer in nameless.values()):  # a page saved it, perhaps before the judge typed a name
        return not _is_nameless(other) and not any(answer.sessions for answer in other.values())
    return len(nameless) == len(other)
