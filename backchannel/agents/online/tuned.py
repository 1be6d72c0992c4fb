"""Each online baseline's settings. scripts/tune.py writes this file."""

TUNED: dict[str, dict[str, float]] = {}
