"""A dialog log's columns, to and from arrays. The file lists only the acts that stand out in each turn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backchannel.data.vocabulary import N_ACTS, SYSTEM_ACTS
from backchannel.errors import InputError, require_same
from backchannel.feedback.logs.columns import DIALOG_LOG
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike
from backchannel.simulator.jit import kernel
from backchannel.simulator.observation import FEATURES, N_FEATURES
from backchannel.simulator.state import Array

LOWEST_SCORE = 0.01
"""A model's scores below this aren't kept, and read back as 0."""

_SCHEMA = DIALOG_LOG.schema
_OBSERVATION_BYTES = (N_FEATURES + 7) // 8
POLICY_COLUMNS = ("listed_acts", "probabilities", "other_probability", "scores")


@dataclass(frozen=True)
class Policy:
    """How a batch of actions was chosen. Row i lists the acts at `offsets[i]` to `offsets[i + 1]`."""

    offsets: Array
    acts: Array
    probabilities: Array
    other_probability: Array
    scores: Array | None

    @classmethod
    def from_dense(cls, probabilities: Array) -> "Policy":
        other = probabilities.min(axis=1)
        listed = probabilities != other[:, None]
        return cls(*_list_acts(listed), probabilities[listed], other, None)

    @classmethod
    def from_block(cls, block: pa.RecordBatch, where: object) -> "Policy":
        offsets, acts = _ragged(block["listed_acts"])
        probability_offsets, probabilities = _ragged(block["probabilities"])
        # A row without scores has none other than its probabilities.
        scored = block["scores"].null_count < len(block)
        score_offsets, scores = (
            _ragged(pc.coalesce(block["scores"], block["probabilities"])) if scored else (offsets, None)
        )
        policy = cls(offsets, acts, probabilities, block["other_probability"].to_numpy(), scores)
        aligned = np.array_equal(offsets, probability_offsets) and np.array_equal(offsets, score_offsets)
        numbers = (probabilities, policy.other_probability, *(() if scores is None else (scores,)))
        in_range = all(column.min(initial=0) >= 0 and column.max(initial=0) <= 1 for column in numbers)
        if not (aligned and in_range and acts.max(initial=0) < N_ACTS):
            raise InputError(f"{where} is damaged: it needs a probability from 0 to 1 for each listed act.")
        return policy

    @classmethod
    def join(cls, parts: list["Policy"]) -> "Policy":
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        columns = zip(*((part.acts, part.probabilities, part.other_probability) for part in parts), strict=True)
        acts, probabilities, other = map(np.concatenate, columns)
        scores = [part.probabilities if part.scores is None else part.scores for part in parts]
        scored = any(part.scores is not None for part in parts)
        return cls(np.cumsum(lengths), acts, probabilities, other, np.concatenate(scores) if scored else None)

    def take(self, rows: Array) -> "Policy":
        offsets = np.concatenate([[0], np.cumsum(np.diff(self.offsets)[rows])])

        def gather(values: Array) -> Array:
            gathered = np.empty(offsets[-1], values.dtype)
            _gather(self.offsets, values, rows, gathered)
            return gathered

        scores = None if self.scores is None else gather(self.scores)
        return Policy(offsets, gather(self.acts), gather(self.probabilities), self.other_probability[rows], scores)

    def dense_probabilities(self, rows: Array) -> Array:
        dense = np.repeat(self.other_probability[rows, None], N_ACTS, axis=1)
        _scatter(self.offsets, self.acts, self.probabilities, rows, dense)
        return dense

    def dense_scores(self, rows: Array) -> Array:
        """The probabilities, where the model had no other scores."""
        if self.scores is None:
            return self.dense_probabilities(rows)
        dense = np.zeros((len(rows), N_ACTS), np.float32)
        _scatter(self.offsets, self.acts, self.scores, rows, dense)
        return dense

    def columns(self) -> dict[str, Any]:
        lists = {"listed_acts": self.acts, "probabilities": self.probabilities, "scores": self.scores}
        columns = {name: _to_list(name, self.offsets, values) for name, values in lists.items() if values is not None}
        return {**columns, "other_probability": self.other_probability}


@kernel
def _list_acts(taken: Array) -> tuple[Array, Array]:
    offsets, acts = np.zeros(len(taken) + 1, np.int64), np.empty(np.count_nonzero(taken) + 1, np.uint8)
    count = 0
    for row in range(len(taken)):
        for act in range(N_ACTS):
            acts[np.uint64(count)] = act
            count += taken[row, act]
        offsets[row + 1] = count
    return offsets, acts[:count]


@kernel
def _gather(offsets: Array, values: Array, rows: Array, gathered: Array) -> None:
    end = 0
    for row in rows:
        source, target = values[offsets[row] : offsets[row + 1]], gathered[end:]
        for position in range(len(source)):
            target[position] = source[position]
        end += len(source)


@kernel
def _scatter(offsets: Array, acts: Array, values: Array, rows: Array, dense: Array) -> None:
    for index, row in enumerate(rows):
        for position in range(offsets[row], offsets[row + 1]):
            dense[index, acts[position]] = values[position]


def _to_list(name: str, offsets: Array, values: Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values, _SCHEMA.field(name).type)


def _ragged(column: pa.Array) -> tuple[Array, Array]:
    offsets = column.offsets.to_numpy().astype(np.int64)
    return offsets - offsets[0], column.flatten().to_numpy()


def turn_columns(observations: Array, actions: Array) -> dict[str, Any]:
    packed = np.packbits(observations, axis=1)
    fixed = pa.Array.from_buffers(pa.binary(_OBSERVATION_BYTES), len(packed), [None, pa.py_buffer(packed)])
    return {"observation": fixed.cast(pa.binary()), "acts": _to_list("acts", *_list_acts(actions.view(np.bool_)))}


def read_feedback(column: pa.Array) -> Array:
    return pc.cast(column, pa.float32()).fill_null(np.nan).to_numpy()


def read_packed_observations(block: pa.RecordBatch, where: object) -> Array:
    try:
        fixed = block["observation"].cast(pa.binary(_OBSERVATION_BYTES))
    except pa.ArrowInvalid:
        raise InputError(f"{where} is damaged: an observation must have {_OBSERVATION_BYTES} bytes.") from None
    return np.frombuffer(fixed.buffers()[1], np.uint8).reshape(-1, _OBSERVATION_BYTES)[fixed.offset :][: len(fixed)]


def read_actions(block: pa.RecordBatch, where: object) -> Array:
    offsets, acts = _ragged(block["acts"])
    if acts.max(initial=0) >= N_ACTS:
        raise InputError(f"{where} is damaged: it has an act outside its vocabulary.")
    actions = np.zeros((len(block), N_ACTS), np.int8)
    actions[np.repeat(np.arange(len(block)), np.diff(offsets)), acts] = 1
    return actions


def unpack_observations(packed: Array) -> Array:
    return np.unpackbits(packed, axis=1, count=N_FEATURES).view(np.int8)


def unpack_actions(packed: Array) -> Array:
    return np.unpackbits(packed, axis=1, count=N_ACTS).view(np.int8)


def open_dialog_log(log: Log | PathLike) -> Log:
    opened = open_log(log, "dialog")
    require_same("vocabulary", opened.manifest.vocabulary, SYSTEM_ACTS, opened.path)
    require_same("observation", opened.manifest.features, FEATURES, opened.path)
    return opened


@dataclass(frozen=True)
class LoggedTurns:
    """What a learner may see of a dialog log, in memory. Bits stay packed until a batch needs them."""

    episodes: Array
    packed_observations: Array
    packed_actions: Array
    feedback: Array
    """1, 0 or NaN."""
    sampled: Array
    terminated: Array
    truncated: Array
    policy: Policy | None

    def __len__(self) -> int:
        return len(self.episodes)

    def observations(self, rows: Array) -> Array:
        return unpack_observations(self.packed_observations[rows])

    def actions(self, rows: Array) -> Array:
        return unpack_actions(self.packed_actions[rows])


def read_turns(log: Log | PathLike, with_policy: bool = True) -> LoggedTurns:
    log = open_dialog_log(log)
    if not log.n_turns:
        raise InputError(f"{log.path} has no turns.")
    flags = ("sampled", "terminated", "truncated")
    parts, policies = [], []
    for block in log.blocks(["episode", "observation", "acts", "feedback", *flags, *POLICY_COLUMNS * with_policy]):
        packed = read_packed_observations(block, log.path), np.packbits(read_actions(block, log.path), axis=1)
        flag_arrays = [block[name].to_numpy(zero_copy_only=False) for name in flags]
        parts.append((block["episode"].to_numpy(), *packed, read_feedback(block["feedback"]), *flag_arrays))
        if with_policy:
            policies.append(Policy.from_block(block, log.path))
    columns: list[Any] = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return LoggedTurns(*[*columns, Policy.join(policies) if with_policy else None])
