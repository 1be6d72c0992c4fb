"""One dialog between an agent with tools and the agenda user. It depends only on its key and the agent's replies."""

import copy
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.desk import Desk
from backchannel.envs.chat.hearing import Hearing
from backchannel.envs.chat.listener import Listener
from backchannel.envs.chat.messages import LONGEST_REPLY, History, Message, assistant_message
from backchannel.envs.chat.outcome import CAUSES, Fault, Outcome, gravest
from backchannel.envs.chat.replies import heard_acts, reply_text
from backchannel.envs.chat.scoring import verdicts_of
from backchannel.envs.chat.world import ChatWorld
from backchannel.errors import InputError
from backchannel.language.nlg import plain
from backchannel.language.reading.moves import spoken
from backchannel.language.remarks import Situation
from backchannel.protocols import ActsSeen, Exchange, Wording
from backchannel.simulator import state, streams
from backchannel.simulator.chat import turns
from backchannel.simulator.goals import describe_goal, playable_goal
from backchannel.simulator.tracker import ASKED_AGAIN, CHANGED, LEFT_UNFINISHED, REPEATED

MOST_TOOL_STEPS = 10
"""Messages with tool calls in one turn. One more ends the episode."""

_ROW = np.arange(1)
_RETRY = REPEATED | ASKED_AGAIN
_root_key = functools.lru_cache(maxsize=64)(streams.root_key)


def episode_key(seed: int, number: int, purpose: int = streams.EVALUATION) -> int:
    """The key of that episode in the act-level environments, so it has the same goal."""
    return int(streams.episode_keys(_root_key(seed, purpose), np.array([number]))[0])


class Turn(NamedTuple):
    """All that the agent does between two of the user's messages."""

    number: int
    """From 1."""
    start: int
    end: int
    """The agent's messages and the tools' results are `messages[start:end]`. The user's reply is `messages[end]`."""
    request: str
    response: str
    reply: str
    cues: int
    """What stood out in the reply, as the bits that `backchannel.simulator.tracker` names."""
    complaints: int
    """The user's true opinion, as a mask of `opinion.COMPLAINTS`. 0 is a good turn."""
    faults: tuple[Fault, ...]


class Episode:
    def __init__(
        self, chat: ChatWorld, key: int, goal: object = None, domain_order: Sequence[str] | None = None
    ) -> None:
        self.chat = chat
        self.key = key
        self.turns: list[Turn] = []
        self.n_tool_calls = 0
        self._fixed = copy.deepcopy((goal, domain_order)) if goal is not None else (None, None)
        self._batch = chat.new_batch()
        self._template = None
        if goal is not None:
            self._batch.lexicon = chat.world.lexicon.fork()  # it may have to learn the goal's values
            self._template = playable_goal(self._batch, goal, domain_order)
        self._batch.start(_ROW, np.array([key], np.uint64), self._template)
        self._memories = chat.world.memory, self._batch.memory
        self._standing = turns.Standing(*turns.standing(*self._memories))
        self._desk = Desk(chat, self._batch, key)
        self._listener = Listener(chat, self._batch, self._desk)
        self._recent_faults: list[Fault] = []
        self._has_looped = False
        self._said_by_user = self._batch.dialog(0).said
        self._room = self._said_by_user.room.array().data
        self.user_acts = self._decode_user_acts()
        """What the user last said. An agent that is judged on its English must not look at it."""
        self._history = History()
        self._history.add({"role": "system", "content": chat.system_prompt})
        self._begin_turn(plain(chat.english.user_phrase(self.user_acts, key)))

    def __reduce__(self) -> tuple[Callable[..., "Episode"], tuple[object, ...]]:
        """A copy is made by playing the same replies again."""
        replies = [message for message in self.messages() if message["role"] == "assistant"]
        return _replayed, (self.chat, self.key, *self._fixed, replies)

    def _decode_user_acts(self) -> list[Act]:
        if self._template is not None:
            return self._batch.user_acts(0)
        codes = self._room[: self._said_by_user.count]
        known = self.chat.known_acts
        if not all(map(known.__contains__, codes)):
            known.update(zip(codes, self._batch.user_acts(0), strict=True))
        return [known[code] for code in codes]

    def _begin_turn(self, request: str) -> None:
        self._history.add({"role": "user", "content": request})
        self._request = request
        self._turn_start = len(self._history)
        self._said: list[str] = []
        self._n_tool_steps = 0
        self._desk.begin_turn()

    @property
    def is_over(self) -> bool:
        return self._standing.ending != state.ONGOING

    @property
    def is_truncated(self) -> bool:
        """Whether a limit ended it, and not the user."""
        return self._standing.ending == state.OUT_OF_TURNS

    @property
    def is_complete(self) -> bool:
        """Whether the user left with all that it wanted."""
        return self._standing.ending == state.GOAL_MET

    def messages(self) -> list[Message]:
        """A new copy each time."""
        return self._history.copy()

    def step(self, reply: object) -> Turn | None:
        """Take one assistant message. After tool calls the user waits, and there is no turn yet."""
        if self.is_over:
            raise InputError("This episode is over. Begin another.")
        message = assistant_message(reply, self.n_tool_calls)
        if content := message["content"]:
            said = spoken(content)
            self._said.append(said)
            if len(said) > LONGEST_REPLY:
                message["content"] = said[: LONGEST_REPLY + 1]  # still too long, if the episode is replayed
        self._history.add(message)
        if "tool_calls" not in message:
            return self._end_turn()
        for call in message["tool_calls"]:
            result = self._desk.call(call["function"]["name"], call["function"]["arguments"])
            self._history.add({"role": "tool", "tool_call_id": call["id"], "content": result})
            self.n_tool_calls += 1
        self._n_tool_steps += 1
        self._has_looped = self._n_tool_steps > MOST_TOOL_STEPS
        return self._end_turn() if self._has_looped else None

    def _hear(self, number: int, response: str) -> Hearing:
        is_overlong = len(response) > LONGEST_REPLY
        hearing = self._listener.hear(number, "" if is_overlong else response, self._standing, self.user_acts)
        if is_overlong:
            hearing.blame("overlong_reply", f"wrote over {LONGEST_REPLY:,} characters")
        if self._has_looped:
            text = f"called tools {self._n_tool_steps} times in a row, and never answered"
            hearing.blame("tool_loop", text)
        return hearing

    def _end_turn(self) -> Turn:
        chat = self.chat
        number = len(self.turns) + 1
        response = "\n\n".join(filter(None, self._said))
        hearing = self._hear(number, response)
        complaints = 0
        for fault in hearing.faults:
            complaints |= CAUSES[fault.cause].complaint
        self._recent_faults = self._recent_faults + hearing.faults if complaints else []
        ending = state.GAVE_UP if hearing.gives_up else state.ONGOING
        if self._has_looped or (number == chat.max_turns and not hearing.gives_up):
            ending = state.OUT_OF_TURNS
        inquiry = hearing.inquiry
        stated_before = self._standing.stated
        turns.take_turn(
            chat.world.memory,
            chat.style,
            self._batch.memory,
            _signed(hearing.answered),
            hearing.is_booked,
            hearing.refusal,
            _signed(hearing.questions),
            _signed(hearing.corrections),
            complaints,
            ending,
        )
        standing = self._standing = turns.Standing(*turns.standing(*self._memories))
        has_new_wishes = standing.cues & CHANGED or (standing.stated ^ stated_before) & inquiry.constraints
        if has_new_wishes and standing.topic == inquiry.number and inquiry.subject:
            inquiry.reconsider()
        cues = standing.cues
        if standing.ending in (state.GAVE_UP, state.OUT_OF_TURNS):
            cues |= LEFT_UNFINISHED  # it says so, even where the tracker sees no open request
        if not complaints and hearing.has_good_reason:
            cues &= ~_RETRY  # the agent rightly asked first, so saying it again is no protest
        # A protest may repeat a wish of a finished domain, which in words would ask for a second booking there.
        topics = "general", chat.world.ontology.domains[standing.topic].label
        self.user_acts = [act for act in self._decode_user_acts() if act[1] in topics]
        situation = Situation(heard_acts(hearing), complaints, cues & _RETRY != 0, standing.ending)
        reply = reply_text(chat.english, hearing, self.user_acts, situation, self.key + number)
        end = len(self._history)
        turn = Turn(
            number,
            self._turn_start,
            end,
            self._request,
            response[:LONGEST_REPLY],
            reply,
            cues,
            complaints,
            tuple(hearing.faults),
        )
        self.turns.append(turn)
        self._begin_turn(reply)
        return turn

    def failure(self) -> Fault | None:
        """What best explains why the dialog hasn't succeeded."""
        lasting = self._listener.lasting_faults()
        if self.is_complete and not lasting:
            return None
        if faults := lasting + self._recent_faults:
            return gravest(faults)
        domain = self.chat.world.ontology.domains[self._standing.topic].name
        return Fault(len(self.turns), domain, "out_of_turns", "hadn't met the user's goal when the dialog ended")

    def outcome(self) -> Outcome:
        """As it stands, so it is a failure until the user has left."""
        failure = self.failure()
        return Outcome(failure is None, failure, verdicts_of(self._batch, self._listener, failure))

    def goal(self) -> dict[str, dict[str, Any]]:
        """As it was at the start. It is for people to read: an agent that looks at it is cheating."""
        batch = self.chat.new_batch()
        batch.lexicon = self._batch.lexicon
        batch.start(_ROW, np.array([self.key], np.uint64), self._template)
        return describe_goal(batch, 0)

    def exchange(self, needs: Collection[str], start: int = 0) -> Exchange:
        """`turns[start:]`, as a detector with these needs takes them."""
        chosen = self.turns[start:]
        keys = np.full(len(chosen), self.key, np.uint64)
        numbers = np.array([turn.number for turn in chosen], np.int64)
        no_bits = np.zeros((len(chosen), 0), np.int8)
        cues = np.array([turn.cues for turn in chosen], np.int32)
        return Exchange(
            keys=streams.turn_keys(keys, numbers, streams.DETECTOR),
            acts=ActsSeen(no_bits, no_bits, no_bits, cues) if "acts" in needs else None,
            text=[self._wording(turn) for turn in chosen] if "text" in needs else None,
            opinion=np.array([not turn.complaints for turn in chosen], bool) if "opinion" in needs else None,
        )

    def _wording(self, turn: Turn) -> Wording:
        earlier = (text for before in self.turns[: turn.number - 1] for text in (before.request, before.response))
        return Wording(turn.request, turn.response, turn.reply, tuple(earlier))


def _replayed(chat: ChatWorld, key: int, goal: object, order: Sequence[str] | None, replies: list[Message]) -> Episode:
    episode = Episode(chat, key, goal, order)
    for reply in replies:
        episode.step(reply)
    return episode


def _signed(slots: int) -> int:
    """Compiled code takes a set of 64 slots as an int64."""
    return slots - (slots >> 63 << 64)
