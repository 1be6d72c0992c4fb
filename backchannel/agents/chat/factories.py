"""Chat agents that are given as a class, a factory or a plain function."""

import functools
import inspect
import logging
import time
from collections.abc import Callable
from typing import cast

from backchannel.agents.chat.protocols import ChatAgent
from backchannel.envs.chat.messages import Message, Tool
from backchannel.errors import InputError

_logger = logging.getLogger(__name__)

_SLOW_SECONDS = 1


class FunctionAgent:
    def __init__(self, function: Callable[[list[Message], list[Tool]], object]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def respond(self, messages: list[Message], tools: list[Tool]) -> object:
        return self.function(messages, tools)


class AgentFactory:
    """Makes an agent for each dialog, so that none sees what another has left behind."""

    def __init__(self, make: Callable[[], ChatAgent], sample: ChatAgent) -> None:
        self.make = make
        self.sample = sample
        """Shows what they are like. It plays in no run."""
        self.name = getattr(sample, "name", type(sample).__name__)
        self._has_warned = False

    def respond(self, messages: list[Message], tools: list[Tool]) -> object:
        return self.sample.respond(messages, tools)

    def new(self) -> ChatAgent:
        started = time.perf_counter()
        agent = self.make()
        seconds = time.perf_counter() - started
        if seconds > _SLOW_SECONDS and not self._has_warned:
            self._has_warned = True
            _logger.warning(
                "Each dialog gets a new %s, which takes %.0f s to make. If it keeps no state, give an instance.",
                self.name,
                seconds,
            )
        return agent


def _takes(function: Callable[..., object], n_arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n_arguments))
    except (TypeError, ValueError):
        return False
    return True


def from_callable(found: object) -> object:
    """What a class or a factory makes, or an agent around a function of (messages, tools). All else stays as it is."""
    is_function = inspect.isroutine(found) or isinstance(found, functools.partial)
    if not (is_function or isinstance(found, type)):
        return found
    function = cast(Callable[..., object], found)
    if _takes(function, 0):
        made = function()
        return AgentFactory(cast(Callable[[], ChatAgent], function), made) if isinstance(made, ChatAgent) else made
    if is_function and _takes(function, 2):
        return FunctionAgent(function)
    raise InputError(
        f"{found!r} isn't an agent, and needs arguments. Give an instance, or a function that makes one without any."
    )
