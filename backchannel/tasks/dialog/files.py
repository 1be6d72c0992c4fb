"""Dialog turns as the rows of a user's file, in both directions."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.arrays import Bits
from backchannel.data.vocabulary import MULTIWOZ_VOCABULARY, Vocabulary
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import (
    Policy,
    read_actions,
    read_packed_observations,
    unpack_observations,
    vocabulary_of,
)
from backchannel.feedback.logs.format import Log, Manifest, plain_rows
from backchannel.feedback.logs.import_dialog import dialog_columns
from backchannel.tabular import Row
from backchannel.tasks.base import Exporter, Importer

_IMPORTED_COLUMNS = ("user_acts", "unavailable", "observation", "system_acts", "other_probability")
_TRACKED_ROWS = 4096
"""Each block that is tracked looks up the database's values anew."""
_NUMBERED_COLUMNS = ["observation", "acts", "listed_acts", "probabilities", "scores"]
"""An export has names in their place."""


def importer(path: Path, first: Row, manifest: Manifest, data: str | None) -> Importer:
    """The schema is that of `data`, or of an export's manifest, or else MultiWOZ's."""
    world = None if data is None else open_world(data)
    vocabulary = MULTIWOZ_VOCABULARY if world is None else world.vocabulary
    if manifest.vocabulary and manifest.features:
        exported = Vocabulary(manifest.vocabulary, manifest.features)
        if world is not None:
            exported.require_same(world.vocabulary, path, world.name)
        vocabulary = exported
    manifest.vocabulary = vocabulary.acts
    manifest.features = vocabulary.features
    is_tracked = "observation" not in first.cells
    if is_tracked:
        if world is None:
            raise InputError(f"The turns in {path} are tracked against a database. Name it with --data.")
        manifest.data = world.name
        manifest.data_checksum = world.checksum
    convert = functools.partial(dialog_columns, vocabulary=vocabulary, world=world, is_tracked=is_tracked)
    if is_tracked:
        return Importer(_IMPORTED_COLUMNS, convert, _TRACKED_ROWS)
    return Importer(_IMPORTED_COLUMNS, convert)


def exporter(log: Log) -> Exporter:
    return functools.partial(_exported_rows, log)


def _names_of_set_bits(bits: Bits, names: Sequence[str]) -> list[list[str]]:
    _, columns = np.nonzero(bits)
    chosen = [names[column] for column in columns.tolist()]
    offsets = [0, *bits.sum(axis=1).cumsum().tolist()]
    return [chosen[start:end] for start, end in itertools.pairwise(offsets)]


def _exported_rows(log: Log, block: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    vocabulary = vocabulary_of(log)
    observation_bits = unpack_observations(read_packed_observations(block, log.path, vocabulary), vocabulary)
    observations = _names_of_set_bits(observation_bits, vocabulary.features)
    actions = _names_of_set_bits(read_actions(block, log.path, vocabulary), vocabulary.acts)
    policy = Policy.from_block(block, log.path, vocabulary)
    names = [vocabulary.acts[act] for act in policy.acts.tolist()]
    offsets = policy.offsets.tolist()
    probabilities = policy.probabilities.tolist()
    scores = None if policy.scores is None else policy.scores.tolist()
    for index, row in enumerate(plain_rows(block.drop_columns(_NUMBERED_COLUMNS))):
        listed = slice(offsets[index], offsets[index + 1])
        row["observation"] = observations[index]
        row["system_acts"] = actions[index]
        row["propensities"] = dict(zip(names[listed], probabilities[listed], strict=True))
        row["scores"] = None if scores is None else dict(zip(names[listed], scores[listed], strict=True))
        yield row
