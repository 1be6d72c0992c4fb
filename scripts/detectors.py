"""How well the detectors find bad turns.

python scripts/detectors.py simulated   # against simulated users' true opinions; needs multiwoz21-2k
python scripts/detectors.py people      # against people's ratings; needs uss
python scripts/detectors.py threshold   # the rephrasing threshold of `text`, on a tuning seed
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

import backchannel
from backchannel.eval.text_tables import markdown_table
from backchannel.feedback.detectors import text
from backchannel.feedback.detectors.conversations import read_conversations
from backchannel.simulator.user_presets import PRESETS

DATA = "multiwoz21-2k"
DIALOGS = {"acts": 20_000, "text": 300, "oracle": 1000}


def on_negatives(bad, flagged):
    return [f"{value:.3f}" for value in precision_recall_fscore_support(bad, flagged, average="binary")[:3]]


def logged(agent, folder, **options):
    table = backchannel.log_dialogs(agent, DATA, out=folder / "log", force=True, **options).read()
    return ~table["truth_feedback"].to_numpy(), ~table["feedback"].to_numpy()


def simulated(folder):
    agent = backchannel.train(DATA, out=folder / "agent", labelled=843)
    lines = []
    for name, dialogs in DIALOGS.items():
        detector = backchannel.load_detector(name)
        for users in PRESETS:
            bad, flagged = logged(agent, folder, dialogs=dialogs, feedback=detector, users=users)
            lines.append([name, users, f"{len(bad):,}", *on_negatives(bad, flagged), f"{flagged[~bad].mean():.3f}"])
    print(markdown_table(["Detector", "Users", "Turns", "Precision", "Recall", "F1", "Good turns flagged"], lines))


def threshold(folder):
    agent = backchannel.train(DATA, out=folder / "agent", labelled=843, seed=1000)
    detector = text.TextDetector()
    for text.REPHRASING in (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9):
        print(text.REPHRASING, on_negatives(*logged(agent, folder, dialogs=200, feedback=detector, seed=1000)))


def people(_):
    turns = list(read_conversations("uss"))
    detector = text.TextDetector()
    wordings = [turn.wording for turn in turns]
    bad = np.array([turn.rating <= text.DISSATISFIED for turn in turns])
    dialogs = np.unique([turn.dialog for turn in turns], return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(dialogs.max() + 1)[dialogs] % 5
    features = detector.features(wordings)
    margins = np.zeros(len(turns))
    unfitted = ~detector.detect(backchannel.Exchange(np.zeros(len(turns)), text=wordings))
    for fold in range(5):
        detector.fit([turn for turn, own in zip(turns, folds, strict=True) if own != fold])
        margins[folds == fold] = features[folds == fold] @ detector.fitted.weights - detector.fitted.threshold
    ranking = [f"{measure(bad, margins):.3f}" for measure in (roc_auc_score, average_precision_score)]
    lines = [
        ["fitted", *ranking, *on_negatives(bad, margins >= 0)],
        ["not fitted", "", "", *on_negatives(bad, unfitted)],
    ]
    print(markdown_table(["text", "ROC AUC", "Average precision", "Precision", "Recall", "F1"], lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"simulated": simulated, "people": people, "threshold": threshold}[sys.argv[1]](Path(scratch))
