"""The shape of an SLU network, and building one of that shape."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from backchannel.agents.slu import light, transformer
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import Encoder, SluNetwork

_PIECE_TABLES = {"light": light.pretrained_pieces, "scratch": light.random_pieces}

Rate = Annotated[float, Field(ge=0, lt=1)]


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    encoder: str
    shared: bool = True
    """Whether one encoder serves the domain classifier and every domain."""
    width: Annotated[int, Field(ge=32, le=1024)] = 80
    """The size of the LSTM of `light` and `scratch`, in each direction."""
    dropout: Rate = 0.4
    word_dropout: Rate = 0.15

    @property
    def is_light(self) -> bool:
        return self.encoder in _PIECE_TABLES

    def count_encoders(self, n_domains: int) -> int:
        return 1 if self.shared else 1 + n_domains


def build_network(architecture: Architecture, labels: Labels, pretrained: transformer.Pretrained | None) -> SluNetwork:
    n_encoders = architecture.count_encoders(len(labels.domains))
    return SluNetwork(labels, [_build_encoder(architecture, pretrained) for _ in range(n_encoders)])


def _build_encoder(architecture: Architecture, pretrained: transformer.Pretrained | None) -> Encoder:
    if pretrained is None:
        table = _PIECE_TABLES[architecture.encoder]()
        return light.LightEncoder(table, architecture.width, architecture.dropout, architecture.word_dropout)
    config, model = pretrained
    return transformer.TransformerEncoder(config, model, architecture.dropout, architecture.word_dropout)


def pieces_checksum(architecture: Architecture) -> str | None:
    """Identifies the fixed table of word pieces, which a checkpoint doesn't store."""
    return _PIECE_TABLES[architecture.encoder]().checksum if architecture.is_light else None
