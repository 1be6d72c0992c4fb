"""Dialog turns as the rows of a user's file, in both directions."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.arrays import Bits
from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.errors import InputError, require_same
from backchannel.feedback.logs.dialog_rows import (
    Policy,
    open_dialog_log,
    read_actions,
    read_packed_observations,
    unpack_observations,
)
from backchannel.feedback.logs.format import Log, Manifest, plain_rows
from backchannel.feedback.logs.import_dialog import dialog_columns
from backchannel.simulator.observation import FEATURES
from backchannel.simulator.world import load_world
from backchannel.tabular import Row
from backchannel.tasks.base import Exporter, Importer

_IMPORTED_COLUMNS = ("user_acts", "unavailable", "observation", "system_acts", "other_probability")
_NUMBERED_COLUMNS = ["observation", "acts", "listed_acts", "probabilities", "scores"]
"""An export has names in their place."""


def importer(path: Path, first: Row, manifest: Manifest, data: str | None) -> Importer:
    require_same("vocabulary", manifest.vocabulary, SYSTEM_ACTS, path)
    require_same("observation", manifest.features, FEATURES, path)
    world = None
    if "observation" not in first.cells:
        if data is None:
            raise InputError(f"The turns in {path} are tracked against a database. Name it with --data.")
        world = load_world(data)
        manifest.data = world.name
        manifest.data_checksum = world.checksum
    return Importer(_IMPORTED_COLUMNS, functools.partial(dialog_columns, world=world))


def exporter(log: Log) -> Exporter:
    return functools.partial(_exported_rows, open_dialog_log(log))


def _names_of_set_bits(bits: Bits, names: Sequence[str]) -> list[list[str]]:
    _, columns = np.nonzero(bits)
    chosen = [names[column] for column in columns.tolist()]
    offsets = [0, *bits.sum(axis=1).cumsum().tolist()]
    return [chosen[start:end] for start, end in itertools.pairwise(offsets)]


def _exported_rows(log: Log, block: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    vocabulary = log.manifest.vocabulary
    observation_bits = unpack_observations(read_packed_observations(block, log.path))
    observations = _names_of_set_bits(observation_bits, log.manifest.features)
    actions = _names_of_set_bits(read_actions(block, log.path), vocabulary)
    policy = Policy.from_block(block, log.path)
    names = [vocabulary[act] for act in policy.acts.tolist()]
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
