"""The columns of a log: those that every task has, and those of the dialog and the SLU task."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

_SHARED = [
    pa.field("episode", pa.int64(), nullable=False),
    pa.field("turn", pa.int32(), nullable=False),
    pa.field("feedback", pa.bool_()),  # null is missing, which is not negative
    pa.field("sampled", pa.bool_(), nullable=False),
    pa.field("terminated", pa.bool_(), nullable=False),
    pa.field("truncated", pa.bool_(), nullable=False),
]
# For evaluation only: learners' loaders never read these.
_TRUTH = [pa.field("truth_feedback", pa.bool_()), pa.field("truth_success", pa.bool_())]

THUMB = "thumb"
"""The source of a rating that the user gave. Any other source is a detector's name."""
RATING_FIELDS = [
    pa.field("source", pa.string()),  # of the feedback
    pa.field("negative_probability", pa.float32()),  # the detector's, also where it abstained or a thumb prevailed
]
_TRANSCRIPT_FIELDS = [
    pa.field("confidence", pa.float32()),  # the assistant's own, in its intent
    pa.field("slots_known", pa.bool_()),  # false if the tags are all O only because the source says nothing of slots
    pa.field("dialog", pa.string()),  # as its owner names it
    pa.field("dialog_turn", pa.int32()),  # how many messages of the user came before it in that dialog
    pa.field("timestamp", pa.timestamp("us", "UTC")),
    pa.field("response", pa.string()),  # what the assistant said to it
    pa.field("follow_up", pa.string()),  # what the user said to that
    pa.field("button", pa.bool_()),  # true if the user pressed one, which names its intent, so no model read the text
]


class LogFormat:
    """One task's logs. `added_in` gives the format version that brought each column that version 1 lacks.

    `widened_in` gives, for a column whose type has grown, the version that changed it and the type before that.
    `optional_in` gives the version from which a column may be null.
    """

    def __init__(
        self,
        fields: Sequence[pa.Field],
        multi_turn: bool,
        added_in: Mapping[str, int] | None = None,
        widened_in: Mapping[str, tuple[int, pa.DataType]] | None = None,
        optional_in: Mapping[str, int] | None = None,
    ) -> None:
        self.schema: pa.Schema = pa.schema([*_SHARED, *fields, *_TRUTH])
        self.multi_turn = multi_turn
        """Whether an episode can have more than one row."""
        self._added_in = added_in or {}
        self._widened_in = widened_in or {}
        self._optional_in = optional_in or {}
        widening_versions = [version for version, _ in self._widened_in.values()]
        self.version = max([1, *self._added_in.values(), *widening_versions, *self._optional_in.values()])

    def schema_at(self, version: int) -> pa.Schema:
        fields = {field.name: field for field in self.schema if self._added_in.get(field.name, 1) <= version}
        for name, (widening_version, earlier_type) in self._widened_in.items():
            if version < widening_version:
                fields[name] = fields[name].with_type(earlier_type)
        for name, optional_version in self._optional_in.items():
            if version < optional_version:
                fields[name] = fields[name].with_nullable(False)
        return pa.schema(fields.values())

    def string_paths(self) -> list[str]:
        """Parquet's names for the columns that hold strings, or lists of them."""
        strings = [field.name for field in self.schema if field.type == pa.string()]
        lists = [field.name for field in self.schema if field.type == list_of(pa.string())]
        return strings + [f"{name}.list.element" for name in lists]


def list_of(item: pa.DataType) -> pa.DataType:
    return pa.list_(pa.field("element", item, nullable=False))


DIALOG_LOG = LogFormat(
    [
        pa.field("observation", pa.binary(), nullable=False),  # eight bits a byte, the first bit highest
        pa.field("acts", list_of(pa.uint16()), nullable=False),
        pa.field("listed_acts", list_of(pa.uint16()), nullable=False),
        pa.field("probabilities", list_of(pa.float32()), nullable=False),  # of taking each listed act
        pa.field("other_probability", pa.float32(), nullable=False),  # of taking each act that isn't listed
        pa.field("scores", list_of(pa.float32())),  # the model's own, for each listed act
    ],
    multi_turn=True,
    widened_in={"acts": (2, list_of(pa.uint8())), "listed_acts": (2, list_of(pa.uint8()))},
)
SLU_LOG = LogFormat(
    [
        pa.field("words", list_of(pa.string()), nullable=False),
        pa.field("domain", pa.string(), nullable=False),
        pa.field("intent", pa.string(), nullable=False),
        pa.field("tags", list_of(pa.string()), nullable=False),
        pa.field("probabilities", list_of(pa.float32())),  # of drawing the domain, the intent and each tag, if sampled
        pa.field("scores", list_of(pa.float32())),
        pa.field("truth_label", list_of(pa.string())),  # the right domain, intent and tags
        pa.field("text", pa.string()),  # as it was typed, if that is known
        *RATING_FIELDS,
        *_TRANSCRIPT_FIELDS,
    ],
    multi_turn=False,
    added_in={"text": 2} | {field.name: 3 for field in [*RATING_FIELDS, *_TRANSCRIPT_FIELDS]},
    optional_in={"probabilities": 3},
)
