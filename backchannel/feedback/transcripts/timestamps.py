"""The times of a transcript's rows. They are never required, so those that can't be read are only named."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from backchannel.errors import InputError
from backchannel.tabular import Row

logger = logging.getLogger(__name__)

_DATES = (
    *("%Y/%m/%d", "%Y-%m-%d", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
_FORMATS = tuple(f"{date} {clock}" for date in _DATES for clock in _CLOCKS)
_EARLIEST = 1e8
"""Fewer seconds than this (March 1973) count from something other than 1970, such as the start of a call."""
_LATEST = 1e11
"""A larger number counts thousandths of a second, or less."""


class Times(NamedTuple):
    seconds: list[float | None]
    """For each row, since 1970. A time without a zone is taken as UTC."""
    are_certain: bool
    """False if they give only the order: the day can't be told from the month, or their start is unknown."""

    def moment(self, position: int) -> datetime | None:
        seconds = self.seconds[position]
        return None if seconds is None or not self.are_certain else datetime.fromtimestamp(seconds, UTC)


def read_times(rows: Sequence[Row]) -> Times:
    """All rows are read in one format."""
    timed = [row for row in rows if row.has("timestamp")]
    readings = [seconds for form in ("iso", "number", *_FORMATS) if (seconds := _read_as(form, timed))]
    if not readings:
        if timed:
            logger.warning(
                "%s: the timestamps aren't all in one format that can be read, such as 2026-05-03 14:30:00, "
                "so they aren't used.",
                timed[0].where,
            )
        return Times([None] * len(rows), are_certain=False)
    first = readings[0]
    are_certain = min(first) >= _EARLIEST and all(reading == first for reading in readings)
    if not are_certain:
        logger.warning("%s: the timestamps' dates are ambiguous, so they only put the rows in order.", timed[0].where)
    in_order = iter(first)
    return Times([next(in_order) if row.has("timestamp") else None for row in rows], are_certain)


def _read_as(form: str, rows: Sequence[Row]) -> list[float] | None:
    try:
        return [_seconds(form, row) for row in rows]
    except (ValueError, InputError):
        return None


def _seconds(form: str, row: Row) -> float:
    text = row.text("timestamp")
    if form == "number":
        seconds = row.number("timestamp", text)
        while seconds > _LATEST:
            seconds /= 1000
        return seconds
    if form != "iso":
        moment = datetime.strptime(text, form)
    elif text.replace(".", "").isdecimal():
        raise ValueError("A number may look like an ISO date without its dashes.")
    else:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
