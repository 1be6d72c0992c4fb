"""A trained SLU model, which gives utterances their domain, intent and slots."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from backchannel.agents.devices import find_device, torch_threads
from backchannel.agents.slu.answers import batches
from backchannel.agents.slu.architecture import Pretrained
from backchannel.agents.slu.calibration import in_scope_probabilities, prototype_probabilities
from backchannel.agents.slu.checkpoint import (
    Labelled,
    SluCard,
    SluCheckpoint,
    read_slu_checkpoint,
    write_slu_checkpoint,
)
from backchannel.agents.slu.network import Scores, SluNetwork
from backchannel.arrays import Bools, Keys
from backchannel.data.predictions import Prediction
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, Words, check_words, plain_text, tag_words
from backchannel.language.tokenizer import FIRST_TOKENIZER, Sentence, TokenizerVersion, split_again, split_words
from backchannel.simulator.streams import unit_draws

_WORDS_AT_ONCE = 2048
_UTTERANCES_AT_ONCE = 16_384


def hash_texts(texts: Iterable[str]) -> NDArray[np.int64]:
    """Enough to know a text again, whatever its case and spacing, without keeping it."""
    digests = (hashlib.blake2b(plain_text(text).encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<i8")


class Tagger:
    def __init__(
        self,
        card: SluCard,
        network: SluNetwork,
        labelled: Labelled,
        pretrained: Pretrained,
        name: str = "unsaved",
    ) -> None:
        self.card = card
        self.network = network.eval()
        self.labelled = labelled
        self.pretrained = pretrained
        self.name = name
        self.threads: int | None = None
        self.logged = hash_texts([])
        """The hashes of the logged texts that it learned from, in all rounds."""
        self.prototypes: Tensor | None = None

    @classmethod
    def load(cls, folder: Path) -> "Tagger":
        stored = read_slu_checkpoint(folder)
        tagger = cls(stored.card, stored.network, stored.labelled, stored.pretrained, str(folder))
        tagger.logged = stored.logged
        tagger.prototypes = stored.prototypes
        return tagger

    def save(self, folder: Path) -> None:
        checkpoint = SluCheckpoint(
            self.card, self.network, self.labelled, self.pretrained, self.logged, self.prototypes
        )
        write_slu_checkpoint(folder, checkpoint)

    def run_on(self, device: str, threads: int | None) -> None:
        self.network.to(find_device(device))
        self.threads = threads

    @property
    def tokenizer(self) -> TokenizerVersion:
        return self.card.tokenizer

    def has_met(self, texts: Sequence[str]) -> Bools:
        """Whether it was trained on each text, with a label or in a log."""
        labelled = hash_texts(utterance.text for utterance in self.labelled.utterances())
        return np.isin(hash_texts(texts), np.concatenate([labelled, self.logged]))

    def learned_intents(self) -> set[str]:
        """Without those that it only saw disliked in a log, where its prototypes show that."""
        intents = [intent for _, intent in self.network.labels.intents]
        if self.prototypes is None:
            return set(intents)
        return set(itertools.compress(intents, self.prototypes.any(dim=1).tolist()))

    def labelled_rows(self, data: SluData) -> set[int]:
        """The rows of the data's training part that are its labelled utterances."""
        rows = set()
        for row, words, _, intent, _ in self.labelled.root:
            if 0 <= row < len(data.given_train):
                utterance = data.given_train[row]
                if utterance.intent == intent and plain_text(utterance.text) == plain_text("".join(words)):
                    rows.add(row)
        return rows

    def drew_labels_from(self, data: SluData) -> bool:
        return len(self.labelled_rows(data)) == len(self.labelled.root)

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[Utterance]:
        """The best answer for each list of words, however they were split."""
        retokenized = [self._retokenize(words) for words in sentences]
        answers: dict[int, Utterance] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, _, scores in self._score_batches(retokenized):
                decoded = self._decode(retokenized, rows, self.network.best(scores))
                answers.update(zip(rows, decoded, strict=True))
        return [_align_to_words(answers[row], words) for row, words in enumerate(sentences)]

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        """The best answer for each text, with the probability that its domain and intent are right."""
        sentences = [split_words(text, self.tokenizer) for text in texts]
        predictions: dict[int, Prediction] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, words, scores in self._score_batches(sentences):
                parts = self.network.best(scores)
                confidences = self._confidences(words, scores, parts[:, 1]).tolist()
                answers = self._decode(sentences, rows, parts)
                for row, answer, confidence in zip(rows, answers, confidences, strict=True):
                    predictions[row] = self._prediction(answer, confidence)
        return [predictions[row] for row in range(len(sentences))]

    def answer(self, sentences: Sequence[Words], keys: Keys | None) -> list[tuple[Utterance, list[float]]]:
        """Answers with the probability of each part: the best one, or a sample for each of a sentence's random keys.

        They are in the model's own words.
        """
        sentences = [self._retokenize(words) for words in sentences]
        n_samples = 1 if keys is None else keys.shape[1]
        results: dict[int, tuple[Utterance, list[float]]] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, _, scores in self._score_batches(sentences):
                for sample in range(n_samples):
                    parts = self.network.best(scores) if keys is None else self._sample(scores, keys[rows, sample])
                    probabilities = self.network.log_probabilities(scores, parts).exp().clamp(1e-30, 1).tolist()
                    answers = self._decode(sentences, rows, parts)
                    for row, result in zip(rows, zip(answers, probabilities, strict=True), strict=True):
                        results[row * n_samples + sample] = result
        return [results[number] for number in range(len(results))]

    def _retokenize(self, words: Sequence[str]) -> Words:
        if self.tokenizer == FIRST_TOKENIZER and not isinstance(words, Sentence):
            return tuple(words)  # such a model also learned from words as its files gave them
        return split_again(words, self.tokenizer)

    def _score_batches(self, sentences: Sequence[Words]) -> Iterator[tuple[list[int], Tensor, Scores]]:
        """The rows of each batch of sentences of one length, the network's input for them, and its scores."""
        for position, words in enumerate(sentences):
            check_words(words, f"Utterance {position + 1}")
        for first in range(0, len(sentences), _UTTERANCES_AT_ONCE):
            block = sentences[first : first + _UTTERANCES_AT_ONCE]
            inputs = self.network.first_encoder.inputs(block)
            lengths = np.array([len(words) for words in block], np.int64)
            starts = np.cumsum(lengths) - lengths
            for rows in batches(lengths, _WORDS_AT_ONCE):
                batch = inputs[starts[rows, None] + np.arange(lengths[rows[0]])].to(self.network.device)
                yield (first + rows).tolist(), batch, self.network(batch)

    def _confidences(self, words: Tensor, scores: Scores, intents: Tensor) -> Tensor:
        calibration = self.card.calibration
        probabilities = (self.network.intent_log_probabilities(scores) / calibration.temperature).softmax(dim=1)
        if self.prototypes is not None and calibration.prototype_share:
            by_prototypes = prototype_probabilities(words, self.prototypes)
            probabilities = probabilities.lerp(by_prototypes, calibration.prototype_share)
        confidences = probabilities.gather(1, intents[:, None])[:, 0]
        if self.prototypes is None or calibration.min_similarity is None:
            return confidences
        return confidences * in_scope_probabilities(words, self.prototypes, calibration.min_similarity)

    def _sample(self, scores: Scores, keys: Keys) -> Tensor:
        n_parts = 2 + scores.tags.shape[1]
        draws = np.column_stack([unit_draws(keys, part) for part in range(n_parts)])
        return self.network.sample(scores, torch.tensor(draws).to(self.network.device))

    def _decode(self, sentences: Sequence[Words], rows: list[int], parts: Tensor) -> list[Utterance]:
        return self.network.labels.decode([sentences[row] for row in rows], parts.numpy(force=True))

    def _prediction(self, answer: Utterance, confidence: float) -> Prediction:
        prediction = Prediction(*answer)
        prediction.confidence = confidence
        prediction.synonyms = self.card.synonyms
        affixes = self.card.affixes
        if affixes.prefixes or affixes.suffixes:
            prediction.exact_spans = [affixes.trim(answer.text, span) for span in answer.slot_spans()]
        return prediction


def _align_to_words(answer: Utterance, given: Sequence[str]) -> Utterance:
    """The same answer, with a tag for each of the caller's words."""
    words = given if isinstance(given, tuple) else tuple(given)
    tags = answer.tags if answer.words == words else tag_words(words, answer.slot_spans())
    return Utterance(words, answer.domain, answer.intent, tags)
