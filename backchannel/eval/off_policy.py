"""What feedback an agent would have drawn on a log's turns."""

import functools
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from backchannel.agents.loading import AgentLike, agent_name, load_policy, load_slu_agent
from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.rollout import check_probabilities
from backchannel.errors import InputError, require_range
from backchannel.feedback.logs.dialog_rows import LoggedTurns, read_turns
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.feedback.ope.estimators import Estimates, fill_estimates
from backchannel.feedback.ope.importance_weights import weigh, weigh_answers
from backchannel.feedback.ope.sampling_check import favours_likely_choices
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED
from backchannel.protocols import SamplingAgent, tag_checked
from backchannel.simulator.batch import check_actions
from backchannel.simulator.state import Array

_CHECKED_TURNS = 10_000
_DETERMINISTIC = (
    "The log is deterministic: it tried no other action. Log without --greedy, or with --samples. If you imported it, "
    "and your system did draw its actions at random with these propensities, add a column `sampled` that is true, "
    "and import it again."
)
_NOT_AS_STATED = (
    "The log is marked as sampled, but has far fewer unlikely choices than its propensities promise. If its system "
    "always gave its best answer, these are confidences and allow no estimate: import it with `sampled` false. "
    "If it did sample, give the probabilities that it drew with, also for acts that it didn't take."
)


def estimate(agent: AgentLike, log: Log | PathLike, *, seed: int = 0) -> Estimates:
    """Estimates of the agent's mean feedback on the logged states, not on those that it would reach itself."""
    require_range("seed", seed, 0, MAX_SEED)
    log = open_log(log)
    loaded: Any = (load_slu_agent if log.manifest.task == "slu" else load_policy)(agent)
    result, flags = Estimates(agent=agent_name(agent), log=str(log.path)), log.read(["sampled", "feedback"])
    sampled = flags["sampled"].to_numpy()
    if not sampled.any():
        return result.refuse(_DETERMINISTIC)
    rows = np.flatnonzero(sampled & flags["feedback"].is_valid().to_numpy())
    if not len(rows):
        return result.refuse("No sampled turn of the log has feedback.")
    if log.manifest.task == "slu":
        propensities = pc.list_flatten(log.read(["probabilities"])["probabilities"].filter(sampled)).to_numpy()
        if favours_likely_choices(propensities, int(sampled.sum())):
            return result.refuse(_NOT_AS_STATED)
        return fill_estimates(result, weigh_answers(read_rated(log), functools.partial(tag_checked, loaded)), seed)

    def probabilities(observations: Array) -> Array:
        if isinstance(loaded, SamplingAgent):
            return check_probabilities(loaded.probabilities(observations), len(observations))
        return check_actions(loaded.act(observations), (len(observations), N_ACTS)).astype(np.float32)

    turns = read_turns(log)
    checked = np.random.default_rng(seed).permutation(np.flatnonzero(sampled))[:_CHECKED_TURNS]
    if favours_likely_choices(_act_propensities(turns, checked), len(checked)):
        return result.refuse(_NOT_AS_STATED)
    weighed = weigh(turns, rows, probabilities, seed)
    if not np.isfinite(weighed.additive_weights).all():
        raise InputError(f"{log.path} is damaged: one of its turns has a propensity of zero.")
    return fill_estimates(result, weighed, seed)


def _act_propensities(turns: LoggedTurns, rows: NDArray[np.intp]) -> NDArray[np.floating]:
    """For each act in each turn, the probability of taking it or of leaving it out, whichever was done."""
    assert turns.policy is not None
    probabilities = turns.policy.dense_probabilities(rows)
    return np.where(turns.actions(rows), probabilities, 1 - probabilities).ravel()
