"""What the labels of the leaderboard mean. Each task explains its own metrics and causes of failure."""

from backchannel.eval.bench.summary import ALL_LABELS, LOGGING_POLICY, Summary
from backchannel.eval.leaderboard.ranking import CEILING, CONTROL, ONLINE, START
from backchannel.tasks.results import Result

KINDS = {
    CEILING: "It knows what no learner may, and shows how much there is to win. It has no rank.",
    CONTROL: "It can't gain from feedback, and shows what a score is worth. It has no rank.",
    START: "The agent that made the log. Every learner in the table begins from it.",
    ONLINE: "It learned by talking to the simulator for that many turns, where others have only a log.",
}

_SCRIPTED = {
    "expert": "A script that answers what was asked, books when it has the details, and says nothing more.",
    "recite": "A script that says everything about the first match.",
    "random": "A script that takes acts by chance.",
    "silent": "A script that says nothing.",
}

METHODS = {
    LOGGING_POLICY: "It learned from labelled examples, and then answered the users in the log.",
    ALL_LABELS: "It learned from the true label of every example, and from no feedback.",
    "blame": "Backchannel's own learner, which works out what part of an answer the feedback was about.",
    "positive": "It imitates the logged answers that users liked.",
    "fixmatch": "It learns from its own confident answers, and reads no feedback.",
    "ips": "Inverse propensity scoring: it maximises the feedback that the log predicts for it.",
    "ips-kl": "Inverse propensity scoring, with a penalty for moving away from the start.",
    "banditnet": "Inverse propensity scoring, with a baseline taken off the feedback.",
    "banditnet-kl": "banditnet, with a penalty for moving away from the start.",
    "banditmatch": "BanditMatch (Zhang et al. 2023): its own confident labels, and a bandit loss.",
    "banditmatch-no-mc": "BanditMatch without its correctness scaling.",
    "banditmatch-no-fet": "BanditMatch with fixed thresholds, in place of those from feedback.",
    "banditmatch-no-cbl": "BanditMatch without its bandit loss.",
    "banditmatch-no-kl": "BanditMatch without its penalty for moving away from the start.",
    "banditmatch-no-all": "BanditMatch with fixed thresholds, no bandit loss and no penalty.",
    "ppo": "Proximal policy optimisation, rewarded for a dialog's success.",
    "gdpl": "Reinforcement learning, with a reward for turns that look like people's.",
    "aldm": "Reinforcement learning, with a reward for whole dialogs that look like people's.",
    "act-vrnn": "Reinforcement learning, with a reward from a model of how people's dialogs go on.",
    "overall": "Every part of an answer gets the feedback on the whole (Falke and Lehnen 2021).",
    "propensity": "The parts that the model was least sure of get most of the blame (Falke and Lehnen 2021).",
    "prop-all": "propensity, and the models of the other domains learn too (Falke and Lehnen 2021).",
    "adva-uni": "A part's blame is its advantage over uniformly drawn alternatives (Falke and Lehnen 2021).",
    "adva-prop": "A part's blame is its advantage over the model's likely alternatives (Falke and Lehnen 2021).",
    "oracle": "It is told which parts of each answer were right (Falke and Lehnen 2021).",
}

_VARIANTS = {
    "feedback shuffled": "with the log's ratings dealt out at random",
    "feedback from": "on the same episodes as rated by that detector",
}

_SCORINGS = {
    "strict": "Only what is true counts: right answers about a fitting entity, right bookings, and whole slots.",
    "convlab2": "The rules of ConvLab-2's evaluator, for comparison with published figures.",
    "gdpl": "The rules of GDPL's evaluator, which counts any mention of a slot as an answer.",
    "conll": "A slot may open with an inside tag, as in the CoNLL evaluation.",
}


def agent(result: Result, is_suite: bool) -> str:
    """Empty for a user's own."""
    if not result.training:
        return _SCRIPTED.get(result.agent, "")
    if not is_suite:
        origin = result.training[0]
        return f"Trained on {origin.log or origin.data}, by the learner {origin.learner}."
    method, _, variant = result.agent.partition(", ")
    if not variant:
        return METHODS.get(method, "")
    known = (meaning for name, meaning in _VARIANTS.items() if variant.startswith(name))
    return f"The learner {method}, {next(known, f'with one change: {variant}')}."


def setting(result: Result) -> dict[str, str]:
    terms = {f"{result.scoring} scoring": _SCORINGS.get(result.scoring, "")}
    if result.environment:
        terms[result.environment] = "The Gymnasium environment, with its version, whose cases the agents met."
    if result.users:
        terms["users"] = "They are simulated. Their name says how readily they react, and how soon they give up."
    terms["data version"] = "A checksum of the data. Results on other data never share a table."
    return terms


def description(summary: Summary | None) -> str:
    return "Agents that were evaluated one at a time." if summary is None else summary.description
