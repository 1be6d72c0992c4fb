"""The expert's kernel writes no observations, yet plays as `Expert.act` does on them."""

import numpy as np
import pytest
from random_schemas import write_random_schema

from backchannel.agents.scripted import Expert, Random
from backchannel.envs.dialogs import Dialogs
from backchannel.envs.rollout import Cohort
from backchannel.simulator import streams
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import load_world

EPISODES = np.arange(200)


class StepByStep(Expert):
    """A subclass has no finishing kernel."""


def play(dialogs, agent):
    cohort = Cohort(dialogs, EPISODES, streams.episode_keys(np.uint64(1000), EPISODES))
    cohort.finish(agent)
    last_turns = [(dialogs.batch.system_acts(row), dialogs.batch.user_acts(row)) for row in EPISODES]
    return cohort.judge().tobytes(), dialogs.batch.headers["draws"].tolist(), last_turns


@pytest.mark.parametrize(("n_domains", "n_slots"), [(12, None), (64, 2), (2, 64)])
def test_the_kernel_plays_as_act_does_even_in_used_rows(tmp_path, n_domains, n_slots):
    world = load_world(write_random_schema(tmp_path / "schema", 0, n_domains, n_slots))
    fresh = Dialogs(world, len(EPISODES), Users())
    used = Dialogs(world, len(EPISODES), Users())
    play(used, Random())
    assert play(used, Expert()) == play(fresh, StepByStep())
