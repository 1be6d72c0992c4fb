"""The suites of `backchannel bench`: which trials make up each table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
from tqdm import tqdm

from backchannel.agents.learners.registry import OURS, RECIPES
from backchannel.envs.rollout import MAX_DIALOGS, count_threads
from backchannel.envs.sim.world import load_world
from backchannel.errors import choose, require_known, require_range
from backchannel.eval.demo import EVALUATED_DIALOGS, LABELLED_DIALOGS
from backchannel.eval.summary import ALL_LABELS, LOGGING_POLICY, MAIN, Summary, SummaryRow, write_summary
from backchannel.eval.trials import Learned, Logging, Start, Trial, Workshop, start_of
from backchannel.files import PathLike, require_writable

FLIP_RATES = (0.0, 0.1, 0.2, 0.3)
LABEL_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
ROUNDS = 5
_IN_FIGURE = ("fixmatch", "banditnet-kl", "banditmatch", OURS)
_IN_NOISE = tuple(learner for learner in RECIPES if "-no-" not in learner)

Cell = tuple[str, str, Trial]
"""A table's condition, its row, and one seed's trial for it."""


@dataclass(frozen=True)
class _Plan:
    start: Start
    learners: Sequence[str] | None
    log_dialogs: int

    def chosen(self, usual: Iterable[str]) -> Iterable[str]:
        return dict.fromkeys(self.learners or usual)

    def learn(self, condition: str, log: Logging, usual: Iterable[str] = RECIPES) -> Iterator[Cell]:
        yield condition, LOGGING_POLICY, log.start
        yield from ((condition, learner, Learned(log, learner)) for learner in self.chosen(usual))


def _corpus(plan: _Plan) -> Iterator[Cell]:
    data, seed = plan.start.data, plan.start.seed
    yield MAIN, ALL_LABELS, Start(data, None, seed)
    yield from plan.learn(MAIN, Logging(plan.start, "replay"))
    for share in LABEL_SHARES:
        yield from plan.learn(f"{share:.0%} labelled", Logging(Start(data, share, seed), "replay"), _IN_FIGURE)


def _logs(plan: _Plan) -> Iterator[Cell]:
    yield from plan.learn(MAIN, Logging(plan.start, plan.log_dialogs))
    if OURS in plan.chosen(RECIPES):
        yield MAIN, f"{OURS}, feedback shuffled", Learned(Logging(plan.start, plan.log_dialogs, shuffled=True), OURS)


def _noise(plan: _Plan) -> Iterator[Cell]:
    for flips in FLIP_RATES:
        yield from plan.learn(f"{flips:.0%} flipped", Logging(plan.start, plan.log_dialogs, flips), _IN_NOISE)


def _rounds(plan: _Plan) -> Iterator[Cell]:
    for learner in plan.chosen([OURS]):
        agent: Trial = plan.start
        yield "round 0", learner, agent
        for number in range(1, ROUNDS + 1):
            agent = Learned(Logging(agent, plan.log_dialogs), learner)
            yield f"round {number}", learner, agent


SUITES: dict[str, Callable[[_Plan], Iterator[Cell]]] = {
    "policy-corpus": _corpus,
    "policy-logs": _logs,
    "policy-noise": _noise,
    "policy-rounds": _rounds,
}


def _root_log(trial: Trial) -> Trial | Logging:
    """Trials with the same answer depend on one log, so one process does them in order."""
    while isinstance(trial, Learned) and isinstance(trial.log.agent, Learned):
        trial = trial.log.agent
    return trial.log if isinstance(trial, Learned) else trial


def run_trials(workshop: Workshop, trials: Iterable[Trial], processes: int | None, progress: bool) -> None:
    """Carry out those that aren't done: first every start, then the learners, a log to a process."""
    pending = [trial for trial in trials if not workshop.is_done(trial)]
    starts = [start for start in dict.fromkeys(map(start_of, pending)) if not workshop.is_done(start)]
    by_log: dict[Trial | Logging, list[Trial]] = {}
    for trial in dict.fromkeys(pending):
        if isinstance(trial, Learned):
            by_log.setdefault(_root_log(trial), []).append(trial)
    with joblib.Parallel(count_threads(processes), return_as="generator_unordered", batch_size=1) as parallel:
        for name, jobs in (("Starts", [[start] for start in starts]), ("Learners", list(by_log.values()))):
            finished = parallel(joblib.delayed(workshop.carry_out)(job) for job in jobs)
            list(tqdm(finished, name, len(jobs), leave=False, disable=None if progress else True))


def bench(
    suite: str,
    data: str = "multiwoz21-2k",
    *,
    out: PathLike = "runs",
    seeds: int = 5,
    first_seed: int = 0,
    dialogs: int = EVALUATED_DIALOGS,
    log_dialogs: int = 100_000,
    learners: Sequence[str] | None = None,
    processes: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Summary:
    """Run a suite, and write its tables into `out`. Finished runs there are reused, by any suite that needs them.

    Every agent is evaluated on the same goals: those of `first_seed`.
    """
    cells_of, folder = choose("suite", suite, SUITES), Path(out)
    for learner in learners or ():
        require_known("learner", learner, RECIPES)
    require_range("seeds", seeds, 1, 1000)
    require_range("dialogs", dialogs, 1, MAX_DIALOGS)
    require_range("log_dialogs", log_dialogs, 1, MAX_DIALOGS)
    require_writable(folder / f"{suite}.json", force)
    world, seed_list = load_world(data), list(range(first_seed, first_seed + seeds))
    plans = [_Plan(Start(data, LABELLED_DIALOGS, seed), learners, log_dialogs) for seed in seed_list]
    table: dict[tuple[str, str], list[Trial]] = {}
    for condition, row, trial in (cell for plan in plans for cell in cells_of(plan)):
        table.setdefault((condition, row), []).append(trial)
    workshop = Workshop(folder / world.checksum, dialogs, first_seed, device)
    run_trials(workshop, [trial for trials in table.values() for trial in trials], processes, progress)
    rows = [SummaryRow.of(*key, [workshop.results(trial) for trial in trials]) for key, trials in table.items()]
    summary = Summary(
        suite=suite,
        data=data,
        data_checksum=world.checksum,
        seeds=seed_list,
        dialogs=dialogs,
        log_dialogs=log_dialogs,
        rows=rows,
    )
    write_summary(summary, folder, force)
    return summary
