"""Each online baseline's settings. scripts/tune.py writes this file."""

TUNED: dict[str, dict[str, float]] = {
    "ppo": {"learning_rate": 0.001},
    "gdpl": {"learning_rate": 2e-05},
    "aldm": {"learning_rate": 2e-05},
    "act-vrnn": {"learning_rate": 2e-05},
}
