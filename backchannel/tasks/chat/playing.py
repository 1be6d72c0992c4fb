"""Playing many chat dialogs at once. The users all run on the calling thread, and only the agent on others."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from tqdm import tqdm

from backchannel.agents.chat.fingerprints import fingerprint
from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.chat.replies import SERVER_ERROR, Reply
from backchannel.envs.chat.episode import Episode, episode_key
from backchannel.envs.chat.world import CHAT_ENVIRONMENT, ChatWorld
from backchannel.envs.rollout import MAX_DIALOGS
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_range
from backchannel.limits import MAX_SEED
from backchannel.protocols import Agent
from backchannel.simulator.state import MAX_TURNS
from backchannel.simulator.user_presets import Users
from backchannel.tasks.base import ChatOptions
from backchannel.tasks.chat.casting import Cast
from backchannel.tasks.chat.dispatch import Dispatcher, Request, dispatching
from backchannel.tasks.chat.journal import Attempt, Journal, digest_of
from backchannel.tasks.chat.metrics import MAX_TRIALS

_logger = logging.getLogger(__name__)

_BREAKS_IN_A_ROW = 8
"""After this many, or as many as were open at once, the server is taken to be down."""


@dataclass
class Dialog:
    attempt: Attempt
    episode: Episode
    replies: list[Reply] = field(default_factory=list)
    agent: ChatAgent | None = None
    """None if the journal had all its replies."""
    digest: str = ""
    """Of what the agent is being shown."""

    def take(self, reply: Reply) -> None:
        self.replies.append(reply)
        if reply.message is not None:
            self.episode.step(reply.message)

    @property
    def stopped_by(self) -> Reply | None:
        """The call that gave no message, if there was one."""
        return self.replies[-1] if self.replies and self.replies[-1].failure else None

    @property
    def is_over(self) -> bool:
        return self.episode.is_over or self.stopped_by is not None

    @property
    def is_broken(self) -> bool:
        """Whether it ended through no fault of the agent."""
        return self.stopped_by is not None and self.stopped_by.failure == SERVER_ERROR


class ChatRun:
    """Episodes 0 to `n_goals` - 1 of a seed, each played `options.trials` times by the same user."""

    def __init__(
        self,
        agent: ChatAgent | Agent,
        data: str,
        n_goals: int,
        seed: int,
        purpose: int,
        users: Users,
        options: ChatOptions,
        threads: int | None,
    ) -> None:
        require_range("dialogs", n_goals, 1, MAX_DIALOGS)
        require_range("trials", options.trials, 1, MAX_TRIALS)
        require_range("seed", seed, 0, MAX_SEED)
        max_turns = MAX_TURNS if options.max_turns is None else options.max_turns
        self.chat = ChatWorld(open_world(data), users, max_turns)
        self.tools = self.chat.tools()
        # Results are compared only if they share this name, and a limit on turns changes them.
        self.environment = CHAT_ENVIRONMENT + (f", at most {max_turns} turns" if max_turns != MAX_TURNS else "")
        self.n_goals = n_goals
        self.n_trials = options.trials
        self.n_broken = 0
        self._seed = seed
        self._purpose = purpose
        self._progress = options.progress
        self._cast = Cast(agent, self.chat)
        self.system_prompt = self._cast.system_prompt
        asked = threads if options.concurrency is None else options.concurrency
        self._concurrency = min(self._cast.concurrency(asked), n_goals * options.trials)
        self._breaks: Counter[str] = Counter()
        self._breaks_in_a_row = 0
        self._n_tokens = 0
        player = fingerprint(agent, options.reference) if isinstance(agent, ChatAgent) else None
        conditions = (player, self.chat.world.checksum, seed, purpose, users, max_turns)
        self._journal = Journal(None if player is None else repr(conditions), options.resume)

    def resumable(self) -> AbstractContextManager[None]:
        """Play the run and write its output within it. The replies are kept until that has gone well."""
        return self._journal.opened()

    def play(self) -> Iterator[Dialog]:
        """In order of episode and trial, whatever the concurrency. Those that the server broke are left out."""
        attempts = self._attempts()
        awaited = next(attempts, None)
        finished: dict[Attempt, Dialog] = {}
        total = self.n_goals * self.n_trials
        with (
            dispatching(self._cast.batch_agent, self._concurrency) as dispatcher,
            tqdm(total=total, unit=" dialogs", leave=False, disable=None if self._progress else True) as bar,
        ):
            for dialog in self._as_they_finish(dispatcher):
                self._count(dialog)
                bar.set_postfix_str(self._describe_progress(), refresh=False)
                bar.update()
                finished[dialog.attempt] = dialog
                while awaited in finished:
                    if not (ready := finished.pop(awaited)).is_broken:
                        yield ready
                    awaited = next(attempts, None)
        if self.n_broken == total:
            raise InputError(f"The server broke every dialog. {self._describe_breaks()}")
        if self.n_broken:
            _logger.warning(
                "The server broke %s of %s dialogs, which are left out. %s",
                f"{self.n_broken:,}",
                f"{total:,}",
                self._describe_breaks(),
            )

    def _attempts(self) -> Iterator[Attempt]:
        return (Attempt(episode, trial) for episode in range(self.n_goals) for trial in range(self.n_trials))

    def _as_they_finish(self, dispatcher: Dispatcher) -> Iterator[Dialog]:
        unstarted = self._attempts()
        waiting: dict[Attempt, Dialog] = {}
        while True:
            while len(waiting) < self._concurrency and (attempt := next(unstarted, None)):
                dialog = self._resumed(attempt)
                if dialog.is_over:
                    yield dialog
                else:
                    dialog.agent = self._cast.agent_for(dialog.episode)
                    waiting[attempt] = dialog
                    dispatcher.send(self._request(dialog))
            if not waiting:
                return
            received = dispatcher.receive()
            for attempt, reply in received:
                self._record(waiting[attempt], reply)
            for attempt, reply in received:
                dialog = waiting[attempt]
                dialog.take(reply)
                if dialog.is_over:
                    yield waiting.pop(attempt)
                else:
                    dispatcher.send(self._request(dialog))

    def _record(self, dialog: Dialog, reply: Reply) -> None:
        self._n_tokens += reply.tokens or 0
        # A first call that fails has cost nothing, and may have failed for a reason that will have been put right.
        is_worth_repeating = reply.failure == SERVER_ERROR or (reply.failure is not None and not dialog.replies)
        if not is_worth_repeating:
            self._journal.add(dialog.attempt, dialog.digest, reply)

    def _start(self, attempt: Attempt) -> Dialog:
        return Dialog(attempt, Episode(self.chat, episode_key(self._seed, attempt.episode, self._purpose)))

    def _resumed(self, attempt: Attempt) -> Dialog:
        """The dialog, as far as the journal has it."""
        dialog = self._start(attempt)
        recorded = self._journal.take(attempt)
        while recorded and not dialog.is_over:
            reply = recorded.pop(digest_of(dialog.episode.messages(), self.tools), None)
            if reply is None:
                break
            dialog.take(reply)
        has_missed_turns = bool(dialog.replies) and not dialog.is_over
        return self._start(attempt) if has_missed_turns and not self._cast.is_stateless else dialog

    def _request(self, dialog: Dialog) -> Request:
        assert dialog.agent is not None
        messages = dialog.episode.messages()
        dialog.digest = digest_of(messages, self.tools)
        return Request(dialog.attempt, dialog.agent, messages, self.tools)

    def _count(self, dialog: Dialog) -> None:
        if not dialog.is_broken:
            self._breaks_in_a_row = 0
            return
        self.n_broken += 1
        self._journal.is_still_needed = True
        self._breaks[dialog.replies[-1].reason] += 1
        self._breaks_in_a_row += 1
        if self._breaks_in_a_row >= max(_BREAKS_IN_A_ROW, self._concurrency):
            raise InputError(
                f"Stopped, as the server broke {self._breaks_in_a_row} dialogs in a row. {self._describe_breaks()}"
            )

    def _describe_breaks(self) -> str:
        [(reason, _)] = self._breaks.most_common(1)
        return f"The commonest error: {reason}"

    def _describe_progress(self) -> str:
        counts = {"tokens": self._n_tokens, "broken": self.n_broken}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
