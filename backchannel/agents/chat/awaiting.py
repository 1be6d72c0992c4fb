"""Calling an agent's async methods from ordinary threads."""

import asyncio
import contextlib
import functools
import inspect
import threading
from collections.abc import Awaitable
from typing import Any

_LOOP_LOCK = threading.Lock()


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for the process, as an async client works only on the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=_keep_running, args=[loop], name="async agents", daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # If an agent raises one of these, asyncio stops the loop before it has told the caller.
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


async def _wait_for(answer: Awaitable[object]) -> object:
    return await answer


def awaited(answer: object) -> Any:
    """What a method returned, whether it is async or not."""
    if not inspect.isawaitable(answer):
        return answer
    with _LOOP_LOCK:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(_wait_for(answer), loop).result()
