"""New utterances from those that are known to be right: the same sentences, with other values in their slots."""

import math
from typing import NamedTuple

import numpy as np

from backchannel.agents.slu.answers import Answers, ranges
from backchannel.agents.slu.labels import Labels
from backchannel.arrays import Ints


class _Segments(NamedTuple):
    """The words of all utterances, cut up. A segment is a slot's value, or one word outside any slot."""

    starts: Ints
    lengths: Ints
    first_tags: Ints


def swap_values(
    right: Answers,
    spellings: Ints,
    labels: Labels,
    templates: Ints,
    n_sources: int,
    probability: float,
    generator: np.random.Generator,
) -> Answers:
    """A copy of each of the rows `templates`, in which each slot gets another value with that probability.

    The values come from the first `n_sources` rows. A word brings its own vector along, from its own sentence.
    """
    tags = right.tags
    starts = np.flatnonzero(~labels.is_inside[tags])
    segments = _Segments(starts, np.diff(starts, append=len(tags)), tags[starts])

    # The values to draw from. Those of the B tag t are values[bounds[t] : bounds[t + 1]].
    is_slot = ~np.isin(segments.first_tags, labels.first_tags)
    is_source = is_slot & (starts < right.lengths[:n_sources].sum())
    values = _candidate_values(spellings[right.words], segments, np.flatnonzero(is_source))
    bounds = np.searchsorted(segments.first_tags[values], np.arange(len(labels.tags) + 1))
    has_values = np.diff(bounds) > 0

    # The templates' segments, one template after another.
    first_segments = np.searchsorted(starts, right.starts)
    n_segments = np.diff(first_segments, append=len(starts))[templates]
    chosen = ranges(first_segments[templates], n_segments)

    is_swapped = has_values[segments.first_tags[chosen]] & (generator.random(len(chosen)) < probability)
    slots = segments.first_tags[chosen[is_swapped]]
    chosen[is_swapped] = values[generator.integers(bounds[slots], bounds[slots + 1])]

    word_indices = ranges(starts[chosen], segments.lengths[chosen])
    lengths = np.add.reduceat(segments.lengths[chosen], np.cumsum(n_segments) - n_segments)
    words = right.words[word_indices]
    return Answers.of(lengths, words, right.domains[templates], right.intents[templates], tags[word_indices])


def _candidate_values(words: Ints, segments: _Segments, sources: Ints) -> Ints:
    """Those segments in order of slot. A value stands as often as the root of its count, which favours rare ones."""
    word_list = words.tolist()
    starts, lengths, first_tags = (column.tolist() for column in segments)
    occurrences: dict[tuple[int, ...], list[int]] = {}
    for segment in sources.tolist():
        value = word_list[starts[segment] : starts[segment] + lengths[segment]]
        occurrences.setdefault((first_tags[segment], *value), []).append(segment)
    candidates = []
    for _, same_value in sorted(occurrences.items()):
        candidates += same_value[: math.isqrt(len(same_value))]
    return np.array(candidates, np.int64)
