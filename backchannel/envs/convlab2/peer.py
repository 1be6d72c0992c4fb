"""Running an unedited ConvLab-2: finding it, mending its fault on Python 3.11, and keeping its global state apart."""

import contextlib
import copy
import functools
import importlib
import io
import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from backchannel.data.dialog_acts import Act
from backchannel.errors import InputError

_REMEDY = (
    "Clone github.com/thu-coai/ConvLab-2, set BACKCHANNEL_CONVLAB2 to its folder, "
    "and install Backchannel with its extra [convlab2]."
)
_QUIET = logging.Logger("convlab2", logging.ERROR)
"""Its user warns the root logger of every act that makes no sense to it."""


class _RandomThatSamplesKeys:
    """ConvLab-2 samples from a dictionary's keys, which Python refuses from 3.11 on."""

    def __getattr__(self, name: str) -> Any:
        return getattr(random, name)

    def sample(self, population: Any, count: int) -> list[Any]:
        return random.sample(list(population), count)


def import_convlab2(module: str) -> Any:
    folder = os.environ.get("BACKCHANNEL_CONVLAB2")
    if folder and str(Path(folder).expanduser()) not in sys.path:
        sys.path.append(str(Path(folder).expanduser()))
    try:
        with warnings.catch_warnings(action="ignore"):
            agenda = importlib.import_module("convlab2.policy.rule.multiwoz.policy_agenda_multiwoz")
            agenda.random = _RandomThatSamplesKeys()  # type: ignore[attr-defined]
            agenda.logging = _QUIET  # type: ignore[attr-defined]
            return importlib.import_module(f"convlab2.{module}")
    except (ImportError, OSError) as error:
        raise InputError(f"Can't load ConvLab-2: {error}. {_REMEDY}") from None


@functools.cache
def _shared_parts() -> tuple[Any, Any]:
    """A user and an evaluator to copy, as each takes a second to read the database."""
    agenda = import_convlab2("policy.rule.multiwoz.policy_agenda_multiwoz")
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        kind = agenda.UserPolicyAgendaMultiWoz
        remembering = type(
            "User", (kind,), {"_normalize_value": staticmethod(functools.lru_cache(1 << 16)(kind._normalize_value))}
        )
        return remembering(), import_convlab2("evaluator.multiwoz_eval").MultiWozEvaluator()


@contextlib.contextmanager
def _random_state(states: list[Any]) -> Iterator[None]:
    """Run with Python's and NumPy's global generators in `states`, and leave the caller's as they were."""
    before = random.getstate(), np.random.get_state()
    random.setstate(states[0])
    np.random.set_state(states[1])
    try:
        yield
    finally:
        states[:] = random.getstate(), np.random.get_state()
        random.setstate(before[0])
        np.random.set_state(before[1])


@functools.lru_cache(maxsize=2048)
def _opening(seed: int) -> tuple[Any, Any, list[Any]]:
    """Drawing a goal is most of ConvLab-2's work, and every agent meets the same ones."""
    user, states = (
        copy.copy(_shared_parts()[0]),
        [random.Random(seed).getstate(), np.random.RandomState(seed).get_state()],
    )
    with _random_state(states):
        user.init_session()
    return user.goal, user.agenda, states


class PeerDialog:
    """ConvLab-2's agenda user and evaluator, called in the order of its own BiSession."""

    def __init__(self, seed: int) -> None:
        self._user, self.evaluator = map(copy.copy, _shared_parts())
        goal, agenda, states = _opening(seed)
        self._user.goal, self._user.agenda = copy.deepcopy((goal, agenda))
        self._user.domain_goals, self._states = self._user.goal.domain_goals, list(states)
        self.evaluator.add_goal(self.goal)

    @property
    def goal(self) -> dict[str, Any]:
        return dict(self._user.get_goal())

    @property
    def has_ended(self) -> bool:
        return bool(self._user.is_terminated())

    @property
    def is_complete(self) -> bool:
        return bool(self._user.goal.task_complete())

    def reply(self, system_acts: list[Act]) -> list[Act]:
        with _random_state(self._states):
            user_acts = self._user.predict([list(act) for act in system_acts])
        self.evaluator.add_sys_da(system_acts)
        self.evaluator.add_usr_da(user_acts)
        return [tuple(act) for act in user_acts]


def in_peer_spelling(acts: list[Act]) -> list[Act]:
    """Its user waits for ever on the answer "?", and takes one in quotation marks, as its own policies give it."""
    return [(*act[:3], '"?"' if act[3] == "unknown" else act[3]) for act in acts]
