"""Running a suite, and writing its record, its tables and its figure."""

from collections.abc import Iterable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.envs.rollout import MAX_DIALOGS
from backchannel.envs.worlds import keeping_worlds
from backchannel.errors import InputError, choose, require_range
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.figures import TITLE, draw_figure
from backchannel.eval.bench.lifeline import end_with, lifeline
from backchannel.eval.bench.methods import DetectorLike, LearnerLike, Methods
from backchannel.eval.bench.rendering import suite_latex, suite_markdown
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.suite_file import read_suite
from backchannel.eval.bench.suites import SUITES, Plan, Suite
from backchannel.eval.bench.summary import Summary, SummaryRow
from backchannel.eval.bench.trials import Learned, Start, Trial, data_of, lineage, own_code_of
from backchannel.eval.demo import EVALUATED_DIALOGS
from backchannel.eval.evaluation import command_line
from backchannel.files import PathLike, ending_of
from backchannel.limits import MAX_SEED, count_threads
from backchannel.outputs import FileKind, Output, mentions, starts_with
from backchannel.tasks.registry import task_named, task_of_data

_RECORD = FileKind("suite's record", mentions('"suite":', '"command":"backchannel bench'))
_TABLES = FileKind("suite's table", starts_with(rb"    backchannel bench "))
_LATEX = FileKind("suite's table", starts_with(rb"% backchannel bench "))
_FIGURE = FileKind(
    "suite's figure", starts_with(rb"\x89PNG.{12}(\0\0\x03\xe8\0\0\x01\x90.*Matplotlib|.*%s)" % TITLE.encode())
)
"""Those of the first release have no title, and are 1000 by 400."""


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


def _start_worker(parent: Connection, _own_code: object) -> None:
    """joblib starts new workers when these arguments change, so none keeps an old version of a researcher's module."""
    end_with(parent)


def run_locally(runner: Runner, trials: Sequence[Trial], processes: int | None, progress: bool) -> None:
    own_code = {code.digest for trial in trials for code in own_code_of(trial)}
    with joblib.Parallel(
        count_threads(processes),
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(lifeline(), own_code),
    ) as parallel:
        for wave in pending_waves(runner, trials):
            groups: dict[object, list[Trial]] = {}  # those that share a log stay together
            for trial in wave:
                groups.setdefault(trial.log if isinstance(trial, Learned) else trial, []).append(trial)
            finished = parallel(joblib.delayed(runner.carry_out)(group) for group in groups.values())
            name = "Starts" if isinstance(wave[0], Start) else "Learners"
            list(tqdm(finished, name, len(groups), leave=False, disable=None if progress else True))


def _find_suite(suite: PathLike) -> tuple[str, Suite]:
    path = Path(suite)
    if ending_of(path) in (".yaml", ".yml"):
        return path.stem, read_suite(path)
    return str(suite), choose("suite", str(suite), SUITES)


def _as_list(given: object) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]


@keeping_worlds()
@keeping_vectors()
def bench(
    suite: PathLike,
    data: str | None = None,
    *,
    out: PathLike = "runs",
    seeds: int | None = None,
    first_seed: int = 0,
    dialogs: int = EVALUATED_DIALOGS,
    log_dialogs: int = 100_000,
    learners: LearnerLike | Sequence[LearnerLike] | None = None,
    feedback: DetectorLike | Sequence[DetectorLike] | None = None,
    encoder: str | None = None,
    processes: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Summary:
    """Run a suite, and write its tables into `out`. Finished runs there are reused, by any suite that needs them.

    `suite` is a name or a YAML file. Built-in `learners` replace the suite's usual ones, and your own, as classes or
    as `module:Class`, are run beside them. With `feedback`, each learner is also run on that detector's ratings.
    Every dialog agent is evaluated on the same goals: those of `first_seed`. `ray` is a cluster's address.
    """
    title, chosen = _find_suite(suite)
    task = task_named(chosen.task)
    folder = Path(out)
    methods = Methods.of(chosen, _as_list(learners), _as_list(feedback))
    names = [str(data)] if data else chosen.data
    if seeds is None:
        seeds = chosen.seeds
    if any(task_of_data(name) is not task for name in names):
        raise InputError(f"{suite} needs {task.data_noun}.")
    if encoder and not task.has_encoder:
        raise InputError(f"{suite} trains {task.agent_noun}, which has no encoder. Leave out --encoder.")
    require_range("seeds", seeds, 1, 1000)
    require_range("seed", first_seed, 0, MAX_SEED // 2)
    require_range("dialogs", dialogs, 1, MAX_DIALOGS)
    require_range("log_dialogs", log_dialogs, 1, MAX_DIALOGS)
    # The record is written last, so an interrupted call can be repeated without --force.
    record = Output(folder / f"{title}.json", _RECORD, force)
    tables = Output(folder / f"{title}.md", _TABLES, force=True)
    latex = Output(folder / f"{title}.tex", _LATEX, force=True)
    figure = Output(folder / f"{title}.png", _FIGURE, force=True)
    record.check()
    tables.check()
    latex.check()
    figure.check()
    for name in names:
        task.require_test_set(name, needed_by=title)
    versions = data_checksums(names)
    table: dict[tuple[str, str, str], list[Trial]] = {}
    for name in names:
        for seed in range(first_seed, first_seed + seeds):
            plan = Plan(name, versions[name].size, seed, None, log_dialogs, encoder)
            for condition, row, trial in methods.cells(plan):
                table.setdefault((data_of(trial), condition, row), []).append(trial)
    runner = Runner(folder, versions, dialogs, first_seed, device)
    trials = [trial for own in table.values() for trial in own]
    if ray is None:
        run_locally(runner, trials, processes, progress)
    else:
        from backchannel.eval.bench.cluster import run_on_ray

        run_on_ray(runner, pending_waves(runner, trials), ray, progress)
    sizes = {"dialogs": dialogs, "log_dialogs": log_dialogs} if chosen.simulates else {}
    named = [word for learner in (*methods.built_in, *methods.learners) for word in ("--learner", learner)]
    named += [word for detector in methods.detectors for word in ("--feedback", detector)]
    command = command_line("bench", suite, *named, data=data, encoder=encoder, seeds=seeds, seed=first_seed, **sizes)
    rows = [
        SummaryRow.of(condition, agent, [runner.results(trial) for trial in own], command)
        for (_, condition, agent), own in table.items()
    ]
    summary = Summary(suite=title, description=chosen.description, encoder=encoder, command=command, rows=rows)
    with tables.staged() as draft:
        draft.write_text(suite_markdown(summary), encoding="utf-8")
    with latex.staged() as draft:
        draft.write_text(suite_latex(summary), encoding="utf-8")
    with figure.staged() as draft:
        draw_figure(summary, draft)
    with record.staged() as draft:
        draft.write_text(summary.model_dump_json() + "\n", encoding="utf-8")
    return summary
