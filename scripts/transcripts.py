"""Transcripts of somebody else's assistant, made from a public data set, for experiments on imported logs.

The assistant is TF-IDF with logistic regression, trained on a few labels, and always gives its best intent. Its users
are simulated, but all their words are people's: a request is a training utterance, a rephrasing is another one of the
same intent, and complaints and thanks are CLINC150's utterances of the intents `no`, `cancel` and `thank_you`.

python scripts/transcripts.py clinc150 FOLDER [SEED]   # writes labels.jsonl and chats.csv
"""

import csv
import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import backchannel
from backchannel.data.clinc import clinc150_parts
from backchannel.data.utterances import Utterance

LABELS_PER_INTENT = 5
THUMB_RATE = 0.05

# What a user does next, and how often. Some reactions mislead, such as thanks for a wrong answer.
AFTER_WRONG = {"nothing": 0.42, "rephrase": 0.30, "complain": 0.15, "complain and rephrase": 0.08, "thank": 0.05}
AFTER_RIGHT = {"nothing": 0.77, "rephrase": 0.05, "complain": 0.03, "thank": 0.15}
GOING_ON = 0.6
"""The probability that a user who is done with one request makes another."""
SAME_DOMAIN = 0.5
"""The probability that the next request is drawn from the last one's domain, and not from all."""

_COMPLAINING_INTENTS = ("no", "cancel")
_THANKING_INTENTS = ("thank_you",)
_RESPONSES = ("Here is what I have for {}.", "OK, {}.", "Sure, I can help with {}.", "Let me take care of that: {}.")
_COLUMNS = ("dialog", "speaker", "text", "intent", "confidence", "feedback")


class TfidfBot:
    def __init__(self, texts: Sequence[str], intents: Sequence[str]) -> None:
        vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        self._model = make_pipeline(vectorizer, LogisticRegression(C=100, max_iter=300)).fit(texts, intents)

    def answer(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        """The best intent for each text, and its probability."""
        probabilities = self._model.predict_proba(texts)
        intents = self._model.classes_[probabilities.argmax(axis=1)]
        return list(zip(intents.tolist(), probabilities.max(axis=1).tolist(), strict=True))


class Turn(NamedTuple):
    dialog: int
    text: str
    intent: str
    """The bot's."""
    confidence: float
    thumb: bool | None
    true_intent: str | None
    """None for a turn that only complains or thanks. The bot answers those too."""

    @property
    def is_right(self) -> bool:
        return self.intent == self.true_intent


@dataclass(frozen=True)
class Transcripts:
    labelled: list[Utterance]
    """What the bot was trained on."""
    turns: list[Turn]

    def write(self, folder: Path) -> tuple[Path, Path]:
        """The labels, and a table with a row for each utterance. Neither holds the true intent of a turn."""
        folder.mkdir(parents=True, exist_ok=True)
        labels = folder / "labels.jsonl"
        with labels.open("w", encoding="utf-8") as file:
            for words, domain, intent, tags in self.labelled:
                print(json.dumps({"words": words, "domain": domain, "intent": intent, "tags": tags}), file=file)
        chats = folder / "chats.csv"
        with chats.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(_COLUMNS)
            for number, turn in enumerate(self.turns):
                thumb = "" if turn.thumb is None else int(turn.thumb)
                response = _RESPONSES[number % len(_RESPONSES)].format(_in_words(turn.intent))
                writer.writerow([turn.dialog, "user", turn.text, turn.intent, f"{turn.confidence:.4f}", ""])
                writer.writerow([turn.dialog, "bot", response, "", "", thumb])
        return labels, chats


def _in_words(intent: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_/]", " ", intent).lower()


class _Users:
    """They use up a pool of utterances, each once."""

    def __init__(self, pool: dict[str, list[Utterance]], bot: TfidfBot, rng: random.Random) -> None:
        self._pool = pool
        self._bot = bot
        self._rng = rng
        clinc = clinc150_parts()["train"]
        self._complaints = [utterance.text for utterance in clinc if utterance.intent in _COMPLAINING_INTENTS]
        self._thanks = [utterance.text for utterance in clinc if utterance.intent in _THANKING_INTENTS]
        texts = [utterance.text for utterances in pool.values() for utterance in utterances]
        texts += self._complaints + self._thanks
        self._answers = dict(zip(texts, bot.answer(texts), strict=True))

    def dialog(self, number: int) -> Iterator[Turn]:
        """Empty once the pool is."""
        request = self._new_request(None)
        while request is not None:
            yield from self._pursue(number, request)
            if self._rng.random() >= GOING_ON:
                return
            request = self._new_request(request.domain if self._rng.random() < SAME_DOMAIN else None)

    def _new_request(self, domain: str | None) -> Utterance | None:
        stocks = [stock for stock in self._pool.values() if stock and domain in (None, stock[0].domain)]
        if not stocks:
            return None
        return self._rng.choices(stocks, weights=[len(stock) for stock in stocks])[0].pop()

    def _pursue(self, dialog: int, request: Utterance) -> Iterator[Turn]:
        text = request.text
        while True:
            turn = self._turn(dialog, text, request.intent)
            yield turn
            rates = AFTER_RIGHT if turn.is_right else AFTER_WRONG
            reaction = self._rng.choices(list(rates), weights=list(rates.values()))[0]
            if reaction in ("complain", "thank"):
                remarks = self._complaints if reaction == "complain" else self._thanks
                yield self._turn(dialog, self._rng.choice(remarks), None)
            if "rephrase" not in reaction or not self._pool[request.intent]:
                return
            text = self._pool[request.intent].pop().text
            if reaction == "complain and rephrase":
                text = f"{self._rng.choice(self._complaints)}, {text}"

    def _turn(self, dialog: int, text: str, true_intent: str | None) -> Turn:
        intent, confidence = self._answers.get(text) or self._bot.answer([text])[0]
        has_thumb = true_intent is not None and self._rng.random() < THUMB_RATE
        return Turn(dialog, text, intent, confidence, intent == true_intent if has_thumb else None, true_intent)


def make_transcripts(utterances: Sequence[Utterance], seed: int, max_turns: int | None = None) -> Transcripts:
    """Train a bot on a few of the utterances, and have users say the rest to it, or stop at about `max_turns`."""
    rng = random.Random(seed)
    pool: dict[str, list[Utterance]] = {}
    for utterance in rng.sample(utterances, len(utterances)):
        pool.setdefault(utterance.intent, []).append(utterance)
    labelled = [stock.pop() for stock in pool.values() for _ in range(min(LABELS_PER_INTENT, len(stock)))]
    bot = TfidfBot([utterance.text for utterance in labelled], [utterance.intent for utterance in labelled])
    users = _Users(pool, bot, rng)
    turns: list[Turn] = []
    while max_turns is None or len(turns) < max_turns:
        dialog = list(users.dialog(turns[-1].dialog + 1 if turns else 0))
        if not dialog:
            break
        turns += dialog
    return Transcripts(labelled, turns)


if __name__ == "__main__":
    name, out, *seeds = sys.argv[1:]
    made = make_transcripts(backchannel.load_slu_data(name).train, int(seeds[0]) if seeds else 0)
    print(*made.write(Path(out)), sep="\n")
