"""The expert's kernel writes no observations, yet plays as `Expert.act` does on them."""

import numpy as np
import pytest
from random_schemas import write_random_schema

from backchannel.agents.scripted import Expert, Random
from backchannel.envs.dialogs import Dialogs
from backchannel.envs.rollout import Cohort, chooser
from backchannel.simulator import streams
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import load_world

EPISODES = np.arange(200)
KEYS = streams.episode_keys(np.uint64(1000), EPISODES)


def state_of(dialogs, verdicts):
    last_turns = [(dialogs.batch.system_acts(row), dialogs.batch.user_acts(row)) for row in EPISODES]
    return verdicts.tobytes(), dialogs.batch.headers["draws"].tolist(), last_turns


def play(dialogs, agent):
    cohort = Cohort(dialogs, EPISODES, KEYS)
    cohort.finish(chooser(agent, dialogs.batch.world.vocabulary))
    return state_of(dialogs, cohort.judge())


@pytest.mark.parametrize(("n_domains", "n_slots"), [(12, None), (64, 2), (2, 64)])
def test_the_kernel_plays_as_act_does_even_in_used_rows(tmp_path, n_domains, n_slots):
    world = load_world(write_random_schema(tmp_path / "schema", 0, n_domains, n_slots))
    fresh = Dialogs(world, len(EPISODES), Users())
    used = Dialogs(world, len(EPISODES), Users())
    expert = Expert(world)
    expected = play(fresh, expert)
    play(used, Random(world=world))
    assert state_of(used, used.batch.finish(expert.finishing_kernel, used.style, KEYS)) == expected
    one_row = Dialogs(world, 1, Users())
    assert one_row.batch.finish(expert.finishing_kernel, used.style, KEYS).tobytes() == expected[0]
