"""The default learner. docs/learners.md states its objective.

1. Fit a hazard model, which blames each bad turn on a need that it left unmet or on an act that it took.
2. In each known state, choose the acts with the highest utility under that model.
3. Train the policy to imitate those choices.

The start is kept unless dialogs that were held out of all three steps bear the result out.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.learners import trainer
from backchannel.agents.learners.base import Share, TrainingData, to_module
from backchannel.agents.learners.dialog import checks
from backchannel.agents.learners.dialog.fitting import fit_policy
from backchannel.agents.learners.dialog.hazard import HazardLearner, HazardModel, hide_bits
from backchannel.agents.learners.dialog.improvement import Improver, Preferences
from backchannel.agents.learners.dialog.pairs import Pairs, lasting_features
from backchannel.agents.learners.dialog.supervised import Supervised
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.trainer import Settings, TrainingStep
from backchannel.agents.network import Layer, Network
from backchannel.arrays import Bits, Bools, Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns
from backchannel.simulator.recorded import Examples

_MODEL_BATCHES_AT_ONCE = 4
"""The model draws as many rated turns as any learner, in a quarter of the updates. The policy gets the rest."""
_MODEL_LEARNING_RATE = 0.06
_MAX_STATES = 30_000
_VARIED_STATES = 15_000
_HIDDEN_SHARE = 0.1
_POSITIVE_WEIGHT = 1.5
"""Where the policy can't tell which of two equally good acts was chosen, it should take both rather than neither."""

_ACTS_SHOWN = 3


class BlameSettings(Settings):
    act_cost: NonNegativeFloat = 0.3
    """The hazard that an act must remove to be worth taking."""
    harm_cost: NonNegativeFloat = 0.9
    """The most that is added to that for an act which does harm, even if users would put up with it."""
    caution: NonNegativeFloat = 1.5
    """The weight of the doubt of a departure from the start that the log has seldom seen go well."""
    pessimism: NonNegativeFloat = 0.02
    """How firmly the acts of a good turn are taken to be needed, until the log shows good turns without them."""
    min_gain: Share = 0.03
    """In a state where other acts gain less utility than this, the start's stay."""
    sharing: bool = True
    """Whether features and acts that are alike share weights."""
    stalls: bool = True
    """Whether a turn that leaves the dialog where it was counts as bad, even if nobody complained."""
    check: bool = True
    """Whether the start is kept unless held-out dialogs bear the result out."""


class Blame(HazardLearner):
    """The part of the method that sees feedback. `improve` runs the whole."""

    defaults = BlameSettings(min_steps=2000, learning_rate=0.012)
    needs_propensities = False


class Outcome(NamedTuple):
    layers: list[Layer] | None
    """None if the start is kept."""
    findings: list[str]


def improve(
    run: TrainingRun, start: Checkpoint, log: LoggedTurns, is_replay: bool, settings: BlameSettings, work: Path
) -> Outcome:
    """`is_replay` says that a turn was liked only if it matched a person's."""
    n_liked = int((log.feedback == 1).sum())
    n_disliked = int((log.feedback == 0).sum())
    findings = [f"The log has {n_liked:,} liked and {n_disliked:,} disliked turns."]

    def keep_start(reason: str) -> Outcome:
        verdict = "The log gives no grounds for a change, so the result behaves as the start does."
        return Outcome(None, [*findings, f"Kept the start: {reason}.", verdict])

    rows, held_out = checks.split(log, settings.check)
    is_stall = find_stalls(log)
    if settings.check and (obstacle := checks.find_obstacle(start, log, is_replay, is_stall, held_out)):
        return keep_start(obstacle)

    total_steps = trainer.count_steps(settings, len(rows))
    model_steps = math.ceil(total_steps / _MODEL_BATCHES_AT_ONCE)
    went_well = log.feedback * ~is_stall if settings.stalls else log.feedback
    model = HazardModel(Pairs(log.vocabulary, settings.sharing))
    model_settings = Settings(
        batch_size=_MODEL_BATCHES_AT_ONCE * settings.batch_size, learning_rate=_MODEL_LEARNING_RATE
    )
    _fit_model(run, Blame(model, model_settings, log, went_well, rows, settings.pessimism), model_steps, work)
    if settings.check and not checks.predicts_feedback(model, log, held_out):
        return keep_start("what the log seems to teach doesn't predict the feedback of held-out dialogs")

    preferences = Preferences(settings.act_cost, settings.harm_cost, settings.caution, settings.min_gain)
    improver = Improver(model, start, log, rows[went_well[rows] == 1], preferences)
    unseen = log.observations(held_out)
    if settings.check and not checks.gains_enough(model, unseen, start, improver):
        return keep_start("the log shows few turns that it could do better")

    states = _known_states(start, log, rows, np.random.default_rng(run.seed))
    choices = Examples(states, improver.act(states), np.arange(len(states)))
    layers = _imitate(run, start, choices, settings, max(total_steps - model_steps, 1), work)
    if not settings.check:
        return Outcome(layers, [])
    retrained = Network(layers)
    if not checks.gains_enough(model, unseen, start, retrained):
        return keep_start("a retrained policy did no better in held-out dialogs")
    return Outcome(layers, [*findings, *_describe_changes(model, unseen, start, retrained)])


def find_stalls(log: LoggedTurns) -> Bools:
    """The turns after which the dialog goes on, with nothing more settled than before."""
    rows = np.arange(len(log))
    settled = log.packed_observations & np.packbits(lasting_features(log.vocabulary))
    return log.continues(rows) & (settled == settled[log.next_rows(rows)]).all(axis=1)


def _fit_model(run: TrainingRun, learner: Blame, total: int, work: Path) -> None:
    # Its sums are over short lists that NumPy makes, so a GPU would only wait.
    cpu = torch.device("cpu")
    trainer.fit(
        learner, total, lambda number: TrainingStep(run.seed, number, total, cpu), cpu, work, run.progress, "model"
    )


def _known_states(start: Checkpoint, log: LoggedTurns, rows: Ints, generator: np.random.Generator) -> Bits:
    """The log's distinct states, the labelled ones, and variants of both with some bits hidden.

    The new policy will meet states that the start never led to, and the variants stand in for those.
    """
    packed = log.packed_observations[rows]
    _, firsts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)
    logged = log.observations(rows[generator.permutation(firsts)[:_MAX_STATES]])
    labelled = start.labelled.observations[generator.permutation(len(start.labelled))[:_MAX_STATES]]
    states = np.concatenate([logged, labelled])
    variants = states[generator.integers(len(states), size=_VARIED_STATES)]
    return np.concatenate([states, hide_bits(variants, _HIDDEN_SHARE, generator)])


def _imitate(
    run: TrainingRun, start: Checkpoint, choices: Examples, settings: Settings, steps: int, work: Path
) -> list[Layer]:
    shared = settings.model_dump(include=set(Settings.model_fields))
    changes = {"min_steps": steps, "max_steps": steps, "positive_weight": _POSITIVE_WEIGHT}
    data = TrainingData(choices)
    learner = Supervised(to_module(start.layers), Supervised.defaults.changed(shared, changes), data)
    return fit_policy(run, learner, data, work)


def _describe_changes(model: HazardModel, observations: Bits, start: Checkpoint, retrained: Network) -> list[str]:
    start_actions = start.act(observations)
    actions = retrained.act(observations)
    lines = [
        f"Retrained the policy. Of {len(observations):,} held-out turns, it is expected to do well in "
        f"{model.qualities(observations, actions).mean():.0%}, "
        f"and the start in {model.qualities(observations, start_actions).mean():.0%}."
    ]
    for verb, changed in (("adds", actions > start_actions), ("drops", actions < start_actions)):
        counts = changed.sum(axis=0)
        commonest = [act for act in np.argsort(-counts, kind="stable")[:_ACTS_SHOWN] if counts[act]]
        if commonest:
            listing = ", ".join(f"{start.card.vocabulary[act]} ({counts[act]:,})" for act in commonest)
            lines.append(f"  It most often {verb} {listing}.")
    return lines
