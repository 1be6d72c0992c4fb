"""`town-slu`: what the town's simulated users say, with the tags that the templates give their words."""

import re

from backchannel.agents.demonstrations import Clerk
from backchannel.data.utterances import Utterance
from backchannel.envs import english
from backchannel.envs.dialogs import Dialogs
from backchannel.envs.rollout import Cohort, Run, chooser
from backchannel.envs.sim import streams
from backchannel.envs.sim.world import load_world

_WORD = re.compile(r"[\w']+(?:[:.-]\w+)*|[^\w\s]")


def tag_words(phrase: english.Phrase) -> tuple[tuple[str, ...], tuple[str, ...]]:
    words: list[str] = []
    tags: list[str] = []
    for text, slot in phrase:
        piece = _WORD.findall(text)
        words += piece
        tags += ["O" if slot is None else f"{'I' if position else 'B'}-{slot}" for position in range(len(piece))]
    return tuple(words), tuple(tags)


def _utterance(dialogs: Dialogs, row: int) -> Utterance:
    """Its last act, which is what the user goes on with, gives the domain and the intent."""
    intent, domain, _, _ = dialogs.batch.user_acts(row)[-1]
    words, tags = tag_words(dialogs.user_phrase(row))
    return Utterance(words, domain.lower(), f"{domain}_{intent}".lower(), tags)


def town_slu(dialogs: int = 1000, seed: int = 0) -> list[Utterance]:
    """Every user turn of that many dialogs with the town's demonstrator."""
    choose = chooser(Clerk())

    def listen(cohort: Cohort) -> list[Utterance]:
        heard = [_utterance(cohort.dialogs, row) for row in range(len(cohort.episodes))]
        for turn in cohort.play(choose):
            heard += [_utterance(cohort.dialogs, row) for row in turn.rows.tolist()]
        return heard

    return [
        utterance
        for heard in Run(load_world("town"), dialogs, seed, streams.DEMONSTRATION).map(listen)
        for utterance in heard
    ]
