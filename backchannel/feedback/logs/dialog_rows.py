"""A dialog log's columns, to and from arrays. The file lists only the acts that stand out in each turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from backchannel.arrays import ActNumbers, Bits, Bools, Bytes, Floats, Ints
from backchannel.data.vocabulary import Vocabulary
from backchannel.errors import InputError
from backchannel.feedback.logs.columns import DIALOG_LOG
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike
from backchannel.simulator.jit import kernel

LOWEST_SCORE = 0.01
"""A model's scores below this aren't kept, and read back as 0."""
POLICY_COLUMNS = ("listed_acts", "probabilities", "other_probability", "scores")

_SCHEMA = DIALOG_LOG.schema

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class Policy:
    """How a batch of actions was chosen: the probability that each act had of being taken, stored sparsely.

    Row i lists the acts at `offsets[i]` to `offsets[i + 1]` of `acts`, `probabilities` and `scores`.
    """

    offsets: Ints
    acts: ActNumbers
    probabilities: Floats
    other_probability: Floats
    """For each row, that of every act that it doesn't list."""
    scores: Floats | None
    """The model's own outputs, where they differ from the probabilities."""
    n_acts: int

    @classmethod
    def from_dense(cls, probabilities: Floats) -> "Policy":
        other = probabilities.min(axis=1)
        is_listed = probabilities != other[:, None]
        offsets, acts = _list_acts(is_listed)
        return cls(offsets, acts, probabilities[is_listed], other, None, n_acts=probabilities.shape[1])

    @classmethod
    def from_block(cls, block: pa.RecordBatch, where: object, vocabulary: Vocabulary) -> "Policy":
        offsets = _offsets(block["listed_acts"])
        acts = block["listed_acts"].flatten().to_numpy()
        probabilities = block["probabilities"].flatten().to_numpy()
        other = block["other_probability"].to_numpy()
        is_valid = (
            np.array_equal(offsets, _offsets(block["probabilities"]))
            and acts.max(initial=0) < vocabulary.n_acts
            and _are_probabilities(probabilities)
            and _are_probabilities(other)
        )
        scores = None
        if block["scores"].null_count < len(block):
            # A row without scores has none other than its probabilities.
            column = pc.coalesce(block["scores"], block["probabilities"])
            scores = column.flatten().to_numpy()
            is_valid = is_valid and np.array_equal(offsets, _offsets(column)) and _are_probabilities(scores)
        if not is_valid:
            raise InputError(f"{where} is damaged: it needs a probability from 0 to 1 for each listed act.")
        return cls(offsets, acts, probabilities, other, scores, vocabulary.n_acts)

    @classmethod
    def join(cls, parts: list["Policy"]) -> "Policy":
        lengths = [np.diff(part.offsets) for part in parts]
        scores = None
        if any(part.scores is not None for part in parts):
            scores = np.concatenate([part.probabilities if part.scores is None else part.scores for part in parts])
        return cls(
            offsets=np.cumsum(np.concatenate([[0], *lengths])),
            acts=np.concatenate([part.acts for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
            other_probability=np.concatenate([part.other_probability for part in parts]),
            scores=scores,
            n_acts=parts[0].n_acts,
        )

    def take(self, rows: Ints) -> "Policy":
        lengths = np.diff(self.offsets)[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])

        def gather(values: NDArray[Scalar]) -> NDArray[Scalar]:
            gathered = np.empty(offsets[-1], values.dtype)
            _gather(self.offsets, values, rows, gathered)
            return gathered

        return Policy(
            offsets=offsets,
            acts=gather(self.acts),
            probabilities=gather(self.probabilities),
            other_probability=self.other_probability[rows],
            scores=None if self.scores is None else gather(self.scores),
            n_acts=self.n_acts,
        )

    def dense_probabilities(self, rows: Ints) -> Floats:
        dense = np.repeat(self.other_probability[rows, None], self.n_acts, axis=1)
        _scatter(self.offsets, self.acts, self.probabilities, rows, dense)
        return dense

    def dense_scores(self, rows: Ints) -> Floats:
        """The probabilities, where the model had no other scores."""
        if self.scores is None:
            return self.dense_probabilities(rows)
        dense = np.zeros((len(rows), self.n_acts), np.float32)
        _scatter(self.offsets, self.acts, self.scores, rows, dense)
        return dense

    def columns(self) -> dict[str, pa.Array | Floats]:
        columns = {
            "listed_acts": _list_column("listed_acts", self.offsets, self.acts),
            "probabilities": _list_column("probabilities", self.offsets, self.probabilities),
            "other_probability": self.other_probability,
        }
        if self.scores is not None:
            columns["scores"] = _list_column("scores", self.offsets, self.scores)
        return columns


def _are_probabilities(values: Floats) -> bool:
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) <= 1)


@kernel
def _list_acts(taken: Bools) -> tuple[Ints, ActNumbers]:
    """The numbers of the acts taken, row after row, and the offset of each row among them."""
    offsets = np.zeros(len(taken) + 1, np.int64)
    acts = np.empty(np.count_nonzero(taken) + 1, np.uint16)
    count = 0
    for row in range(len(taken)):
        for act in range(taken.shape[1]):
            # Always writing, and moving on only after a taken act, spares a branch. It needs one spare entry.
            acts[np.uint64(count)] = act
            count += taken[row, act]
        offsets[row + 1] = count
    return offsets, acts[:count]


@kernel
def _gather(offsets: Ints, values: NDArray[Scalar], rows: Ints, gathered: NDArray[Scalar]) -> None:
    end = 0
    for row in rows:
        source = values[offsets[row] : offsets[row + 1]]
        target = gathered[end:]
        for position in range(len(source)):
            target[position] = source[position]
        end += len(source)


@kernel
def _scatter(offsets: Ints, acts: ActNumbers, values: Floats, rows: Ints, dense: Floats) -> None:
    for index, row in enumerate(rows):
        for position in range(offsets[row], offsets[row + 1]):
            dense[index, acts[position]] = values[position]


def _list_column(name: str, offsets: Ints, values: ActNumbers | Floats) -> pa.Array:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values, _SCHEMA.field(name).type)


def _offsets(column: pa.Array) -> Ints:
    """Where each row of a column of lists starts in `column.flatten()`, and where the last one ends."""
    offsets: Ints = column.offsets.to_numpy().astype(np.int64)
    return offsets - int(offsets[0])


def turn_columns(observations: Bits, actions: Bits) -> dict[str, pa.Array]:
    return listed_turn_columns(observations, *_list_acts(actions.view(np.bool_)))


def listed_turn_columns(observations: Bits, offsets: Ints, acts: ActNumbers) -> dict[str, pa.Array]:
    """Row i took the acts at `offsets[i]` to `offsets[i + 1]` of `acts`, which are in rising order."""
    packed = np.packbits(observations, axis=1)
    fixed_size = pa.Array.from_buffers(pa.binary(packed.shape[1]), len(packed), [None, pa.py_buffer(packed)])
    return {"observation": fixed_size.cast(pa.binary()), "acts": _list_column("acts", offsets, acts)}


def read_feedback(column: pa.Array) -> Floats:
    return np.asarray(pc.cast(column, pa.float32()).fill_null(np.nan))


def read_packed_observations(block: pa.RecordBatch, where: object, vocabulary: Vocabulary) -> Bytes:
    n_bytes = (vocabulary.n_features + 7) // 8
    try:
        fixed_size = block["observation"].cast(pa.binary(n_bytes))
    except pa.ArrowInvalid:
        raise InputError(f"{where} is damaged: an observation must have {n_bytes} bytes.") from None
    whole_buffer = np.frombuffer(fixed_size.buffers()[1], np.uint8).reshape(-1, n_bytes)
    return whole_buffer[fixed_size.offset : fixed_size.offset + len(fixed_size)]


def read_actions(block: pa.RecordBatch, where: object, vocabulary: Vocabulary) -> Bits:
    acts = block["acts"].flatten().to_numpy()
    if acts.max(initial=0) >= vocabulary.n_acts:
        raise InputError(f"{where} is damaged: it has an act outside its vocabulary.")
    rows = np.repeat(np.arange(len(block)), np.diff(_offsets(block["acts"])))
    actions = np.zeros((len(block), vocabulary.n_acts), np.int8)
    actions[rows, acts] = 1
    return actions


def unpack_observations(packed: Bytes, vocabulary: Vocabulary) -> Bits:
    return np.unpackbits(packed, axis=1, count=vocabulary.n_features).view(np.int8)


def vocabulary_of(log: Log) -> Vocabulary:
    return Vocabulary(log.manifest.vocabulary, log.manifest.features)


@dataclass(frozen=True)
class LoggedTurns:
    """What a learner may see of a dialog log, in memory. Bits stay packed until a batch needs them."""

    episodes: Ints
    packed_observations: Bytes
    packed_actions: Bytes
    feedback: Floats
    """1, 0 or NaN."""
    sampled: Bools
    terminated: Bools
    truncated: Bools
    policy: Policy | None
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.episodes)

    def next_rows(self, rows: Ints) -> Ints:
        """Meaningful only where the dialog `continues`."""
        return np.minimum(rows + 1, len(self) - 1)

    def continues(self, rows: Ints) -> Bools:
        """Whether the next row of the log is the next turn of the same dialog."""
        next_rows = self.next_rows(rows)
        return (next_rows > rows) & (self.episodes[next_rows] == self.episodes[rows])

    def observations(self, rows: Ints | Bools | slice) -> Bits:
        return unpack_observations(self.packed_observations[rows], self.vocabulary)

    def actions(self, rows: Ints | Bools | slice) -> Bits:
        return np.unpackbits(self.packed_actions[rows], axis=1, count=self.vocabulary.n_acts).view(np.int8)

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}

    def take(self, rows: Ints) -> "LoggedTurns":
        columns = {name: column[rows] for name, column in self._columns().items()}
        return replace(self, **columns, policy=self.policy and self.policy.take(rows))

    @classmethod
    def join(cls, parts: Sequence["LoggedTurns"]) -> "LoggedTurns":
        columns = parts[0]._columns()
        for name in columns:
            columns[name] = np.concatenate([part._columns()[name] for part in parts])
        policies = [part.policy for part in parts if part.policy is not None]
        return replace(parts[0], **columns, policy=Policy.join(policies) if policies else None)


def read_turn_blocks(log: Log | PathLike, with_policy: bool = True) -> Iterator[LoggedTurns]:
    """A block at a time, for work whose memory mustn't grow with the log."""
    log = open_log(log, "dialog")
    if not log.n_turns:
        raise InputError(f"{log.path} has no turns.")
    columns = ["episode", "observation", "acts", "feedback", "sampled", "terminated", "truncated"]
    if with_policy:
        columns += POLICY_COLUMNS
    return (_read_block(block, log, with_policy) for block in log.blocks(columns))


def read_turns(log: Log | PathLike, with_policy: bool = True) -> LoggedTurns:
    return LoggedTurns.join(list(read_turn_blocks(log, with_policy)))


def _read_block(block: pa.RecordBatch, log: Log, with_policy: bool) -> LoggedTurns:
    vocabulary = vocabulary_of(log)
    return LoggedTurns(
        episodes=block["episode"].to_numpy(),
        packed_observations=read_packed_observations(block, log.path, vocabulary),
        packed_actions=np.packbits(read_actions(block, log.path, vocabulary), axis=1),
        feedback=read_feedback(block["feedback"]),
        sampled=block["sampled"].to_numpy(zero_copy_only=False),
        terminated=block["terminated"].to_numpy(zero_copy_only=False),
        truncated=block["truncated"].to_numpy(zero_copy_only=False),
        policy=Policy.from_block(block, log.path, vocabulary) if with_policy else None,
        vocabulary=vocabulary,
    )
