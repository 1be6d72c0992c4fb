"""Playing two agents on the same goals, for people to compare blind."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from backchannel.agents.chat.protocols import ChatAgent
from backchannel.agents.loading import AgentLike, AnyAgent, agent_name, data_for, load_agent, reference_of
from backchannel.envs.worlds import keeping_worlds, open_world
from backchannel.errors import InputError, require_range
from backchannel.eval import text_tables
from backchannel.eval.human.key import CROWD_TABLE, KEY, PAGE, Key, Side, is_key
from backchannel.eval.human.sources import visible_files
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.simulator.user_presets import Users
from backchannel.tabular import read_rows
from backchannel.tasks.base import ChatOptions, EvaluationOptions, Transcripts
from backchannel.tasks.registry import task_to_play
from backchannel.tasks.results import Example

MAX_GOALS = 5000
_SHOWN_COLUMNS = ("item", "goal", "left", "right")


class Item(NamedTuple):
    id: str
    left: Example
    right: Example


@runtime_checkable
class _Trained(Protocol):
    """An agent whose checkpoint says what data it learned from."""

    card: object


def _as_text(example: Example) -> str:
    return "\n".join(f"{speaker.capitalize()}: {text}" for speaker, text in example.turns)


def _is_unanswered(table: Path) -> bool:
    try:
        return not any(row.has(column) for row in read_rows(table) for column in set(row.cells) - set(_SHOWN_COLUMNS))
    except InputError:
        return False


_STUDY = FolderKind(
    "study",
    {
        KEY: is_key,
        PAGE: mentions("<title>Which dialog is better?</title>"),
        CROWD_TABLE: _is_unanswered,
    },
)


def _refuse_answers(output: Output) -> None:
    """Answers mean nothing once their key is replaced."""
    others = set(visible_files(output.path)) - set(output.check())
    if others:
        raise InputError(f"{min(others)} may be a judge's answers, which need this study's key. Choose another path.")


@keeping_worlds()
def human_export(
    first: AgentLike,
    second: AgentLike,
    data: str | None = None,
    *,
    out: PathLike,
    dialogs: int | None = None,
    seed: int = 0,
    as_chat: bool = False,
    concurrency: int | None = None,
    resume: bool = True,
    force: bool = False,
    progress: bool = False,
) -> Path:
    """Let two agents play the same goals, for people to compare blind. Return the path of the judges' page.

    The folder `out` gets judges/judge.html and judges/crowd.csv, and key.json, which says who was on which side.

    Dialog policies play 100 goals by default, and chat agents 25. Beside a chat agent, a policy plays as one too.
    """
    if dialogs is not None:
        require_range("dialogs", dialogs, 1, MAX_GOALS)
    output = Output(Path(out), _STUDY, force)
    _refuse_answers(output)
    names = (agent_name(first), agent_name(second))
    chat = ChatOptions(as_chat, concurrency=concurrency, resume=resume, progress=progress)
    with _played([first, second], data, dialogs, seed, chat) as (played, other):
        _write_study(output, names, played, other, seed)
    return Path(out) / PAGE


def _write_study(output: Output, names: tuple[str, str], played: Transcripts, other: Transcripts, seed: int) -> None:
    pairs = _pair_up(played.examples, other.examples)

    # From the dialogs themselves, so that neither the seed nor another study gives the sides away.
    digest = hashlib.sha256(repr((*names, pairs)).encode()).digest()
    study = f"study-{digest[:4].hex()}"
    items, sides = _assign_sides(study, pairs, np.random.default_rng(list(digest[4:])))

    key = Key(agents=names, data=played.data, environment=played.environment, seed=seed, first_agent_sides=sides)
    domains = [name.replace("_", " ") for name in open_world(key.data).ontology.schema.domains]
    files = {
        PAGE: text_tables.render_page("judge.html", study=study, items=items, domains=domains),
        CROWD_TABLE: _crowd_table(items),
        KEY: key.model_dump_json(indent=1),
    }
    with output.staged() as draft:
        (draft / "judges").mkdir()
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", newline="")


@contextmanager
def _played(
    given: list[AgentLike], data: str | None, dialogs: int | None, seed: int, chat: ChatOptions
) -> Iterator[list[Transcripts]]:
    agents = [load_agent(agent) for agent in given]
    if any(isinstance(agent, ChatAgent) for agent in agents):
        chat = replace(chat, as_chat=True)
    tasks = [task_to_play(agent, chat) for agent in agents]
    shared_data = _shared_data(agents, data)
    transcripts = []
    with ExitStack() as runs:
        for name, agent, task in zip(given, agents, tasks, strict=True):
            own_chat = replace(chat, reference=reference_of(name))
            options = EvaluationOptions(dialogs or task.studied_dialogs, seed, Users(), chat=own_chat)
            transcripts.append(runs.enter_context(task.transcribe(agent, shared_data, options)))
        yield transcripts


def _pair_up(first: list[Example], second: list[Example]) -> list[tuple[Example, Example]]:
    """A goal is left out if a server broke either of its dialogs."""
    by_episode = {example.episode: example for example in second}
    pairs = [(example, by_episode[example.episode]) for example in first if example.episode in by_episode]
    if not pairs:
        raise InputError("The server broke a dialog of every pair. Run the command again.")
    return pairs


def _shared_data(agents: list[AnyAgent], data: str | None) -> str:
    """Unless the caller names it: what the trained agents among them learned from, or else the town."""
    own = {data_for(agent, data) for agent in agents if isinstance(agent, _Trained)}
    if len(own) > 1:
        raise InputError(f"The agents learned from {' and '.join(sorted(own))}. Name the data with --data.")
    return own.pop() if own else data or "town"


def _assign_sides(
    study: str, pairs: list[tuple[Example, Example]], generator: np.random.Generator
) -> tuple[list[Item], dict[str, Side]]:
    """The items, and the first agent's side in each. It is on the right in a random half."""
    swaps = generator.permutation(len(pairs)) % 2
    items = []
    sides: dict[str, Side] = {}
    for number, ((first, second), is_swapped) in enumerate(zip(pairs, swaps, strict=True), start=1):
        item_id = f"{study}-{number}"
        items.append(Item(item_id, second, first) if is_swapped else Item(item_id, first, second))
        sides[item_id] = "right" if is_swapped else "left"
    return items, sides


def _crowd_table(items: list[Item]) -> str:
    rows = ([item.id, "\n".join(item.left.goal), _as_text(item.left), _as_text(item.right), "", ""] for item in items)
    return text_tables.csv_table([*_SHOWN_COLUMNS, "judge", "choice"], rows)
