"""Learners by name."""

from backchannel.agents.learners.dialog.banditmatch import BanditMatch
from backchannel.agents.learners.dialog.blame import Blame
from backchannel.agents.learners.dialog.counterfactual import Counterfactual
from backchannel.agents.learners.dialog.fixmatch import FixMatch
from backchannel.agents.learners.dialog.likelihood import Likelihood
from backchannel.agents.learners.dialog.supervised import Positive
from backchannel.agents.learners.dialog.tuned import TUNED
from backchannel.agents.learners.recipes import OURS, Recipe
from backchannel.errors import choose

RECIPES = {
    OURS: Recipe(Blame),
    "positive": Recipe(Positive),
    "fixmatch": Recipe(FixMatch),
    "ips": Recipe(Counterfactual),
    "ips-kl": Recipe(Counterfactual, {"kl_weight": 1}),
    "banditnet": Recipe(Counterfactual, {"baseline": 0.25}),
    "banditnet-kl": Recipe(Counterfactual, {"baseline": 0.25, "kl_weight": 1}),
    "banditmatch": Recipe(BanditMatch),
    "banditmatch-no-mc": Recipe(BanditMatch, {"thresholds": "unscaled"}),
    "banditmatch-no-fet": Recipe(BanditMatch, {"thresholds": "fixed"}),
    "banditmatch-no-cbl": Recipe(BanditMatch, {"bandit_weight": 0}),
    "banditmatch-no-kl": Recipe(BanditMatch, {"kl_weight": 0}),
    "banditmatch-no-all": Recipe(BanditMatch, {"thresholds": "fixed", "bandit_weight": 0, "kl_weight": 0}),
}


def find_recipe(name: str, explored: bool) -> Recipe:
    """A learner, with the settings that were tuned for logs that did, or did not, explore."""
    recipe = Recipe(Likelihood) if name == OURS and not explored else choose("learner", name, RECIPES)
    return recipe.with_settings(TUNED["explored" if explored else "greedy"].get(name, {}))
