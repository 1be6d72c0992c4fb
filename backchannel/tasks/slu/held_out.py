"""Evidence without a test set: what a model answers to the rated turns that it wasn't trained on."""

import itertools
from collections import Counter

from pydantic import BaseModel, computed_field

from backchannel.data.utterances import plain_text
from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import Log
from backchannel.feedback.logs.slu_turns import LoggedTurn, is_rated, logged_turns
from backchannel.intervals import Interval, wilson
from backchannel.protocols import SluAgent, TrainedSluAgent
from backchannel.tasks.slu.second_opinion import SecondOpinion, unknown_intents

MAX_TURNS = 5000
"""Of each source and rating. More would narrow an interval by little, and take long."""
_TURNS_AT_ONCE = 4096
_NAMED_INTENTS = 10
_CAVEAT = (
    "This isn't accuracy: a changed answer may still be wrong, ratings err, and rated turns may be unlike the others. "
    "Where training checked the model on these turns, they flatter it a little. Only labelled tests measure accuracy."
)


class Share(BaseModel):
    count: int
    of: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> Interval:
        return wilson(self.count, self.of)

    def describe(self, noun: str) -> str:
        interval = self.interval
        return f"{self.count:,} of {self.of:,} {noun} ({interval.mean:.0%}; {interval.low:.0%} to {interval.high:.0%})"


class SourceEvidence(BaseModel):
    source: str
    liked_kept: Share
    disliked_changed: Share

    def describe(self) -> str:
        giver = "thumbs" if self.source == THUMB else f"the detector {self.source}"
        liked = "liked" if self.source == THUMB else "clearly liked"
        if not self.liked_kept.of:
            changed = self.disliked_changed.describe("disliked answers")
            return f"By {giver}, it changes {changed}. With no {liked} ones, nothing shows that it keeps right answers."
        kept = self.liked_kept.describe(f"{liked} answers")
        if not self.disliked_changed.of:
            return f"By {giver}, it keeps {kept}. With no disliked ones, nothing shows that it mends wrong answers."
        return f"By {giver}, it keeps {kept}, and changes {self.disliked_changed.describe('disliked ones')}."


class HeldOut(BaseModel):
    sources: list[SourceEvidence]
    """Thumbs first. There are none if no rated turn was held out."""
    unknown_intents: list[str]
    """Those of the log that the model never learned, so that it changes every answer with one."""

    def describe(self) -> list[str]:
        return self._describe_sources() + self._describe_unknown_intents()

    def _describe_unknown_intents(self) -> list[str]:
        if not self.unknown_intents:
            return []
        names = ", ".join(self.unknown_intents[:_NAMED_INTENTS])
        if n_others := len(self.unknown_intents[_NAMED_INTENTS:]):
            names += f" and {n_others:,} more"
        return [
            f"The model never learned these intents of the log: {names}. It takes their messages for others, right or "
            "wrong. Add examples of them to the labelled data, or spell them as it does."
        ]

    def _describe_sources(self) -> list[str]:
        if not self.sources:
            return [
                "No rated turn is known to be new to the model, so this log can't show whether it is better. "
                "`backchannel report` on a later log can."
            ]
        heading = "On held-out turns, which the model wasn't trained on (with 95% intervals):"
        return [heading, *(f"  {evidence.describe()}" for evidence in self.sources), _CAVEAT]


def check_held_out(log: Log, agent: SluAgent) -> HeldOut:
    turns = _held_out_turns(log, agent) if isinstance(agent, TrainedSluAgent) else []
    opinions = SecondOpinion(agent, (turn.text for turn in turns))
    counts = Counter((turn.source, turn.feedback, opinions.difference(turn) is None) for turn in turns)

    def share(source: str, is_liked: bool) -> Share:
        """Of the answers with that rating, those that the model treats as the user would want."""
        wanted = counts[source, is_liked, is_liked]
        return Share(count=wanted, of=wanted + counts[source, is_liked, not is_liked])

    sources = sorted({turn.source for turn in turns}, key=lambda source: (source != THUMB, source))
    return HeldOut(
        sources=[
            SourceEvidence(source=source, liked_kept=share(source, True), disliked_changed=share(source, False))
            for source in sources
        ],
        unknown_intents=unknown_intents(log, agent),
    )


def _held_out_turns(log: Log, agent: TrainedSluAgent) -> list[LoggedTurn]:
    """A text counts once for each source and rating, as its repeats are no new evidence."""
    by_rating: dict[tuple[str, bool | None], dict[str, LoggedTurn]] = {}
    rated = (turn for turn in logged_turns(log, is_rated) if turn.clear_feedback is not None and not turn.button)
    while block := list(itertools.islice(rated, _TURNS_AT_ONCE)):
        for turn in itertools.compress(block, ~agent.has_met([turn.text for turn in block])):
            by_text = by_rating.setdefault((turn.source, turn.feedback), {})
            if len(by_text) < MAX_TURNS:
                by_text.setdefault(plain_text(turn.text), turn)
    return [turn for by_text in by_rating.values() for turn in by_text.values()]
