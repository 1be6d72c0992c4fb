"""Which features and acts belong together, and which are alike, as far as their names tell.

`data.features` and `data.ontology` make those names. Nothing here says which act answers which feature: pairs that are
alike only share weights, whose signs and sizes come from the log.
"""

from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from backchannel.arrays import Bits, Bools, Floats, Ints
from backchannel.data.vocabulary import Vocabulary

_OF_THE_LAST_EXCHANGE = frozenset({"informs", "asks", "any_choice", "not_booking", "closing", "system"})
_UNRELATED = -1


class Parts(NamedTuple):
    """Of a name. `open:Hotel-Phone` has the kind `open`, and `Hotel-Inform-Phone-1` the kind `Inform`."""

    kind: str
    domain: str = ""
    slot: str = ""


def _split_domain(text: str, domains: Collection[str]) -> tuple[str, str]:
    """The domain that the text opens with, if any, and the rest. A domain's own name may hold hyphens."""
    domain = max((domain for domain in domains if text.startswith(f"{domain}-")), key=len, default="")
    return domain, text.removeprefix(f"{domain}-")


def _parse_feature(name: str, domains: Collection[str]) -> Parts:
    kind, _, subject = name.partition(":")
    if kind == "topic":
        return Parts(kind, subject)
    domain, slot = _split_domain(subject, domains)
    if not domain:
        return Parts(name)
    return Parts("opener" if slot == "none" else kind, domain, slot)


def _parse_act(name: str, domains: Collection[str]) -> Parts:
    domain, rest = _split_domain(name, domains)
    rest, _, rank = rest.rpartition("-")
    # Of an act with no domain, such as Booking-Book-Ref-1, the first two words are the kind.
    *kind_words, slot = rest.split("-", maxsplit=1 if domain else 2)
    if rank.isdigit() and rank != "1":
        kind_words.append("of another entity")
    return Parts(" ".join(kind_words), domain, slot)


def _number(keys: Iterable[Hashable]) -> Ints:
    """Equal keys get equal numbers, from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _number_together(*columns: Ints | Bools) -> Ints:
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    _, numbers = np.unique(np.ravel_multi_index(columns, sizes), return_inverse=True)
    return numbers


class Entries(NamedTuple):
    """The bits of some turns that are on, row by row."""

    turns: Ints
    bits: Ints

    @classmethod
    def of(cls, turns: Bits) -> "Entries":
        return cls(*np.divmod(np.flatnonzero(turns.view(np.bool_)), turns.shape[1]))


class Meetings(NamedTuple):
    """Each time that a pair's feature is on and its act is taken, in the same turn."""

    feature_entries: Ints
    act_entries: Ints
    pairs: Ints


class Pairs:
    """Each feature with each act, unless they are of two different domains.

    A *grouping* gives each feature, act or pair the number of its group. Each list of them runs from one group for
    nearly all to a group for each. Without `sharing`, all but the first are a group for each.
    """

    def __init__(self, vocabulary: Vocabulary, sharing: bool = True) -> None:
        domains = [name.removeprefix("topic:") for name in vocabulary.features if name.startswith("topic:")]
        features = [_parse_feature(name, domains) for name in vocabulary.features]
        acts = [_parse_act(name, domains) for name in vocabulary.acts]
        n_features = len(features)

        domain_numbers = _number(["", *(parts.domain for parts in (*features, *acts))])[1:]
        self._feature_domains = domain_numbers[:n_features]
        act_domains = domain_numbers[n_features:]
        # These two are by a feature's domain and an act. Number 0 is no domain.
        each_domain = np.arange(domain_numbers.max() + 1)[:, None]
        is_pair = (each_domain == act_domains) | (each_domain == 0) | (act_domains == 0)
        self._places = np.where(is_pair, is_pair.cumsum(axis=1) - 1, _UNRELATED)
        self.shape = n_features, len(acts)
        self.features, self.acts = csr_array(is_pair)[self._feature_domains].nonzero()
        self._first_pairs = np.searchsorted(self.features, np.arange(n_features))

        slots = _number(parts.slot for parts in (*features, *acts))
        act_slots = slots[n_features:]
        feature_kinds = _number(parts.kind for parts in features) if sharing else np.arange(n_features)
        act_kinds = _number(parts.kind for parts in acts) if sharing else np.arange(len(acts))
        has_one_slot = slots[self.features] == act_slots[self.acts]
        by_feature_kind = _number_together(feature_kinds[self.features], has_one_slot)
        by_both_kinds = _number_together(by_feature_kind, act_kinds[self.acts])
        by_kinds_and_slot = _number_together(by_both_kinds, act_slots[self.acts])

        self.groupings = [by_feature_kind, by_both_kinds, by_kinds_and_slot, np.arange(len(self))]
        self.feature_groupings = [np.zeros_like(feature_kinds), feature_kinds, np.arange(n_features)]
        by_kind_and_slot = _number_together(act_kinds, act_slots)
        self.act_groupings = [np.zeros_like(act_kinds), act_kinds, by_kind_and_slot, np.arange(len(acts))]

    def __len__(self) -> int:
        return len(self.features)

    def matrix(self, values: Floats) -> csr_array:
        """A value for each pair, by feature and act."""
        return csr_array((values.astype(np.float32), (self.features, self.acts)), self.shape)

    def meetings(self, features: Entries, acts: Entries, n_turns: int) -> Meetings:
        acts_in_turn = np.bincount(acts.turns, minlength=n_turns)
        first_act_of_turn = np.cumsum(acts_in_turn) - acts_in_turn
        # Each feature's entry is repeated for each act of its turn.
        repeats = acts_in_turn[features.turns]
        feature_entries = np.repeat(np.arange(len(repeats)), repeats)
        repetitions = np.arange(len(feature_entries)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        act_entries = first_act_of_turn[features.turns[feature_entries]] + repetitions

        met_features = features.bits[feature_entries]
        places = self._places[self._feature_domains[met_features], acts.bits[act_entries]]
        is_pair = places != _UNRELATED
        pairs = self._first_pairs[met_features] + places
        return Meetings(feature_entries[is_pair], act_entries[is_pair], pairs[is_pair])


def lasting_features(vocabulary: Vocabulary) -> Bools:
    """Those that describe what the dialog has settled so far, rather than what was just said."""
    return np.array([name.partition(":")[0] not in _OF_THE_LAST_EXCHANGE for name in vocabulary.features])
