"""Whether detected reactions add to thumbs, in the log of somebody else's assistant. `transcripts.py` makes the log.

python scripts/thumbs_and_reactions.py clinc150 snips             # seeds 0 to 2, on the test sets
python scripts/thumbs_and_reactions.py snips --seeds 1000 1001 --validation
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_fscore_support
from transcripts import TfidfBot, make_transcripts

import backchannel
from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.data.catalog import locate
from backchannel.data.clinc import clinc150_parts
from backchannel.data.slu_files import read_utterances
from backchannel.data.utterances import resplit
from backchannel.eval.text_tables import markdown_table


def parts_of(data, on_validation):
    """The utterances that users say, and those that models are scored on."""
    if not on_validation:
        loaded = backchannel.load_slu_data(data)
        return loaded.train, loaded.test
    if data == "clinc150":
        parts = clinc150_parts()
        return parts["train"], parts["val"]
    return [list(map(resplit, read_utterances(locate(data) / part))) for part in ("train", "valid")]


def accuracy(model, utterances):
    if isinstance(model, TfidfBot):
        intents = [intent for intent, _ in model.answer([utterance.text for utterance in utterances])]
    else:
        intents = [answer.intent for answer in model.tag([utterance.words for utterance in utterances])]
    return 100 * np.mean([intent == utterance.intent for intent, utterance in zip(intents, utterances, strict=True)])


def detector_scores(log, turns):
    """On turns with a reply and no thumb: precision and recall for wrong answers, and precision for right ones."""
    rows = log.read(["feedback", "follow_up"]).to_pylist()
    pairs = [
        (turn.is_right, row["feedback"])
        for turn, row in zip(turns, rows, strict=True)
        if turn.true_intent is not None and turn.thumb is None and row["follow_up"] is not None
    ]
    wrong = [not is_right for is_right, _ in pairs]
    flagged = [feedback is False for _, feedback in pairs]
    precision, recall, _, _ = precision_recall_fscore_support(wrong, flagged, average="binary")
    return precision, recall, np.mean([is_right for is_right, feedback in pairs if feedback])


def trial(pool, test, seed, max_turns, folder):
    """A line of accuracies for each set that is scored on, and one of the detector's scores."""
    transcripts = make_transcripts(pool, seed, max_turns)
    labels, chats = transcripts.write(folder)
    thumbs = backchannel.import_log(chats, out=folder / "thumbs.parquet")
    both = backchannel.import_log(chats, out=folder / "both.parquet", feedback="text")
    start = backchannel.train(str(labels), out=folder / "start", seed=seed)
    labelled_texts = [utterance.text for utterance in transcripts.labelled]
    models = [
        TfidfBot(labelled_texts, [utterance.intent for utterance in transcripts.labelled]),
        start,
        backchannel.train_from_log(thumbs, start, out=folder / "a", seed=seed, settings={"rephrasings": False}),
        backchannel.train_from_log(thumbs, start, out=folder / "b", seed=seed),
        backchannel.train_from_log(both, start, out=folder / "c", seed=seed),
    ]
    # SNIPS's test set is too small to show a fraction of a point, so the utterances that nobody said are scored too.
    said = "\n".join([*labelled_texts, *(turn.text for turn in transcripts.turns)])
    unsaid = [utterance for utterance in pool if utterance.text not in said]
    accuracies = [
        [f"{name} ({len(utterances):,})", *(f"{accuracy(model, utterances):.2f}" for model in models)]
        for name, utterances in (("test", test), ("unsaid", unsaid))
        if utterances
    ]
    n_thumbs = sum(turn.thumb is not None for turn in transcripts.turns)
    scores = [f"{value:.2f}" for value in detector_scores(both, transcripts.turns)]
    return accuracies, [f"{len(transcripts.turns):,}", str(n_thumbs), *scores]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", choices=["clinc150", "snips"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--turns", type=int, default=3400, help="The log's length. 3,400 turns get about 150 thumbs.")
    parser.add_argument("--validation", action="store_true", help="Score on the validation set, for tuning.")
    options = parser.parse_args()
    accuracy_lines = []
    detector_lines = []
    for data in options.data:
        pool, test = parts_of(data, options.validation)
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                accuracies, scores = trial(pool, test, seed, options.turns, Path(scratch))
            accuracy_lines += [[data, str(seed), *line] for line in accuracies]
            detector_lines.append([data, str(seed), *scores])
    models = ["Bot", "Start", "Thumbs", "Thumbs, rephrasings", "Thumbs, rephrasings, detector"]
    print(markdown_table(["Data", "Seed", "Scored on", *models], accuracy_lines), end="\n\n")
    print(markdown_table(["Data", "Seed", "Turns", "Thumbs", "Precision", "Recall", "Liked and right"], detector_lines))


if __name__ == "__main__":
    with keeping_vectors():  # so that each utterance is encoded once
        main()
