"""Feedback from the words alone: explicit turndowns, and rephrasing. It can also be fitted to rated dialogs."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from backchannel.errors import InputError, explain
from backchannel.feedback.detectors.conversations import UserTurn, read_conversations
from backchannel.files import PathLike, read_lines
from backchannel.language.encoder import DEFAULT_ENCODER, SentenceEncoder
from backchannel.outputs import FileKind, Output, mentions
from backchannel.protocols import Exchange, Wording
from backchannel.simulator.state import Array

REPHRASING = 0.65
"""A reply at least this similar to one of the user's earlier turns is taken as a retry."""
DISSATISFIED = 2.5
"""A mean rating up to this, of 5, is negative."""

_TURNDOWN = re.compile(
    r"\b(not what i|(that|this)('s not| is not| isn't| was not| wasn't) (what|it|right|correct)|wrong|incorrect"
    r"|i (already|just) (said|told|asked)|(as|like) i (said|mentioned)|i asked (for|you)|you (didn't|did not|haven't)"
    r"|no,? (wait|no|i said|i meant|i asked)|hold on|try again|never ?mind|forget it)\b|^stop\b"
)
_NEUTRAL = 3
_HASHED_WORDS = HashingVectorizer(
    ngram_range=(1, 2),
    n_features=1 << 16,
    binary=True,
    alternate_sign=False,
    token_pattern=r"\w+|[?!]",
    dtype=np.float32,
)
_RIDGE = 10.0
_FOLDS = 3
_FITTED = FileKind("fitted detector", mentions('"format_version"', '"encoder"', '"threshold"'))
_TURNS_AT_ONCE = 1024


class Fitted(BaseModel):
    format_version: Literal[1] = 1
    encoder: str
    threshold: FiniteFloat
    weights: list[FiniteFloat]


class TextDetector:
    name = "text"
    needs = ("text",)

    def __init__(self, fitted: Fitted | None = None, encoder: str = DEFAULT_ENCODER) -> None:
        self._encoder_name = encoder if fitted is None else fitted.encoder
        self._encoder, self.fitted = SentenceEncoder(self._encoder_name), fitted

    @classmethod
    def load(cls, path: PathLike) -> "TextDetector":
        try:
            detector = cls(Fitted.model_validate_json("".join(read_lines(Path(path)))))
        except ValidationError as error:
            raise InputError(f"{path} isn't a fitted text detector: {explain(error)}.") from None
        if detector.fitted and len(detector.fitted.weights) != detector.features([Wording("", "", "")]).shape[1]:
            raise InputError(f"The weights in {path} don't fit its encoder.")
        return detector

    def detect(self, exchange: Exchange) -> Array:
        assert exchange.text is not None
        if self.fitted is not None:
            return self.features(exchange.text) @ np.array(self.fitted.weights) < self.fitted.threshold
        negative = _turndowns(exchange.text)
        doubtful = np.flatnonzero(~negative & [bool(turn.reply) for turn in exchange.text])
        if len(doubtful):
            negative[doubtful] = self._likeness([exchange.text[row] for row in doubtful], back=0) >= REPHRASING
        return ~negative

    def _likeness(self, turns: Sequence[Wording], back: int) -> Array:
        """How like its speaker's earlier turns the reply (back=0) or the response (back=1) is, at most."""
        histories = [(*turn.earlier, turn.request, turn.response, turn.reply)[-1 - back :: -2] for turn in turns]
        ends = np.cumsum([len(history) for history in histories])
        vectors = np.split(self._encoder.embed(list(itertools.chain.from_iterable(histories))), ends[:-1])
        return np.array([(spoken[1:] @ spoken[0]).max(initial=0) for spoken in vectors])

    def features(self, turns: Sequence[Wording]) -> Any:
        blocks = [
            self._features(turns[first : first + _TURNS_AT_ONCE]) for first in range(0, len(turns), _TURNS_AT_ONCE)
        ]
        return sparse.vstack(blocks, format="csr")

    def _features(self, turns: Sequence[Wording]) -> Any:
        requests, responses, replies, _ = zip(*turns, strict=True)
        request, response, reply = map(self._encoder.embed, (requests, responses, replies))
        pairs = [
            (first * second).sum(axis=1) for first, second in itertools.combinations((request, response, reply), 2)
        ]
        likenesses = np.column_stack([*pairs, self._likeness(turns, back=0), self._likeness(turns, back=1)])
        sizes = np.log1p(
            [(len(turn.earlier) // 2, len(turn.response.split()), len(turn.reply.split())) for turn in turns]
        )
        flags = np.column_stack([_turndowns(turns), [not text for text in responses]])
        dense = np.hstack(
            [0.5 * request, response, reply, likenesses, 2 * np.maximum(likenesses - 0.5, 0), sizes, flags]
        )
        words = [
            weight * _HASHED_WORDS.transform(texts) for weight, texts in ((0.5, requests), (1, responses), (1, replies))
        ]
        return sparse.hstack([sparse.csr_matrix(0.7 * dense), *words], format="csr")

    def fit(self, turns: Sequence[UserTurn]) -> None:
        """Predict how far below neutral a turn is rated, and flag the same share of turns as the ratings do."""
        rated = [turn for turn in turns if turn.rating is not None]
        ratings, dialogs = np.array([turn.rating for turn in rated], float), [turn.dialog for turn in rated]
        negative = ratings <= DISSATISFIED
        if len(set(dialogs)) < _FOLDS or negative.all() or not negative.any():
            raise InputError(
                f"Fitting needs ratings in {_FOLDS} dialogs or more, some up to {DISSATISFIED} and some above."
            )
        features, shortfall = self.features([turn.wording for turn in rated]), np.maximum(_NEUTRAL - ratings, 0)
        held_out = cross_val_predict(Ridge(_RIDGE), features, shortfall, groups=dialogs, cv=GroupKFold(_FOLDS))
        model = Ridge(_RIDGE).fit(features, shortfall)
        threshold = float(np.quantile(held_out, 1 - negative.mean()) - model.intercept_)
        self.fitted = Fitted(encoder=self._encoder_name, threshold=threshold, weights=model.coef_.round(6).tolist())


def _turndowns(turns: Sequence[Wording]) -> Array:
    return np.array([_TURNDOWN.search(turn.reply.lower().replace("\u2019", "'")) is not None for turn in turns])


def fit_text_detector(conversations: PathLike, *, out: PathLike, force: bool = False) -> TextDetector:
    """Fit the `text` detector to rated dialogs, and write it as JSON."""
    if Path(out).suffix != ".json":
        raise InputError(f"A fitted detector's name must end in .json, which {out} doesn't.")
    output = Output(Path(out), _FITTED, force, [conversations])
    output.check()
    turns, detector = list(read_conversations(conversations)), TextDetector()
    detector.fit(turns)
    assert detector.fitted is not None
    with output.staged() as draft:
        draft.write_text(detector.fitted.model_dump_json(), encoding="utf-8")
    return detector
