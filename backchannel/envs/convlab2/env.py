"""`backchannel/ConvLab2-v0`."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary

from backchannel.data.vocabulary import N_ACTS, N_FEATURES
from backchannel.envs.convlab2.peer import PeerDialog, in_peer_spelling
from backchannel.errors import InputError
from backchannel.simulator import state
from backchannel.simulator.conversation import Conversation
from backchannel.simulator.metrics import SUCCESS_REWARD
from backchannel.simulator.state import Actions, Observations, Verdicts
from backchannel.simulator.world import load_world

CONVLAB2_ENVIRONMENT = "backchannel/ConvLab2-v0"
_EPISODES_A_SEED = 1_000_003


class ConvLab2Env(gymnasium.Env[Observations, Actions]):
    """ConvLab-2's own agenda user and evaluator, with the spaces and the tracker of `MultiWOZEnv`.

    ## Rewards
    -1 a turn, and +40 once, if its evaluator calls the dialog a success.

    ## Episode end
    Terminated when the user leaves. Truncated if that is at its limit of 20 system turns.

    ## Info
    `success` and `complete`, false until the end.

    ## Arguments
    `data` must have MultiWOZ's database. Episode i of seed 0 has the goal that ConvLab-2 draws with the seed i.

    ## Version history
    v0: the first version.
    """

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(self, data: str = "multiwoz21-2k") -> None:
        self.observation_space, self.action_space = MultiBinary(N_FEATURES), MultiBinary(N_ACTS)
        self.world, self._peer = load_world(str(data)), PeerDialog(0)
        theirs = self._peer.evaluator.dbs
        sizes = {domain.name: self.world.n_rows(domain.number) for domain in self.world.ontology.domains}
        if not self.world.is_multiwoz or any(
            sizes[name] != len(theirs[name]) for name in ("hotel", "restaurant", "train")
        ):
            raise InputError(
                f"ConvLab-2's user wants MultiWOZ's entities, which {data} lacks. Use --data multiwoz21-2k."
            )
        self._conversation = Conversation(self.world)
        self._next_seed: int | None = None
        self._turns: list[dict[str, Any]] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        if options:
            raise InputError("This environment takes no reset options.")
        super().reset(seed=seed)
        if seed is not None or self._next_seed is None:
            self._next_seed = int(self.np_random.integers(2**32)) if seed is None else seed * _EPISODES_A_SEED
        self._peer, self._turns = PeerDialog(self._next_seed % 2**32), []
        self._conversation.reset(self._next_seed % 2**32)
        self._next_seed += 1
        self._initial_goal = copy.deepcopy(self._peer.goal)
        return self._hear([]), {"success": False, "complete": False}

    def _hear(self, system_acts: list[Any]) -> Observations:
        self._turns.append({"user_acts": self._peer.reply(system_acts), "system_acts": []})
        return self._conversation.hear(self._turns[-1]["user_acts"])

    def step(self, action: Actions) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if not self._turns or self._peer.has_ended:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        self._turns[-1]["system_acts"] = system_acts = in_peer_spelling(self._conversation.say(action))
        observation, ended = self._hear(system_acts), self._peer.has_ended
        self._success = ended and bool(self._peer.evaluator.task_success())
        truncated = ended and len(self._turns) > state.MAX_TURNS
        info = {"success": self._success, "complete": ended and self._peer.is_complete}
        return observation, SUCCESS_REWARD * self._success - 1.0, ended and not truncated, truncated, info

    def transcript(self) -> dict[str, Any]:
        """The episode so far, in the layout that `score` reads."""
        return {"initial_goal": self._initial_goal, "turns": self._turns, "final_goal": self._peer.goal}

    def verdict(self) -> Verdicts:
        """What ConvLab-2's evaluator says of an episode that has ended."""
        evaluator, verdict = self._peer.evaluator, np.zeros(1, self.world.verdict_dtype)
        counts, match = evaluator.inform_F1(aggregate=False), evaluator.book_rate()
        verdict["true_positives"], verdict["false_positives"], verdict["false_negatives"] = counts
        verdict["match_sum"], verdict["n_bookings"] = match or 0, match is not None
        verdict["turns"], verdict["complete"] = 2 * len(self._turns), self._peer.is_complete
        faults = {}
        for name in self._peer.goal:
            unbooked = state.WRONG_ENTITY if evaluator.booked[name] else state.NOT_BOOKED
            fault = state.UNANSWERED if evaluator.domain_reqt_inform_analyze(name)[2] else unbooked
            faults[self.world.ontology.named(name).number] = state.OK if evaluator.domain_success(name) else fault
        verdict["domains"][0, list(faults)] = list(faults.values())
        first = next((fault for fault in faults.values() if fault != state.OK), state.WRONG_ANSWER)
        verdict["cause"] = state.OK if self._success else first
        return verdict
