"""Each learner's settings, for logs that explored and for greedy ones. scripts/tune.py writes this file."""

TUNED: dict[str, dict[str, dict[str, float]]] = {
    "explored": {
        "positive": {"learning_rate": 0.004, "max_steps": 500},
        "fixmatch": {"learning_rate": 0.001, "pseudo_weight": 0.1},
        "ips": {"learning_rate": 0.001, "max_ratio": 5},
        "ips-kl": {"learning_rate": 0.001, "kl_weight": 0.01},
        "banditnet": {"learning_rate": 0.001, "baseline": 0.3},
        "banditnet-kl": {"learning_rate": 0.004, "kl_weight": 0.01},
        "banditmatch": {"learning_rate": 0.001, "kl_weight": 0.01},
    },
    "greedy": {
        "positive": {"learning_rate": 0.0001, "max_steps": 100},
        "fixmatch": {"learning_rate": 0.001, "pseudo_weight": 0.1},
        "ips": {"learning_rate": 0.0001, "max_ratio": 1.5},
        "ips-kl": {"learning_rate": 0.001, "kl_weight": 0.1},
        "banditnet": {"learning_rate": 0.0001, "baseline": 0.1},
        "banditnet-kl": {"learning_rate": 0.0001, "kl_weight": 1},
        "banditmatch": {"learning_rate": 0.001, "kl_weight": 1},
    },
}
