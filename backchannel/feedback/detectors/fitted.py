"""A text detector that is fitted to rated dialogs: a ridge regression on sentence embeddings and words."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from backchannel.arrays import Bools, Floats
from backchannel.errors import InputError, explain
from backchannel.feedback.detectors.conversations import UserTurn, read_conversations
from backchannel.files import PathLike, read_lines
from backchannel.language.encoder import DEFAULT_ENCODER, SentenceEncoder
from backchannel.outputs import FileKind, Output, mentions
from backchannel.protocols import Exchange, Wording

DISSATISFIED = 2.5
"""A mean rating up to this, of 5, is negative."""

# Stored weights belong to these features, so changing one needs a new format version.
_TURNDOWN = re.compile(
    r"\b(not what i|(that|this)('s not| is not| isn't| was not| wasn't) (what|it|right|correct)|wrong|incorrect"
    r"|i (already|just) (said|told|asked)|(as|like) i (said|mentioned)|i asked (for|you)|you (didn't|did not|haven't)"
    r"|no,? (wait|no|i said|i meant|i asked)|hold on|try again|never ?mind|forget it)\b|^stop\b"
)
_NEUTRAL_RATING = 3
_HASHED_WORDS = HashingVectorizer(
    ngram_range=(1, 2),
    n_features=1 << 16,
    binary=True,
    alternate_sign=False,
    token_pattern=r"\w+|[?!]",
    dtype=np.float32,
)
_RIDGE_PENALTY = 10.0
_FOLDS = 3
_FITTED_FILE = FileKind("fitted detector", mentions('"format_version"', '"encoder"', '"threshold"'))
_TURNS_AT_ONCE = 1024

# Scaling a feature down makes the ridge penalty bear harder on it.
_REQUEST_SCALE = 0.5
_DENSE_SCALE = 0.7


class FittedModel(BaseModel):
    """A turn is negative if the dot product of its features and `weights` reaches `threshold`."""

    format_version: Literal[1] = 1
    encoder: str
    threshold: FiniteFloat
    weights: list[FiniteFloat]


class FittedDetector:
    name = "text"
    needs = ("text",)

    def __init__(self, fitted: FittedModel | None = None, encoder: str = DEFAULT_ENCODER) -> None:
        self._encoder_name = encoder if fitted is None else fitted.encoder
        self._encoder = SentenceEncoder(self._encoder_name)
        self.fitted = fitted

    @classmethod
    def load(cls, path: PathLike) -> "FittedDetector":
        try:
            fitted = FittedModel.model_validate_json("".join(read_lines(Path(path))))
        except ValidationError as error:
            raise InputError(f"{path} isn't a fitted text detector: {explain(error)}.") from None
        detector = cls(fitted)
        n_features = detector.features([Wording("", "", "")]).shape[1]
        if len(fitted.weights) != n_features:
            raise InputError(f"The weights in {path} don't fit its encoder.")
        return detector

    def detect(self, exchange: Exchange) -> Bools:
        assert exchange.text is not None and self.fitted is not None
        dissatisfaction: Floats = self.features(exchange.text) @ np.array(self.fitted.weights)
        return dissatisfaction < self.fitted.threshold

    def _repetition(self, histories: Sequence[Sequence[str]]) -> Floats:
        """For each speaker's turns, newest first: the highest cosine similarity of the newest to an earlier one."""
        vectors = self._encoder.embed(list(itertools.chain.from_iterable(histories)))
        ends = np.cumsum([len(history) for history in histories])
        return np.array([(spoken[1:] @ spoken[0]).max(initial=0) for spoken in np.split(vectors, ends[:-1])])

    def features(self, turns: Sequence[Wording]) -> sparse.csr_matrix:
        blocks = [
            self._features(turns[first : first + _TURNS_AT_ONCE]) for first in range(0, len(turns), _TURNS_AT_ONCE)
        ]
        return sparse.vstack(blocks, format="csr")

    def _features(self, turns: Sequence[Wording]) -> sparse.csr_matrix:
        requests, responses, replies, _ = zip(*turns, strict=True)
        request = self._encoder.embed(requests)
        response = self._encoder.embed(responses)
        reply = self._encoder.embed(replies)
        similarities = np.column_stack(
            [
                (request * response).sum(axis=1),
                (request * reply).sum(axis=1),
                (response * reply).sum(axis=1),
                self._repetition([_user_turns(turn) for turn in turns]),
                self._repetition([_system_turns(turn) for turn in turns]),
            ]
        )
        high_similarities = 2 * np.maximum(similarities - 0.5, 0)
        lengths = [(len(turn.earlier) // 2, len(turn.response.split()), len(turn.reply.split())) for turn in turns]
        flags = np.column_stack([_turndowns(turns), [not text for text in responses]])
        dense = np.hstack(
            [_REQUEST_SCALE * request, response, reply, similarities, high_similarities, np.log1p(lengths), flags]
        )
        blocks = [
            sparse.csr_matrix(_DENSE_SCALE * dense),
            _REQUEST_SCALE * _HASHED_WORDS.transform(requests),
            _HASHED_WORDS.transform(responses),
            _HASHED_WORDS.transform(replies),
        ]
        return sparse.hstack(blocks, format="csr")

    def fit(self, turns: Sequence[UserTurn]) -> None:
        """Predict how far below neutral a turn is rated, and flag the same share of turns as the ratings do."""
        rated = [turn for turn in turns if turn.rating is not None]
        ratings = np.array([turn.rating for turn in rated], float)
        dialogs = [turn.dialog for turn in rated]
        negative = ratings <= DISSATISFIED
        if len(set(dialogs)) < _FOLDS or negative.all() or not negative.any():
            raise InputError(
                f"Fitting needs ratings in {_FOLDS} dialogs or more, some up to {DISSATISFIED} and some above."
            )
        features = self.features([turn.wording for turn in rated])
        shortfall = np.maximum(_NEUTRAL_RATING - ratings, 0)
        held_out = cross_val_predict(Ridge(_RIDGE_PENALTY), features, shortfall, groups=dialogs, cv=GroupKFold(_FOLDS))
        model = Ridge(_RIDGE_PENALTY).fit(features, shortfall)
        threshold = float(np.quantile(held_out, 1 - negative.mean()) - model.intercept_)
        weights = model.coef_.round(6).tolist()
        self.fitted = FittedModel(encoder=self._encoder_name, threshold=threshold, weights=weights)


def _user_turns(turn: Wording) -> tuple[str, ...]:
    """Newest first."""
    return (*turn.earlier, turn.request, turn.response, turn.reply)[::-2]


def _system_turns(turn: Wording) -> tuple[str, ...]:
    """Newest first."""
    return (*turn.earlier, turn.request, turn.response)[::-2]


def _turndowns(turns: Sequence[Wording]) -> Bools:
    replies = (turn.reply.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'") for turn in turns)
    return np.array([_TURNDOWN.search(reply) is not None for reply in replies])


def fit_text_detector(conversations: PathLike, *, out: PathLike, force: bool = False) -> FittedDetector:
    """Fit a detector to dialogs whose user turns have a `rating` from 1 to 5, write it as JSON, and return it."""
    if Path(out).suffix != ".json":
        raise InputError(f"A fitted detector's name must end in .json, which {out} doesn't.")
    output = Output(Path(out), _FITTED_FILE, force, [conversations])
    output.check()
    turns = list(read_conversations(conversations))
    detector = FittedDetector()
    detector.fit(turns)
    assert detector.fitted is not None
    with output.staged() as draft:
        draft.write_text(detector.fitted.model_dump_json(), encoding="utf-8")
    return detector
