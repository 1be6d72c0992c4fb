"""The tasks, and finding the one that a name, data or an agent belongs to.

A task is imported on first use. This module imports none, so logs and checkpoints, which name their task, can use it.
"""

import functools
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from backchannel.errors import InputError, choose, require_known

if TYPE_CHECKING:
    from backchannel.tasks.base import AnyTask, ChatOptions

TASKS = {
    "dialog": "backchannel.tasks.dialog.task:DialogTask",
    "slu": "backchannel.tasks.slu.task:SluTask",
    "chat": "backchannel.tasks.chat.task:ChatTask",
}
"""They are asked in this order. SLU takes any path for its data, so only a task with none of its own comes after it."""


def _registered(name: str) -> str:
    require_known("task", name, TASKS)
    return name


TaskName = Annotated[str, AfterValidator(_registered)]
"""The type of a stored record's `task`."""


@functools.cache
def _instantiate(reference: str) -> "AnyTask":
    task: AnyTask = pkgutil.resolve_name(reference)()
    return task


def task_named(name: str) -> "AnyTask":
    return _instantiate(choose("task", name, TASKS))


def all_tasks() -> Iterator["AnyTask"]:
    return map(task_named, TASKS)


def data_names() -> list[str]:
    return list(dict.fromkeys(name for task in all_tasks() for name in task.data_names))


def task_of_data(data: str) -> "AnyTask":
    """`data` is a name or a path."""
    for task in all_tasks():
        if data in task.data_names:
            return task
    for task in all_tasks():
        if Path(data).exists() and task.reads(Path(data)):
            return task
    raise InputError(f"Unknown data {data!r}. Choose one of {', '.join(data_names())}, or give a path.")


def task_of_agent(agent: object) -> "AnyTask":
    for task in all_tasks():
        if task.accepts(agent):
            return task
    methods = " or ".join(f"{task.agent_method} as {task.agent_noun}" for task in all_tasks())
    raise InputError(f"{agent!r} isn't an agent: it needs a method {methods}.")


def task_to_play(agent: object, options: "ChatOptions") -> "AnyTask":
    """The agent's own task, unless it is to play as a chat agent."""
    task = task_named("chat") if options.as_chat else task_of_agent(agent)
    task.check_chat_options(agent, options)
    return task
