"""Metrics of an SLU agent on a test set."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backchannel.agents.slu.prediction import predict_texts
from backchannel.arrays import Bools, Floats
from backchannel.data.catalog import SLU_DATA
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, plain_text
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, require_known
from backchannel.intervals import Interval, ratio, wilson
from backchannel.protocols import SluAgent, TrainedSluAgent
from backchannel.simulator.follow_ups import SLU_ENVIRONMENT, describe_answer
from backchannel.tasks.results import Column, DomainSummary, Example, Result

logger = logging.getLogger(__name__)

SLU_SCORINGS = ("strict", "conll")
"""How slots are read from tags, as in seqeval's strict IOB2 mode and its default one."""
_FAULTS = ("wrong_domain", "wrong_intent", "wrong_slots")
_EXAMPLES = 5


class Comparison(NamedTuple):
    """Answers beside their labels, a row an utterance."""

    is_right: Bools
    """A column each for the domain, the intent and all the slots together."""
    right_slots: Floats
    all_slots: Floats
    """Those of the label and those of the answer, added up."""

    @property
    def is_all_right(self) -> Bools:
        return np.asarray(self.is_right.all(axis=1))

    def select(self, rows: Bools) -> "Comparison":
        return Comparison(self.is_right[rows], self.right_slots[rows], self.all_slots[rows])


def compare(labels: Sequence[Utterance], answers: Sequence[Utterance], scoring: str) -> Comparison:
    is_right = []
    right_slots = []
    all_slots = []
    for label, answer in zip(labels, answers, strict=True):
        true = label.slot_spans(scoring == "strict")
        given = answer.slot_spans(scoring == "strict")
        is_right.append((answer.domain == label.domain, answer.intent == label.intent, given == true))
        right_slots.append(len(set(true) & set(given)))
        all_slots.append(len(true) + len(given))
    return Comparison(np.array(is_right, bool).reshape(-1, 3), np.array(right_slots, float), np.array(all_slots, float))


def _share(is_true: Bools) -> Interval:
    return wilson(int(is_true.sum()), len(is_true))


def summarise(compared: Comparison) -> dict[str, Interval]:
    return {
        "domain_accuracy": _share(compared.is_right[:, 0]),
        "intent_accuracy": _share(compared.is_right[:, 1]),
        "slot_f1": ratio(2 * compared.right_slots, compared.all_slots),
        "semantic_accuracy": _share(compared.is_all_right),
    }


def _failures(compared: Comparison) -> dict[str, int]:
    """A wrong answer counts for its first wrong part."""
    first_wrong = compared.is_right[~compared.is_all_right].argmin(axis=1)
    return dict(Counter(_FAULTS[part] for part in first_wrong.tolist()).most_common())


def _summarise_domains(labels: Sequence[Utterance], compared: Comparison) -> dict[str, DomainSummary]:
    domains = np.array([label.domain for label in labels])
    summaries = {}
    for domain in np.unique(domains).tolist():
        own = compared.select(domains == domain)
        summaries[domain] = DomainSummary(
            count=len(own.is_right), success=_share(own.is_all_right), failures=_failures(own)
        )
    return summaries


def _describe(answer: Utterance) -> str:
    return f"{answer.domain} / {describe_answer(answer)}"


def _wrong_examples(labels: Sequence[Utterance], answers: Sequence[Utterance], compared: Comparison) -> list[Example]:
    return [
        Example(
            episode=row,
            goal=[_describe(labels[row])],
            turns=[("user", answers[row].text), ("system", _describe(answers[row]))],
            verdict=_FAULTS[compared.is_right[row].argmin()].replace("_", " "),
            wrong_turn=1,
            correction=f"The right answer is {_describe(labels[row])}",
        )
        for row in np.flatnonzero(~compared.is_all_right)[:_EXAMPLES].tolist()
    ]


def _without_training_data(agent: TrainedSluAgent, data: SluData) -> tuple[SluData, Bools]:
    """What it is fair to test on, and which of those test utterances the agent has met."""
    is_met = agent.has_met([utterance.text for utterance in data.given_test])
    if is_met.all():
        raise InputError(
            f"The model was trained on every utterance that {data.name} would test it on, so a score would mean "
            "nothing. Give --data a file of other utterances, or a folder with a train and a test file."
        )
    if not data.is_split and agent.drew_labels_from(data):
        rest = list(itertools.compress(data.given_test, ~is_met))
        logger.warning(
            "%s has no test part, so the score is on the %d utterances not trained on.", data.name, len(rest)
        )
        return SluData(data.name, list(itertools.compress(data.given_test, is_met)), rest), is_met[~is_met]
    if is_met.mean() > 0.5 and data.name not in SLU_DATA:
        logger.warning(
            "The model was trained on %d of these %d utterances. Go by the unseen scores.", is_met.sum(), len(is_met)
        )
    return data, is_met


def evaluate_slu(agent: SluAgent, name: str, scoring: str) -> Result:
    require_known("SLU scoring", scoring, SLU_SCORINGS)
    data = load_slu_data(name)
    is_met = np.zeros(len(data.given_test), bool)
    if isinstance(agent, TrainedSluAgent):
        data, is_met = _without_training_data(agent, data)
    labels = data.given_test
    texts = [label.text for label in labels]
    answers = predict_texts(agent, texts)
    compared = compare(labels, answers, scoring)
    trained = {plain_text(utterance.text) for utterance in data.given_train} if data.is_split else set()
    is_in_train = np.array([plain_text(text) in trained for text in texts], bool)
    unseen = summarise(compared.select(~is_met & ~is_in_train))
    return Result(
        task="slu",
        agent="",
        data=name,
        data_checksum=data.checksum,
        environment=SLU_ENVIRONMENT,
        scoring=scoring,
        count=len(answers),
        metrics=summarise(compared) | {f"unseen_{metric}": interval for metric, interval in unseen.items()},
        domains=_summarise_domains(labels, compared),
        failures=_failures(compared),
        outcomes={"semantic_accuracy": Column(compared.is_all_right)},
        examples=_wrong_examples(labels, answers, compared),
    )
