"""Does our simulator rank agents as the real ConvLab-2 does? Needs multiwoz21-2k and BACKCHANNEL_CONVLAB2.

python scripts/convlab2_agreement.py [RUNS]    # the folder of `backchannel bench`, whose agents it reuses
"""

import sys
from pathlib import Path

from scipy import stats

import backchannel
from backchannel.eval.bench.digests import data_checksums
from backchannel.eval.bench.runner import Runner
from backchannel.eval.bench.running import run_locally
from backchannel.eval.bench.trials import Learned, Logging, Online, Start
from backchannel.eval.text_tables import markdown_table

DATA = "multiwoz21-2k"
START = Start(DATA, 843, 0)
TRAINED = {
    **{f"{count} labelled dialogs": Start(DATA, count, 0) for count in (50, 100)},
    "200 labelled dialogs": Start(DATA, 0.1, 0),
    "400 labelled dialogs": Start(DATA, 400, 0),
    "843 labelled dialogs": START,
    **{learner: Learned(Logging(START, 100_000), learner) for learner in ("positive", "banditmatch", "blame")},
    "ppo": Online(START, "ppo"),
}

if __name__ == "__main__":
    runner = Runner(Path(sys.argv[1] if sys.argv[1:] else "runs"), data_checksums([DATA]), 10_000, 0)
    run_locally(runner, TRAINED.values(), 1, progress=True)
    agents = {name: name for name in ("silent", "random", "recite", "expert")} | {
        n: runner.agent_path(t) for n, t in TRAINED.items()
    }
    lines = []
    pairs = []
    for name, agent in agents.items():
        ours, theirs = (
            backchannel.evaluate(agent, DATA, scoring="convlab2", user=user) for user in ("agenda", "convlab2")
        )
        pairs.append((ours.mean("success"), theirs.mean("success")))
        causes = ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in theirs.failures.items())
        lines.append(
            [name, *(f"{100 * r.mean('success'):.1f} / {r.mean('inform_f1'):.3f}" for r in (ours, theirs)), causes]
        )
    print(markdown_table(["Agent", "Our user", "ConvLab-2", "Its failures there"], lines))
    print(f"\nThe rank correlation of success is {stats.spearmanr(*zip(*pairs, strict=True)).statistic:.3f}.")
