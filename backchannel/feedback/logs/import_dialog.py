"""The columns of a user's own dialog turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from backchannel.arrays import Bits
from backchannel.data.dialog_acts import Act
from backchannel.data.multiwoz import MULTIWOZ
from backchannel.data.ontology import Ontology
from backchannel.data.vocabulary import MULTIWOZ_VOCABULARY, Vocabulary
from backchannel.errors import InputError
from backchannel.feedback.logs.dialog_rows import turn_columns
from backchannel.simulator.recorded import Listener, Recording, entry_acts
from backchannel.simulator.transcripts import known_kind, read_acts
from backchannel.simulator.world import World
from backchannel.tabular import Row


class _RowPolicy(NamedTuple):
    """The log's columns that say how one turn's action was chosen."""

    sampled: bool
    listed_acts: list[int]
    probabilities: list[float]
    other_probability: float
    scores: list[float] | None


def dialog_columns(
    episodes: list[list[Row]], vocabulary: Vocabulary, world: World | None, is_tracked: bool
) -> dict[str, pa.Array]:
    """The observations are tracked against the world, or else the rows give their own."""
    rows = [row for episode in episodes for row in episode]
    ontology = MULTIWOZ if vocabulary == MULTIWOZ_VOCABULARY else None
    if world is not None:
        ontology = world.ontology
    taken = [_taken(row, vocabulary, ontology) for row in rows]
    actions = np.zeros((len(rows), vocabulary.n_acts), np.int8)
    for index, acts in enumerate(taken):
        actions[index, acts] = 1
    if world is not None and is_tracked:
        observations = _track(world, episodes, taken)
    else:
        observations = _named_observations(rows, vocabulary)
    policies = [_policy(row, acts, vocabulary) for row, acts in zip(rows, taken, strict=True)]
    policy_columns = {name: [policy[index] for policy in policies] for index, name in enumerate(_RowPolicy._fields)}
    return turn_columns(observations, actions) | policy_columns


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
    numbers = {name: number for number, name in enumerate(vocabulary.features)}
    observations = np.zeros((len(rows), vocabulary.n_features), np.int8)
    for index, row in enumerate(rows):
        for name in map(str, row.items("observation")):
            if name not in numbers:
                raise row.error("observation", f"{name!r} {_not_among('features', vocabulary.features, vocabulary)}")
            observations[index, numbers[name]] = 1
    return observations


def _track(world: World, episodes: list[list[Row]], taken: list[list[int]]) -> Bits:
    recording = Recording(world, len(episodes))
    listener = Listener(recording.batch)
    entries = iter(taken)
    for number, episode in enumerate(episodes):
        for row in episode:
            user = listener.hear(_spoken(row, "user_acts", world.ontology))
            try:
                recording.add_turn(number, user, entry_acts(world.ontology, next(entries)))
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from None
    observations = recording.replay()[0]
    unavailable = world.vocabulary.features.index("unavailable")
    observations[:, unavailable] = [bool(row.flag("unavailable")) for episode in episodes for row in episode]
    return observations


def _by_act(row: Row, column: str, taken: list[int], vocabulary: Vocabulary) -> dict[int, float]:
    content = row.structure(column)
    if isinstance(content, list):
        if len(content) != len(taken):
            raise row.error(column, f"expected a number for each of the {len(taken)} system acts, not {len(content)}")
        pairs = list(zip(taken, content, strict=True))
    else:  # Parquet gives an object a null for each name that only other rows have
        pairs = [(_act(row, column, name, vocabulary), value) for name, value in content.items() if value is not None]
    return {
        act: row.probability(column, value, may_be_zero=column == "scores" or act not in taken) for act, value in pairs
    }


def _policy(row: Row, taken: list[int], vocabulary: Vocabulary) -> _RowPolicy:
    """Confidences look just like propensities, so only the file's own word makes a turn a sampled one."""
    scores = _by_act(row, "scores", taken, vocabulary) if row.has("scores") else None
    if row.flag("sampled"):
        return _sampled_policy(row, taken, scores, vocabulary)
    return _greedy_policy(row, taken, scores, vocabulary)


def _stated_probabilities(row: Row, taken: list[int], vocabulary: Vocabulary) -> tuple[dict[int, float], float]:
    """Those of the acts that the row names, and that of every other act."""
    given = _by_act(row, "propensities", taken, vocabulary)
    other = 0.0
    if row.has("other_probability"):
        other = row.probability("other_probability", row.cells["other_probability"], may_be_zero=True)
    for act in taken:
        if not given.get(act, other):
            raise row.error("propensities", f"{vocabulary.acts[act]} was taken, but has no propensity")
    return given, other


def _sampled_policy(row: Row, taken: list[int], scores: dict[int, float] | None, vocabulary: Vocabulary) -> _RowPolicy:
    given, other = _stated_probabilities(row, taken, vocabulary)
    may_be_certain = range(vocabulary.n_acts) if other == 1 else given
    for act in may_be_certain:
        if given.get(act, other) == 1 and act not in taken:
            raise row.error("propensities", f"{vocabulary.acts[act]} has the probability 1, but wasn't taken")
    listed = sorted({*given, *(scores or ())})
    return _RowPolicy(
        sampled=True,
        listed_acts=listed,
        probabilities=[given.get(act, other) for act in listed],
        other_probability=other,
        scores=_listed_scores(scores, listed),
    )


def _greedy_policy(row: Row, taken: list[int], scores: dict[int, float] | None, vocabulary: Vocabulary) -> _RowPolicy:
    """The acts that were taken were certain to be. What the row calls propensities are the model's scores."""
    given = _stated_probabilities(row, taken, vocabulary)[0] if row.has("propensities") else {}
    if scores is None and not set(given.values()) <= {0, 1}:
        scores = given
    listed = sorted({*given, *(scores or ()), *taken})
    return _RowPolicy(
        sampled=False,
        listed_acts=listed,
        probabilities=[float(act in taken) for act in listed],
        other_probability=0.0,
        scores=_listed_scores(scores, listed),
    )


def _listed_scores(scores: dict[int, float] | None, listed: list[int]) -> list[float] | None:
    return None if scores is None else [scores.get(act, 0.0) for act in listed]
