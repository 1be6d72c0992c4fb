"""The names of a dialog agent's acts and observation bits, as detectors and logs need them."""

from dataclasses import dataclass

from backchannel.data.vocabulary import SYSTEM_ACTS
from backchannel.simulator.observation import FEATURES


@dataclass(frozen=True)
class DialogVocabulary:
    acts: tuple[str, ...]
    """A name for each bit of an action."""
    features: tuple[str, ...]
    """A name for each bit of an observation."""

    @property
    def n_acts(self) -> int:
        return len(self.acts)

    @property
    def n_features(self) -> int:
        return len(self.features)


MULTIWOZ = DialogVocabulary(SYSTEM_ACTS, FEATURES)
