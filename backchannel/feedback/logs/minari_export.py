"""A dialog log as a Minari data set."""

from collections.abc import Iterator
from pathlib import Path

import minari
import numpy as np
from gymnasium.spaces import MultiBinary
from minari.data_collector.episode_buffer import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from numpy.typing import NDArray

from backchannel.feedback.logs.dialog_rows import LoggedTurns, Scalar, read_turns
from backchannel.feedback.logs.format import Log
from backchannel.outputs import FolderKind, Output, any_content, mentions

_DATA_SET = FolderKind(
    "Minari data set", {"data/metadata.json": mentions("backchannel/log-v0"), "data/main_data.hdf5": any_content}
)


def export_minari(log: Log, out: Path, force: bool) -> None:
    """Write a folder that `minari.MinariDataset(out / "data")` opens. HDF5, as Minari's Arrow writer is quadratic."""
    turns = read_turns(log)
    observation_space = MultiBinary(turns.vocabulary.n_features)
    action_space = MultiBinary(turns.vocabulary.n_acts)
    with Output(out, _DATA_SET, force, [log.path]).staged() as draft:
        storage = MinariStorage.new(draft / "data", observation_space, action_space, data_format="hdf5")
        storage.update_episodes(_episodes(turns))
        origin = {"algorithm_name": log.manifest.agent, "backchannel_manifest": log.manifest.model_dump_json()}
        storage.update_metadata({"dataset_id": "backchannel/log-v0", "minari_version": minari.__version__, **origin})


def _after_reset(values: NDArray[Scalar], at_reset: float) -> NDArray[Scalar]:
    """Minari's infos start with that of the reset, so entry t + 1 belongs to action t."""
    return np.concatenate([np.full_like(values[:1], at_reset), values])


def _episodes(turns: LoggedTurns) -> Iterator[EpisodeBuffer]:
    assert turns.policy is not None
    episode_starts = np.flatnonzero(np.diff(turns.episodes)) + 1
    for rows in np.split(np.arange(len(turns)), episode_starts):
        observations = turns.observations(rows)
        feedback = turns.feedback[rows]
        yield EpisodeBuffer(
            observations=np.concatenate([observations, np.zeros_like(observations[:1])]),  # a log ends on an action
            actions=turns.actions(rows),
            rewards=np.nan_to_num(2 * feedback - 1).tolist(),
            terminations=turns.terminated[rows].tolist(),
            truncations=turns.truncated[rows].tolist(),
            infos={
                "feedback": _after_reset(feedback, np.nan),
                "probabilities": _after_reset(turns.policy.dense_probabilities(rows), 0),
                "scores": _after_reset(turns.policy.dense_scores(rows), 0),
                "sampled": _after_reset(turns.sampled[rows], False),
            },
        )
