"""The feedback of imported turns: the user's thumb or, where there is none, a detector's reading of their reply."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from backchannel.feedback.detectors.transcripts import WordsDetector
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import feedback_column
from backchannel.protocols import Wording


def rating_columns(
    thumbs: Sequence[bool | None], wordings: Sequence[Wording | None], detector: WordsDetector | None
) -> dict[str, pa.Array]:
    """A wording is None where no user replied. The detector also reads turns with a thumb, to be checked by them."""
    given = np.array(thumbs, np.float32)
    detected = np.full(len(given), np.nan, np.float32)
    positive_probabilities = detected.copy()
    sources = np.full(len(given), None, object)
    if detector is not None:
        replied = [position for position, wording in enumerate(wordings) if wording is not None]
        detected[replied], positive_probabilities[replied] = detector.detect(list(filter(None, wordings)))
        sources[~np.isnan(detected)] = detector.name
    has_thumb = ~np.isnan(given)
    sources[has_thumb] = THUMB
    return {
        "feedback": feedback_column(np.where(has_thumb, given, detected)),
        "source": pa.array(sources, pa.string()),
        "negative_probability": pa.array(1 - positive_probabilities, mask=np.isnan(positive_probabilities)),
    }
