"""What feedback an agent would have drawn on a log's turns."""

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, load_policy
from backchannel.data.vocabulary import N_ACTS
from backchannel.envs.protocols import SamplingAgent
from backchannel.envs.rollout import check_probabilities
from backchannel.envs.sim.batch import check_actions
from backchannel.envs.sim.state import Array
from backchannel.errors import InputError, require_range
from backchannel.feedback.dialog_rows import open_dialog_log, read_turns
from backchannel.feedback.estimators import Estimates, fill_estimates
from backchannel.feedback.log_format import Log
from backchannel.feedback.weighing import weigh
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED


def estimate(agent: AgentLike, log: Log | PathLike, *, seed: int = 0) -> Estimates:
    """Estimates of the agent's mean feedback on the logged states, not on those that it would reach itself."""
    require_range("seed", seed, 0, MAX_SEED)
    loaded, log = load_policy(agent), open_dialog_log(log)
    result, turns = Estimates(agent=agent_name(agent), log=str(log.path)), read_turns(log)
    if not turns.sampled.any():
        return result.refuse("The log is deterministic: it never tried another action. Log without --greedy.")
    rows = np.flatnonzero(turns.sampled & ~np.isnan(turns.feedback))
    if not len(rows):
        return result.refuse("No sampled turn of the log has feedback.")

    def probabilities(observations: Array) -> Array:
        if isinstance(loaded, SamplingAgent):
            return check_probabilities(loaded.probabilities(observations), len(observations))
        return check_actions(loaded.act(observations), (len(observations), N_ACTS)).astype(np.float32)

    weighed = weigh(turns, rows, probabilities, seed)
    if not np.isfinite(weighed.additive_weights).all():
        raise InputError(f"{log.path} is damaged: one of its turns has a propensity of zero.")
    return fill_estimates(result, weighed, seed)
