"""What `report` and `export` are worth, measured against true labels that neither is given.

python scripts/your_logs.py causes [SEED ...]               # the report's causes, on a replay of SNIPS
python scripts/your_logs.py examples clinc150 [SEED ...]    # a TF-IDF assistant, trained again on the export; or snips
"""

import csv
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from transcripts import TfidfBot, make_transcripts

import backchannel
from backchannel.agents.slu.kept_vectors import keeping_vectors
from backchannel.data.utterances import Utterance, plain_text
from backchannel.delimited import write_csv
from backchannel.eval.bench.log_edits import draw_answers
from backchannel.eval.report.suspect_turns import CAUSES
from backchannel.eval.text_tables import markdown_table
from backchannel.feedback.logs.slu_turns import logged_turns
from backchannel.simulator.follow_ups import describe_answer

SEEDS = (0, 1, 2)
REPLAY_LABELS = 130
REPLAY_TURNS = 3000
FALSE_ALARMS = 0.1
TRANSCRIPT_TURNS = 4000


def true_cause(row: dict) -> str:
    domain, intent, *tags = row["truth_label"]
    if intent != row["intent"]:
        return "intent"
    if domain != row["domain"]:
        return "domain"
    return "slots" if tags != row["tags"] else "nothing wrong"


def is_true_label(answer: str | None, row: dict) -> bool:
    domain, intent, *tags = row["truth_label"]
    truth = describe_answer(Utterance(tuple(row["words"]), domain, intent, tuple(tags)))
    return plain_text(answer or "") == plain_text(truth)


def count_causes(seed: int, folder: Path) -> tuple[Counter, list[bool]]:
    """Suspect turns by the report's cause, the true one, and whether the suggestion is the true label.

    Also whether each exported example has the true label.
    """
    start = backchannel.train("snips", labelled=REPLAY_LABELS, seed=seed, out=folder / "start")
    noise = backchannel.Noise(false_alarms=FALSE_ALARMS)
    log = draw_answers(backchannel.log_replay(start, out=folder / "log", noise=noise, seed=seed), REPLAY_TURNS, seed)
    better = backchannel.train_from_log(log, start, seed=seed, out=folder / "better")
    rows = {row["episode"]: row for row in log.read().to_pylist()}
    counts = Counter()
    for turn in backchannel.report(log, better).turns:
        row = rows[turn.row]
        counts[turn.confusion.cause, true_cause(row), is_true_label(turn.suggestion, row)] += 1
    by_text = {row["text"].strip(): row for row in rows.values()}
    exported = backchannel.export_examples(log, better, to="rasa", out=folder / "more.yml").utterances
    return counts, [is_true_label(describe_answer(example), by_text[example.text]) for example in exported]


def causes(seeds: list[int]) -> None:
    counts = Counter()
    examples_are_right = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            own_counts, are_right = count_causes(seed, Path(folder))
        counts += own_counts
        examples_are_right += are_right
    truths = [truth for truth in ("intent", "domain", "slots", "nothing wrong") if any(truth in key for key in counts)]
    lines = []
    for cause in CAUSES:
        by_truth = [counts[cause, truth, True] + counts[cause, truth, False] for truth in truths]
        if total := sum(by_truth):
            n_right = sum(counts[cause, truth, True] for truth in truths)
            shares = [f"{count / total:.1%}" for count in (*by_truth, n_right)]
            lines.append([cause, f"{total:,}", *shares])
    header = ["The report's cause", "Turns", *(f"Truly: {truth}" for truth in truths), "Suggestion wholly right"]
    print(markdown_table(header, lines))
    print(f"\nOf {len(examples_are_right):,} exported examples, {np.mean(examples_are_right):.1%} are wholly right.")


def accuracy(examples: list[tuple[str, str]], test: list[Utterance]) -> float:
    answers = TfidfBot(*zip(*examples, strict=True)).answer([utterance.text for utterance in test])
    return 100 * float(np.mean([intent == one.intent for (intent, _), one in zip(answers, test, strict=True)]))


def retrain(name: str, seed: int, folder: Path) -> dict[str, float]:
    """The assistant's accuracy on the test set, with its own labels and with each kind of further examples."""
    data = backchannel.load_slu_data(name)
    transcripts = make_transcripts(data.train, seed, TRANSCRIPT_TURNS)
    _, chats = transcripts.write(folder)
    labelled = [(utterance.text, utterance.intent) for utterance in transcripts.labelled]
    write_csv(folder / "labels.csv", ["text", "intent"], labelled)  # the assistant knows no slots

    start = backchannel.train(str(folder / "labels.csv"), seed=seed, out=folder / "start")
    log = backchannel.import_log(chats, feedback="text", out=folder / "log")
    better = backchannel.train_from_log(log, start, seed=seed, out=folder / "better")
    backchannel.export_examples(log, better, to="csv", out=folder / "more.csv")

    with (folder / "more.csv").open(encoding="utf-8", newline="") as file:
        exported = [(row["text"], row["intent"]) for row in csv.DictReader(file)]
    liked = [row for row in log.read().to_pylist() if row["feedback"]]
    further = {
        "Its own labels": [],
        "With the thumbs up": [(row["text"], row["intent"]) for row in liked if row["source"] == "thumb"],
        "With the clearly liked turns": [(turn.text, turn.intent) for turn in logged_turns(log) if turn.clear_feedback],
        "With all liked turns": [(row["text"], row["intent"]) for row in liked],
        "With the export": exported,
    }
    figures = {title: accuracy(labelled + list(dict.fromkeys(more)), data.test) for title, more in further.items()}
    truths = {turn.text.strip(): turn.true_intent for turn in transcripts.turns if turn.true_intent}
    requests = [intent == truths[text] for text, intent in exported if text in truths]
    return figures | {
        "Examples": len(exported),
        "Of them thanks or complaints": len(exported) - len(requests),
        "Of the others, % right": 100 * float(np.mean(requests)),
    }


def examples(name: str, seeds: list[int]) -> None:
    lines = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            figures = retrain(name, seed, Path(folder))
        cells = [f"{figure:,}" if isinstance(figure, int) else f"{figure:.1f}" for figure in figures.values()]
        lines.append([name, str(seed), *cells])
    print(markdown_table(["Data", "Seed", *figures], lines))


if __name__ == "__main__":
    with keeping_vectors():
        if sys.argv[1:2] == ["causes"]:
            causes([*map(int, sys.argv[2:] or SEEDS)])
        elif sys.argv[1:2] == ["examples"] and sys.argv[2:]:
            examples(sys.argv[2], [*map(int, sys.argv[3:] or SEEDS)])
        else:
            sys.exit(__doc__)
