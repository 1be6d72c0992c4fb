"""Playing many dialogs to their end, a cohort at a time, on several threads."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from backchannel.arrays import Ints
from backchannel.data.vocabulary import Vocabulary
from backchannel.envs.dialogs import Dialogs, Reply
from backchannel.envs.first_run import compile_ahead
from backchannel.errors import InputError, require_range
from backchannel.limits import MAX_BATCH_SIZE, MAX_SEED
from backchannel.protocols import Agent, Detector, SamplingAgent
from backchannel.simulator import streams
from backchannel.simulator.batch import FinishingKernel, check_actions
from backchannel.simulator.state import Actions, Keys, Observations, Rows, Verdicts
from backchannel.simulator.user_presets import Users
from backchannel.simulator.world import World

T = TypeVar("T")

MAX_DIALOGS = 10_000_000
BATCH_SIZE = 1024
"""Large enough to hide Python's share of a step, and small enough for the cache."""
_MAX_BATCH_BITS = 1 << 21
_MAX_FINISHED_AT_ONCE = 8192


def batch_size_for(vocabulary: Vocabulary) -> int:
    """Smaller for a large schema, whose turns take more memory."""
    return min(BATCH_SIZE, max(_MAX_BATCH_BITS // (vocabulary.n_features + vocabulary.n_acts), 1))


class Choice(NamedTuple):
    actions: Actions
    details: Any = None
    """Whatever else the chooser wants kept with the turn."""


Chooser = Callable[[Observations, Callable[[], Keys]], Choice]
"""Chooses actions, given the observations and a function that returns a random key for each."""


class Turn(NamedTuple):
    """One system turn of each dialog of a cohort that is still going."""

    number: int
    rows: Rows
    observations: Observations
    choice: Choice
    reply: Reply


@runtime_checkable
class FinishingAgent(Protocol):
    @property
    def finishing_kernel(self) -> FinishingKernel | None:
        """Plays whole dialogs without a return to Python."""


@runtime_checkable
class AnyWorldAgent(Protocol):
    def for_world(self, world: World) -> Any:
        """The same agent, with that world's acts and features."""


@runtime_checkable
class OneSchemaAgent(Protocol):
    def require_vocabulary(self, vocabulary: Vocabulary, owner: object) -> None:
        """Refuse the acts and features of another schema. `owner` is the data or the log that has them."""


def agent_for(world: World, agent: T) -> T:
    """A scripted agent is fitted to the world, and a trained one is refused unless it was made for its schema."""
    if isinstance(agent, OneSchemaAgent):
        agent.require_vocabulary(world.vocabulary, world.name)
    return agent.for_world(world) if isinstance(agent, AnyWorldAgent) else agent


def check_probabilities(probabilities: Any, n_turns: int, n_acts: int) -> NDArray[np.float32]:
    array = np.require(probabilities, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
    if array.shape != (n_turns, n_acts) or not (array.min() >= 0 and array.max() <= 1):
        raise InputError(f"An agent's probabilities must be from 0 to 1, with shape {(n_turns, n_acts)}.")
    return array


def draw(keys: Keys, probabilities: Any, n_acts: int) -> Actions:
    probabilities = check_probabilities(probabilities, len(keys), n_acts)
    actions = np.empty(probabilities.shape, np.int8)
    streams.draw_acts(keys, probabilities, actions)
    return actions


def chooser(agent: Agent | SamplingAgent, vocabulary: Vocabulary) -> Chooser:
    acts = vocabulary.acts
    if isinstance(agent, SamplingAgent):
        return lambda observations, keys: Choice(draw(keys(), agent.probabilities(observations), len(acts)))
    return lambda observations, _: Choice(check_actions(agent.act(observations), (len(observations), len(acts)), acts))


class Cohort:
    """Consecutive episodes whose users have just spoken first. Row i of the batch is episode `episodes[i]`."""

    def __init__(self, dialogs: Dialogs, episodes: Ints, keys: Keys) -> None:
        self.dialogs = dialogs
        self.episodes = np.asarray(episodes, np.int64)
        self._keys = keys
        self._openings = dialogs.start(np.arange(len(episodes)), keys)

    def play(self, choose: Chooser) -> Iterator[Turn]:
        rows = np.arange(len(self.episodes))
        observations = self._openings
        number = 0

        def keys() -> Keys:
            return streams.turn_keys(self._keys[rows], number, streams.AGENT)

        while len(rows):
            choice = choose(observations, keys)
            reply = self.dialogs.step(rows, observations, choice.actions)
            yield Turn(number, rows, observations, choice, reply)
            going = np.flatnonzero(reply.endings == 0)
            rows = rows[going]
            observations = reply.observations.take(going, axis=0)
            number += 1

    def finish(self, choose: Chooser) -> None:
        """Play every dialog to its end, when nobody needs to see the turns."""
        deque(self.play(choose), maxlen=0)

    def judge(self, scoring: str = "strict") -> Verdicts:
        return self.dialogs.batch.judge(np.arange(len(self.episodes)), scoring)


@dataclass(frozen=True)
class Run:
    """Which episodes to play. `batch_size` and `threads` change the speed and nothing else."""

    world: World
    n_dialogs: int
    seed: int
    purpose: int = streams.EVALUATION
    users: Users = field(default_factory=Users)
    detector: Detector | None = None
    batch_size: int = BATCH_SIZE
    threads: int = 1

    def __post_init__(self) -> None:
        require_range("dialogs", self.n_dialogs, 1, MAX_DIALOGS)
        require_range("seed", self.seed, 0, MAX_SEED)
        require_range("batch_size", self.batch_size, 1, MAX_BATCH_SIZE)

    def map(self, work: Callable[[Cohort], T]) -> Iterator[T]:
        """Apply `work` to each cohort, and yield its results in order."""
        n_rows = min(self.batch_size, self.n_dialogs)
        return self._map(lambda dialogs, episodes, keys: work(Cohort(dialogs, episodes, keys)), n_rows, n_rows)

    def finish(self, kernel: FinishingKernel, scorings: Sequence[str]) -> Iterator[list[Verdicts]]:
        """For some episodes at a time, their verdicts under each scoring."""

        def judge(dialogs: Dialogs, _: Ints, keys: Keys) -> list[Verdicts]:
            strict = dialogs.batch.finish(kernel, dialogs.style, keys)
            rows = np.arange(len(keys))
            return [strict if scoring == "strict" else dialogs.batch.judge(rows, scoring) for scoring in scorings]

        if set(scorings) != {"strict"}:
            return self._map(judge, self.batch_size, self.batch_size)
        # Nothing reads a dialog once the kernel has judged it, so all take place in one row, which stays in the cache.
        return self._map(judge, 1, min(math.ceil(self.n_dialogs / self.threads), _MAX_FINISHED_AT_ONCE))

    def _map(self, work: Callable[[Dialogs, Ints, Keys], T], n_rows: int, n_at_once: int) -> Iterator[T]:
        compile_ahead(self.threads)
        local = threading.local()
        root = streams.root_key(self.seed, self.purpose)

        def run(first: int) -> T:
            if not hasattr(local, "dialogs"):
                local.dialogs = Dialogs(self.world, n_rows, self.users, self.detector)
            episodes = np.arange(first, min(first + n_at_once, self.n_dialogs))
            return work(local.dialogs, episodes, streams.episode_keys(root, episodes))

        return map_in_threads(run, range(0, self.n_dialogs, n_at_once), self.threads)


def map_in_threads(work: Callable[[int], T], numbers: Iterable[int], threads: int) -> Iterator[T]:
    """The results, in order."""
    if threads == 1:
        yield from map(work, numbers)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[T]] = deque()  # bounded, so that a slow consumer doesn't pile results up
        for number in numbers:
            pending.append(pool.submit(work, number))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
