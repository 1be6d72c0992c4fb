"""Choose each learner's settings, by strict success x Inform F1 on tuning seeds.

    python scripts/tune.py supervised    # prints the grid for the starting agent
    python scripts/tune.py learners      # rewrites backchannel/agents/learners/dialog/tuned.py
    python scripts/tune.py online        # rewrites backchannel/agents/learners/online/tuned.py

The online baselines are chosen by success alone, which is all that their rewards are about.
Every learner gets the same number of candidates. No published table uses these seeds or their goals.
"""

import argparse
import itertools
import pprint
import statistics
from pathlib import Path

from backchannel.agents.learners.config import DEFAULT_LEARNER
from backchannel.agents.learners.dialog import tuned
from backchannel.agents.learners.dialog.registry import LEARNERS
from backchannel.agents.learners.online import tuned as tuned_online
from backchannel.agents.learners.online.rewards import REWARDS
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.running import run_locally
from backchannel.eval.bench.trials import Learned, Logging, Online, Start
from backchannel.tasks.dialog.paper import LABELLED_DIALOGS

DATA = "multiwoz21-2k"
FIRST_SEED = 1000
PROTOCOLS = {"explored": (100_000, 1), "greedy": ("replay", 2)}  # the log, and how many seeds
RATES = {"explored": (1e-3, 4e-3), "greedy": (1e-4, 1e-3)}
TUNED_LEARNERS = [name for name in LEARNERS if name != DEFAULT_LEARNER and "-no-" not in name]
"""The default learner has one set of settings for all logs, and an ablation has those of its full method."""


def grid(**options):
    return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]


def candidates(learner, protocol):
    """Six for each learner: two values of one setting, times three of the one that matters most to it."""
    rates = RATES[protocol]
    if learner == "positive":
        return grid(learning_rate=rates, max_steps=(100, 500, 2000))
    if learner == "fixmatch":
        return grid(learning_rate=rates, pseudo_weight=(0.1, 1, 3))
    if learner == "ips":
        return grid(learning_rate=rates, max_ratio=(1.5, 5, 20))
    if learner == "banditnet":
        return grid(learning_rate=rates, baseline=(0.1, 0.3, 0.5))
    return grid(learning_rate=rates, kl_weight=(0.01, 0.1, 1))


def best_of(runner, name, options, by_success=False):
    """`options` pairs each candidate with its trials."""
    scored = []
    for settings, trials in options:
        results = [runner.results(trial)[0] for trial in trials]
        success, f1 = (
            statistics.fmean(result.mean(metric) for result in results) for metric in ("success", "inform_f1")
        )
        print(f"{name:28} success {success:.3f}  Inform F1 {f1:.3f}  product {success * f1:.3f}  {settings}")
        scored.append((success if by_success else success * f1, settings))
    return max(scored, key=lambda pair: pair[0])[1]


def starts(n_seeds, settings=None):
    return [Start(DATA, LABELLED_DIALOGS, FIRST_SEED + seed, settings or {}) for seed in range(n_seeds)]


def tune_supervised(runner):
    options = [
        (settings, starts(4, settings)) for settings in grid(positive_weight=(1, 1.5, 2, 5), epochs=(20, 32, 50, 75))
    ]
    run_locally(runner, [trial for _, trials in options for trial in trials], None, progress=True)
    print("Best:", best_of(runner, "supervised", options))


def tune_learners(runner):
    options = {
        (protocol, learner): [
            (settings, [Learned(Logging(start, log), learner, settings) for start in starts(n_seeds)])
            for settings in candidates(learner, protocol)
        ]
        for protocol, (log, n_seeds) in PROTOCOLS.items()
        for learner in TUNED_LEARNERS
    }
    run_locally(runner, [trial for pairs in options.values() for _, trials in pairs for trial in trials], None, True)
    chosen = {protocol: {} for protocol in PROTOCOLS}
    for (protocol, learner), pairs in options.items():
        chosen[protocol][learner] = best_of(runner, f"{protocol} {learner}", pairs)
    rewrite(tuned, chosen)


def online_candidates(learner):
    if learner == "gdpl":
        return [{"learning_rate": 2e-5}, *grid(learning_rate=(1e-4, 1e-3), entropy_weight=(0.003,))]
    return grid(learning_rate=(2e-5, 1e-4, 1e-3))


def tune_online(runner):
    options = {
        learner: [(settings, [Online(*starts(1), learner, settings)]) for settings in online_candidates(learner)]
        for learner in REWARDS
    }
    run_locally(runner, [trial for pairs in options.values() for _, trials in pairs for trial in trials], None, True)
    rewrite(
        tuned_online,
        {learner: best_of(runner, learner, pairs, by_success=True) for learner, pairs in options.items()},
    )


def rewrite(module, chosen):
    head = Path(module.__file__).read_text().partition(" = ")[0]
    Path(module.__file__).write_text(f"{head} = {pprint.pformat(chosen, width=110, sort_dicts=False)}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["supervised", "learners", "online"])
    parser.add_argument("--out", type=Path, default=Path("runs"))
    arguments = parser.parse_args()
    tune = {"supervised": tune_supervised, "learners": tune_learners, "online": tune_online}[arguments.what]
    tune(Runner(arguments.out, data_checksums([DATA]), 5000, FIRST_SEED))
