"""The layouts of suites' tables, under strict scoring. A layout yields paragraphs and tables."""

import statistics
from collections.abc import Callable, Iterator

from backchannel.eval.bench.summary import LOGGING_POLICY, MAIN, Summary, SummaryRow
from backchannel.eval.text_tables import TextTable
from backchannel.tasks.dialog import paper as dialog_paper
from backchannel.tasks.metrics import PERCENT
from backchannel.tasks.slu import paper as slu_paper

Block = str | TextTable
Layout = Callable[[Summary], Iterator[Block]]

_SLU_MEASURE = "Semantic accuracy (%) on the test set"
_SLU_COLUMNS = {
    "domain_accuracy": "Domain", "intent_accuracy": "Intent", "slot_f1": "Slot F1",
    "unseen_semantic_accuracy": "Unseen",
}  # fmt: skip


def policy_tables(summary: Summary) -> Iterator[Block]:
    first = summary.rows[0].result
    yield (
        f"Success (%) / Inform F1 on {first.data}: mean ± standard deviation over {_seeds(summary)}, "
        f"each on the same {first.count:,} goals."
    )
    yield from _note_scripted_demonstrations(summary)
    yield from _main_table(summary)
    yield from _condition_tables([row for row in summary.rows if row.condition != MAIN])


def any_tables(summary: Summary) -> Iterator[Block]:
    """For any task, data and conditions."""
    first = summary.rows[0].result
    metrics = first.task_metrics
    measures = [metrics.named(name) for name in metrics.ranked_by]
    titles = [f"{measure.title} (%)" if measure.format == PERCENT else measure.title for measure in measures]
    yield f"{' / '.join(titles)}: mean ± standard deviation over {_seeds(summary)}, each on the same {metrics.cases}."
    yield from _note_scripted_demonstrations(summary)
    yield from _condition_tables(summary.rows)


def schema_table(summary: Summary) -> Iterator[Block]:
    """A row for each agent, and a column for each schema."""
    yield (
        f"Strict success (%) / Inform F1: the mean over {_seeds(summary)}, with the standard deviation of success, "
        f"each on the same {summary.rows[0].result.count:,} goals."
    )
    yield from _note_scripted_demonstrations(summary)
    schemas = list(dict.fromkeys(row.result.data for row in summary.rows))
    cells: dict[str, dict[str, str]] = {}
    for row in summary.rows:
        inform_f1, _ = row.spread("inform_f1")
        # The logging policy is the same under every condition.
        name = row.agent if row.condition == MAIN or row.agent == LOGGING_POLICY else f"{row.agent}, {row.condition}"
        cells.setdefault(name, {})[row.result.data] = f"{_percent(row, 'success')} / {inform_f1:.2f}"
    yield TextTable(["Agent", *schemas], [[name, *own.values()] for name, own in cells.items()])


def awkward_policy_tables(summary: Summary) -> Iterator[Block]:
    measure = f"Strict success \u00d7 Inform F1 on the same {summary.rows[0].result.count:,} goals"
    yield from _awkward_tables(summary, measure, scale=1, digits=4)
    yield from _note_scripted_demonstrations(summary)


def awkward_slu_tables(summary: Summary) -> Iterator[Block]:
    return _awkward_tables(summary, _SLU_MEASURE, scale=100, digits=1)


def _seeds(summary: Summary) -> str:
    n_seeds = len(summary.rows[0].result.training)
    return f"{n_seeds} training seeds" if n_seeds > 1 else "one training seed"


def _note_scripted_demonstrations(summary: Summary) -> Iterator[Block]:
    names = dict.fromkeys(row.result.data for row in summary.rows if row.result.began_with_scripted_demonstrations)
    if names:
        yield f"On {' and '.join(names)}, the labelled dialogs are scripted demonstrations."


def _percent(row: SummaryRow, metric: str) -> str:
    mean, spread = row.spread(metric)
    return f"{100 * mean:.1f} ± {100 * spread:.1f}"


def _figure(row: SummaryRow, metric: str) -> str:
    if row.result.task_metrics.named(metric).format == PERCENT:
        return _percent(row, metric)
    return "{:.3f} ± {:.3f}".format(*row.spread(metric))


def _figures(row: SummaryRow) -> list[str]:
    """Those that agents rank by."""
    return [_figure(row, metric) for metric in row.result.task_metrics.ranked_by]


def _main_table(summary: Summary) -> Iterator[Block]:
    rows = [row for row in summary.rows if row.condition == MAIN]
    if not rows:
        return
    is_quoted = any(dialog_paper.beside(row.result, MAIN) for row in rows)
    header = ["Agent", "Success", "Inform F1", "Turns"]
    if is_quoted:
        header.append("Paper")
    lines = []
    for row in rows:
        turns = statistics.fmean(origin.simulator_turns or 0 for origin in row.result.training)
        name = f"{row.agent} (online, {turns:,.0f} turns)" if turns else row.agent
        line = [name, *_figures(row), f"{row.spread('turns')[0]:.1f}"]
        if is_quoted:
            line.append(dialog_paper.beside(row.result, MAIN))
        lines.append(line)
    yield TextTable(header, lines)
    if is_quoted:
        yield dialog_paper.NOTE


def _condition_tables(rows: list[SummaryRow]) -> Iterator[Block]:
    """A table for each data set, with a row for each agent and a column for each condition."""
    for data in dict.fromkeys(row.result.data for row in rows):
        cells = {(row.agent, row.condition): " / ".join(_figures(row)) for row in rows if row.result.data == data}
        agents = dict.fromkeys(agent for agent, _ in cells)
        conditions = dict.fromkeys(condition for _, condition in cells)
        lines = [[agent, *(cells.get((agent, condition), "") for condition in conditions)] for agent in agents]
        yield TextTable([f"On {data}", *conditions], lines)


def _awkward_tables(summary: Summary, measure: str, scale: int, digits: int) -> Iterator[Block]:
    """A table for each data set. Each seed's result is compared with the very agent that made its log."""
    yield f"{measure}: the mean over {_seeds(summary)}, and the worst seed's change."
    starts = {(row.result.data, row.condition): row for row in summary.rows if row.agent == LOGGING_POLICY}
    lines: dict[str, list[list[str]]] = {}
    for row in (row for row in summary.rows if row.agent != LOGGING_POLICY):
        before = scale * starts[row.result.data, row.condition].seed_scores()
        after = scale * row.seed_scores()
        figures = [f"{before.mean():.{digits}f}", f"{after.mean():.{digits}f}", f"{(after - before).min():+.{digits}f}"]
        lines.setdefault(row.result.data, []).append([row.condition, row.agent, *figures])
    for data, own in lines.items():
        yield TextTable([f"Log on {data}", "Learner", "Before", "After", "Worst change"], own)


def slu_tables(summary: Summary) -> Iterator[Block]:
    """A table for each log. Its first row is the logging policy."""
    yield f"{_SLU_MEASURE}: mean ± standard deviation over {_seeds(summary)}."
    groups: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in summary.rows:
        groups.setdefault((row.result.data, row.condition), []).append(row)
    for key, rows in groups.items():
        paper = slu_paper.FIGURES.get(key, {})
        before, _ = rows[0].spread("semantic_accuracy")
        header = [", ".join(key), "Semantic", "Gain", *_SLU_COLUMNS.values()]
        if paper:
            header.append("Paper")
        yield TextTable(header, [_slu_line(row, before, paper) for row in rows])
    if any(key in slu_paper.FIGURES for key in groups):
        yield slu_paper.NOTE


def _slu_line(row: SummaryRow, before: float, paper: dict[str, float]) -> list[str]:
    after, _ = row.spread("semantic_accuracy")
    line = [row.agent, _percent(row, "semantic_accuracy"), f"{100 * (after - before):+.1f}"]
    line += [f"{100 * row.spread(metric)[0]:.1f}" for metric in _SLU_COLUMNS]
    if paper:
        line.append(f"{paper[row.agent]:.1f}" if row.agent in paper else "")
    return line
