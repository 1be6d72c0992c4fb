"""The words of OpenAI-style `messages`, as the rows of a table of turns."""

from collections.abc import Iterable, Iterator

from backchannel.tabular import Row, as_word

_UNSEEN_ROLES = ("system", "developer", "tool", "function")


def has_messages(row: Row) -> bool:
    return "messages" in row.cells


def message_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Each row is a dialog. The user sees neither prompts nor tools, so those are passed over."""
    for number, row in enumerate(rows):
        dialog = next((row.name(column) for column in ("dialog", "id") if row.has(column)), str(number))
        for position, message in enumerate(row.items("messages"), start=1):
            if not isinstance(message, dict) or "role" not in message:
                raise row.error("messages", f'message {position} isn\'t an object with a "role"')
            if as_word(str(message["role"])) not in _UNSEEN_ROLES:
                cells = {"dialog": dialog, "speaker": message["role"], "text": _words(message.get("content"))}
                yield Row(f"{row.where}, message {position}", cells)


def _words(content: object) -> str:
    if isinstance(content, list):
        return " ".join(str(part["text"]) for part in content if isinstance(part, dict) and "text" in part)
    return "" if content is None else str(content)
