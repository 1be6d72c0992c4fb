"""`schema check`: every problem of a schema, or else what it holds and a dialog in it."""

import os
from dataclasses import dataclass

import numpy as np

from backchannel.agents.demonstrations import is_scripted, load_examples
from backchannel.agents.scripted import Expert
from backchannel.data.catalog import SCHEMA_FILE
from backchannel.data.ontology import Domain
from backchannel.data.problems import Problem, SchemaError
from backchannel.data.schema_file import schema_file_of
from backchannel.envs.rollout import Run
from backchannel.errors import InputError
from backchannel.files import PathLike
from backchannel.simulator import state
from backchannel.simulator.world import World, load_world
from backchannel.tasks.dialog.evaluation import play
from backchannel.tasks.dialog.examples import transcribe
from backchannel.tasks.results import Example

_DIALOGS = 1000
_LOWEST_SUCCESS = 0.99


@dataclass(frozen=True)
class SchemaReport:
    """What a sound schema holds."""

    name: str
    domains: list[str]
    """A line about each."""
    n_acts: int
    n_features: int
    n_recorded_dialogs: int
    expert_success: float
    example: Example

    def __str__(self) -> str:
        recorded = f"{self.n_recorded_dialogs:,} recorded dialogs" if self.n_recorded_dialogs else "scripted dialogs"
        return "\n".join(
            [
                f"{self.name} has no problems.",
                *self.domains,
                f"Agents have {self.n_acts:,} acts and {self.n_features:,} features, and start from {recorded}.",
                f"The expert succeeds in {self.expert_success:.1%} of {_DIALOGS:,} dialogs.",
                "",
                *(f"Goal: {line}" for line in self.example.goal),
                *(f"{speaker.capitalize()}: {text}" for speaker, text in self.example.turns),
            ]
        )


def check_schema(folder: PathLike) -> SchemaReport:
    """Read a schema with its tables and dialogs, let the expert play it, and return a report with a sample dialog.

    If anything is wrong, the `InputError` has a list of all its `problems`.
    """
    data = os.fspath(folder)
    schema_file = schema_file_of(data)
    if schema_file is None:
        raise InputError(f"{data} isn't a folder with a {SCHEMA_FILE}. `backchannel schema init` drafts one.")
    world = load_world(data)
    run = Run(world, _DIALOGS, seed=0)
    [verdicts] = play(Expert(), run)
    failed = np.flatnonzero(verdicts["cause"] > state.OK)
    success = 1 - len(failed) / _DIALOGS
    problems = []
    if success < _LOWEST_SUCCESS:
        [failure] = transcribe(Expert(), run, failed[:1])
        cause = (
            f"even the expert fails {1 - success:.0%} of goals, such as: {' '.join(failure.goal)} ({failure.verdict})"
        )
        remedy = "Give goals fewer constraints, requests or domains, and the system every act that they need"
        problems.append(Problem(str(schema_file), cause, remedy))
    n_recorded = 0
    try:
        n_recorded = 0 if is_scripted(data) else len(np.unique(load_examples(data).dialogs))
    except InputError as error:
        remedy = "Every .json or .zip file beside a schema is read as its dialogs"
        problems.append(Problem(str(schema_file.parent), str(error).removesuffix("."), remedy))
    if problems:
        raise SchemaError(problems)
    [example] = transcribe(Expert(), run, np.arange(1))
    domains = [_describe(world, domain) for domain in world.ontology.domains]
    return SchemaReport(
        data, domains, world.vocabulary.n_acts, world.vocabulary.n_features, n_recorded, success, example
    )


def _describe(world: World, domain: Domain) -> str:
    n_rows = world.n_rows(domain.number)
    parts = [f"{n_rows:,} row{'' if n_rows == 1 else 's'}" if domain.has_table else "no table"]
    groups = {"search by": domain.constraints, "ask about": domain.requests, "book with": domain.details}
    parts += [f"users {verb} {', '.join(slot.name for slot in slots)}" for verb, slots in groups.items() if slots]
    return f"{domain.name}: {'; '.join(parts)}."
