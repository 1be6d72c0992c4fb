"""What `report` returns."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, SkipValidation

from backchannel.eval.report.blame import Suspect
from backchannel.eval.report.suspect_turns import Confusion, SuspectTurn
from backchannel.tasks.slu.held_out import HeldOut


class Report(BaseModel):
    format_version: Literal[2] = 2
    """2 added `agent`, `turns` and `held_out`."""
    log: str
    agent: str | None
    answers: int
    """How many have feedback."""
    negatives: int
    suspects: list[Suspect]
    """Labels, the most to blame first."""
    turns: SkipValidation[list[SuspectTurn]]
    """Every suspect turn, those of the commonest confusion first."""
    held_out: HeldOut | None

    def confusions(self) -> Counter[Confusion]:
        """In the order of `turns`."""
        return Counter(turn.confusion for turn in self.turns)

    def headline(self) -> str:
        line = f"{self.negatives:,} of {self.answers:,} rated answers drew negative feedback."
        if n_fallbacks := len(self.turns) - self.negatives:
            line += f" In {n_fallbacks:,} unrated turns, the assistant found no intent."
        return line
