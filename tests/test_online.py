import gymnasium
import numpy as np
import pytest
import torch

import backchannel
from backchannel.agents.learners import trainer
from backchannel.agents.learners.online import ppo
from backchannel.agents.learners.online.experience import Episodes, human_episodes
from backchannel.agents.learners.online.rewards import REWARDS, LearnedReward


def test_advantages_and_the_clipped_loss():
    rewards = torch.tensor([[1.0, 2], [3, 0]])
    values = torch.tensor([[0.5, 1], [1, 9]])
    mask = torch.tensor([[True, True], [True, False]])
    np.testing.assert_allclose(
        ppo.estimate_advantages(rewards, values, mask), [[1 + 0.99 - 0.5 + 0.99 * 0.95 * 2, 1], [2, 0]], rtol=1e-6
    )
    assert ppo.clipped_loss(torch.tensor([2.0, 2, 0.5]).log(), torch.tensor([1.0, -1, -1])) == pytest.approx(
        -(1.2 - 2 - 0.8) / 3
    )


@pytest.mark.parametrize("name", ["gdpl", "aldm", "act-vrnn"])
def test_each_learned_reward_prefers_human_turns_to_random_ones(start, name):
    torch.manual_seed(0)
    human = human_episodes(backchannel.load_agent(start).labelled, torch.device("cpu")).select(np.arange(16))
    random = Episodes(human.observations, human.actions.roll(1, dims=2), human.rewards, human.mask)
    reward = REWARDS[name](human.observations.shape[2], human.actions.shape[2])
    optimiser = torch.optim.Adam(reward.parameters(), 0.01)
    for _ in range(15):
        optimiser.zero_grad()
        reward.loss(random, human).backward()
        optimiser.step()
    # One batch holds both, as GDPL centres its rewards on the batch.
    fields = ("observations", "actions", "rewards", "mask")
    both = Episodes(*(torch.cat([getattr(human, field), getattr(random, field)], dim=1) for field in fields))
    returns = (reward(both, both.rewards) * both.mask).sum(dim=0)
    assert (returns[:16] > returns[16:]).all()


def test_ppo_learns_from_its_own_reward_and_shows_it_which_dialogs_are_human(start):
    shown = []

    class Constant(LearnedReward):
        def forward(self, played, log_pi):
            return torch.ones_like(log_pi)

        def loss(self, played, human):
            shown.extend([played, human])
            return torch.zeros(())

    learner = ppo.Ppo(backchannel.load_agent(start), Constant, "town", ppo.OnlineSettings(dialogs=1), seed=0)
    learner.losses(trainer.TrainingStep(0, 0, 1, torch.device("cpu")))
    assert learner.reward_scale == learner.n_turns  # the one dialog's return
    played, human = shown
    assert played.rewards.any()
    assert not human.rewards.any()


def test_ppo_improves_its_start_and_counts_its_turns(start, tmp_path, cli):
    assert cli("train", "--init", start, "--learner", "ppo", "--set", "rounds=70", "--out", tmp_path / "a")[0] == 0
    before, after = (backchannel.evaluate(agent) for agent in (start, tmp_path / "a"))
    assert after.mean("success") > before.mean("success") + 0.1
    assert 70 * 256 * 3 < after.training[0].simulator_turns < 70 * 256 * 20


def test_an_interrupted_run_resumes_and_ends_the_same(start, tmp_path, monkeypatch):
    def run(name):
        settings = {"rounds": 3, "dialogs": 8, "updates": 3, "warm_up_rounds": 1}
        return backchannel.train_online(start, out=tmp_path / name, learner="act-vrnn", settings=settings)

    whole = run("whole")
    steps = []
    losses = ppo.Ppo.losses

    def interrupted_once(self, step):
        steps.append(step.number)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return losses(self, step)

    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    monkeypatch.setattr(ppo.Ppo, "losses", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        run("resumed")
    resumed = run("resumed")
    np.testing.assert_equal(resumed.layers, whole.layers)
    assert (len(steps), resumed.card.simulator_turns) == (10, whole.card.simulator_turns)


def test_stable_baselines3_trains_on_the_environment():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env

    env = gymnasium.make("backchannel/MultiWOZ-v0")
    check_env(env)
    model = PPO("MlpPolicy", env, n_steps=128, n_epochs=2, seed=0, device="cpu")
    before = model.policy.action_net.weight.detach().clone()
    model.learn(256)
    assert not torch.equal(before, model.policy.action_net.weight)
    assert all(episode["r"] in (-20, 40 - episode["l"]) for episode in model.ep_info_buffer)
    assert len(model.ep_info_buffer) >= 12
