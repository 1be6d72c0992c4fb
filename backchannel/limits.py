"""Limits that all tasks share."""

import os
from typing import Protocol, runtime_checkable

from backchannel.errors import require_range

MAX_SEED = 2**63 - 1
MAX_THREADS = 256
MAX_BATCH_SIZE = 65_536


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # only some systems can confine a process to a few cores
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@runtime_checkable
class _DeclaresThreadSafety(Protocol):
    thread_safe: bool


def is_thread_safe(callee: object) -> bool:
    """Users' own agents and detectors aren't assumed to be safe on several threads."""
    return isinstance(callee, _DeclaresThreadSafety) and callee.thread_safe


def count_threads(threads: int | None, *callees: object) -> int:
    """How many threads may call the agents and detectors in `callees`. By default, one for each core."""
    if threads is not None:
        require_range("threads", threads, 1, MAX_THREADS)
    if not all(is_thread_safe(callee) for callee in callees if callee is not None):
        return 1
    return threads or usable_cores()
