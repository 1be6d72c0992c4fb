"""What `import` found in a file."""

from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from backchannel.feedback.logs.columns import THUMB
from backchannel.feedback.logs.format import Log, rating_sources
from backchannel.feedback.transcripts.left_out import LeftOut
from backchannel.files import PathLike
from backchannel.tabular import as_word
from backchannel.tasks.registry import task_named

_DETAILS = {
    "confidence": "a confidence",
    "slots_known": "known slots",
    "dialog": "a dialog",
    "timestamp": "a timestamp",
    "response": "the assistant's reply",
}


class ImportedLog(Log):
    """A log that `import_log` has just written."""

    def __init__(self, path: PathLike, left_out: LeftOut, detector: str | None) -> None:
        super().__init__(path)
        self.left_out = left_out
        self._detector = detector

    def describe(self) -> list[str]:
        """What was found and what was left out, in sentences."""
        optional = [field.name for field in self.format.schema if field.nullable]
        names = ["sampled", *(name for name in ("feedback", "source", "button", *_DETAILS) if name in optional)]
        ratings: Counter[tuple[str, bool | None]] = Counter()
        present: Counter[str] = Counter()
        for block in self.blocks(names):
            table = pa.table(block)
            ratings.update(zip(rating_sources(table, self).tolist(), table["feedback"].to_pylist(), strict=True))
            present.update({name: _count_present(table[name]) for name in names})
        lines = self._describe_ratings(ratings)
        if details := [f"{present[name]:,} with {noun}" for name, noun in _DETAILS.items() if present[name]]:
            lines.append(f"Turns: {', '.join(details)}.")
        if present["button"]:
            lines.append(
                f"Button presses: {present['button']:,}. They stay in their dialogs. A button names its intent, "
                "so they are neither learned from nor exported as examples."
            )
        if not present["sampled"] and "estimate" not in task_named(self.manifest.task).advice:
            lines.append("No answer was drawn by chance, so the log has no propensities. Only `estimate` needs them.")
        return lines + self._describe_spellings() + self.left_out.describe()

    def _describe_ratings(self, ratings: Counter[tuple[str, bool | None]]) -> list[str]:
        lines = []
        for source in sorted({source for source, _ in ratings if source}, key=lambda source: source != THUMB):
            giver = "Thumbs" if source == THUMB else f"The detector {source}"
            lines.append(f"{giver}: {ratings[source, True]:,} liked, {ratings[source, False]:,} disliked.")
        if n_unrated := ratings["", None]:
            lines.append(f"Unrated: {n_unrated:,}.{self._advice()}")
        return lines

    def _describe_spellings(self) -> list[str]:
        if "intent" not in self.format.schema.names:
            return []
        spellings = defaultdict(list)
        for intent in pc.unique(self.read(["intent"])["intent"]).to_pylist():
            spellings[as_word(intent)].append(intent)
        return [
            f"These count as different intents: {', '.join(names)}. If they are one, spell it one way."
            for names in spellings.values()
            if len(names) > 1
        ]

    def _advice(self) -> str:
        columns = self.format.schema.names
        if "source" not in columns:
            return ""  # its turns aren't in words
        has_replies = self.format.multi_turn or any(
            _count_present(block["follow_up"]) for block in self.blocks(["follow_up"])
        )
        if self._detector is None:
            return " With --feedback text, a detector rates a turn by what the user said next." if has_replies else ""
        if has_replies:
            return " The user said nothing next, or the detector couldn't tell."
        return " The detector reads what a user said next, and no row has that. Add a column `dialog`."


def _count_present(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column if column.type == pa.bool_() else column.is_valid(), min_count=0).as_py())
