"""Writing a log as JSON Lines, which `import` reads back whole, or as a Minari data set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.errors import InputError, require_known
from backchannel.feedback.logs.dialog_rows import (
    Policy,
    open_dialog_log,
    read_actions,
    read_packed_observations,
    unpack_observations,
)
from backchannel.feedback.logs.format import Log, open_log
from backchannel.files import PathLike, open_binary
from backchannel.outputs import FileKind, Output, mentions
from backchannel.simulator.observation import FEATURES

_ROWS_AT_ONCE = 2048
_EXPORT = FileKind("JSON Lines export", mentions('{"manifest":{"format_version":'))


def export_log(log: Log | PathLike, *, to: str, out: PathLike, force: bool = False) -> Path:
    require_known("export format", to, ("jsonl", "minari"))
    log, out = open_log(log), Path(out)
    if to == "minari":
        try:
            from backchannel.feedback.logs.minari_export import export_minari
        except ModuleNotFoundError as error:
            raise InputError(
                f"Exporting to Minari needs {error.name}. Install Backchannel with its extra [minari]."
            ) from None
        export_minari(open_dialog_log(log), out, force)
        return out
    convert = _slu_rows if log.manifest.task == "slu" else _dialog_rows
    log = log if log.manifest.task == "slu" else open_dialog_log(log)
    encoder = msgspec.json.Encoder()
    with Output(out, _EXPORT, force, [log.path]).staged() as draft, open_binary(draft, "wb") as file:
        file.write(encoder.encode_lines([{"manifest": log.manifest.model_dump(mode="json")}]))
        for block in log.blocks():
            for first in range(0, len(block), _ROWS_AT_ONCE):
                file.write(encoder.encode_lines(convert(block.slice(first, _ROWS_AT_ONCE), log.path)))
    return out


def _plain_rows(block: pa.RecordBatch, left_out: list[str]) -> list[dict[str, Any]]:
    rows = block.drop_columns(left_out).to_pylist()
    for row in rows:
        row["feedback"] = None if row["feedback"] is None else int(row["feedback"])
    return list(rows)


def _slu_rows(block: pa.RecordBatch, _: Path) -> Iterator[dict[str, Any]]:
    for row in _plain_rows(block, []):
        probabilities = row.pop("probabilities")
        # Import would take the ones of an answer that wasn't sampled for the scores that it lacks.
        if row["sampled"] or row["scores"] is not None:
            row["propensities"] = probabilities
        yield row


def _names(bits: Any, names: tuple[str, ...]) -> list[list[str]]:
    chosen, ends = [names[index] for index in np.nonzero(bits)[1].tolist()], bits.sum(axis=1).cumsum().tolist()
    return [chosen[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _dialog_rows(block: pa.RecordBatch, path: Path) -> Iterator[dict[str, Any]]:
    observations = _names(unpack_observations(read_packed_observations(block, path)), FEATURES)
    actions, policy = _names(read_actions(block, path), SYSTEM_ACTS), Policy.from_block(block, path)
    names, offsets = [SYSTEM_ACTS[act] for act in policy.acts.tolist()], policy.offsets.tolist()
    probabilities, scores = policy.probabilities.tolist(), None if policy.scores is None else policy.scores.tolist()
    for index, row in enumerate(_plain_rows(block, ["observation", "acts", "listed_acts", "probabilities", "scores"])):
        listed = slice(offsets[index], offsets[index + 1])
        row["observation"], row["system_acts"] = observations[index], actions[index]
        row["propensities"] = dict(zip(names[listed], probabilities[listed], strict=True))
        row["scores"] = None if scores is None else dict(zip(names[listed], scores[listed], strict=True))
        yield row
