"""Running a suite, and writing its record, its tables and its figure."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import joblib
from tqdm import tqdm

from backchannel.envs.rollout import MAX_DIALOGS
from backchannel.envs.worlds import keeping_worlds
from backchannel.errors import InputError, choose, require_known, require_range
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.lifeline import end_with, lifeline
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.suites import SUITES, Plan, suite_markdown
from backchannel.eval.bench.summary import MAIN, Summary, SummaryRow
from backchannel.eval.bench.tables import draw_figure
from backchannel.eval.bench.trials import Learned, Start, Trial, data_of, lineage
from backchannel.eval.demo import EVALUATED_DIALOGS
from backchannel.eval.evaluation import command_line
from backchannel.files import PathLike
from backchannel.limits import MAX_SEED, count_threads
from backchannel.outputs import FileKind, Output, mentions, starts_with
from backchannel.tasks.registry import task_named, task_of_data

_RECORD = FileKind("suite's record", mentions('"suite":', '"command":"backchannel bench'))
_TABLES = FileKind("suite's table", starts_with(rb"    backchannel bench "))
_FIGURE = FileKind("suite's figure", starts_with(rb"\x89PNG.{12}\0\0\x03\xe8\0\0\x01\x90.*Matplotlib"))  # 1000 by 400


def pending_waves(runner: Runner, trials: Iterable[Trial]) -> list[list[Trial]]:
    """The trials that aren't done, each in a later wave than the one that it builds on."""
    waves: dict[int, dict[Path, Trial]] = {}
    for trial in trials:
        if runner.is_done(trial):
            continue
        for depth, needed in enumerate(lineage(trial)):
            if not runner.is_done(needed):
                waves.setdefault(depth, {})[runner.result_path(needed)] = needed
    return [list(waves[depth].values()) for depth in sorted(waves)]


def run_locally(runner: Runner, trials: Iterable[Trial], processes: int | None, progress: bool) -> None:
    with joblib.Parallel(
        count_threads(processes),
        return_as="generator_unordered",
        batch_size=1,
        initializer=end_with,
        initargs=(lifeline(),),
    ) as parallel:
        for wave in pending_waves(runner, trials):
            groups: dict[object, list[Trial]] = {}  # those that share a log stay together
            for trial in wave:
                groups.setdefault(trial.log if isinstance(trial, Learned) else trial, []).append(trial)
            finished = parallel(joblib.delayed(runner.carry_out)(group) for group in groups.values())
            name = "Starts" if isinstance(wave[0], Start) else "Learners"
            list(tqdm(finished, name, len(groups), leave=False, disable=None if progress else True))


@keeping_worlds()
def bench(
    suite: str,
    data: str | None = None,
    *,
    out: PathLike = "runs",
    seeds: int | None = None,
    first_seed: int = 0,
    dialogs: int = EVALUATED_DIALOGS,
    log_dialogs: int = 100_000,
    learners: Sequence[str] | None = None,
    encoder: str | None = None,
    processes: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Summary:
    """Run a suite, and write its tables into `out`. Finished runs there are reused, by any suite that needs them.

    Every dialog agent is evaluated on the same goals: those of `first_seed`. `ray` is a cluster's address.
    """
    chosen = choose("suite", suite, SUITES)
    task = task_named(chosen.task)
    folder = Path(out)
    for learner in learners or ():
        require_known("learner", learner, chosen.learners)
    names = [str(data)] if data else chosen.data
    if seeds is None:
        seeds = chosen.seeds
    if task_of_data(names[0]) is not task:
        raise InputError(f"{suite} needs {task.data_noun}.")
    if encoder and not task.has_encoder:
        raise InputError(f"{suite} trains {task.agent_noun}, which has no encoder. Leave out --encoder.")
    require_range("seeds", seeds, 1, 1000)
    require_range("seed", first_seed, 0, MAX_SEED // 2)
    require_range("dialogs", dialogs, 1, MAX_DIALOGS)
    require_range("log_dialogs", log_dialogs, 1, MAX_DIALOGS)
    # The record is written last, so an interrupted call can be repeated without --force.
    record = Output(folder / f"{suite}.json", _RECORD, force)
    tables = Output(folder / f"{suite}.md", _TABLES, force=True)
    figure = Output(folder / f"{suite}.png", _FIGURE, force=True)
    record.check()
    tables.check()
    for name in names:
        task.require_test_set(name, needed_by=suite)
    versions = data_checksums(names)
    table: dict[tuple[str, str, str], list[Trial]] = {}
    for name in names:
        for seed in range(first_seed, first_seed + seeds):
            plan = Plan(name, versions[name].size, seed, learners, log_dialogs, encoder)
            for condition, row, trial in chosen.cells(plan):
                table.setdefault((data_of(trial), condition, row), []).append(trial)
    has_figure = chosen.has_figure and any(condition != MAIN for _, condition, _ in table)
    if has_figure:
        figure.check()
    runner = Runner(folder, versions, dialogs, first_seed, device)
    trials = [trial for own in table.values() for trial in own]
    if ray is None:
        run_locally(runner, trials, processes, progress)
    else:
        from backchannel.eval.bench.cluster import run_on_ray

        run_on_ray(runner, pending_waves(runner, trials), ray, progress)
    sizes = {"dialogs": dialogs, "log_dialogs": log_dialogs} if chosen.simulates else {}
    only = [word for learner in learners or () for word in ("--learner", learner)]
    command = command_line("bench", suite, *only, data=data, encoder=encoder, seeds=seeds, seed=first_seed, **sizes)
    rows = [
        SummaryRow.of(condition, agent, [runner.results(trial) for trial in own], command)
        for (_, condition, agent), own in table.items()
    ]
    summary = Summary(suite=suite, encoder=encoder, command=command, rows=rows)
    with tables.staged() as draft:
        draft.write_text(suite_markdown(summary), encoding="utf-8")
    if has_figure:
        with figure.staged() as draft:
            draw_figure(summary, draft)
    with record.staged() as draft:
        draft.write_text(summary.model_dump_json() + "\n", encoding="utf-8")
    return summary
