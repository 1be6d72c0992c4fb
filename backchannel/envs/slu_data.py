"""SLU data by name, with `town-slu`: what the town's simulated users say, tagged by the templates that word it."""

import functools

import numpy as np

from backchannel.data import ontology as o
from backchannel.data.catalog import SLU_DATA, is_dialog_data
from backchannel.data.slu_dataset import SluData
from backchannel.data.slu_folders import read_slu_data
from backchannel.data.utterances import Utterance, from_pieces
from backchannel.envs.rollout import Choice, Cohort, Run, draw
from backchannel.errors import InputError
from backchannel.simulator import acts, observation, streams
from backchannel.simulator.world import World, load_world

_REMARKS = ("Choice", "NotBook")
_MAX_TURNS = 8
_TOWN_DIALOGS = {"train": (800, 0), "test": (150, 1)}  # how many, and their seed


def load_slu_data(data: str) -> SluData:
    if is_dialog_data(data):
        raise InputError(
            f"{data} holds dialogs, but this needs SLU data: {', '.join(SLU_DATA)}, or a path. "
            "A .json file is taken for dialogs; utterances go one a line in a .jsonl file."
        )
    return _town_data() if data == "town-slu" else read_slu_data(data)


@functools.cache
def _town_data() -> SluData:
    return SluData("town-slu", town_slu(*_TOWN_DIALOGS["train"]), town_slu(*_TOWN_DIALOGS["test"]))


def town_slu(dialogs: int = 1000, seed: int = 0) -> list[Utterance]:
    return simulated_utterances(load_world("town"), dialogs, seed)


def simulated_utterances(world: World, dialogs: int, seed: int) -> list[Utterance]:
    """The user turns of that many dialogs with a system that says random things about the user's topic."""
    intents = acts.intent_of(acts.ACT_KINDS)
    domains = acts.domain_of(acts.ACT_KINDS)
    on_topic = (domains == np.arange(o.N_DOMAINS)[:, None]) & (acts.ACT_RANKS == 0)
    probabilities = on_topic * (0.6 * (intents == o.INFORM) + 0.05 * (intents == o.REQUEST))
    probabilities[:, (intents == o.BOOK) & (acts.slot_of(acts.ACT_KINDS) == o.REF)] = 0.6

    def utterances_of(cohort: Cohort) -> list[Utterance]:
        def user_utterance(row: int) -> Utterance:
            intent, domain, slot, _ = cohort.dialogs.batch.user_acts(row)[-1]  # what the user goes on with
            name = f"{domain}_{slot if slot in _REMARKS else intent}".lower()
            return from_pieces(cohort.dialogs.user_phrase(row), domain.lower(), name)

        utterances = [user_utterance(row) for row in range(len(cohort.episodes))]
        for turn in cohort.play(lambda seen, keys: Choice(draw(keys(), probabilities[observation.topics(seen)]))):
            if turn.number < _MAX_TURNS:
                utterances += [user_utterance(row) for row in turn.rows.tolist()]
        return utterances

    run = Run(world, dialogs, seed, streams.DEMONSTRATION)
    return [utterance for utterances in run.map(utterances_of) for utterance in utterances]
