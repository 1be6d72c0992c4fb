"""What a task is given to import."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backchannel.feedback.detectors.transcripts import WordsDetector
from backchannel.feedback.logs.format import Manifest
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.feedback.transcripts.thumbs import ThumbReader
from backchannel.tabular import Row


@dataclass(frozen=True)
class ImportSource:
    path: Path
    first: Row
    rows: Iterator[Row]
    """All of them, from `first` on."""
    manifest: Manifest
    """The task fills in what only it knows, before it gives its first block."""
    is_export: bool
    """Whether the file began with a manifest."""
    data: str | None
    thumbs: ThumbReader
    detector: WordsDetector | None
    """For the turns that have no thumb."""
    left_out: LeftOut
