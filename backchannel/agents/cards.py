"""What the checkpoints of both tasks share: a card in JSON beside weights in safetensors. Nothing in either can run."""

from pathlib import Path
from typing import Any, Literal, TypeVar

import safetensors.numpy
from pydantic import BaseModel, ValidationError

from backchannel.envs.sim.state import Array
from backchannel.errors import InputError, explain
from backchannel.outputs import FolderKind, any_content, mentions

CARD = "agent.json"
WEIGHTS = "weights.safetensors"
CHECKPOINT = FolderKind(
    "checkpoint",
    {
        CARD: mentions('"format_version"', '"learner"'),
        WEIGHTS: any_content,
        "labelled.json": any_content,
        "encoder.json": mentions('{"config":'),
        "curves/events.out.tfevents.*": any_content,
    },
)
MAX_JSON_BYTES = 512 << 20

M = TypeVar("M", bound=BaseModel)


class Origin(BaseModel):
    """How an agent was made."""

    format_version: Literal[1] = 1
    task: Literal["dialog", "slu"]
    data: str
    """Where its labels came from."""
    learner: str
    settings: dict[str, Any]
    seed: int
    init: str | None = None
    log: str | None = None
    simulator_turns: int | None = None
    """How many it learned from, if it learned online."""


def file_inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.is_file() or path.is_symlink():
        raise InputError(
            f"{folder} isn't a checkpoint: it needs {name}, as a plain file. `backchannel train` writes one."
        )
    return path


def read_model(folder: Path, name: str, kind: type[M]) -> M:
    path = file_inside(folder, name)
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_JSON_BYTES:,} bytes.")
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"Can't read {path}: {explain(error)}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_weights(folder: Path) -> dict[str, Array]:
    try:
        return safetensors.numpy.load_file(file_inside(folder, WEIGHTS))
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"The checkpoint {folder} is damaged: {error}.") from None


def write_checkpoint(folder: Path, card: Origin, arrays: dict[str, Array]) -> None:
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save({name: a.copy(order="C") for name, a in arrays.items()}))
    (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
