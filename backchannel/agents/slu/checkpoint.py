"""The files of an SLU checkpoint."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, RootModel

from backchannel.agents.metadata import CARD, Origin, read_model, read_weights, write_checkpoint
from backchannel.agents.slu import transformer
from backchannel.agents.slu.affixes import Affixes
from backchannel.agents.slu.architecture import Architecture, build_network, pieces_checksum
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.data.utterances import Synonyms, Utterance, Words
from backchannel.errors import InputError
from backchannel.language.tokenizer import FIRST_TOKENIZER, TokenizerVersion

_LABELLED_FILE = "labelled.json"
_ENCODER_FILE = "encoder.json"
_LOGGED_ARRAY = "logged_texts"


class SluCard(Origin):
    task: Literal["slu"] = "slu"
    tokenizer: TokenizerVersion = FIRST_TOKENIZER
    """Format 1 didn't name it."""
    architecture: Architecture
    pieces_checksum: str | None = None
    labels: Annotated[dict[str, DomainLabels], Field(min_length=1)]
    affixes: Affixes = Affixes()
    synonyms: Synonyms = Field(default_factory=dict)


class _StoredCard(SluCard):
    """Format 2 names its tokenizer, so a release that would split its text wrongly refuses it."""

    format_version: Literal[1, 2] = 2  # type: ignore[assignment]


class Labelled(RootModel[list[tuple[int, Words, str, str, Words]]]):
    """The labelled utterances that a model started from: the row number in their data, then the `Utterance`."""

    def utterances(self) -> list[Utterance]:
        return [Utterance(*row[1:]) for row in self.root]


class SluCheckpoint(NamedTuple):
    card: SluCard
    network: SluNetwork
    labelled: Labelled
    encoder_config: transformer.EncoderConfig | None
    """Only a transformer has one."""
    logged: NDArray[np.int64]
    """The hashes of the texts in every log that the model learned from."""


def write_slu_checkpoint(folder: Path, checkpoint: SluCheckpoint) -> None:
    arrays = {name: tensor.numpy(force=True) for name, tensor in checkpoint.network.state_dict().items()}
    arrays[_LOGGED_ARRAY] = checkpoint.logged
    write_checkpoint(folder, _StoredCard(**checkpoint.card.model_dump(exclude={"format_version"})), arrays)
    (folder / _LABELLED_FILE).write_text(checkpoint.labelled.model_dump_json(), encoding="utf-8")
    if checkpoint.encoder_config is not None:
        (folder / _ENCODER_FILE).write_text(checkpoint.encoder_config.model_dump_json(), encoding="utf-8")


def read_slu_checkpoint(folder: Path) -> SluCheckpoint:
    card = SluCard(**read_model(folder, CARD, _StoredCard).model_dump(exclude={"format_version"}))
    weights = read_weights(folder)
    logged = weights.pop(_LOGGED_ARRAY, np.empty(0, np.int64)).ravel()
    if card.pieces_checksum != pieces_checksum(card.architecture):
        raise InputError(f"{folder} was trained on other word pieces than this machine's copy of them. Train again.")
    n_encoders = len({name.split(".")[1] for name in weights if name.startswith("encoders.")})
    if n_encoders != card.architecture.count_encoders(len(card.labels)):
        raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card.")

    encoder_config = None
    pretrained = None
    with torch.random.fork_rng([]):  # building a network draws initial weights
        if not card.architecture.is_light:
            encoder_config = read_model(folder, _ENCODER_FILE, transformer.EncoderConfig)
            max_weights = sum(array.size for array in weights.values()) // n_encoders
            pretrained = (encoder_config, transformer.rebuild(encoder_config, max_weights))
        network = build_network(card.architecture, Labels(card.labels), pretrained)

    expected_shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    finite_shapes = {name: array.shape for name, array in weights.items() if np.isfinite(array).all()}
    if finite_shapes != expected_shapes:
        raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card, or aren't finite.")
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return SluCheckpoint(card, network, read_model(folder, _LABELLED_FILE, Labelled), encoder_config, logged)
