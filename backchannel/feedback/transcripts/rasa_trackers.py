"""Rasa's trackers, or the events of its event broker, as the rows of a table of turns."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from backchannel.data.utterances import FALLBACK_INTENT
from backchannel.errors import InputError
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.thumbs import as_thumb
from backchannel.tabular import Row, as_word

JsonObject = Mapping[str, Any]

# What a button sends, such as /inform{"city": "Oslo"}. It names its intent, so no model read it.
_PAYLOAD = re.compile(r"/(?P<intent>[^\s{@(/]+(?:/[^\s{@(/]+)?)(?:@[\d.]+)?\s*(?P<entities>\{.*\}|\(.*\))?", re.DOTALL)
_ABOUT_FEEDBACK = re.compile(r"(?:user_?|give_?)?(?:feedback|thumbs?)(?:_?value)?", re.IGNORECASE)
_NEW_SESSION = ("session_started", "restart")
_PRETRAINED_EXTRACTORS = ("DucklingEntityExtractor", "DucklingHTTPExtractor", "SpacyEntityExtractor")
"""Their entities aren't marked in training data."""


def is_tracker(row: Row) -> bool:
    return "events" in row.cells or {"event", "sender_id"} <= row.cells.keys()


def is_payload(text: str, intent: str) -> bool:
    """Whether the text is what a button sends to give that intent."""
    payload = _PAYLOAD.fullmatch(text.strip())
    return payload is not None and payload["intent"] == intent


def tracker_rows(rows: Iterable[Row], left_out: LeftOut) -> Iterator[Row]:
    """In the order of the events, which their timestamps don't always keep. Each session is a dialog.

    `rewind` and `undo` change what Rasa remembers, not what was said, so the messages before them stay.
    """
    conversations: dict[str, _Conversation] = {}
    for number, row in enumerate(rows, start=1):
        sender = row.name("sender_id") if row.has("sender_id") else f"tracker {number}"
        conversation = conversations.setdefault(sender, _Conversation(sender, left_out))
        if "events" not in row.cells:
            yield from conversation.read(row.cells, row.where)
            continue
        for position, event in enumerate(row.items("events"), start=1):
            yield from conversation.read(event, f"{row.where}, event {position}")


@dataclass
class _Conversation:
    sender: str
    left_out: LeftOut
    session: int = 1
    has_begun: bool = False
    """Whether the user has spoken in this session."""
    awaits_answer: bool = False
    n_rows: int = 0
    seen: set[str] = field(default_factory=set)

    def read(self, event: object, where: str) -> Iterator[Row]:
        if not isinstance(event, dict) or "event" not in event:
            raise InputError(f'{where}, isn\'t a Rasa event: an object with the key "event".')
        event = event | {"event": as_word(str(event["event"]))}
        if self._is_repeat(event):
            if event["event"] == "user":
                self.left_out.add("messages that are in the file twice", where)
            return
        if event["event"] in _NEW_SESSION and self.has_begun:
            self.session += 1
            self.has_begun = False
        cells = self._cells(event)
        if cells is not None:
            dialog = self.sender if self.session == 1 else f"{self.sender} (session {self.session})"
            self.n_rows += 1
            yield Row(where, {"dialog": dialog, "turn": self.n_rows, "timestamp": event.get("timestamp"), **cells})

    def _is_repeat(self, event: JsonObject) -> bool:
        """A tracker that was saved twice has its early events twice, and a two-stage fallback copies a message."""
        identity = event.get("message_id") if event["event"] == "user" else None
        identity = identity or event.get("timestamp")
        if identity is None:
            return False
        key = repr([identity, event["event"], event.get("text"), event.get("name")])
        is_repeat = key in self.seen
        self.seen.add(key)
        return is_repeat

    def _cells(self, event: JsonObject) -> dict[str, Any] | None:
        kind = event["event"]
        text = str(event.get("text") or "")
        thumb = _thumb_among(_object(event, "metadata"))
        if kind == "slot":
            thumb = _thumb_among({str(event.get("name")): event.get("value")})
            return None if thumb is None or not self.has_begun else _thumb_row(thumb)
        if kind == "bot" or (kind == "action" and self.awaits_answer):  # an action is an answer, with or without words
            self.awaits_answer = False
            return {"speaker": "system", "text": text, "feedback": thumb}
        if kind != "user" or text.startswith("EXTERNAL: "):  # a reminder, or another system's trigger
            return None
        payload = _PAYLOAD.fullmatch(text.strip())
        if payload and (pressed := _thumb_of_button(payload)) is not None:
            return _thumb_row(pressed)
        self.has_begun = True
        self.awaits_answer = True
        answer = {"intent": payload["intent"]} if payload else _prediction(_object(event, "parse_data"))
        return {"speaker": "user", "text": text, "feedback": thumb, **answer}


def _object(parent: JsonObject, key: str) -> JsonObject:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _thumb_row(thumb: bool) -> dict[str, Any]:
    return {"speaker": "user", "text": "", "feedback": thumb}


def _thumb_among(values: JsonObject) -> bool | None:
    return next((as_thumb(value) for name, value in values.items() if _ABOUT_FEEDBACK.fullmatch(name)), None)


def _thumb_of_button(payload: re.Match[str]) -> bool | None:
    """As in /thumbs_up, /negative_feedback and /feedback{"value": "positive"}."""
    if not _ABOUT_FEEDBACK.search(payload["intent"]):
        return None
    if rest := _ABOUT_FEEDBACK.sub("", payload["intent"]):
        return as_thumb(rest)
    try:
        values = list(json.loads(payload["entities"] or "{}").values())
    except (ValueError, RecursionError):
        return None
    return as_thumb(values[0]) if len(values) == 1 else None


def _prediction(parsed: JsonObject) -> dict[str, Any]:
    intent = _object(parsed, "intent")
    name = intent.get("name")
    confidence = intent.get("confidence")
    if name == FALLBACK_INTENT:
        confidence = None  # it is a constant
    elif isinstance(confidence, int | float):
        confidence = min(max(confidence, 0), 1)  # Rasa 2's similarities may lie outside that
    entities = parsed.get("entities")
    if isinstance(entities, list):
        entities = [
            entity
            for entity in entities
            if not (isinstance(entity, dict) and entity.get("extractor") in _PRETRAINED_EXTRACTORS)
        ]
    return {
        "intent": _full_intent(name, _object(parsed, "response_selector")),
        "confidence": confidence,
        "entities": entities,
    }


def _full_intent(name: object, selectors: JsonObject) -> object:
    """Training data calls a retrieval intent faq/prices, where a tracker has faq, and the rest under its selector."""
    for selector in (str(name), "default"):
        full_name = _object(_object(selectors, selector), "response").get("intent_response_key")
        if str(full_name).startswith(f"{name}/"):
            return full_name
    return name
