"""Logistic regressions, fitted to a corpus, that say which domain a line is about and which acts it holds.

They see its words, the dialog so far and what the rules made of it. The values always come from the rules.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from backchannel.data.ontology import Domain
from backchannel.language.context import Context, domains_of
from backchannel.language.line import Line
from backchannel.language.slot_filling import DONTCARE, Filling

OPENER = "Inform none"
_DOUBTED = 0.1
"""An act that the rules found is dropped below this probability."""
BELIEVED = 0.4
"""An act that they missed is added above this."""
_FEWEST_EXAMPLES = 5
_INVERSE_PENALTY = 1.0
_RULE_WEIGHT = 2.0
"""What the rules found is scaled up, so that the penalty bears less on it than on any word."""

Features = dict[str, float]


def _ngrams(words: list[str]) -> list[str]:
    padded = ["^", *words, "$"]
    return [*words, *map(" ".join, itertools.pairwise(padded))]


def domain_features(line: Line, context: Context) -> Features:
    words = ["0" if word.isdecimal() else word for word in line.words]
    said_more = [f"more:{context.topic}"] if context.was_asked_for_more else []
    dialog = [f"topic:{context.topic}", *said_more, *(f"system:{label}" for label in domains_of(context.heard))]
    return dict.fromkeys([*_ngrams(words), *dialog], 1.0)


def act_features(line: Line, context: Context, domain: Domain, filling: Filling) -> Features:
    """A value stands as the slots that it could fill, so that "from Ely" teaches about "from Norwich"."""
    words = []
    end = 0
    for mention in filling.mentions:
        slots = "|".join(entry.slot.label for entry in mention.options)
        words += [*line.words_in(end, mention.extent.start), f"<{slots}{'?' * mention.needs_cue}>"]
        end = mention.extent.end
    words += line.words_in(end, len(line.text))
    dialog = [f"domain:{domain.label}", f"is_new:{domain.label != context.topic}"]
    dialog += [f"asked:{slot}" for slot in context.asked]
    dialog += [f"stated:{slot}" for label, slot in context.stated if label == domain.label]
    found = [f"inform:{slot.label}:{value == DONTCARE}" for slot, value in filling.stated.items()]
    found += [f"request:{slot.label}" for slot in filling.requested]
    found += [f"named:{slot.label}" for slot in filling.named]
    return dict.fromkeys([*_ngrams(words), *dialog], 1.0) | dict.fromkeys(found or ["nothing:"], _RULE_WEIGHT)


@dataclass(frozen=True)
class Classifier:
    """One regression for each label."""

    labels: list[str]
    features: dict[str, int]
    weights: bytes
    """As float32: a row for each feature, and last the intercepts."""

    def probabilities(self, features: Features) -> dict[str, float]:
        known = [name for name in features if name in self.features]
        values = np.array([*(features[name] for name in known), 1.0])
        weights = np.frombuffer(self.weights, np.float32).reshape(len(self.features) + 1, len(self.labels))
        logits = values @ weights[[*(self.features[name] for name in known), -1]]
        return dict(zip(self.labels, (0.5 + 0.5 * np.tanh(logits / 2)).tolist(), strict=True))


def fit(examples: Sequence[Features], labels: Sequence[Collection[str]]) -> Classifier:
    """A label that too few examples have, or too few lack, is left out."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    counts = Counter(name for example in examples for name in example)
    features = {name: place for place, name in enumerate(name for name in counts if counts[name] > 1)}
    cells = [
        (value, row, features[name])
        for row, example in enumerate(examples)
        for name, value in example.items()
        if name in features
    ]
    values, rows, columns = np.array(cells).reshape(-1, 3).T
    matrix = sparse.csr_matrix((values, (rows.astype(int), columns.astype(int))), (len(examples), len(features)))
    positives = Counter(label for own in labels for label in set(own))
    kept = sorted(label for label, n in positives.items() if min(n, len(examples) - n) >= _FEWEST_EXAMPLES)
    weights = np.zeros((len(features) + 1, len(kept)), np.float32)
    for column, label in enumerate(kept):
        model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1, random_state=0)
        model.fit(matrix, np.array([label in own for own in labels]))
        weights[:, column] = np.append(model.coef_, model.intercept_)
    return Classifier(kept, features, weights.tobytes())


@dataclass(frozen=True)
class ActModel:
    domains: Classifier
    acts: Classifier
    """Its labels are an intent and a slot's label, such as "Request Phone"."""
    spellings: list[tuple[str, str, str]]
    """The labels of a domain and a slot, and a value that people ask for though no row has it."""
    words: list[str]
    """Those that several people wrote, and so are no typos."""


def revise(filling: Filling, domain: Domain, probabilities: dict[str, float]) -> None:
    """Drop what the model doubts and add what it believes, but never leave a line that was understood empty."""
    doubted = {label for label, probability in probabilities.items() if probability < _DOUBTED}
    believed = {label for label, probability in probabilities.items() if probability > BELIEVED}
    stated = dict(filling.stated)
    # Corpora seldom annotate indifference or a bare yes, so only values that stand in the line can be doubted.
    for slot in (*filling.sources, *filling.named):
        if f"Inform {slot.label}" in doubted and stated.get(slot) != DONTCARE:
            stated.pop(slot, None)
    free = [mention for mention in filling.mentions if all(filling.sources.get(slot) is not mention for slot in stated)]
    for slot in (*domain.constraints, *domain.details):
        if slot in stated or f"Inform {slot.label}" not in believed:
            continue
        options = ((one, value) for one in free for entry, value in one.options.items() if entry.slot is slot)
        if found := next(options, None):
            mention, stated[slot] = found
            free.remove(mention)
        elif slot in filling.named and slot not in filling.requested:
            stated[slot] = filling.named[slot]
    requested = [slot for slot in filling.requested if f"Request {slot.label}" not in doubted]
    requested += [slot for slot in domain.requests if f"Request {slot.label}" in believed and slot not in requested]
    if stated or requested:
        filling.stated = stated
        filling.requested = [slot for slot in requested if slot not in stated]
