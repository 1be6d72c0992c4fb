"""Learners by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from backchannel.agents.learners.banditmatch import BanditMatch
from backchannel.agents.learners.base import Learner
from backchannel.agents.learners.blame import Blame
from backchannel.agents.learners.counterfactual import Counterfactual
from backchannel.agents.learners.fixmatch import FixMatch
from backchannel.agents.learners.likelihood import Likelihood
from backchannel.agents.learners.supervised import Positive
from backchannel.agents.learners.tuned import TUNED
from backchannel.errors import choose

OURS = "blame"


@dataclass(frozen=True)
class Recipe:
    kind: type[Learner[Any]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the defaults of `kind`."""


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


def untuned_recipe(name: str, explored: bool) -> Recipe:
    return Recipe(Likelihood) if name == OURS and not explored else choose("learner", name, RECIPES)


def find_recipe(name: str, explored: bool) -> Recipe:
    """A learner, with the settings that were tuned for logs that did, or did not, explore."""
    recipe = untuned_recipe(name, explored)
    return Recipe(recipe.kind, {**recipe.settings, **TUNED["explored" if explored else "greedy"].get(name, {})})
