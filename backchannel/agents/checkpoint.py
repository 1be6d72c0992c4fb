"""A trained dialog policy on disk."""

import itertools
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from backchannel.agents.metadata import CARD, NamedArrays, Origin, read_model, read_weights, write_checkpoint
from backchannel.agents.network import Layer, Network
from backchannel.arrays import Bits, Ints
from backchannel.data.vocabulary import Vocabulary
from backchannel.errors import InputError
from backchannel.simulator.recorded import Examples


class Card(Origin):
    task: Literal["dialog"] = "dialog"
    hidden: tuple[PositiveInt, ...]
    vocabulary: tuple[str, ...]
    features: tuple[str, ...]


class Checkpoint(Network):
    """A network, how it was made, and the labelled turns that it started from."""

    def __init__(
        self,
        card: Card,
        layers: list[Layer],
        labelled: Examples,
        seen_features: Ints,
        seen_acts: Ints,
        name: str = "unsaved",
    ) -> None:
        super().__init__(layers)
        self.card = card
        self.labelled = labelled
        self.name = name
        # How many turns of known good behaviour had each bit and each act. Exploration favours the rare ones.
        self.seen_features = seen_features
        self.seen_acts = seen_acts

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.card.vocabulary, self.card.features)

    def require_vocabulary(self, vocabulary: Vocabulary, owner: object) -> None:
        self.vocabulary.require_same(vocabulary, self.name, owner)

    def save(self, folder: Path) -> None:
        arrays: NamedArrays = {
            "labelled.observations": np.packbits(self.labelled.observations, axis=1),
            "labelled.actions": np.packbits(self.labelled.actions, axis=1),
            "labelled.dialogs": self.labelled.dialogs,
            "seen.features": self.seen_features,
            "seen.acts": self.seen_acts,
        }
        for index, (weights, biases) in enumerate(self.layers):
            arrays |= {f"layer{index}.weights": weights, f"layer{index}.biases": biases}
        write_checkpoint(folder, self.card, arrays)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        card = read_model(folder, CARD, Card)
        arrays = read_weights(folder)
        n_features = len(card.features)
        n_acts = len(card.vocabulary)
        n_turns = np.size(arrays.get("labelled.dialogs", ()))

        def take(name: str, dtype: type, *shape: int) -> NDArray[Any]:
            array = arrays.get(name)
            if array is None or array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
                raise InputError(
                    f"The checkpoint {folder} is damaged: {name} must hold finite numbers in the shape {shape}."
                )
            return array

        def take_bits(name: str, n_bits: int) -> Bits:
            packed = take(name, np.uint8, n_turns, (n_bits + 7) // 8)
            return np.unpackbits(packed, axis=1, count=n_bits).view(np.int8)

        layers = []
        for index, (n_in, n_out) in enumerate(itertools.pairwise((n_features, *card.hidden, n_acts))):
            weights = take(f"layer{index}.weights", np.float32, n_in, n_out)
            biases = take(f"layer{index}.biases", np.float32, n_out)
            layers.append((weights, biases))
        labelled = Examples(
            take_bits("labelled.observations", n_features),
            take_bits("labelled.actions", n_acts),
            take("labelled.dialogs", np.int64, n_turns),
        )
        seen_features = take("seen.features", np.int64, n_features)
        seen_acts = take("seen.acts", np.int64, n_acts)
        return cls(card, layers, labelled, seen_features, seen_acts, name=str(folder))
