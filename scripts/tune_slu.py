"""Judge settings of the SLU learners, on snips or top.

    python scripts/tune_slu.py snips '{"learning_rate": 0.003}' '{"learning_rate": 0.008}'

Only 5% of the labels exist for a learner, so settings are judged on held-out feedback: the logging policy gives 60
widely sampled answers to each of 2,000 utterances that are kept out of the log, and a model scores where its own
answer is one that was liked. No published table uses this seed.
"""

import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import backchannel
from backchannel.agents.learners.slu.registry import LEARNERS
from backchannel.feedback.logs.format import Manifest, write_log
from backchannel.simulator.follow_ups import Reactions
from backchannel.tasks.slu import replay

SEED = 1000
HELD_OUT = 2000


def log_answers(agent, utterances, samples, out):
    rows = replay.replay_rows(
        agent, utterances, samples, Reactions(backchannel.load_detector("reference"), backchannel.Users()), SEED
    )
    return write_log(out, Manifest(task="slu", agent="start", detector="reference"), rows)


def liked_answers(agent, utterances, out):
    bolder = backchannel.load_agent(agent.name)
    for name, parameter in bolder.network.named_parameters():
        parameter.data *= 1 if name.startswith("encoders") else 0.6
    table = log_answers(bolder, utterances, 60, out).read()
    liked = table.filter(table["feedback"]).to_pylist()
    return {(tuple(row["words"]), row["domain"], row["intent"], tuple(row["tags"])) for row in liked}


def judge(folder, data, candidates):
    start = backchannel.train(data, out=folder / "start", labelled=0.05, seed=SEED)
    rest = replay.unlabelled_part(start, backchannel.load_slu_data(data))
    rest = [rest[row] for row in np.random.default_rng(0).permutation(len(rest))]
    liked = liked_answers(start, rest[:HELD_OUT], folder / "held")
    log = log_answers(start, rest[HELD_OUT:], None, folder / "log")

    for learner, settings in itertools.product(LEARNERS, candidates):
        agent = backchannel.train_from_log(
            log, start, out=folder / "a", learner=learner, settings=settings, seed=SEED, force=True
        )
        share = np.mean([answer in liked for answer in agent.tag([u.words for u in rest[:HELD_OUT]])])
        print(f"{learner:12} {share:.3f} {settings}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        judge(Path(scratch), sys.argv[1], [json.loads(text) for text in sys.argv[2:]] or [{}])
