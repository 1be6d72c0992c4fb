"""The kernel of a single environment, whose step would otherwise be several calls from Python."""

from backchannel.simulator import state as s
from backchannel.simulator.engine import take_turn
from backchannel.simulator.filling import list_acts
from backchannel.simulator.jit import kernel
from backchannel.simulator.lowering import row_of
from backchannel.simulator.observation import observe
from backchannel.simulator.state import Actions, Observations, Statuses, dialog_at, style_at, verdict_at
from backchannel.simulator.strict import judge
from backchannel.simulator.structs import Memory
from backchannel.simulator.tables import world_at

NOT_AN_ACTION = -1
SUCCEEDED = s.OUT_OF_TURNS + 1
"""An ending of its own, as a goal that the user takes to be met may still fail the scoring."""


@kernel
def step_one(
    worlds: Memory,
    styles: Memory,
    dialogs: Memory,
    actions: Actions,
    observations: Observations,
    verdicts: Memory,
    statuses: Statuses,
) -> int:
    """Take a turn of the first dialog, and return its ending. The verdict and the statuses are room to work in."""
    action = row_of(actions, 0)
    bits = 0
    for act in range(len(action)):
        bits |= action[act]
    if bits & ~1:
        return NOT_AN_ACTION
    world = world_at(worlds, 0)
    dialog = dialog_at(dialogs, 0)
    list_acts(action, dialog.system_acts)
    take_turn(world, style_at(styles, 0), dialog)
    observe(world, dialog, row_of(observations, 0))
    if dialog.ending != s.GOAL_MET:
        return dialog.ending
    for domain in range(statuses.shape[1]):
        statuses[0, domain] = s.ABSENT
    verdict = verdict_at(verdicts, 0)
    judge(world, dialog, verdict, row_of(statuses, 0))
    return SUCCEEDED if verdict.cause == s.OK else s.GOAL_MET
