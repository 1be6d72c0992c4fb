"""Playing two agents on the same goals, for people to compare blind."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy
from backchannel.envs.dialogs import environment_of
from backchannel.envs.rollout import Run
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError, require_range
from backchannel.eval import text_tables
from backchannel.eval.human.key import CROWD_TABLE, KEY, PAGE, Key, Side, is_key
from backchannel.eval.human.sources import visible_files
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.protocols import Agent
from backchannel.tabular import read_rows
from backchannel.tasks.dialog.examples import transcribe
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


def human_export(
    first: AgentLike,
    second: AgentLike,
    data: str | None = None,
    *,
    out: PathLike,
    dialogs: int = 100,
    seed: int = 0,
    force: bool = False,
) -> Path:
    """Write `judges/judge.html` and `judges/crowd.csv` into `out`, and the key beside that folder. Return the page."""
    require_range("dialogs", dialogs, 1, MAX_GOALS)
    output = Output(Path(out), _STUDY, force)
    _refuse_answers(output)
    agents = [load_policy(first), load_policy(second)]
    names = (agent_name(first), agent_name(second))
    run = Run(open_world(_shared_data(agents, data)), dialogs, seed)
    first_dialogs, second_dialogs = (transcribe(agent, run, np.arange(dialogs)) for agent in agents)
    pairs = list(zip(first_dialogs, second_dialogs, strict=True))

    # From the dialogs themselves, so that neither the seed nor another study gives the sides away.
    digest = hashlib.sha256(repr((*names, pairs)).encode()).digest()
    study = f"study-{digest[:4].hex()}"
    items, sides = _assign_sides(study, pairs, np.random.default_rng(list(digest[4:])))

    key = Key(
        agents=names, data=run.world.name, environment=environment_of(run.world), seed=seed, first_agent_sides=sides
    )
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
    return Path(out) / PAGE


def _shared_data(agents: list[Agent], data: str | None) -> str:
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
