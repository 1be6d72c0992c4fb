"""A trained dialog policy on disk."""

import itertools
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from backchannel.agents import metadata as cards
from backchannel.agents.network import Layer, Network
from backchannel.data.vocabulary import N_ACTS, SYSTEM_ACTS
from backchannel.errors import InputError, require_same
from backchannel.simulator.observation import FEATURES, N_FEATURES
from backchannel.simulator.recorded import Examples
from backchannel.simulator.state import Array


class Card(cards.Origin):
    task: Literal["dialog"] = "dialog"
    hidden: tuple[PositiveInt, ...]
    vocabulary: tuple[str, ...] = SYSTEM_ACTS
    features: tuple[str, ...] = FEATURES


class Checkpoint(Network):
    """A network, how it was made, and the labelled turns that it started from."""

    def __init__(
        self,
        card: Card,
        layers: list[Layer],
        labelled: Examples,
        seen_features: Array,
        seen_acts: Array,
        name: str = "unsaved",
    ) -> None:
        super().__init__(layers)
        self.card, self.labelled, self.name = card, labelled, name
        self.seen_features, self.seen_acts = seen_features, seen_acts
        """How many turns of known good behaviour had each bit and each act. Exploration favours the rare ones."""

    def save(self, folder: Path) -> None:
        arrays = {
            "labelled.observations": np.packbits(self.labelled.observations, axis=1),
            "labelled.actions": np.packbits(self.labelled.actions, axis=1),
            "labelled.dialogs": self.labelled.dialogs,
            "seen.features": self.seen_features,
            "seen.acts": self.seen_acts,
        }
        for index, (weights, biases) in enumerate(self.layers):
            arrays |= {f"layer{index}.weights": weights, f"layer{index}.biases": biases}
        cards.write_checkpoint(folder, self.card, arrays)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        card, arrays = cards.read_model(folder, cards.CARD, Card), cards.read_weights(folder)
        require_same("vocabulary", card.vocabulary, SYSTEM_ACTS, folder)
        require_same("observation", card.features, FEATURES, folder)

        def take(name: str, dtype: type, *shape: int) -> Array:
            array = arrays.get(name)
            if array is None or array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
                raise InputError(
                    f"The checkpoint {folder} is damaged: {name} must hold finite numbers in the shape {shape}."
                )
            return array

        layers = [
            (take(f"layer{index}.weights", np.float32, n_in, n_out), take(f"layer{index}.biases", np.float32, n_out))
            for index, (n_in, n_out) in enumerate(itertools.pairwise((N_FEATURES, *card.hidden, N_ACTS)))
        ]
        n_turns = np.size(arrays.get("labelled.dialogs", ()))
        observations, actions = (
            np.unpackbits(take(f"labelled.{name}", np.uint8, n_turns, (size + 7) // 8), axis=1, count=size).view(
                np.int8
            )
            for name, size in (("observations", N_FEATURES), ("actions", N_ACTS))
        )
        labelled = Examples(observations, actions, take("labelled.dialogs", np.int64, n_turns))
        seen = take("seen.features", np.int64, N_FEATURES), take("seen.acts", np.int64, N_ACTS)
        return cls(card, layers, labelled, *seen, name=str(folder))
