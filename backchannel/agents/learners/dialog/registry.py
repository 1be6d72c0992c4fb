"""Learners by name."""

from backchannel.agents.learners.config import DEFAULT_LEARNER, LearnerConfig
from backchannel.agents.learners.dialog.banditmatch import BanditMatch
from backchannel.agents.learners.dialog.blame import Blame
from backchannel.agents.learners.dialog.counterfactual import Counterfactual
from backchannel.agents.learners.dialog.fixmatch import FixMatch
from backchannel.agents.learners.dialog.supervised import Positive
from backchannel.agents.learners.dialog.tuned import TUNED
from backchannel.errors import choose

LEARNERS = {
    DEFAULT_LEARNER: LearnerConfig(Blame),
    "positive": LearnerConfig(Positive),
    "fixmatch": LearnerConfig(FixMatch),
    "ips": LearnerConfig(Counterfactual),
    "ips-kl": LearnerConfig(Counterfactual, {"kl_weight": 1}),
    "banditnet": LearnerConfig(Counterfactual, {"baseline": 0.25}),
    "banditnet-kl": LearnerConfig(Counterfactual, {"baseline": 0.25, "kl_weight": 1}),
    "banditmatch": LearnerConfig(BanditMatch),
    "banditmatch-no-mc": LearnerConfig(BanditMatch, {"thresholds": "unscaled"}),
    "banditmatch-no-fet": LearnerConfig(BanditMatch, {"thresholds": "fixed"}),
    "banditmatch-no-cbl": LearnerConfig(BanditMatch, {"bandit_weight": 0}),
    "banditmatch-no-kl": LearnerConfig(BanditMatch, {"kl_weight": 0}),
    "banditmatch-no-all": LearnerConfig(BanditMatch, {"thresholds": "fixed", "bandit_weight": 0, "kl_weight": 0}),
}


def find_learner(name: str, explored: bool) -> LearnerConfig:
    """A learner, with the settings that were tuned for logs that did, or did not, explore."""
    config = choose("learner", name, LEARNERS)
    tuned = TUNED["explored" if explored else "greedy"]
    # An ablation has the settings of its full method, but for what it takes away.
    full_method, _, _ = name.partition("-no-")
    return config.with_settings(tuned.get(full_method, {}), {} if name == full_method else config.settings)
