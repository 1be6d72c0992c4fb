"""Reporting on an SLU log."""

from pathlib import Path

from backchannel.agents.loading import AgentLike, agent_name, load_slu_agent
from backchannel.eval.report.blame import Blame, RatedCounts
from backchannel.eval.report.files import REPORT_FOLDER, write_report
from backchannel.eval.report.record import Report
from backchannel.eval.report.suspect_turns import commonest_first, explain, is_suspect
from backchannel.feedback.logs.format import Log, open_log
from backchannel.feedback.logs.slu_rows import no_feedback_error
from backchannel.feedback.logs.slu_turns import is_rated, logged_turns
from backchannel.files import PathLike
from backchannel.outputs import Output
from backchannel.tasks.slu.held_out import check_held_out
from backchannel.tasks.slu.second_opinion import SecondOpinion


def report(
    log: Log | PathLike, agent: AgentLike | None = None, *, out: PathLike | None = None, force: bool = False
) -> Report:
    """Find the turns of an SLU log that probably went wrong. Returns an object that lists them in `turns`.

    A better `agent` gives their likely causes and corrections, and is itself checked on held-out turns.

    The folder `out` gets them as a table, suspects.csv, and as a page, index.html.
    """
    log = open_log(log, "slu", command="report")
    output = None if out is None else Output(Path(out), REPORT_FOLDER, force, [log.path])
    if output is not None:
        output.check()
    model = None if agent is None else load_slu_agent(agent)
    counts = RatedCounts(logged_turns(log, is_rated))
    opinions = None if model is None else SecondOpinion(model, (turn.text for turn in logged_turns(log, is_suspect)))
    blame = Blame(counts, by_scores=model is None)
    turns = []
    for turn in logged_turns(log, is_suspect):
        turns.append(explain(turn, opinions))
        if turn.feedback is False:
            blame.add(turn, turns[-1])
    if not turns and not counts.of_feedback:
        raise no_feedback_error(log)
    result = Report(
        log=str(log.path),
        agent=None if agent is None else agent_name(agent),
        answers=counts.of_feedback.total(),
        negatives=counts.of_feedback[False],
        suspects=blame.suspects(),
        turns=commonest_first(turns),
        held_out=None if model is None else check_held_out(log, model),
    )
    if output is not None:
        with output.staged() as draft:
            write_report(result, log, draft)
    return result
