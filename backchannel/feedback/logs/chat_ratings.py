"""Rating the turns of people's chats by what they said next."""

from collections.abc import Iterator

import pyarrow as pa

from backchannel.feedback.detectors.transcripts import WordsDetector
from backchannel.feedback.logs.chat_rows import ChatDialog, said_by
from backchannel.feedback.logs.ratings import rating_columns
from backchannel.feedback.transcripts.wording import latest_wording, spoken_text
from backchannel.protocols import Wording


def rate_by_replies(dialogs: list[ChatDialog], detector: WordsDetector) -> None:
    """A turn that has a rating keeps it."""
    turns = [turn for dialog in dialogs for turn in dialog.turns]
    wordings = [wording for dialog in dialogs for wording in _wordings(dialog)]
    ratings = pa.table(rating_columns([None] * len(turns), wordings, detector)).to_pylist()
    for turn, rating in zip(turns, ratings, strict=True):
        turn.negative_probability = rating["negative_probability"]
        if turn.feedback is None:
            turn.feedback = rating["feedback"]
            turn.source = rating["source"]


def _wordings(dialog: ChatDialog) -> Iterator[Wording | None]:
    """For each turn. None where the user said nothing after it."""
    texts = [spoken_text(said_by("user", dialog.turns[0].prompt))]
    replies = [*(turn.prompt for turn in dialog.turns[1:]), dialog.closing]
    for turn, reply in zip(dialog.turns, replies, strict=True):
        texts += [spoken_text(said_by("assistant", turn.response)), spoken_text(said_by("user", reply))]
        yield latest_wording(texts) if texts[-1].strip() else None
