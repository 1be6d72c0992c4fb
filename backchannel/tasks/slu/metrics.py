"""Metrics of an SLU agent on a test set."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backchannel.agents.slu.prediction import predict_texts
from backchannel.data.catalog import SLU_DATA
from backchannel.data.slu_dataset import SluData
from backchannel.data.utterances import Utterance, plain_text
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, require_known
from backchannel.intervals import Interval, ratio, wilson
from backchannel.protocols import SluAgent, TrainedSluAgent
from backchannel.simulator.follow_ups import SLU_ENVIRONMENT, describe_answer
from backchannel.simulator.state import Array
from backchannel.tasks.results import Column, DomainSummary, Example, Result

logger = logging.getLogger(__name__)

SLU_SCORINGS = ("strict", "conll")
"""How slots are read from tags, as in seqeval's strict IOB2 mode and its default one."""
_FAULTS = ("wrong_domain", "wrong_intent", "wrong_slots")
_EXAMPLES = 5


def compare(labels: Sequence[Utterance], answers: Sequence[Utterance], scoring: str) -> Array:
    """For each utterance: whether the domain, the intent and the slots are right; twice the right slots; all slots."""
    rows = []
    for label, answer in zip(labels, answers, strict=True):
        true = label.slot_spans(scoring == "strict")
        given = answer.slot_spans(scoring == "strict")
        heads = answer.domain == label.domain, answer.intent == label.intent
        rows.append((*heads, given == true, 2 * len({*true} & {*given}), len(true) + len(given)))
    return np.array(rows, float).reshape(-1, 5)


def summarise(compared: Array) -> dict[str, Interval]:
    return {
        "domain_accuracy": wilson(compared[:, 0].sum(), len(compared)),
        "intent_accuracy": wilson(compared[:, 1].sum(), len(compared)),
        "slot_f1": ratio(compared[:, 3], compared[:, 4]),
        "semantic_accuracy": wilson(compared[:, :3].all(axis=1).sum(), len(compared)),
    }


def _failures(compared: Array) -> dict[str, int]:
    wrong = compared[~compared[:, :3].all(axis=1), :3]
    return dict(Counter(_FAULTS[first] for first in wrong.argmin(axis=1).tolist()).most_common())


def _without_training_data(agent: TrainedSluAgent, data: SluData) -> tuple[SluData, NDArray[np.bool_]]:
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
    unseen = summarise(compared[~is_met & [plain_text(text) not in trained for text in texts]])
    right, domains = compared[:, :3].all(axis=1), np.array([utterance.domain for utterance in labels])
    members = {domain: domains == domain for domain in np.unique(domains).tolist()}
    return Result(
        task="slu",
        agent="",
        data=name,
        data_checksum=data.checksum,
        environment=SLU_ENVIRONMENT,
        scoring=scoring,
        count=len(answers),
        metrics=summarise(compared) | {f"unseen_{metric}": interval for metric, interval in unseen.items()},
        domains={
            domain: DomainSummary(
                count=rows.sum(), success=wilson(right[rows].sum(), rows.sum()), failures=_failures(compared[rows])
            )
            for domain, rows in members.items()
        },
        failures=_failures(compared),
        outcomes={"semantic_accuracy": Column(right)},
        examples=[
            Example(
                episode=row,
                goal=[describe_answer(labels[row])],
                turns=[("user", answers[row].text), ("system", describe_answer(answers[row]))],
                verdict=next(iter(_failures(compared[[row]]))).replace("_", " "),
            )
            for row in np.flatnonzero(~right)[:_EXAMPLES].tolist()
        ],
    )
