TUNED: dict[str, dict[str, dict[str, float]]] = {"explored": {}, "greedy": {}}
