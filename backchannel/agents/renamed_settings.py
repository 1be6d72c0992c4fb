"""The names that earlier releases stored for a learner's settings, and today's."""

from collections.abc import Mapping

# By task and learner. Another learner's setting of the same name is its own, and stays as it is.
_RENAMED = {
    ("dialog", "blame"): {
        "width": "critic_width",
        "selectivity": "inverse_temperature",
        "own_acts": "merge_probability",
        "foresight": "future_weight",
        "suspicion": "harm_penalty",
        "habit": "policy_logit_weight",
    },
    ("slu", "blame"): {"settled": "answer_threshold", "guessed": "pseudo_label_threshold"},
}


def with_current_names(task: str, learner: str, settings: Mapping[str, object]) -> dict[str, object]:
    renamed = _RENAMED.get((task, learner), {})
    return {renamed.get(name, name): value for name, value in settings.items()}
