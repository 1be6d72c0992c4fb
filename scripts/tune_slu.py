"""Judge settings of an SLU learner on snips or top, on 2,500 training utterances that nothing is trained on.

    python scripts/tune_slu.py snips blame '{}' '{"stages": 1}' '{"max_weight": 1}' '{"augmentation": 0}'

The start has 5% of the labels, and the log has its best answer to each other utterance. No table uses this seed.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import backchannel
from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.tasks.slu.paper import LABELLED_UTTERANCES

SEED = 1000
HELD_OUT = 2500


def split(name, folder):
    """Write the training part as a data set of its own. Returns how many labels its start gets."""
    utterances = backchannel.load_slu_data(name).train
    order = np.random.default_rng(0).permutation(len(utterances))
    folder.mkdir()
    for part, rows in (("test", order[:HELD_OUT]), ("train", order[HELD_OUT:])):
        lines = [json.dumps(utterances[row]._asdict()) + "\n" for row in rows]
        (folder / f"{part}.jsonl").write_text("".join(lines), encoding="utf-8")
    return round(LABELLED_UTTERANCES * len(utterances))


def report(name, agent, data):
    print(f"{100 * backchannel.evaluate(agent, data).mean('semantic_accuracy'):.1f} {name}", flush=True)


@keeping_vectors()
def judge(folder, name, learner, candidates):
    labelled = split(name, folder / "data")
    data = str(folder / "data")
    start = backchannel.train(data, out=folder / "start", labelled=labelled, seed=SEED)
    report("start", start, data)
    log = backchannel.log_replay(start, data, out=folder / "log", seed=SEED)
    for settings in candidates:
        options = {"learner": learner, "settings": settings, "seed": SEED, "force": True}
        better = backchannel.train_from_log(log, start, out=folder / "better", **options)
        report(f"{learner} {settings}", better, data)


if __name__ == "__main__":
    name, learner, *candidates = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        judge(Path(scratch), name, learner, [json.loads(text) for text in candidates] or [{}])
