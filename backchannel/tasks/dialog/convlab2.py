"""Evaluating an agent against ConvLab-2's own user."""

import itertools

import numpy as np

from backchannel.envs.convlab2.env import CONVLAB2_ENVIRONMENT, ConvLab2Env
from backchannel.envs.rollout import agent_for, chooser
from backchannel.errors import require_known, require_range
from backchannel.limits import MAX_SEED
from backchannel.protocols import Agent
from backchannel.simulator import streams
from backchannel.simulator.batch import SCORINGS
from backchannel.simulator.transcripts import judge_transcripts
from backchannel.tasks.dialog.metrics import dialog_result
from backchannel.tasks.results import Result

MAX_DIALOGS = 100_000


def evaluate_in_convlab2(agent: Agent, data: str, dialogs: int, seed: int, scoring: str) -> Result:
    """The convlab2 scoring is then its evaluator's own; the other two are ours, on the transcripts."""
    require_known("scoring", scoring, SCORINGS)
    require_range("dialogs", dialogs, 1, MAX_DIALOGS)
    require_range("seed", seed, 0, MAX_SEED)
    env = ConvLab2Env(data)
    choose = chooser(agent_for(env.world, agent), env.world.vocabulary)
    verdicts = []
    transcripts = []
    keys = streams.episode_keys(streams.root_key(seed, streams.EVALUATION), np.arange(dialogs))
    for episode, key in enumerate(keys):
        observation, _ = env.reset(seed=seed if episode == 0 else None)
        for turn in itertools.count():
            choice = choose(observation[None], streams.turn_keys(key[None], turn, streams.AGENT).copy)
            observation, _, terminated, truncated, _ = env.step(choice.actions[0])
            if terminated or truncated:
                break
        if scoring == "convlab2":
            verdicts.append(env.verdict())
        else:
            transcripts.append((f"Dialog {episode}", env.transcript()))
    verdicts += judge_transcripts(env.world, transcripts, scoring)
    result = dialog_result("", env.world, scoring, np.concatenate(verdicts))
    result.seed = seed
    result.environment = CONVLAB2_ENVIRONMENT
    return result
