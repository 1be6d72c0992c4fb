"""The shape of an SLU network, and building one of that shape."""

import copy
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from backchannel.agents.slu import light, transformer
from backchannel.agents.slu.frozen import FrozenEncoder, FrozenNetwork
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import Encoder, SluNetwork
from backchannel.agents.slu.word_vectors import WordVectors

_PIECE_TABLES = {"light": light.pretrained_pieces, "scratch": light.random_pieces}

Pretrained = light.PieceTable | WordVectors | transformer.Transformer
"""What an encoder is built on."""

Rate = Annotated[float, Field(ge=0, lt=1)]


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    encoder: str
    frozen: bool = False
    """Whether a transformer only gives word vectors, and isn't fine-tuned."""
    shared: bool = True
    """Whether one encoder serves the domain classifier and every domain."""
    width: Annotated[int, Field(ge=32, le=1024)] = 80
    """The size of the LSTM in each direction. A fine-tuned transformer has none."""
    dropout: Rate = 0.4
    word_dropout: Rate = 0.15

    @property
    def is_light(self) -> bool:
        return self.encoder in _PIECE_TABLES and not self.frozen

    @property
    def is_fine_tuned(self) -> bool:
        return not self.is_light and not self.frozen

    def count_encoders(self, n_domains: int) -> int:
        return 1 if self.shared else 1 + n_domains


def fetch_pretrained(architecture: Architecture) -> Pretrained:
    if architecture.is_light:
        return _PIECE_TABLES[architecture.encoder]()
    downloaded = transformer.download(architecture.encoder)
    # Others share the downloaded model, and `WordVectors` rounds its weights.
    return WordVectors(*copy.deepcopy(downloaded)) if architecture.frozen else downloaded


def build_network(architecture: Architecture, labels: Labels, pretrained: Pretrained) -> SluNetwork:
    n_encoders = architecture.count_encoders(len(labels.domains))
    encoders = [_build_encoder(architecture, labels, pretrained) for _ in range(n_encoders)]
    return FrozenNetwork(labels, encoders) if architecture.frozen else SluNetwork(labels, encoders)


def _build_encoder(architecture: Architecture, labels: Labels, pretrained: Pretrained) -> Encoder:
    dropouts = (architecture.dropout, architecture.word_dropout)
    if isinstance(pretrained, light.PieceTable):
        return light.LightEncoder(pretrained, architecture.width, *dropouts)
    if isinstance(pretrained, WordVectors):
        return FrozenEncoder(pretrained, architecture.width, *dropouts, has_slots=labels.has_slots)
    return transformer.TransformerEncoder(*pretrained, *dropouts)
