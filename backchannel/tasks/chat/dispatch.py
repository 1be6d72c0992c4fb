"""Getting the replies of many open dialogs: one by one, in batches, or on threads."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NamedTuple, Protocol

from backchannel.agents.chat.protocols import BatchChatAgent, ChatAgent
from backchannel.agents.chat.replies import Caller, Reply
from backchannel.envs.chat.messages import Message, Tool
from backchannel.tasks.chat.journal import Attempt


class Request(NamedTuple):
    attempt: Attempt
    agent: ChatAgent
    messages: list[Message]
    tools: Sequence[Tool]


class Dispatcher(Protocol):
    def send(self, request: Request) -> None: ...

    def receive(self) -> list[tuple[Attempt, Reply]]:
        """Wait for one reply or more."""


class _OneByOne:
    """On the calling thread, to which an agent's database or debugger may be tied."""

    def __init__(self) -> None:
        self._caller = Caller()
        self._requests: list[Request] = []

    def send(self, request: Request) -> None:
        self._requests.append(request)

    def receive(self) -> list[tuple[Attempt, Reply]]:
        attempt, agent, messages, tools = self._requests.pop(0)
        return [(attempt, self._caller.ask(agent, messages, tools))]


class _Batches:
    def __init__(self, agent: BatchChatAgent) -> None:
        self._agent = agent
        self._caller = Caller()
        self._requests: list[Request] = []

    def send(self, request: Request) -> None:
        self._requests.append(request)

    def receive(self) -> list[tuple[Attempt, Reply]]:
        attempts, _, conversations, tools = zip(*self._requests, strict=True)
        self._requests = []
        return list(zip(attempts, self._caller.ask_batch(self._agent, conversations, tools[0]), strict=True))


class _Threads:
    """They are daemons. Those of a ThreadPoolExecutor would make Ctrl-C wait for every request and its retries."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._caller = Caller()
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._replies: SimpleQueue[tuple[Attempt, Reply] | BaseException] = SimpleQueue()
        for _ in range(n_threads):
            threading.Thread(target=self._work, name="chat agent", daemon=True).start()

    def _work(self) -> None:
        for attempt, agent, messages, tools in iter(self._requests.get, None):
            try:
                self._replies.put((attempt, self._caller.ask(agent, messages, tools)))
            except BaseException as error:
                self._replies.put(error)

    def send(self, request: Request) -> None:
        self._requests.put(request)

    def receive(self) -> list[tuple[Attempt, Reply]]:
        received = self._replies.get()
        if isinstance(received, BaseException):
            raise received
        return [received]

    def close(self) -> None:
        for _ in range(self._n_threads):
            self._requests.put(None)


@contextmanager
def dispatching(batch_agent: BatchChatAgent | None, concurrency: int) -> Iterator[Dispatcher]:
    if batch_agent is not None:
        yield _Batches(batch_agent)
    elif concurrency == 1:
        yield _OneByOne()
    else:
        threads = _Threads(concurrency)
        try:
            yield threads
        finally:
            threads.close()
