"""Fitting the reader's model to the human sentences of a corpus, once."""

import contextlib
import functools
import hashlib
import itertools
import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import platformdirs

from backchannel.cache import can_cache
from backchannel.data.corpus import CorpusDialog, corpus_paths, read_dialogs
from backchannel.data.dialog_acts import INTENTS, Act
from backchannel.data.ontology import Ontology
from backchannel.errors import InputError
from backchannel.language.act_model import ActModel, act_features, domain_features, fit
from backchannel.language.context import Context, domains_of
from backchannel.language.line import COMMON_WORDS, Line, folded_words, key_of
from backchannel.language.nlu import Reader
from backchannel.simulator.world import World

_logger = logging.getLogger(__name__)

_FEWEST_TURNS = 200
_MOST_TURNS = 8000
_REAL_WORD_COUNT = 3
_SPELLING_PRECISION = 0.5
"""Words are taken for a value if they were annotated as one at least this often."""


class _Example(NamedTuple):
    line: Line
    context: Context
    acts: list[Act]


def known_acts(ontology: Ontology, acts: Iterable[Act]) -> list[Act]:
    """Those that the schema has, under its own labels."""
    kinds = ((ontology.parse(*act[:3]), act[3]) for act in acts)
    return [
        (INTENTS[kind[0]], ontology.domain(kind[1]).label, ontology.domain(kind[1]).label_of(kind[2]), value)
        for kind, value in kinds
        if kind
    ]


def _examples(ontology: Ontology, dialogs: Iterable[CorpusDialog]) -> Iterator[_Example]:
    for dialog in dialogs:
        if not any(user for user, _ in dialog.turns):
            continue
        context = Context()
        for text, (user, system) in zip(dialog.user_texts, dialog.turns, strict=False):
            acts = known_acts(ontology, user)
            if text.strip():
                yield _Example(Line(text), context, acts)
            context = context.after_user(acts).after_system(known_acts(ontology, system))


def _changes_of_topic(examples: list[_Example]) -> list[_Example]:
    """Each dialog's first line, as if said in the dialog before. In some corpora nobody ever changes the topic."""
    return [
        example._replace(context=earlier.context)
        for earlier, example in itertools.pairwise(examples)
        if example.context.topic == Context().topic
    ]


def _new_spellings(world: World, reader: Reader, examples: list[_Example]) -> list[tuple[str, str, str]]:
    """Values that people typed and no row has, such as a cuisine that nobody serves."""
    slots = {
        (label, entry.slot.label)
        for label, glossary in reader.glossaries.items()
        for entry in glossary.entries
        if entry.can_be_stated and not (entry.notation or entry.yes_and_no)
    }
    found: dict[tuple[str, str, str], str] = {}
    annotated: Counter[str] = Counter()
    for line, _, acts in examples:
        for intent, label, slot, value in acts:
            if intent != "Inform" or (label, slot) not in slots or _is_special(world, value):
                continue
            words = folded_words(value)
            key = key_of(words)
            keys = key, key_of(reader.speller.mend(Line(value)).words)
            is_known = any(map(reader.glossaries[label].has_value, keys))
            is_new = not (is_known or COMMON_WORDS.issuperset(words) or "same" in words)
            if is_new and line.runs(key.__eq__):
                found.setdefault((label, slot, key), value)
                annotated[key] += 1
    typed = Counter(key for line, _, _ in examples for key in {run.key for run in line.runs(annotated.__contains__)})
    return [
        (label, slot, value)
        for (label, slot, key), value in found.items()
        if annotated[key] >= _SPELLING_PRECISION * typed[key]
    ]


def _is_special(world: World, value: str) -> bool:
    return world.lexicon.special(value.lower(), (-1, -1)) is not None


def train(world: World, dialogs: Iterable[CorpusDialog]) -> ActModel | None:
    """None if the dialogs have too few annotated sentences."""
    shuffled = list(dialogs)
    random.Random(0).shuffle(shuffled)  # a corpus may be in the order of its domains
    examples = list(itertools.islice(_examples(world.ontology, shuffled), _MOST_TURNS))
    on_a_domain = [example for example in examples if domains_of(example.acts)]
    if len(on_a_domain) < _FEWEST_TURNS:
        return None
    _logger.info("Learning from %d sentences of the corpus. This is done once.", len(examples))
    on_a_domain += _changes_of_topic(on_a_domain)
    domains = fit(
        [domain_features(line, context) for line, context, _ in on_a_domain],
        [domains_of(example.acts) for example in on_a_domain],
    )
    counts = Counter(word for example in examples for word in example.line.words)
    words = [word for word, count in counts.items() if count >= _REAL_WORD_COUNT]
    reader = Reader(world)
    spellings = _new_spellings(world, reader, examples)
    reader.learn_words(spellings, words)
    features = []
    labels = []
    for line, context, acts in examples:
        label = next(iter(domains_of(acts)), context.topic)
        if label not in reader.glossaries:
            continue
        mended = reader.speller.mend(line)
        filling = reader.fill(mended, label, context)
        features.append(act_features(mended, context, reader.glossaries[label].domain, filling))
        labels.append({f"{intent} {slot}" for intent, domain, slot, _ in acts if domain == label})
    return ActModel(domains, fit(features, labels), spellings, words)


def training_files(world: World) -> list[Path]:
    """The world's dialogs, but for a test set."""
    paths = [] if world.name == "town" else corpus_paths(world.name)
    tables = {Path(domain.settings.table or "").name for domain in world.ontology.domains}
    return [path for path in paths if path.name not in tables and not path.name.lower().startswith("test")]


@functools.lru_cache(maxsize=1)
def reader_of(world: World) -> Reader:
    """The many chats of one program share it."""
    return Reader(world, model=load_model(world))


def load_model(world: World) -> ActModel | None:
    """None if the world has no dialogs to learn from. The rules need none, so that is no reason to refuse a chat."""
    try:
        return _cached_model(world)
    except InputError as error:
        _logger.warning("Your text is read without learning from recorded dialogs. %s", error)
        return None


def _cached_model(world: World) -> ActModel | None:
    """From the user's cache, if it was fitted before to the same files by the same code."""
    paths = training_files(world)
    if not paths:
        return None
    folder = platformdirs.user_cache_path("backchannel") / "readers"
    file = folder / f"{_digest(world, paths)}.msgpack"
    if file.is_file():
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(file.read_bytes(), type=ActModel | None)
    model = train(world, (dialog for path in paths for dialog in read_dialogs(path, world.is_multiwoz)))
    if can_cache(folder, "the model that reads your text", "XDG_CACHE_HOME"):
        file.write_bytes(msgspec.msgpack.encode(model))
    return model


def _digest(world: World, paths: Sequence[Path]) -> str:
    digest = hashlib.sha256(f"{world.checksum} {world.ontology.schema.model_dump_json()}".encode())
    for path in (*sorted(Path(__file__).parent.glob("*.py")), *paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
