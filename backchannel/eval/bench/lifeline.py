"""Ending worker processes with the process that started them, even if it is killed outright."""

import functools
import multiprocessing
import os
import threading
from multiprocessing.connection import Connection


@functools.cache
def _pipe() -> tuple[Connection, Connection]:
    return multiprocessing.Pipe(duplex=False)


def lifeline() -> Connection:
    """The reading end of a pipe that nothing is sent through. The system closes it when this process ends."""
    return _pipe()[0]


def end_with(parent: Connection) -> None:
    """Call it in a worker, with the parent's `lifeline()`."""

    def wait() -> None:
        try:
            parent.poll(None)
        finally:
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
