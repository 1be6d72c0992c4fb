"""What a detector is shown of a dialog."""

import unicodedata
from collections.abc import Sequence

from backchannel.protocols import Wording

_REMEMBERED_TURNS = 40


def latest_wording(texts: Sequence[str]) -> Wording:
    """`texts` alternate between the speakers, and end with the user. What comes before a dialog's start is empty."""
    padding = [""] * (3 - len(texts))
    *earlier, request, response, reply = [*padding, *texts[-_REMEMBERED_TURNS - 1 :]]
    return Wording(request, response, reply, tuple(earlier))


def spoken_text(text: str) -> str:
    """Detectors match phrases, so how accents and spaces are stored mustn't matter."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
