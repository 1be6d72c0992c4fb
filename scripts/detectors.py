"""How well the detectors find bad turns.

python scripts/detectors.py marked FILE...   # on transcripts whose column `right` marks system turns with 1 or 0
python scripts/detectors.py simulated        # against simulated users' true opinions; needs multiwoz21-2k
python scripts/detectors.py people           # against people's ratings; needs uss
"""

import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

import backchannel
from backchannel.eval.text_tables import markdown_table
from backchannel.feedback.detectors import fitted
from backchannel.feedback.detectors.conversations import read_conversations
from backchannel.simulator.user_presets import PRESETS
from backchannel.tabular import read_rows

DATA = "multiwoz21-2k"
DIALOGS = {"acts": 20_000, "text": 2000, "oracle": 1000}


def on_negatives(bad, flagged):
    return [f"{value:.3f}" for value in precision_recall_fscore_support(bad, flagged, average="binary")[:3]]


def logged(agent, folder, **options):
    table = backchannel.log_dialogs(agent, DATA, out=folder / "log", force=True, **options).read()
    return ~table["truth_feedback"].to_numpy(), ~table["feedback"].fill_null(True).to_numpy()


def marks_of(file):
    """Whether each marked system turn was right, by its dialog and the number of the user turn that follows it."""
    user_turns = Counter()
    marks = {}
    for row in read_rows(Path(file)):
        dialog = row.name("dialog")
        if row.word("speaker") == "user":
            user_turns[dialog] += 1
        elif row.has("right"):
            marks[dialog, user_turns[dialog]] = row.flag("right")
    return marks


def half_of(dialog):
    """The detector's phrases and weights were written with only the tuning half in view."""
    return "held out" if zlib.crc32(dialog.encode()) % 2 else "tuning"


def marked(_, *files):
    lines = []
    for file in files:
        found = {(row["dialog"], row["turn"]): row for row in backchannel.detect_feedback(file)}
        marks = marks_of(file)
        for half in ("tuning", "held out"):
            turns = [turn for turn in marks if half_of(turn[0]) == half]
            bad = np.array([not marks[turn] for turn in turns])
            # A turn with no feedback isn't flagged, so abstaining costs recall.
            rows = [found.get(turn, {"feedback": None, "probability": 0.5}) for turn in turns]
            flagged = np.array([row["feedback"] == 0 for row in rows])
            unrated = np.mean([row["feedback"] is None for row in rows])
            probabilities = np.array([row["probability"] for row in rows])
            shares = [f"{value:.3f}" for value in (unrated, np.mean((probabilities - ~bad) ** 2))]
            lines.append(
                [Path(file).name, half, f"{len(bad):,}", f"{bad.sum():,}", *on_negatives(bad, flagged), *shares]
            )
    print(markdown_table(["File", "Half", "Turns", "Bad", "Precision", "Recall", "F1", "Abstains", "Brier"], lines))


def simulated(folder):
    agent = backchannel.train(DATA, out=folder / "agent", labelled=843)
    lines = []
    for name, dialogs in DIALOGS.items():
        detector = backchannel.load_detector(name)
        for users in PRESETS:
            bad, flagged = logged(agent, folder, dialogs=dialogs, feedback=detector, users=users)
            lines.append([name, users, f"{len(bad):,}", *on_negatives(bad, flagged), f"{flagged[~bad].mean():.3f}"])
    print(markdown_table(["Detector", "Users", "Turns", "Precision", "Recall", "F1", "Good turns flagged"], lines))


def ranking(bad, scores):
    return [f"{measure(bad, scores):.3f}" for measure in (roc_auc_score, average_precision_score)]


def people(_):
    turns = list(read_conversations("uss"))
    detector = fitted.FittedDetector()
    wordings = [turn.wording for turn in turns]
    bad = np.array([turn.rating <= fitted.DISSATISFIED for turn in turns])
    dialogs = np.unique([turn.dialog for turn in turns], return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(dialogs.max() + 1)[dialogs] % 5
    features = detector.features(wordings)
    margins = np.zeros(len(turns))
    exchange = backchannel.Exchange(np.zeros(len(turns)), text=wordings)
    default = backchannel.load_detector("text")
    for fold in range(5):
        detector.fit([turn for turn, own in zip(turns, folds, strict=True) if own != fold])
        margins[folds == fold] = features[folds == fold] @ detector.fitted.weights - detector.fitted.threshold
    lines = [
        ["fitted", *ranking(bad, margins), *on_negatives(bad, margins >= 0)],
        [
            "not fitted",
            *ranking(bad, -default.probabilities(exchange)),
            *on_negatives(bad, default.detect(exchange) == 0),
        ],
    ]
    print(markdown_table(["text", "ROC AUC", "Average precision", "Precision", "Recall", "F1"], lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"marked": marked, "simulated": simulated, "people": people}[sys.argv[1]](Path(scratch), *sys.argv[2:])
