"""Fine-tuning a dialog policy against the simulator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from backchannel.agents.checkpoint import Checkpoint
from backchannel.agents.learners import trainer
from backchannel.agents.learners.base import to_layers
from backchannel.agents.learners.online.ppo import OnlineSettings, Ppo
from backchannel.agents.learners.online.rewards import REWARDS
from backchannel.agents.learners.online.tuned import TUNED
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy
from backchannel.errors import choose
from backchannel.files import PathLike


def online_settings(learner: str, settings: Mapping[str, Any] | None) -> OnlineSettings:
    return OnlineSettings().changed(TUNED.get(learner), settings)


def train_online(
    init: AgentLike,
    data: str | None = None,
    *,
    out: PathLike,
    learner: str = "ppo",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = False,
) -> Checkpoint:
    """Improve the policy `init` by talking to simulated users, and return the new agent.

    `learner` is ppo, gdpl, aldm or act-vrnn. `settings` changes its defaults, by name.
    """
    run = TrainingRun(Path(out), seed, threads, device, force, progress, init=agent_name(init))
    with run.running():
        start = load_policy(init)
        reward_class = choose("online learner", learner, REWARDS)
        resolved = online_settings(learner, settings)
        if not isinstance(start, Checkpoint):
            raise run.nothing_to_improve()
        card = run.next_card(start.card, learner, resolved)
        card.data = data_for(start, data)
        model = Ppo(start, reward_class, card.data, resolved, seed)
        work = run.work_folder(card, [array for layer in start.layers for array in layer])
        total = resolved.rounds * resolved.updates
        trainer.fit(model, total, run.updates(total), run.device, work, progress)
        card.simulator_turns = (card.simulator_turns or 0) + int(model.n_turns)
        layers = to_layers(model.networks.policy)
        checkpoint = Checkpoint(card, layers, start.labelled, start.seen_features, start.seen_acts)
        run.save(checkpoint)
        return checkpoint
