"""New utterances from those that are known to be right: the same sentences, with other values in their slots."""

import math

import numpy as np

from backchannel.agents.slu.answers import Answers, ranges
from backchannel.agents.slu.labels import Labels
from backchannel.simulator.state import Array


def swap_values(
    known: Answers, labels: Labels, templates: Array, n_sources: int, share: float, generator: np.random.Generator
) -> Answers:
    """A copy of each of the rows `templates`, in which each slot gets another value with the chance `share`.

    The values come from the first `n_sources` rows.
    """
    tags = known.tags
    starts = np.flatnonzero(~labels.is_inside[tags])  # a segment is a slot, or one word outside any
    lengths, kinds = np.diff(starts, append=len(tags)), tags[starts]
    is_slot = ~np.isin(kinds, labels.first_tags)
    is_source = is_slot & (starts < known.lengths[:n_sources].sum())
    values = _values(known.words, starts, lengths, kinds, np.flatnonzero(is_source))
    bounds: Array = np.searchsorted(kinds[values], np.arange(len(labels.tags) + 1))

    firsts = np.searchsorted(starts, known.starts)
    counts = np.diff(firsts, append=len(starts))[templates]
    segments = ranges(np.take(firsts, templates), counts)
    swapped = np.flatnonzero((np.diff(bounds) > 0)[kinds[segments]] & (generator.random(len(segments)) < share))
    swapped_kinds = kinds[segments[swapped]]
    segments[swapped] = values[generator.integers(bounds[swapped_kinds], bounds[swapped_kinds + 1])]

    places, heads = ranges(starts[segments], lengths[segments]), known.part_starts[templates]
    new_lengths = np.add.reduceat(lengths[segments], np.cumsum(counts) - counts) if len(counts) else counts
    return Answers.of(new_lengths, known.words[places], known.parts[heads], known.parts[heads + 1], tags[places])


def _values(words: Array, starts: Array, lengths: Array, kinds: Array, slots: Array) -> Array:
    """Segments in order of slot. A value stands as often as the root of its count, which favours the rare ones."""
    listed = words.tolist()
    spans = zip(slots.tolist(), kinds[slots].tolist(), starts[slots].tolist(), lengths[slots].tolist(), strict=True)
    found: dict[tuple[int, ...], list[int]] = {}
    for segment, kind, start, length in spans:
        found.setdefault((kind, *listed[start : start + length]), []).append(segment)
    return np.array([s for key in sorted(found) for s in found[key][: math.isqrt(len(found[key]))]], np.int64)
