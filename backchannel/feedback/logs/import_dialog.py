"""The columns of a user's own dialog turns."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from backchannel.arrays import Bits
from backchannel.data.dialog_acts import Act
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Ontology
from backchannel.data.vocabulary import MULTIWOZ_VOCABULARY, Vocabulary
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import listed_turn_columns
from backchannel.feedback.logs.import_policy import policy_columns
from backchannel.simulator.recorded import Listener, Recording, entry_acts
from backchannel.simulator.transcripts import known_kind, read_acts
from backchannel.simulator.world import World
from backchannel.tabular import Row


def dialog_columns(
    episodes: list[list[Row]], vocabulary: Vocabulary, world: World | None, is_tracked: bool
) -> dict[str, pa.Array]:
    """The observations are tracked against the world, or else the rows give their own."""
    rows = [row for episode in episodes for row in episode]
    ontology = MULTIWOZ if vocabulary == MULTIWOZ_VOCABULARY else None
    if world is not None:
        ontology = world.ontology
    taken = [_taken(row, vocabulary, ontology) for row in rows]
    actions = _as_bits(taken, vocabulary.n_acts)
    if world is not None and is_tracked:
        observations = _track(world, episodes, taken)
    else:
        observations = _named_observations(rows, vocabulary)
    turns, acts = np.nonzero(actions)  # loading the kernel that lists them would take longer
    columns = listed_turn_columns(observations, np.searchsorted(turns, range(len(rows) + 1)), acts.astype(np.uint16))
    find_act = functools.partial(_act, vocabulary=vocabulary)
    return columns | policy_columns(rows, taken, actions, vocabulary, find_act)


def _as_bits(numbers: list[list[int]], n_bits: int) -> Bits:
    bits = np.zeros((len(numbers), n_bits), np.int8)
    rows = np.repeat(np.arange(len(numbers)), list(map(len, numbers)))
    bits[rows, np.fromiter(itertools.chain(*numbers), np.int64, len(rows))] = 1
    return bits


def _not_among(kind: str, names: Sequence[str], vocabulary: Vocabulary) -> str:
    if vocabulary == MULTIWOZ_VOCABULARY:
        listing = {"acts": "SYSTEM_ACTS", "features": "FEATURES"}[kind]
        return f"isn't one of backchannel.{listing}, such as {names[0]}. For a schema of your own, name it with --data"
    return f"isn't one of the schema's {kind}, such as {names[0]}"


def _act(row: Row, column: str, name: object, vocabulary: Vocabulary) -> int:
    entry = vocabulary.find_act(str(name))
    if entry is None:
        raise row.error(column, f"{name!r} {_not_among('acts', vocabulary.acts, vocabulary)}")
    return entry


def _spoken(row: Row, column: str, ontology: Ontology) -> list[Act]:
    content = row.items(column)
    try:
        acts = read_acts({column: content}, column)
        for act in acts:
            known_kind(ontology, act)
    except InputError as error:
        raise row.error(column, str(error).rstrip(".")) from None
    return acts


def _taken(row: Row, vocabulary: Vocabulary, ontology: Ontology | None) -> list[int]:
    items = row.items("system_acts")
    try:
        return list(map(vocabulary.act_numbers.__getitem__, items))
    except (KeyError, TypeError):
        pass  # a name is spelled in another way, or an act is given by its parts
    if all(isinstance(item, str) for item in items):
        return [_act(row, "system_acts", name, vocabulary) for name in items]
    if ontology is None:
        raise row.error("system_acts", "acts that aren't given by name need their schema. Name it with --data")
    entries = ontology.spoken_entries(_spoken(row, "system_acts", ontology))
    if None in entries:
        unknown = items[entries.index(None)]
        raise row.error("system_acts", f"{unknown} {_not_among('acts', vocabulary.acts, vocabulary)}")
    return [entry for entry in entries if entry is not None]


def _named_observations(rows: list[Row], vocabulary: Vocabulary) -> Bits:
    numbers = vocabulary.feature_numbers
    set_bits = []
    for row in rows:
        try:
            set_bits.append(list(map(numbers.__getitem__, map(str, row.items("observation")))))
        except KeyError as unknown:
            problem = _not_among("features", vocabulary.features, vocabulary)
            raise row.error("observation", f"{unknown} {problem}") from None
    return _as_bits(set_bits, vocabulary.n_features)


def _track(world: World, episodes: list[list[Row]], taken: list[list[int]]) -> Bits:
    recording = Recording(world, len(episodes))
    listener = Listener(recording.batch)
    entries = iter(taken)
    # Dialogs say the same things again and again.
    heard: dict[str, list[int]] = {}
    system_acts = functools.cache(functools.partial(entry_acts, world.ontology))
    for number, episode in enumerate(episodes):
        for row in episode:
            said = repr(row.items("user_acts"))
            if said not in heard:
                heard[said] = listener.hear(_spoken(row, "user_acts", world.ontology))
            try:
                recording.add_turn(number, heard[said], system_acts(tuple(next(entries))))
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from None
    observations = recording.replay()[0]
    unavailable = world.vocabulary.features.index("unavailable")
    observations[:, unavailable] = [bool(row.flag("unavailable")) for episode in episodes for row in episode]
    return observations
