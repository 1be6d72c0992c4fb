"""Labelled turns: a corpus of human dialogs, or scripted demonstrations."""

import logging
import math

import numpy as np
from numpy.typing import NDArray

from backchannel.agents.scripted import Expert
from backchannel.data import dialog_acts as da
from backchannel.data.catalog import DIALOG_DATA, corpus_files
from backchannel.data.corpus import read_corpus
from backchannel.data.ontology import Ontology
from backchannel.data.schema import Demonstrator
from backchannel.data.schema_file import schema_file_of
from backchannel.envs.rollout import Cohort, Run, chooser
from backchannel.envs.worlds import open_world
from backchannel.errors import InputError
from backchannel.simulator import streams
from backchannel.simulator.recorded import ActCount, ActCounts, Examples, vectorise
from backchannel.simulator.state import Observations
from backchannel.simulator.world import World

SCRIPTED_DIALOGS = 1000
# The demonstrator's chances of taking an act that is right, and one that isn't.
_DILIGENCE = 0.93
_NEGLECT = 0.1
_CHATTER = 0.08
_HABIT = 0.5
# Shares of one side's acts that are outside the vocabulary. MultiWOZ 2.1's system side has 1.7%.
_NOTABLE_LOSS = 0.03
_MOST_LOSS = 0.05

_logger = logging.getLogger(__name__)


class Clerk:
    """The scripted demonstrator. Its faults are habits, so imitating it doesn't average them out."""

    def __init__(self, world: World) -> None:
        ontology = world.ontology
        habits = ontology.schema.demonstrator or _usual_habits(ontology)
        self._expert = Expert(world)
        self._chatter = _CHATTER * self._expert.repertoire.recitals
        for entry in map(ontology.act_names.index, habits.adds):
            domain = ontology.acts[entry].domain
            self._chatter[domain if domain < da.MAX_DOMAINS else slice(None), entry] = _HABIT
        self._diligence = np.full(len(ontology.acts), _DILIGENCE)
        self._diligence[[ontology.act_names.index(name) for name in habits.neglects]] = _NEGLECT

    def probabilities(self, observations: Observations) -> NDArray[np.float64]:
        right = self._expert.act(observations)
        return np.where(right, self._diligence, self._chatter[self._expert.repertoire.features.topic_of(observations)])


def _usual_habits(ontology: Ontology) -> Demonstrator:
    """Like the town's: it volunteers one fact, and seldom gives every third answer or refuses a booking."""
    adds = []
    neglects = [entry for entry, act in enumerate(ontology.acts) if act.intent == da.NO_BOOK]
    for domain in ontology.domains:
        optional = [slot for slot in domain.constraints if not slot.settings.required and slot is not domain.key]
        adds += [ontology.entry(da.INFORM, domain.number, slot.number) for slot in optional[:1]]
        neglects += [ontology.entry(da.INFORM, domain.number, slot.number) for slot in domain.requests[::-3]]
    if not any(domain.requests for domain in ontology.domains):  # refusals alone may be too rare to matter
        neglects += [entry for entry, act in enumerate(ontology.acts) if act.intent == da.BOOK][::-3]
    names = ontology.act_names
    return Demonstrator(
        adds=[names[entry] for entry in adds if entry != da.ABSENT],
        neglects=[names[entry] for entry in neglects if entry != da.ABSENT],
    )


def scripted_examples(world: World) -> Examples:
    choose = chooser(Clerk(world), world.vocabulary)

    def record(cohort: Cohort) -> Examples:
        turns = [Examples(t.observations, t.choice.actions, cohort.episodes[t.rows]) for t in cohort.play(choose)]
        return Examples.join(turns)

    examples = Examples.join(list(Run(world, SCRIPTED_DIALOGS, 0, streams.DEMONSTRATION).map(record)))
    return examples.select(np.argsort(examples.dialogs, kind="stable"))


def is_scripted(data: str) -> bool:
    """Whether its labelled turns are scripted demonstrations: the town's, or a schema's with no dialogs beside it."""
    if data in DIALOG_DATA:
        return data == "town"
    schema_file = schema_file_of(data)
    return schema_file is not None and not corpus_files(schema_file.parent)


def load_examples(data: str) -> Examples:
    world = open_world(data)
    if is_scripted(data):
        return scripted_examples(world)
    corpus = read_corpus(data)
    if corpus.unannotated:
        ids = ", ".join(corpus.unannotated)
        _logger.warning("Left out %d dialogs that have no act annotations: %s", len(corpus.unannotated), ids)
    counts = ActCounts()
    examples = vectorise(world, corpus.dialogs, counts)
    if not len(examples):
        raise InputError(f"No system act in {data} is one of the schema's, such as {world.vocabulary.acts[0]}.")
    _check_losses(data, "system", counts.system)
    _check_losses(data, "user", counts.user)
    return examples


def _check_losses(data: str, side: str, count: ActCount) -> None:
    n_lost = count.lost.total()
    if n_lost <= _NOTABLE_LOSS * count.total:
        return
    commonest = ", ".join(f"{name!r} ({times:,})" for name, times in count.lost.most_common(5))
    loss = (
        f"{n_lost:,} of the {count.total:,} {side} acts in {data} ({n_lost / count.total:.1%}) "
        f"are outside the schema's vocabulary. The commonest are {commonest}."
    )
    by_chance = max(1, math.sqrt(count.total) / 2)  # a few stray acts are a large share of a tiny corpus
    if n_lost > _MOST_LOSS * count.total + by_chance:
        raise InputError(
            f"{loss} An agent trained without them would be poor. "
            "Give them the schema's domains, intents and slots, or remove them."
        )
    _logger.warning("%s They are left out.", loss)


def draw_labelled(numbers: NDArray[np.int64], labelled: float | None, seed: int) -> NDArray[np.int64]:
    """A share (a float up to 1.0) or a count of the numbers of dialogs or utterances; all by default."""
    if labelled is None:
        return numbers
    is_share = isinstance(labelled, float) and 0 < labelled <= 1
    count = round(labelled * len(numbers)) if is_share else labelled
    if not 1 <= count <= len(numbers) or count != int(count):
        raise InputError(
            f"--labelled is a share up to 1.0 or a whole number, and must give from 1 to the {len(numbers):,} "
            f"that the data has; {labelled:g} doesn't."
        )
    return np.sort(np.random.default_rng(seed).permutation(numbers)[: int(count)])
