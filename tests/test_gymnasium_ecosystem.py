"""The environments, as Gymnasium documents them and as other libraries call them."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import backchannel

DIALOG, SLU = "backchannel/MultiWOZ-v0", "backchannel/SLUReplay-v0"


def test_stable_baselines3_takes_the_environment_by_name():
    baselines = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env

    model = baselines.PPO("MlpPolicy", DIALOG, n_steps=8, batch_size=8, n_epochs=1, device="cpu").learn(8)
    assert model.num_timesteps == 8
    envs = make_vec_env(DIALOG, 2, seed=0)
    assert envs.reset().shape == (2, len(backchannel.FEATURES))
    first, second = envs.get_images()
    assert first.shape == second.shape == (640, 800, 3)
    assert (first != second).any()


@pytest.mark.parametrize("name", [DIALOG, SLU])
def test_seed_lists_and_masks_act_as_in_gymnasiums_own_vector_environment(name):
    ours, theirs = gymnasium.make_vec(name, 3), gymnasium.make_vec(name, 3, vectorization_mode="sync")
    np.testing.assert_equal(ours.reset(seed=np.array([7, 3, 9])), theirs.reset(seed=[7, 3, 9]))
    np.testing.assert_equal(ours.reset(seed=[None, np.int64(4), None]), theirs.reset(seed=[None, 4, None]))
    mask = np.array([True, False, True])
    for seed in (None, [1, 2, None]):
        observations, infos = ours.reset(seed=seed, options={"reset_mask": mask})
        np.testing.assert_equal(observations, theirs.reset(seed=seed, options={"reset_mask": mask})[0])
        np.testing.assert_equal(infos["_success"], mask)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    np.testing.assert_equal(ours.reset(seed=np.int32(5)), ours.reset(seed=5))


def test_a_masked_reset_leaves_the_other_dialogs_running():
    ours, theirs = gymnasium.make_vec(DIALOG, 4), gymnasium.make_vec(DIALOG, 4, vectorization_mode="sync")
    observations = ours.reset(seed=[0, 1, 2, 3])[0]
    theirs.reset(seed=[0, 1, 2, 3])
    expert, n_resets = backchannel.load_agent("expert"), 0
    for _ in range(30):
        actions = expert.act(observations)
        np.testing.assert_equal(stepped := ours.step(actions), theirs.step(actions))
        observations, ended = stepped[0], stepped[2] | stepped[3]
        if ended.any():
            observations = ours.reset(options={"reset_mask": ended})[0]
            np.testing.assert_equal(observations, theirs.reset(options={"reset_mask": ended})[0])
            n_resets += 1
    assert n_resets > 3


@pytest.mark.parametrize("name", [DIALOG, SLU])
def test_bad_seeds_and_masks_are_refused(name):
    envs = gymnasium.make_vec(name, 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=[None, 1])
    for seed in ([1], [1, -1], [1, 0.5], "12"):
        with pytest.raises(backchannel.InputError, match="seed"):
            envs.reset(seed=seed)
    for mask in ([True], [0, 1], [False, False]):
        with pytest.raises(backchannel.InputError, match="reset_mask"):
            envs.reset(options={"reset_mask": np.array(mask)})


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_async_mode_shows_the_utterances_that_sync_mode_does():
    shown = {}
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(SLU, 2, vectorization_mode=mode)
        shown[mode] = [envs.reset(seed=0)[0], *(envs.step(envs.action_space.sample())[0] for _ in range(4))]
        envs.close()
    single = gymnasium.make(SLU)
    assert shown["async"][0] == (single.reset(seed=0)[0], single.reset(seed=1)[0])
    assert shown["async"] == shown["sync"]


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    script = (
        "import numpy; from backchannel.simulator import streams;"
        "print(len(streams.episode_keys(streams.root_key(0, 0), numpy.arange(3))),"
        " streams.derive_keys.stats.cache_path)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["3", "None"]
    assert "Set NUMBA_CACHE_DIR" in done.stderr
