"""The decorators of all compiled code.

A `rule` is a small function that compiled code calls; from Python it is still a plain function.
A `routine` is a large one with many callers, so it isn't copied into each.
A `kernel` is an entry point: it is compiled once, kept on disk if it can be, and releases the GIL.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.extending import register_jitable

from backchannel.cache import can_cache

F = TypeVar("F", bound=Callable[..., Any])

wide = cast(Callable[[Any], int], np.int64)
"""Widening a number to 64 signed bits before it is passed on keeps a rule from being compiled twice."""


def _cache_folder() -> str:
    # Numba notices edits only in a kernel's own file, and would run stale copies of the rules that it calls.
    simulator = Path(__file__).parent
    data = simulator.parent / "data"
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in [*sorted(simulator.glob("*.py")), data / "dialog_acts.py"]:
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("backchannel") / "compiled"
    return str(Path(root) / digest.hexdigest()[:16])


_CACHE_FOLDER = _cache_folder()
# Left to itself, Numba would turn to folders that aren't named after the sources, and fail if those are closed too.
_IS_CACHED = can_cache(Path(_CACHE_FOLDER), "the compiled simulator", "NUMBA_CACHE_DIR")

# Rules have no array expressions to rewrite, and leaving those passes out shortens the compilation.
_RULE_OPTIONS = {"error_model": "numpy", "no_rewrites": True}


def rule(function: F) -> F:
    return cast(F, register_jitable(forceinline=True, **_RULE_OPTIONS)(function))


def routine(function: F) -> F:
    return cast(F, register_jitable(**_RULE_OPTIONS)(function))


def kernel(function: F) -> F:
    # Numba reads this setting as it decorates; other users of Numba in the process keep theirs.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        return cast(F, numba.njit(cache=_IS_CACHED, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function))
    finally:
        numba.config.CACHE_DIR = previous
