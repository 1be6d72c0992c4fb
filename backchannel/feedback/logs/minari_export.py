"""A dialog log as a Minari data set."""

import functools
from collections.abc import Mapping
from pathlib import Path

import h5py
import minari
import numpy as np
from gymnasium.spaces import MultiBinary
from minari.dataset.minari_storage import MinariStorage
from numpy.typing import NDArray

from backchannel.arrays import Ints
from backchannel.feedback.logs.dialog_rows import LoggedTurns, Scalar, read_turns
from backchannel.feedback.logs.format import Log
from backchannel.outputs import FolderKind, Output, any_content, mentions

Group = Mapping[str, "NDArray[np.generic] | Group"]

_EPISODES_FILE = "data/main_data.hdf5"
_DATA_SET = FolderKind(
    "Minari data set", {"data/metadata.json": mentions("backchannel/log-v0"), _EPISODES_FILE: any_content}
)


def export_minari(log: Log, out: Path, force: bool) -> None:
    """Write a folder that `minari.MinariDataset(out / "data")` opens. HDF5, as Minari's Arrow writer is quadratic."""
    turns = read_turns(log)
    observation_space = MultiBinary(turns.vocabulary.n_features)
    action_space = MultiBinary(turns.vocabulary.n_acts)
    episodes = np.split(np.arange(len(turns)), np.flatnonzero(np.diff(turns.episodes)) + 1)
    with Output(out, _DATA_SET, force, [log.path]).staged() as draft:
        storage = MinariStorage.new(draft / "data", observation_space, action_space, data_format="hdf5")
        with h5py.File(draft / _EPISODES_FILE, "w") as file:
            writer = _Writer()
            for number, rows in enumerate(episodes):
                attributes = {"id": number, "total_steps": len(rows)}
                writer.add_group(file.id, f"episode_{number}", _episode(turns, rows), attributes)
        sizes = {"total_episodes": len(episodes), "total_steps": len(turns), "dataset_size": storage.get_size()}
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


def _after_reset(values: NDArray[Scalar], at_reset: float) -> NDArray[Scalar]:
    """Minari's infos start with that of the reset, so entry t + 1 belongs to action t."""
    return np.concatenate([np.full_like(values[:1], at_reset), values])


def _episode(turns: LoggedTurns, rows: Ints) -> Group:
    assert turns.policy is not None
    observations = turns.observations(rows)
    feedback = turns.feedback[rows]
    return {
        "observations": np.concatenate([observations, np.zeros_like(observations[:1])]),  # a log ends on an action
        "actions": turns.actions(rows),
        "rewards": np.where(np.isnan(feedback), 0, 2 * feedback.astype(float) - 1),
        "terminations": turns.terminated[rows],
        "truncations": turns.truncated[rows],
        "infos": {
            "feedback": _after_reset(feedback, np.nan),
            "probabilities": _after_reset(turns.policy.dense_probabilities(rows), 0),
            "scores": _after_reset(turns.policy.dense_scores(rows), 0),
            "sampled": _after_reset(turns.sampled[rows], False),
        },
    }
