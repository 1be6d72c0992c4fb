"""The default SLU model on CLINC150: its accuracy, its calibration, and whether it knows what is out of scope.

    python scripts/clinc150.py [SEED ...]

The start has five labels an intent. A TF-IDF assistant with the same labels answers the rest of the train part, and the
log has its best intents, with no confidences. Either all of them have a true thumb, or only 170.
"""

import csv
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from transcripts import TfidfBot, make_transcripts

import backchannel
from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.data.clinc import clinc150_parts

FEW_THUMBS = 170
BINS = 15
MIN_CONFIDENCE = 0.5
COLUMNS = ("Accuracy", "Calibration error", "Out-of-scope AUC", "Out of scope, refused", "In scope, refused")


def calibration_error(confidences, is_right):
    """The mean gap between confidence and accuracy, over bins of equal size."""
    bins = np.array_split(np.argsort(confidences), BINS)
    return sum(abs((confidences[rows] - is_right[rows]).sum()) for rows in bins) / len(confidences)


def measure(agent, parts):
    answers = backchannel.predict(agent, [utterance.text for utterance in parts["test"]])
    strays = backchannel.predict(agent, [utterance.text for utterance in parts["oos_test"]])
    is_right = np.array([answer.intent == label.intent for answer, label in zip(answers, parts["test"], strict=True)])
    inside = np.array([answer.confidence for answer in answers])
    outside = np.array([answer.confidence for answer in strays])
    auc = roc_auc_score([1] * len(inside) + [0] * len(outside), np.concatenate([inside, outside]))
    refused = [(confidences < MIN_CONFIDENCE).mean() for confidences in (outside, inside)]
    return 100 * np.array([is_right.mean(), calibration_error(inside, is_right), auc, *refused])


def write_log(path, labelled, requests, n_thumbs, seed):
    bot = TfidfBot([utterance.text for utterance in labelled], [utterance.intent for utterance in labelled])
    answers = bot.answer([request.text for request in requests])
    rated = set(random.Random(seed).sample(range(len(requests)), n_thumbs))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "intent", "feedback"])
        for row, (request, (intent, _)) in enumerate(zip(requests, answers, strict=True)):
            writer.writerow([request.text, intent, int(intent == request.intent) if row in rated else ""])
    return backchannel.import_log(path, out=path.with_suffix(".parquet"))


def models(folder, parts, seed):
    transcripts = make_transcripts(parts["train"], seed, max_turns=0)
    labels, _ = transcripts.write(folder)
    start = backchannel.train(str(labels), out=folder / "start", seed=seed)
    yield "Five labels an intent", start
    labelled = set(transcripts.labelled)
    requests = [utterance for utterance in parts["train"] if utterance not in labelled]
    for name, n_thumbs in (("every turn rated", len(requests)), (f"{FEW_THUMBS} turns rated", FEW_THUMBS)):
        log = write_log(folder / f"{n_thumbs}.csv", transcripts.labelled, requests, n_thumbs, seed)
        yield f"After the log, {name}", backchannel.train_from_log(log, start, out=folder / str(n_thumbs), seed=seed)
    yield "All labels", backchannel.train("clinc150", out=folder / "all", seed=seed)


@keeping_vectors()
def main(seeds):
    parts = clinc150_parts()
    figures = {}
    for seed in seeds:
        with tempfile.TemporaryDirectory() as scratch:
            for name, agent in models(Path(scratch), parts, seed):
                seconds = time.process_time()
                figures.setdefault(name, []).append(measure(agent, parts))
                print(f"Seed {seed}, {name}, at {seconds:.0f} s of CPU:", figures[name][-1].round(1), file=sys.stderr)
    print("| Model |", " | ".join(COLUMNS), "|\n|" + " --- |" * (1 + len(COLUMNS)))
    for name, rows in figures.items():
        print(f"| {name} |", " | ".join(f"{mean:.1f}" for mean in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2])
