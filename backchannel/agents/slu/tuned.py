"""Each SLU learner's settings for the light encoders. scripts/tune_slu.py writes this file."""

TUNED: dict[str, dict[str, float]] = {}
