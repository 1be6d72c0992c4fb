"""The names of an action's and an observation's bits. The constants here are MultiWOZ's."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backchannel.data.features import Features
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Ontology
from backchannel.errors import InputError


@dataclass(frozen=True)
class Vocabulary:
    """All that a log, a checkpoint or a learner needs to know of a schema."""

    acts: tuple[str, ...]
    features: tuple[str, ...]

    @classmethod
    def of(cls, ontology: Ontology) -> Self:
        return cls(ontology.act_names, Features(ontology).names)

    @property
    def n_acts(self) -> int:
        return len(self.acts)

    @property
    def n_features(self) -> int:
        return len(self.features)

    @cached_property
    def _entries(self) -> dict[str, int]:
        return {name.lower(): entry for entry, name in enumerate(self.acts)}

    def find_act(self, name: str) -> int | None:
        return self._entries.get(name.strip().lower())

    def encode_action(self, names: Iterable[str]) -> NDArray[np.int8]:
        """The action that says the named acts, such as "Hotel-Inform-Phone-1"."""
        action = np.zeros(len(self.acts), np.int8)
        for name in names:
            entry = self.find_act(name)
            if entry is None:
                listing = "backchannel.SYSTEM_ACTS" if self.acts == SYSTEM_ACTS else "env.unwrapped.acts"
                raise InputError(f"Unknown system act {name!r}. The acts are listed in {listing}.")
            action[entry] = 1
        return action

    def decode_action(self, action: NDArray[np.integer]) -> list[str]:
        return [self.acts[entry] for entry in np.flatnonzero(action)]


MULTIWOZ_VOCABULARY = Vocabulary.of(MULTIWOZ)
SYSTEM_ACTS = MULTIWOZ_VOCABULARY.acts
FEATURES = MULTIWOZ_VOCABULARY.features
N_ACTS = len(SYSTEM_ACTS)
N_FEATURES = len(FEATURES)
find_act = MULTIWOZ_VOCABULARY.find_act
encode_action = MULTIWOZ_VOCABULARY.encode_action
decode_action = MULTIWOZ_VOCABULARY.decode_action
