"""A named learner of either task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

OURS = "blame"


@dataclass(frozen=True)
class Recipe:
    kind: Any
    """The learner's class."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to its defaults."""

    def with_settings(self, *changes: Mapping[str, Any]) -> "Recipe":
        return Recipe(
            self.kind, {name: value for change in (self.settings, *changes) for name, value in change.items()}
        )

    def choose(self, settings: Mapping[str, Any] | None) -> Any:
        return self.kind.defaults.changed(self.settings, settings)
