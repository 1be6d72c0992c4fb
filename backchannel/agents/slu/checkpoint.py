"""The files of an SLU checkpoint."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, RootModel
from torch import Tensor

from backchannel.agents.metadata import CARD, NamedArrays, Origin, read_model, read_weights, write_checkpoint
from backchannel.agents.slu import light, transformer
from backchannel.agents.slu.affixes import Affixes
from backchannel.agents.slu.architecture import Architecture, Pretrained, build_network, fetch_pretrained
from backchannel.agents.slu.calibration import Calibration
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.agents.slu.word_vectors import WordVectors
from backchannel.data.utterances import Synonyms, Utterance, Words
from backchannel.errors import InputError
from backchannel.language.tokenizer import FIRST_TOKENIZER, TokenizerVersion

_LABELLED_FILE = "labelled.json"
_ENCODER_FILE = "encoder.json"
_LOGGED_ARRAY = "logged_texts"
_PROTOTYPES_ARRAY = "prototypes"
_PRETRAINED_PREFIX = "pretrained."
"""Of the arrays that training doesn't change."""


class SluCard(Origin):
    task: Literal["slu"] = "slu"
    tokenizer: TokenizerVersion = FIRST_TOKENIZER
    """Format 1 didn't name it."""
    architecture: Architecture
    pieces_checksum: str | None = None
    labels: Annotated[dict[str, DomainLabels], Field(min_length=1)]
    affixes: Affixes = Affixes()
    synonyms: Synonyms = Field(default_factory=dict)
    calibration: Calibration = Calibration()


class _StoredCard(SluCard):
    """Format 2 names its tokenizer, so a release that would split its text wrongly refuses it.

    Format 3 holds a calibration, and all that is pretrained.
    """

    format_version: Literal[1, 2, 3] = 3  # type: ignore[assignment]


class Labelled(RootModel[list[tuple[int, Words, str, str, Words]]]):
    """The labelled utterances that a model started from: the row number in their data, then the `Utterance`."""

    def utterances(self) -> list[Utterance]:
        return [Utterance(*row[1:]) for row in self.root]


class SluCheckpoint(NamedTuple):
    card: SluCard
    network: SluNetwork
    labelled: Labelled
    pretrained: Pretrained
    logged: NDArray[np.int64]
    """The hashes of the logged texts that the model learned from."""
    prototypes: Tensor | None
    """See `calibration.py`."""


def write_slu_checkpoint(folder: Path, checkpoint: SluCheckpoint) -> None:
    pretrained = checkpoint.pretrained
    tensors = checkpoint.network.state_dict()
    tensors.update({_PRETRAINED_PREFIX + name: tensor for name, tensor in _fixed_tensors(pretrained).items()})
    if checkpoint.prototypes is not None:
        tensors[_PROTOTYPES_ARRAY] = checkpoint.prototypes
    arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    arrays[_LOGGED_ARRAY] = checkpoint.logged
    write_checkpoint(folder, _StoredCard(**checkpoint.card.model_dump(exclude={"format_version"})), arrays)
    (folder / _LABELLED_FILE).write_text(checkpoint.labelled.model_dump_json(), encoding="utf-8")
    if not isinstance(pretrained, light.PieceTable):
        (folder / _ENCODER_FILE).write_text(pretrained.encoder_config.model_dump_json(), encoding="utf-8")


def _fixed_tensors(pretrained: Pretrained) -> dict[str, Tensor]:
    """What the network's own weights lack, and another machine couldn't make."""
    if isinstance(pretrained, WordVectors):
        return pretrained.weights
    if isinstance(pretrained, light.PieceTable) and pretrained.tokenizer is not None:
        tokenizer = torch.frombuffer(bytearray(pretrained.tokenizer.to_str().encode()), dtype=torch.uint8)
        return {"vectors": pretrained.vectors, "tokenizer": tokenizer}
    return {}


def read_slu_checkpoint(folder: Path) -> SluCheckpoint:
    card = SluCard(**read_model(folder, CARD, _StoredCard).model_dump(exclude={"format_version"}))
    weights = read_weights(folder)
    logged = weights.pop(_LOGGED_ARRAY, np.empty(0, np.int64)).ravel()
    prototypes = torch.from_numpy(weights.pop(_PROTOTYPES_ARRAY)) if _PROTOTYPES_ARRAY in weights else None
    fixed_names = [name for name in weights if name.startswith(_PRETRAINED_PREFIX)]
    fixed = {name.removeprefix(_PRETRAINED_PREFIX): weights.pop(name) for name in fixed_names}
    n_encoders = len({name.split(".")[1] for name in weights if name.startswith("encoders.")})
    if n_encoders != card.architecture.count_encoders(len(card.labels)):
        raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card.")

    with torch.random.fork_rng([]):  # building a network draws initial weights
        if card.architecture.is_light:
            pretrained = _read_pieces(folder, card, fixed)
        elif card.architecture.frozen:
            config, model = _rebuild_transformer(folder, _count_weights(fixed))
            _load_weights(folder, model, fixed)
            pretrained = WordVectors(config, model)
        else:
            pretrained = _rebuild_transformer(folder, _count_weights(weights) // n_encoders)
        network = build_network(card.architecture, Labels(card.labels), pretrained)
    _load_weights(folder, network, weights)
    return SluCheckpoint(card, network, read_model(folder, _LABELLED_FILE, Labelled), pretrained, logged, prototypes)


def _read_pieces(folder: Path, card: SluCard, fixed: NamedArrays) -> Pretrained:
    """Random pieces are made again. Before format 3, the pretrained ones came from the machine's own copy."""
    from tokenizers import Tokenizer

    if fixed.keys() == {"vectors", "tokenizer"}:
        tokenizer = Tokenizer.from_buffer(fixed["tokenizer"].tobytes())
        return light.PieceTable(torch.from_numpy(fixed["vectors"]), card.pieces_checksum or "", tokenizer)
    pieces = fetch_pretrained(card.architecture)
    if card.pieces_checksum != pieces_checksum(pieces):
        raise InputError(f"{folder} was trained on other word pieces than this machine's copy of them. Train again.")
    return pieces


def pieces_checksum(pretrained: Pretrained) -> str | None:
    return pretrained.checksum if isinstance(pretrained, light.PieceTable) else None


def _count_weights(arrays: NamedArrays) -> int:
    return sum(array.size for array in arrays.values())


def _rebuild_transformer(folder: Path, max_weights: int) -> transformer.Transformer:
    encoder_config = read_model(folder, _ENCODER_FILE, transformer.EncoderConfig)
    return transformer.Transformer(encoder_config, transformer.rebuild(encoder_config, max_weights))


def _load_weights(folder: Path, module: torch.nn.Module, weights: NamedArrays) -> None:
    expected_shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    finite_shapes = {name: array.shape for name, array in weights.items() if np.isfinite(array).all()}
    if finite_shapes != expected_shapes:
        raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card, or aren't finite.")
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
