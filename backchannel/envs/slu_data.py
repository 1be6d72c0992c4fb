"""SLU data by name, with `town-slu`: what the town's simulated users say, tagged by the templates that word it."""

import functools
from collections.abc import Callable

import numpy as np

from backchannel.arrays import Bits, Keys
from backchannel.data import dialog_acts as da
from backchannel.data.catalog import SLU_DATA, is_dialog_data
from backchannel.data.features import Features
from backchannel.data.slu_dataset import SluData
from backchannel.data.slu_folders import read_slu_data
from backchannel.data.utterances import Utterance, from_pieces
from backchannel.envs.rollout import Choice, Cohort, Run, draw
from backchannel.errors import InputError
from backchannel.simulator import streams
from backchannel.simulator.world import World, load_world

_REMARKS = ("Choice", "NotBook")
_MAX_TURNS = 8
_TOWN_DIALOGS = {"train": (800, 0), "test": (150, 1)}  # how many, and their seed


def load_slu_data(data: str) -> SluData:
    """Read SLU data by its name or path. The result's `train` and `test` are lists of `Utterance`s."""
    if is_dialog_data(data):
        raise InputError(
            f"{data} holds dialogs, but this needs SLU data: {', '.join(SLU_DATA)}, or a path. "
            "A .json file is taken for dialogs, unless it is Snips JSON or CLINC150; other utterances "
            "go one a line in a .jsonl file."
        )
    return _town_data() if data == "town-slu" else read_slu_data(data)


@functools.cache
def _town_data() -> SluData:
    return SluData("town-slu", town_slu(*_TOWN_DIALOGS["train"]), town_slu(*_TOWN_DIALOGS["test"]))


def town_slu(dialogs: int = 1000, seed: int = 0) -> list[Utterance]:
    """What the built-in town's simulated users say in that many dialogs, as labelled `Utterance`s."""
    return simulated_utterances(load_world("town"), dialogs, seed)


def simulated_utterances(world: World, dialogs: int, seed: int) -> list[Utterance]:
    """The user turns of that many dialogs with a system that says random things about the user's topic."""
    intents, domains, slots, ranks = np.array(world.ontology.acts).T
    topic_of = Features(world.ontology).topic_of
    on_topic = (domains == np.arange(len(world.ontology.domains))[:, None]) & (ranks == 1)
    probabilities = on_topic * (0.6 * (intents == da.INFORM) + 0.05 * (intents == da.REQUEST))
    probabilities[(on_topic | (domains == da.BOOKING)) & (intents == da.BOOK) & (slots == da.REF)] = 0.6

    def utterances_of(cohort: Cohort) -> list[Utterance]:
        def user_utterance(row: int) -> Utterance:
            intent, domain, slot, _ = cohort.dialogs.batch.user_acts(row)[-1]  # what the user goes on with
            name = f"{domain}_{slot if slot in _REMARKS else intent}".lower()
            return from_pieces(cohort.dialogs.user_phrase(row), domain.lower(), name)

        def choose(observations: Bits, keys: Callable[[], Keys]) -> Choice:
            return Choice(draw(keys(), probabilities[topic_of(observations)], len(intents)))

        utterances = [user_utterance(row) for row in range(len(cohort.episodes))]
        for turn in cohort.play(choose):
            if turn.number < _MAX_TURNS:
                utterances += [user_utterance(row) for row in turn.rows.tolist()]
        return utterances

    run = Run(world, dialogs, seed, streams.DEMONSTRATION)
    return [utterance for utterances in run.map(utterances_of) for utterance in utterances]
