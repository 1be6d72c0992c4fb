"""How metrics are named and rounded for people."""

METRIC_NAMES = {
    "success": "Success", "complete": "Complete", "match": "Match", "inform_precision": "Inform precision",
    "inform_recall": "Inform recall", "inform_f1": "Inform F1", "turns": "Turns",
    "domain_accuracy": "Domain accuracy", "intent_accuracy": "Intent accuracy", "slot_f1": "Slot F1",
    "semantic_accuracy": "Semantic accuracy", "unseen_semantic_accuracy": "Semantic accuracy, unseen",
}  # fmt: skip


def format_mean(metric: str, value: float | None) -> str:
    is_share = metric in ("success", "complete") or metric.endswith("accuracy")
    return "undefined" if value is None else format(value, ".1%" if is_share else ".2f" if metric == "turns" else ".3f")
