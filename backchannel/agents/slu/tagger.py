"""A trained SLU model: tagging with it, and keeping it on disk."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, RootModel
from torch import Tensor

from backchannel.agents import metadata as cards
from backchannel.agents.devices import find_device, torch_threads
from backchannel.agents.slu import light, transformer
from backchannel.agents.slu.affixes import Affixes
from backchannel.agents.slu.answers import batches
from backchannel.agents.slu.labels import DomainLabels, Labels
from backchannel.agents.slu.network import Scores, SluNetwork
from backchannel.data.predictions import Prediction
from backchannel.data.utterances import SluData, Synonyms, Utterance, Words, check_words, plain_text, tag_words
from backchannel.errors import InputError
from backchannel.language.tokenizer import FIRST_TOKENIZER, Sentence, TokenizerVersion, split_again, split_words
from backchannel.simulator.state import Array
from backchannel.simulator.streams import unit_draws

_LABELLED, _BLUEPRINT = "labelled.json", "encoder.json"
_LOGGED = "logged_texts"
_TABLES = {"light": light.pretrained_pieces, "scratch": light.random_pieces}

Rate = Annotated[float, Field(ge=0, lt=1)]


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    encoder: str
    shared: bool = True
    """Whether one encoder serves the domain classifier and every domain."""
    width: Annotated[int, Field(ge=32, le=1024)] = 80
    """Of `light` and `scratch`, in each direction."""
    dropout: Rate = 0.4
    word_dropout: Rate = 0.15

    @property
    def is_light(self) -> bool:
        return self.encoder in _TABLES


class SluCard(cards.Origin):
    task: Literal["slu"] = "slu"
    tokenizer: TokenizerVersion = FIRST_TOKENIZER
    """Format 1 didn't name it."""
    architecture: Architecture
    pieces_checksum: str | None = None
    labels: Annotated[dict[str, DomainLabels], Field(min_length=1)]
    affixes: Affixes = Affixes()
    synonyms: Synonyms = Field(default_factory=dict)


class _StoredCard(SluCard):
    """Format 2 names its tokenizer, so a release that would split its text wrongly refuses it."""

    format_version: Literal[1, 2] = 2  # type: ignore[assignment]


class Labelled(RootModel[list[tuple[int, Words, str, str, Words]]]):
    """The utterances that a model started from, each after its number in its data."""

    def utterances(self) -> list[Utterance]:
        return [Utterance(*row[1:]) for row in self.root]


def build_network(
    architecture: Architecture, labels: Labels, pretrained: tuple[transformer.Blueprint, Any] | None
) -> SluNetwork:
    def encoder() -> Any:
        rates = architecture.dropout, architecture.word_dropout
        if pretrained is None:
            return light.LightEncoder(_TABLES[architecture.encoder](), architecture.width, *rates)
        return transformer.TransformerEncoder(*pretrained, *rates)

    return SluNetwork(labels, [encoder() for _ in range(1 if architecture.shared else 1 + len(labels.domains))])


def pieces_checksum(architecture: Architecture) -> str | None:
    return _TABLES[architecture.encoder]().checksum if architecture.is_light else None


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
        blueprint: transformer.Blueprint | None,
        name: str = "unsaved",
    ) -> None:
        self.card, self.network, self.labelled, self.blueprint = card, network.eval(), labelled, blueprint
        self.name = name
        self.threads: int | None = None
        self.logged = hash_texts([])
        """The hashes of the texts in every log that it learned from, in all rounds."""

    @property
    def tokenizer(self) -> TokenizerVersion:
        return self.card.tokenizer

    def has_met(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        labelled = hash_texts(utterance.text for utterance in self.labelled.utterances())
        return np.isin(hash_texts(texts), np.concatenate([labelled, self.logged]))

    def labelled_rows(self, data: SluData) -> set[int]:
        pool = data.given_train
        return {
            number
            for number, words, _, intent, _ in self.labelled.root
            if 0 <= number < len(pool)
            and (pool[number].intent, plain_text(pool[number].text)) == (intent, plain_text("".join(words)))
        }

    def drew_labels_from(self, data: SluData) -> bool:
        return len(self.labelled_rows(data)) == len(self.labelled.root)

    def _own_words(self, words: Sequence[str]) -> Words:
        if self.tokenizer == FIRST_TOKENIZER and not isinstance(words, Sentence):
            return tuple(words)  # such a model also learned from words as its files gave them
        return split_again(words, self.tokenizer)

    def run_on(self, device: str, threads: int | None) -> None:
        self.network.to(find_device(device))
        self.threads = threads

    def _read(self, sentences: Sequence[Words]) -> Iterator[tuple[list[int], Scores]]:
        numbers: dict[str, int] = {}
        for position, words in enumerate(sentences):
            check_words(words, f"Utterance {position + 1}")
        flat = np.array([numbers.setdefault(word, len(numbers)) for word in itertools.chain.from_iterable(sentences)])
        lengths = np.array([len(words) for words in sentences], np.int64)
        starts, device = np.cumsum(lengths) - lengths, self.network.transitions.device
        pieces = self.network.first_encoder.split(list(numbers)) if numbers else None
        for rows in batches(lengths, 2048):
            words = pieces[flat[starts[rows, None] + np.arange(lengths[rows[0]])]]  # type: ignore[index]
            yield rows.tolist(), self.network(torch.from_numpy(words).to(device))

    def _decode(self, sentences: Sequence[Words], parts: Tensor) -> list[Utterance]:
        return self.network.labels.decode(sentences, parts.numpy(force=True))

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[Utterance]:
        """The best answer for each list of words, however they were split."""
        own = [self._own_words(words) for words in sentences]
        found: dict[int, Utterance] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, scores in self._read(own):
                found.update(
                    zip(rows, self._decode([own[row] for row in rows], self.network.best(scores)), strict=True)
                )
        return [_in_words(found[row], words) for row, words in enumerate(sentences)]

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        sentences = [split_words(text, self.tokenizer) for text in texts]
        found: dict[int, Prediction] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, scores in self._read(sentences):
                parts = self.network.best(scores)
                answers = self._decode([sentences[row] for row in rows], parts)
                domains = scores.domains.softmax(dim=1).amax(dim=1)
                intents = (scores.intents + self.network.other_intents[parts[:, 0]]).softmax(dim=1).amax(dim=1)
                for row, answer, probability in zip(rows, answers, (domains * intents).tolist(), strict=True):
                    found[row] = self._prediction(answer, probability)
        return [found[row] for row in range(len(sentences))]

    def _prediction(self, answer: Utterance, probability: float) -> Prediction:
        prediction = Prediction(*answer)
        prediction.confidence = probability
        prediction.synonyms = self.card.synonyms
        affixes = self.card.affixes
        if affixes.prefixes or affixes.suffixes:
            prediction.exact_spans = [affixes.trim(answer.text, span) for span in answer.slot_spans()]
        return prediction

    def answer(self, sentences: Sequence[Words], keys: Array | None) -> list[tuple[Utterance, list[float]]]:
        """Answers with the probability of each part: the best one, or a sample for each of a sentence's random keys.

        They are in the model's own words.
        """
        sentences = [self._own_words(words) for words in sentences]
        n_each = 1 if keys is None else keys.shape[1]
        found: dict[int, tuple[Utterance, list[float]]] = {}
        with torch_threads(self.threads), torch.inference_mode():
            for rows, scores in self._read(sentences):
                for sample in range(n_each):
                    if keys is None:
                        parts = self.network.best(scores)
                    else:
                        draws = [unit_draws(keys[rows, sample], part) for part in range(2 + scores.tags.shape[1])]
                        parts = self.network.sample(scores, torch.tensor(np.column_stack(draws)).to(scores.tags.device))
                    chances = self.network.log_probabilities(scores, parts).exp().clamp(1e-30, 1).tolist()
                    answers = zip(self._decode([sentences[row] for row in rows], parts), chances, strict=True)
                    found.update(zip((row * n_each + sample for row in rows), answers, strict=True))
        return [found[number] for number in range(len(found))]

    def save(self, folder: Path) -> None:
        arrays = {name: tensor.numpy(force=True) for name, tensor in self.network.state_dict().items()}
        card = _StoredCard(**self.card.model_dump(exclude={"format_version"}))
        cards.write_checkpoint(folder, card, arrays | {_LOGGED: self.logged})
        for name, content in ((_LABELLED, self.labelled), (_BLUEPRINT, self.blueprint)):
            if content is not None:
                (folder / name).write_text(content.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Tagger":
        card = SluCard(**cards.read_model(folder, cards.CARD, _StoredCard).model_dump(exclude={"format_version"}))
        arrays = cards.read_weights(folder)
        logged = arrays.pop(_LOGGED, hash_texts([])).ravel()
        if card.pieces_checksum != pieces_checksum(card.architecture):
            raise InputError(
                f"{folder} was trained on other word pieces than this machine's copy of them. Train again."
            )
        n_encoders = len({name.split(".")[1] for name in arrays if name.startswith("encoders.")})
        if n_encoders != (1 if card.architecture.shared else 1 + len(card.labels)):
            raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card.")
        blueprint = None if card.architecture.is_light else cards.read_model(folder, _BLUEPRINT, transformer.Blueprint)
        with torch.random.fork_rng([]):
            n_weights = sum(array.size for array in arrays.values()) // n_encoders
            pretrained = None if blueprint is None else (blueprint, transformer.rebuild(blueprint, n_weights))
            network = build_network(card.architecture, Labels(card.labels), pretrained)
        shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        if shapes != {name: array.shape for name, array in arrays.items() if np.isfinite(array).all()}:
            raise InputError(f"The checkpoint {folder} is damaged: its weights don't fit its card, or aren't finite.")
        network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        tagger = cls(card, network, cards.read_model(folder, _LABELLED, Labelled), blueprint, str(folder))
        tagger.logged = logged
        return tagger


def _in_words(answer: Utterance, given: Sequence[str]) -> Utterance:
    words = given if isinstance(given, tuple) else tuple(given)
    tags = answer.tags if answer.words == words else tag_words(words, answer.slot_spans())
    return Utterance(words, answer.domain, answer.intent, tags)
