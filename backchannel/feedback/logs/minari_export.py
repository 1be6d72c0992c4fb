"""A dialog log as a Minari data set."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import minari
import numpy as np
from gymnasium.spaces import MultiBinary
from minari.dataset.minari_storage import MinariStorage
from numpy.typing import NDArray

from backchannel.arrays import Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns, read_turns
from backchannel.feedback.logs.format import Log
from backchannel.outputs import FolderKind, Output, any_content, mentions
from backchannel.simulator.state import MAX_TURNS

Group = Mapping[str, "NDArray[np.generic] | Group"]

_MAX_BITS_AT_ONCE = 1 << 21
_EPISODES_FILE = "data/main_data.hdf5"
_DATA_SET = FolderKind(
    "Minari data set", {"data/metadata.json": mentions("backchannel/log-v0"), _EPISODES_FILE: any_content}
)


def export_minari(log: Log, out: Path, force: bool) -> None:
    """Write a folder that `minari.MinariDataset(out / "data")` opens. HDF5, as Minari's Arrow writer is quadratic."""
    turns = read_turns(log)
    observation_space = MultiBinary(turns.vocabulary.n_features)
    action_space = MultiBinary(turns.vocabulary.n_acts)
    starts = np.append(0, np.flatnonzero(np.diff(turns.episodes)) + 1)
    with Output(out, _DATA_SET, force, [log.path]).staged() as draft:
        storage = MinariStorage.new(draft / "data", observation_space, action_space, data_format="hdf5")
        with h5py.File(draft / _EPISODES_FILE, "w", libver=("v108", "latest")) as file:
            writer = _Writer()
            for number, (n_steps, episode) in enumerate(_episodes(turns, starts)):
                writer.add_group(file.id, f"episode_{number}", episode, {"id": number, "total_steps": n_steps})
        sizes = {"total_episodes": len(starts), "total_steps": len(turns), "dataset_size": storage.get_size()}
        origin = {"algorithm_name": log.manifest.agent, "backchannel_manifest": log.manifest.model_dump_json()}
        version = {"dataset_id": "backchannel/log-v0", "minari_version": minari.__version__}
        storage.update_metadata(version | origin | sizes)


class _Writer:
    """Writes through HDF5's own calls. Minari's writer works out each small array's type and layout anew."""

    def __init__(self) -> None:
        self._type = functools.cache(functools.partial(h5py.h5t.py_create, logical=True))
        self._space = functools.cache(h5py.h5s.create_simple)

    def add_group(self, parent: h5py.h5g.GroupID, name: str, content: Group, attributes: Mapping[str, int]) -> None:
        group = h5py.h5g.create(parent, name.encode())
        for key, value in attributes.items():
            number = np.array(value)
            stored_type = self._type(number.dtype)
            h5py.h5a.create(group, key.encode(), stored_type, self._space(())).write(number, stored_type)
        for key, part in content.items():
            if isinstance(part, Mapping):
                self.add_group(group, key, part, {})
            else:
                stored_type = self._type(part.dtype)
                array = h5py.h5d.create(group, key.encode(), stored_type, self._space(part.shape))
                array.write(h5py.h5s.ALL, h5py.h5s.ALL, part, stored_type)


def _episodes(turns: LoggedTurns, starts: Ints) -> Iterator[tuple[int, Group]]:
    """Each one's number of steps, and its arrays. Those of many are made at once, and then cut."""
    assert turns.policy is not None
    bounds = np.append(starts, len(turns))
    n_at_once = max(_MAX_BITS_AT_ONCE // (MAX_TURNS * turns.vocabulary.n_acts), 1)
    for first in range(0, len(starts), n_at_once):
        own = bounds[first : first + n_at_once + 1]
        rows = np.arange(own[0], own[-1])
        places = own - own[0]
        feedback = turns.feedback[rows]
        observations = np.insert(turns.observations(rows), places[1:], 0, axis=0)  # a log ends on an action
        by_step = {
            "actions": turns.actions(rows),
            "rewards": np.where(np.isnan(feedback), 0, 2 * feedback.astype(float) - 1),
            "terminations": turns.terminated[rows],
            "truncations": turns.truncated[rows],
        }
        # Minari's infos start with that of the reset, so entry t + 1 belongs to action t.
        infos = {
            "feedback": np.insert(feedback, places[:-1], np.nan),
            "probabilities": np.insert(turns.policy.dense_probabilities(rows), places[:-1], 0, axis=0),
            "scores": np.insert(turns.policy.dense_scores(rows), places[:-1], 0, axis=0),
            "sampled": np.insert(turns.sampled[rows], places[:-1], False),
        }
        for n_before, (start, end) in enumerate(itertools.pairwise(places.tolist())):
            states = slice(start + n_before, end + n_before + 1)
            steps = {name: array[start:end] for name, array in by_step.items()}
            own_infos = {name: array[states] for name, array in infos.items()}
            yield end - start, {"observations": observations[states], **steps, "infos": own_infos}
