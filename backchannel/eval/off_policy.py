"""What feedback an agent would have drawn on a log's turns."""

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, load_for_task
from backchannel.errors import require_range
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.ope.estimators import Estimates, fill_estimates
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED
from backchannel.tasks.registry import task_named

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


def estimate(agent: AgentLike, log: Log | PathLike, *, data: str | None = None, seed: int = 0) -> Estimates:
    """Estimate from a log alone the mean feedback that an agent would have drawn on the logged turns.

    Returns an object whose `estimates` has an interval for each estimator, and whose `withheld` says why one has none.
    The log must have explored. `data` tells a scripted agent the log's schema, if that is no longer where the log says.
    """
    require_range("seed", seed, 0, MAX_SEED)
    log = open_log(log, command="estimate")
    task = task_named(log.manifest.task)
    loaded = load_for_task(agent, task.name)
    result = Estimates(agent=agent_name(agent), log=str(log.path))
    columns = log.read(["sampled", "feedback"])
    sampled = columns["sampled"].to_numpy()
    if not sampled.any():
        return result.refuse(_DETERMINISTIC)
    rated = np.flatnonzero(sampled & columns["feedback"].is_valid().to_numpy())
    if not len(rated):
        return result.refuse("No sampled turn of the log has feedback.")
    weights = task.importance_weights(loaded, log, sampled, rated, seed, data)
    if weights is None:
        return result.refuse(_NOT_AS_STATED)
    return fill_estimates(result, weights, seed)
