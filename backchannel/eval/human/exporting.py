"""Playing two agents on the same goals, for people to compare blind."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from backchannel.agents.loading import AgentLike, agent_name, data_for, load_policy
from backchannel.envs.dialogs import ENVIRONMENT
from backchannel.envs.rollout import Run
from backchannel.errors import InputError, require_range
from backchannel.eval import text_tables
from backchannel.eval.human.key import CROWD_TABLE, KEY, PAGE, Key, is_key
from backchannel.eval.human.sources import visible_files
from backchannel.files import PathLike
from backchannel.outputs import FolderKind, Output, mentions
from backchannel.simulator.world import load_world
from backchannel.tabular import read_rows
from backchannel.tasks.dialog.examples import transcribe
from backchannel.tasks.results import Example

MAX_GOALS = 5000
_SHOWN_COLUMNS = ("item", "goal", "left", "right")


class Item(NamedTuple):
    id: str
    left: Example
    right: Example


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
    agents = [load_policy(agent) for agent in (first, second)]
    own = {data_for(agent, data) for agent in agents if hasattr(agent, "card")} or {data or "town"}
    if len(own) > 1:
        raise InputError(f"The agents learned from {' and '.join(sorted(own))}. Name the data with --data.")
    run = Run(load_world(own.pop()), dialogs, seed)
    pairs = list(zip(*(transcribe(agent, run, np.arange(dialogs)) for agent in agents), strict=True))
    # From the dialogs themselves, so that neither the seed nor another study gives the sides away.
    digest = hashlib.sha256(repr((agent_name(first), agent_name(second), pairs)).encode()).digest()
    study, swaps = f"study-{digest[:4].hex()}", np.random.default_rng(list(digest[4:])).permutation(dialogs) % 2
    items = [
        Item(f"{study}-{n + 1}", *pair[:: -1 if swap else 1])
        for n, (pair, swap) in enumerate(zip(pairs, swaps, strict=True))
    ]
    sides: Any = {item.id: "right" if swap else "left" for item, swap in zip(items, swaps, strict=True)}
    key = Key(
        agents=(agent_name(first), agent_name(second)),
        data=run.world.name,
        environment=ENVIRONMENT,
        seed=seed,
        first_agent_sides=sides,
    )
    rows = ([item.id, "\n".join(item.left.goal), _as_text(item.left), _as_text(item.right), "", ""] for item in items)
    files = {
        PAGE: text_tables.render_page("judge.html", study=study, items=items),
        CROWD_TABLE: text_tables.csv_table([*_SHOWN_COLUMNS, "judge", "choice"], rows),
        KEY: key.model_dump_json(indent=1),
    }
    with output.staged() as draft:
        (draft / "judges").mkdir()
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", newline="")
    return Path(out) / PAGE
