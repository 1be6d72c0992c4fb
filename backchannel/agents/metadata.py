"""What all checkpoints share: a card in JSON beside weights in safetensors. Nothing in either can run."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from backchannel.errors import InputError, explain
from backchannel.outputs import FolderKind, any_content, mentions, starts_with
from backchannel.tasks.registry import TaskName

CARD = "agent.json"
WEIGHTS = "weights.safetensors"
CHECKPOINT = FolderKind(
    "checkpoint",
    {
        CARD: mentions('"format_version"', '"learner"'),
        WEIGHTS: any_content,
        "labelled.json": starts_with(rb"\[\[\d+,"),
        "encoder.json": mentions('{"config":'),
        "curves/events.out.tfevents.*": any_content,
    },
)
MAX_JSON_BYTES = 512 << 20

M = TypeVar("M", bound=BaseModel)
NamedArrays = dict[str, NDArray[Any]]
"""The content of a weights file, whose arrays differ in type."""


class Origin(BaseModel):
    """How an agent was made."""

    format_version: Literal[1] = 1
    task: TaskName
    data: str
    """Where its labels came from."""
    demonstrations: Literal["recorded", "scripted"] | None = None
    """For a dialog policy, who gave those labels: people, or a script where the data has no recorded dialogs."""
    learner: str
    settings: dict[str, Any]
    seed: int
    init: str | None = None
    log: str | None = None
    simulator_turns: int | None = None
    """How many it learned from, if it learned online."""
    findings: list[str] = []
    """What the default learner changed and on what evidence, in sentences."""


@runtime_checkable
class TrainedAgent(Protocol):
    """What training makes, for any task."""

    name: str

    @property
    def card(self) -> Origin: ...

    def save(self, folder: Path) -> None: ...


def origin_of(agent: object) -> Origin | None:
    """The part of a trained agent's card that every task has. None for any other agent."""
    if isinstance(agent, TrainedAgent) and isinstance(agent.card, Origin):
        return Origin(**agent.card.model_dump(include=set(Origin.model_fields)))
    return None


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


class _Checksum(BaseModel):
    weights_sha256: str | None = None
    """The first release wrote none."""


def read_weights(folder: Path) -> NamedArrays:
    content = file_inside(folder, WEIGHTS).read_bytes()
    try:
        arrays = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, TypeError, KeyError) as error:
        raise InputError(f"The checkpoint {folder} is damaged: {error}.") from None
    checksum = read_model(folder, CARD, _Checksum).weights_sha256
    is_damaged = _has_blank_weights(arrays) if checksum is None else checksum != hashlib.sha256(content).hexdigest()
    if is_damaged:
        raise InputError(f"The checkpoint {folder} is damaged: {WEIGHTS} isn't the file that was saved. Copy it again.")
    return arrays


def _has_blank_weights(arrays: NamedArrays) -> bool:
    """An interrupted copy leaves zeros, in which no layer that starts from random weights ever ends."""
    layers = [array for name, array in arrays.items() if name.endswith((".weights", "_head.weight"))]
    return any(layer.ndim == 2 and not layer[-1:].any() for layer in layers)


def write_checkpoint(folder: Path, card: Origin, arrays: NamedArrays) -> None:
    content = safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})
    checksum = _Checksum(weights_sha256=hashlib.sha256(content).hexdigest())
    fields = card.model_dump(mode="json") | checksum.model_dump()
    (folder / WEIGHTS).write_bytes(content)
    (folder / CARD).write_text(json.dumps(fields, indent=1, ensure_ascii=False), encoding="utf-8")
