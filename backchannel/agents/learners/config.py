"""What a learner's name stands for: a class, and changes to its default settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

DEFAULT_LEARNER = "blame"


@dataclass(frozen=True)
class LearnerConfig:
    learner_class: Any
    """A subclass of its task's `Learner`. Each task's takes its own arguments and settings."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Changes to the class's defaults."""

    def with_settings(self, *changes: Mapping[str, object]) -> "LearnerConfig":
        settings = dict(self.settings)
        for change in changes:
            settings.update(change)
        return LearnerConfig(self.learner_class, settings)

    def resolve_settings(self, user_settings: Mapping[str, object] | None) -> Any:
        """The class's defaults, changed by this config and then by the user, and validated."""
        return self.learner_class.defaults.changed(self.settings, user_settings)
