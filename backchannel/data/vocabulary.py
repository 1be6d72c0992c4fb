"""The names of an action's and an observation's bits. The constants here are MultiWOZ's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backchannel.arrays import Ints
from backchannel.data.features import Features
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Ontology
from backchannel.errors import InputError

_NAMES_SHOWN = 3
_BITS_AT_ONCE = 1 << 24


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

    def split(self, rows: Ints) -> list[Ints]:
        """The numbers of turns, in blocks whose unpacked observations and actions take little memory."""
        turns_at_once = max(_BITS_AT_ONCE // (self.n_features + self.n_acts), 1)
        return np.split(rows, range(turns_at_once, len(rows), turns_at_once))

    @cached_property
    def act_numbers(self) -> dict[str, int]:
        return {name: entry for entry, name in enumerate(self.acts)}

    @cached_property
    def feature_numbers(self) -> dict[str, int]:
        return {name: bit for bit, name in enumerate(self.features)}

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
        """The names of the acts that an action takes."""
        return [self.acts[entry] for entry in np.flatnonzero(action)]

    def require_same(self, other: "Vocabulary", owner: object, other_owner: object) -> None:
        """Bits mean nothing under other names, even if there are as many. An owner is an agent, a log or data."""
        if self == other:
            return
        if self.acts != other.acts:
            difference = _difference("acts", self.acts, other.acts, owner, other_owner)
        else:
            difference = _difference("features", self.features, other.features, owner, other_owner)
        raise InputError(
            f"The vocabulary of {owner} doesn't fit that of {other_owner}. {difference} "
            "An agent or a log serves only the schema that it was made with, though its tables' rows may change."
        )


def _difference(kind: str, names: Sequence[str], others: Sequence[str], owner: object, other_owner: object) -> str:
    sentences = []
    for own, theirs, who in ((names, set(others), owner), (others, set(names), other_owner)):
        extra = [name for name in own if name not in theirs]
        if extra:
            shown = ", ".join(map(repr, extra[:_NAMES_SHOWN]))
            rest = f" and {len(extra) - _NAMES_SHOWN:,} more" if len(extra) > _NAMES_SHOWN else ""
            sentences.append(f"Only {who} has these {kind}: {shown}{rest}.")
    if sentences:
        return " ".join(sentences)
    name, other = next((name, other) for name, other in zip_longest(names, others) if name != other)
    return f"Their {kind} are in another order: {owner} has {name!r} where {other_owner} has {other!r}."


MULTIWOZ_VOCABULARY = Vocabulary.of(MULTIWOZ)
SYSTEM_ACTS = MULTIWOZ_VOCABULARY.acts
FEATURES = MULTIWOZ_VOCABULARY.features
N_ACTS = len(SYSTEM_ACTS)
N_FEATURES = len(FEATURES)
encode_action = MULTIWOZ_VOCABULARY.encode_action
decode_action = MULTIWOZ_VOCABULARY.decode_action
