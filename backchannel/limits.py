"""Limits that both tasks share."""

import os

from backchannel.errors import require_range

MAX_SEED = 2**63 - 1
MAX_THREADS = 256
MAX_BATCH_SIZE = 65_536


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_threads(threads: int | None, *callees: object) -> int:
    """Users' own agents and detectors aren't assumed to be safe on several threads."""
    if threads is not None:
        require_range("threads", threads, 1, MAX_THREADS)
    safe = all(getattr(callee, "thread_safe", False) for callee in callees if callee is not None)
    return (threads or usable_cores()) if safe else 1
