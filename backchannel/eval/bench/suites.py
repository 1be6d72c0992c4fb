"""The suites of `backchannel bench`: which trials make up each table."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from backchannel.agents.learners.config import DEFAULT_LEARNER
from backchannel.agents.learners.dialog.registry import LEARNERS
from backchannel.agents.learners.online.rewards import REWARDS
from backchannel.agents.learners.slu.blame import AUGMENTATION
from backchannel.agents.learners.slu.registry import LEARNERS as SLU_LEARNERS
from backchannel.data.catalog import SCHEMA_DATA
from backchannel.eval.bench import tables
from backchannel.eval.bench.summary import ALL_LABELS, LOGGING_POLICY, MAIN
from backchannel.eval.bench.trials import Control, Learned, Logging, Online, Start, Trained, Trial
from backchannel.tasks.dialog.paper import LABELLED_DIALOGS
from backchannel.tasks.slu.paper import LABELLED_UTTERANCES

FLIP_RATES = (0.0, 0.1, 0.2, 0.3)
LABEL_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
ROUNDS = 5
AWKWARD_DIALOGS = 10_000
GREEDY_DIALOGS = 30_000
AWKWARD_ANSWERS = 3000
_IN_FIGURE = ("fixmatch", "banditnet-kl", "banditmatch", DEFAULT_LEARNER)
_IN_NOISE = tuple(learner for learner in LEARNERS if "-no-" not in learner)
_IN_CURVE = ("banditnet-kl", "banditmatch", DEFAULT_LEARNER)
_ABLATIONS: dict[str, dict[str, object]] = {
    "no sharing": {"sharing": False},
    "no stalls": {"stalls": False},
    "no pessimism": {"pessimism": 0},
    "no caution": {"caution": 0},
    "no act cost": {"act_cost": 0},
    "no harm cost": {"harm_cost": 0},
    "no minimum gain": {"min_gain": 0},
}

Cell = tuple[str, str, Trial]
"""A table's condition, its row, and one seed's trial for it."""


@dataclass(frozen=True)
class Plan:
    data: str
    n_examples: int
    """The data's dialogs or utterances."""
    seed: int
    learners: Sequence[str] | None
    log_dialogs: int
    encoder: str | None

    def start(self, labelled: float | None) -> Start:
        return Start(self.data, labelled, self.seed, encoder=self.encoder)

    def dialog_start(self, labelled: int = LABELLED_DIALOGS) -> Start:
        """Of a corpus that is too small for that many labelled dialogs, it gets half."""
        return self.start(labelled if labelled < self.n_examples else 0.5)

    def chosen(self, usual: Iterable[str]) -> Iterable[str]:
        return dict.fromkeys(self.learners or usual)

    def learn(self, condition: str, log: Logging, usual: Iterable[str] = LEARNERS) -> Iterator[Cell]:
        yield condition, LOGGING_POLICY, log.agent
        yield from ((condition, learner, Learned(log, learner)) for learner in self.chosen(usual))


def _corpus(plan: Plan) -> Iterator[Cell]:
    yield MAIN, ALL_LABELS, plan.start(None)
    yield from plan.learn(MAIN, Logging(plan.dialog_start(), "replay"))
    for share in LABEL_SHARES:
        yield from plan.learn(f"{share:.0%} labelled", Logging(plan.start(share), "replay"), _IN_FIGURE)


def _logs(plan: Plan) -> Iterator[Cell]:
    yield from plan.learn(MAIN, Logging(plan.dialog_start(), plan.log_dialogs))
    if DEFAULT_LEARNER in plan.chosen(LEARNERS):
        yield (
            MAIN,
            f"{DEFAULT_LEARNER}, feedback shuffled",
            Learned(Logging(plan.dialog_start(), plan.log_dialogs, edit="shuffled"), DEFAULT_LEARNER),
        )


def _logs_by_size(start: Start, most_dialogs: int) -> dict[str, Logging]:
    """Logs that explore, of a hundredth, a tenth and all of that many dialogs, and a greedy one of all."""
    sizes = [max(most_dialogs // divisor, 1) for divisor in (100, 10, 1)]
    logs = {f"{size:,} exploring": Logging(start, size) for size in sizes}
    return logs | {f"{most_dialogs:,} greedy": Logging(start, most_dialogs, greedy=True)}


def _curve(plan: Plan) -> Iterator[Cell]:
    for condition, log in _logs_by_size(plan.dialog_start(), plan.log_dialogs).items():
        yield from plan.learn(condition, log, _IN_CURVE)


def _ablations(plan: Plan) -> Iterator[Cell]:
    log = Logging(plan.dialog_start(), plan.log_dialogs)
    yield from plan.learn(MAIN, log, [DEFAULT_LEARNER])
    for name, settings in _ABLATIONS.items():
        yield MAIN, f"{DEFAULT_LEARNER}, {name}", Learned(log, DEFAULT_LEARNER, settings)
    # The minimum gain is for logs on which no answer is likely to please.
    replay = Logging(plan.dialog_start(), "replay")
    yield from plan.learn("replay", replay, [DEFAULT_LEARNER])
    yield "replay", f"{DEFAULT_LEARNER}, no minimum gain", Learned(replay, DEFAULT_LEARNER, {"min_gain": 0})


def _noise(plan: Plan) -> Iterator[Cell]:
    for flips in FLIP_RATES:
        yield from plan.learn(f"{flips:.0%} flipped", Logging(plan.dialog_start(), plan.log_dialogs, flips), _IN_NOISE)


def _rounds(plan: Plan) -> Iterator[Cell]:
    for learner in plan.chosen([DEFAULT_LEARNER]):
        agent: Trained = plan.dialog_start()
        yield "round 0", learner, agent
        for number in range(1, ROUNDS + 1):
            agent = Learned(Logging(agent, plan.log_dialogs), learner)
            yield f"round {number}", learner, agent


def _awkward(plan: Plan) -> Iterator[Cell]:
    start = plan.dialog_start()
    weak = plan.dialog_start(100)
    # These rounds are those of policy-rounds, so that the two suites share them.
    good = Learned(Logging(start, plan.log_dialogs), DEFAULT_LEARNER)
    second_round = Logging(good, plan.log_dialogs)
    few = min(1000, plan.log_dialogs)
    usual = min(AWKWARD_DIALOGS, plan.log_dialogs)
    greedy = min(GREEDY_DIALOGS, plan.log_dialogs)
    logs = {
        "1 dialog": Logging(weak, 1),
        "3 dialogs": Logging(weak, min(3, plan.log_dialogs)),
        f"{few:,} exploring dialogs": Logging(start, few),
        "greedy": Logging(start, greedy, greedy=True),
        "negative feedback only": Logging(start, usual, edit="negative only"),
        "positive feedback only": Logging(start, usual, edit="positive only"),
        "feedback shuffled": Logging(start, usual, edit="shuffled"),
        "30% flipped": Logging(start, usual, flips=0.3),
        "good agent, greedy": Logging(good, greedy, greedy=True),
        "good agent, exploring (round 2)": second_round,
        "round 3": Logging(Learned(second_round, DEFAULT_LEARNER), plan.log_dialogs),
    }
    for condition, log in logs.items():
        yield from plan.learn(condition, log, [DEFAULT_LEARNER])


def _online(plan: Plan) -> Iterator[Cell]:
    yield MAIN, LOGGING_POLICY, plan.dialog_start()
    yield from ((MAIN, learner, Online(plan.dialog_start(), learner)) for learner in plan.chosen(REWARDS))


def _schemas(plan: Plan) -> Iterator[Cell]:
    for condition, log in _logs_by_size(plan.start(None), plan.log_dialogs).items():
        yield from plan.learn(condition, log, _IN_CURVE)
    yield from ((MAIN, agent, Control(plan.data, agent)) for agent in ("expert", "recite"))


def _slu_paper(plan: Plan) -> Iterator[Cell]:
    start = plan.start(LABELLED_UTTERANCES)
    for condition, options in (("argmax", {}), ("5 samples", {"samples": 5})):
        log = Logging(start, "replay", options=options)
        yield from plan.learn(condition, log, SLU_LEARNERS)
        if plan.learners is None:
            yield condition, f"{DEFAULT_LEARNER}, no augmentation", Learned(log, DEFAULT_LEARNER, {"augmentation": 0})
            yield condition, "positive, augmented", Learned(log, "positive", {"augmentation": AUGMENTATION})
            yield condition, ALL_LABELS, plan.start(None)


def _slu_argmax(plan: Plan) -> Iterator[Cell]:
    log = Logging(plan.start(LABELLED_UTTERANCES), "replay")
    yield from plan.learn("argmax", log, SLU_LEARNERS)
    if plan.learners is None:
        yield "argmax", ALL_LABELS, plan.start(None)


def _slu_noise(plan: Plan) -> Iterator[Cell]:
    start = plan.start(LABELLED_UTTERANCES)
    logs = {f"{flips:.0%} flipped": Logging(start, "replay", flips) for flips in FLIP_RATES[:3]}
    logs["text detector"] = Logging(start, "replay", options={"feedback": "text"})
    for condition, log in logs.items():
        yield from plan.learn(condition, log, ("positive", DEFAULT_LEARNER))


def _slu_awkward(plan: Plan) -> Iterator[Cell]:
    whole = Logging(plan.start(LABELLED_UTTERANCES), "replay")
    usual = replace(whole, answers=AWKWARD_ANSWERS)
    logs = {
        "3 answers": replace(whole, answers=3),
        "100 answers": replace(whole, answers=100),
        "thumbs-down only": replace(usual, edit="negative only"),
        "thumbs-up only": replace(usual, edit="positive only"),
        "feedback shuffled": replace(usual, edit="shuffled"),
        "30% flipped": replace(usual, flips=0.3),
        "every propensity 1": replace(usual, edit="propensities of 1"),
        "no domain": replace(usual, edit="no domain"),
        "good agent (round 2)": replace(usual, agent=Learned(whole, DEFAULT_LEARNER)),
    }
    for condition, log in logs.items():
        yield from plan.learn(condition, log, [DEFAULT_LEARNER])


@dataclass(frozen=True)
class Suite:
    cells: Callable[[Plan], Iterator[Cell]]
    learners: Collection[str]
    task: str
    data: Sequence[str]
    seeds: int
    layout: tables.Layout
    simulates: bool = False
    """Whether the numbers of evaluated and of logged dialogs matter to it."""
    description: str = ""
    """The question that it answers."""


def _policy_suite(
    cells: Callable[[Plan], Iterator[Cell]], description: str, learners: Collection[str] = LEARNERS
) -> Suite:
    return Suite(
        cells,
        learners,
        "dialog",
        ["multiwoz21-2k"],
        5,
        tables.policy_tables,
        simulates=True,
        description=description,
    )


SUITES = {
    "policy-curve": _policy_suite(
        _curve,
        "How much feedback does a learner need? Each condition is a log of that many simulated dialogs. "
        "An exploring agent tries other acts now and then, and a greedy one always gives its best answer.",
    ),
    "policy-ablations": _policy_suite(
        _ablations, "What does each part of the default learner add? Each row leaves one out, on the same log."
    ),
    "policy-corpus": _policy_suite(
        _corpus,
        "What can be learned from a corpus alone, as in the BanditMatch paper? An answer is liked only if it equals "
        "the human's. A condition is the share of the dialogs that the starting agent imitates.",
    ),
    "policy-logs": _policy_suite(
        _logs, "Which learner makes the most of one log of simulated dialogs, in which the agent explored?"
    ),
    "policy-noise": _policy_suite(
        _noise, "How much does wrong feedback hurt? A condition is the share of the log's feedback that is reversed."
    ),
    "policy-rounds": _policy_suite(
        _rounds, "Does an agent go on improving? In each round, it is logged again and learns from that log."
    ),
    "policy-awkward": Suite(
        _awkward,
        LEARNERS,
        "dialog",
        ["town", "multiwoz21-2k"],
        5,
        tables.awkward_policy_tables,
        simulates=True,
        description="Does a log with little or nothing to teach make an agent worse? Each condition is such a log.",
    ),
    "policy-online": _policy_suite(
        _online, "How far do learners get that may talk to the simulated users, rather than read a log?", REWARDS
    ),
    "policy-schemas": Suite(
        _schemas,
        LEARNERS,
        "dialog",
        SCHEMA_DATA,
        3,
        tables.schema_table,
        simulates=True,
        description="Do the same settings serve other domains? Each condition is a log of that many simulated dialogs.",
    ),
    "slu-paper": Suite(
        _slu_paper,
        SLU_LEARNERS,
        "slu",
        ["snips", "top"],
        3,
        tables.slu_tables,
        description="What does feedback add to a model with 5% of the labels? It answers each other utterance once "
        "with its best answer (argmax), or five times by sampling.",
    ),
    "slu-argmax": Suite(
        _slu_argmax,
        SLU_LEARNERS,
        "slu",
        ["snips"],
        1,
        tables.slu_tables,
        description="Which way of sharing out the blame for a disliked answer works best? All learn from the same log.",
    ),
    "slu-noise": Suite(
        _slu_noise,
        SLU_LEARNERS,
        "slu",
        ["snips"],
        3,
        tables.slu_tables,
        description="How much does wrong feedback hurt? It is reversed at random, or read from what the user says "
        "next.",
    ),
    "slu-awkward": Suite(
        _slu_awkward,
        SLU_LEARNERS,
        "slu",
        ["snips"],
        5,
        tables.awkward_slu_tables,
        description="Does a log with little or nothing to teach make a model worse? Each condition is such a log.",
    ),
}
