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


def accuracy(intents, test):
    return 100 * np.mean([intent == utterance.intent for intent, utterance in zip(intents, test, strict=True)])


def accuracy_of(agent, test):
    return accuracy([answer.intent for answer in agent.tag([utterance.words for utterance in test])], test)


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


def trial(said, test, seed, max_turns, folder):
    transcripts = make_transcripts(said, seed, max_turns)
    labels, chats = transcripts.write(folder)
    bot = TfidfBot(*zip(*((utterance.text, utterance.intent) for utterance in transcripts.labelled), strict=True))
    start = backchannel.train(str(labels), out=folder / "start", seed=seed)
    thumbs = backchannel.import_log(chats, out=folder / "thumbs.parquet")
    both = backchannel.import_log(chats, out=folder / "both.parquet", feedback="text")
    accuracies = [
        accuracy([intent for intent, _ in bot.answer([utterance.text for utterance in test])], test),
        accuracy_of(start, test),
        accuracy_of(backchannel.train_from_log(thumbs, start, out=folder / "thumbs", seed=seed), test),
        accuracy_of(backchannel.train_from_log(both, start, out=folder / "both", seed=seed), test),
    ]
    return [
        f"{len(transcripts.turns):,}",
        str(sum(turn.thumb is not None for turn in transcripts.turns)),
        *(f"{value:.2f}" for value in accuracies),
        *(f"{value:.2f}" for value in detector_scores(both, transcripts.turns)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", choices=["clinc150", "snips"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--turns", type=int, help="The log's length. By default, users say every training utterance.")
    parser.add_argument("--validation", action="store_true", help="Score on the validation set, for tuning.")
    options = parser.parse_args()
    lines = []
    for data in options.data:
        said, test = parts_of(data, options.validation)
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                lines.append([data, str(seed), *trial(said, test, seed, options.turns, Path(scratch))])
    models = ["Bot", "Start", "Thumbs alone", "Thumbs and reactions"]
    print(markdown_table(["Data", "Seed", "Turns", "Thumbs", *models, "Precision", "Recall", "Liked and right"], lines))


if __name__ == "__main__":
    with keeping_vectors():  # so that each utterance is encoded once
        main()
