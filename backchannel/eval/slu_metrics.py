"""Metrics of an SLU agent on a test set."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from backchannel.data.utterances import Utterance, plain_text, split_words
from backchannel.envs.follow_ups import SLU_ENVIRONMENT, describe_answer
from backchannel.envs.protocols import SluAgent, TrainedSluAgent, tag_checked, tokenizer_of
from backchannel.envs.sim.state import Array
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import require_known
from backchannel.eval.records import Column, DomainSummary, Example, Result
from backchannel.intervals import Interval, ratio, wilson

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


def evaluate_slu(agent: SluAgent, name: str, scoring: str) -> Result:
    require_known("SLU scoring", scoring, SLU_SCORINGS)
    data = load_slu_data(name)
    texts = [utterance.text for utterance in data.test]
    answers = tag_checked(agent, [split_words(text, tokenizer_of(agent)) for text in texts])
    compared = compare(data.test, answers, scoring)
    is_met = agent.has_met(texts) if isinstance(agent, TrainedSluAgent) else np.zeros(len(texts), bool)
    trained = {plain_text(utterance.text) for utterance in data.given_train} if data.is_split else set()
    unseen = summarise(compared[~is_met & [plain_text(text) not in trained for text in texts]])
    right, domains = compared[:, :3].all(axis=1), np.array([utterance.domain for utterance in data.test])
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
                goal=[describe_answer(data.test[row])],
                turns=[("user", answers[row].text), ("system", describe_answer(answers[row]))],
                verdict=next(iter(_failures(compared[[row]]))).replace("_", " "),
            )
            for row in np.flatnonzero(~right)[:_EXAMPLES].tolist()
        ],
    )
