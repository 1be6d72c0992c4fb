"""Putting the rows of one dialog in the order of their `turn` column."""

import itertools

from backchannel.tabular import Row


def in_turn_order(rows: list[Row], may_share_numbers: bool = False) -> list[Row]:
    """Transcripts often give a request and its answer one number. Only the file's own order can then be trusted."""
    if [row.cells.get("turn") for row in rows] == list(range(len(rows))):
        return rows
    if not any(row.has("turn") for row in rows):
        return rows
    numbers = [row.number("turn", row.text("turn")) for row in rows]
    if may_share_numbers and numbers == sorted(numbers):
        return rows
    order = sorted(range(len(rows)), key=numbers.__getitem__)
    for earlier, later in itertools.pairwise(order):
        if numbers[earlier] == numbers[later]:
            number = rows[later].text("turn")
            raise rows[later].error("turn", f"this dialog already has a turn {number}. Give each row its own number")
    return [rows[index] for index in order]
