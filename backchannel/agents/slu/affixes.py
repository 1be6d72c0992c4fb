"""Values that start or end inside a word, as Paris does in "Paris's" and Orléans in "d'Orléans".

A network tags whole words. What to cut from a value's first and last word is counted in the labelled utterances.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel, NonNegativeInt

from backchannel.data.utterances import SlotSpan, SpannedUtterance, Utterance
from backchannel.language.tokenizer import extents_of

Cuts = dict[str, NonNegativeInt]
"""How many characters to cut from a word that ends so. The longest ending that fits counts."""


class Affixes(BaseModel):
    """For each slot, what to cut from the ends of its values."""

    suffixes: dict[str, Cuts] = {}
    prefixes: dict[str, Cuts] = {}
    """Spelt backwards, so that they are endings too."""

    def trim(self, text: str, span: SlotSpan) -> SlotSpan:
        slot, start, end = span
        end -= _cut(text[start:end], self.suffixes.get(slot, {}))
        start += _cut(text[start:end][::-1], self.prefixes.get(slot, {}))
        return SlotSpan(slot, start, end)


def learn_affixes(utterances: Sequence[Utterance]) -> Affixes:
    if not any(isinstance(utterance, SpannedUtterance) for utterance in utterances):
        return Affixes()
    # For each slot, how often each word lost each number of characters.
    first_words: defaultdict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
    last_words: defaultdict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
    for utterance in utterances:
        for slot, start, end in utterance.slot_spans():
            for left, right in extents_of(utterance.words):
                word = utterance.text[left:right].lower()
                if left <= start < right:
                    first_words[slot][word[::-1], start - left] += 1
                if left < end <= right:
                    last_words[slot][word, right - end] += 1
    return Affixes(suffixes=_cuts_by_slot(last_words), prefixes=_cuts_by_slot(first_words))


def _cuts_by_slot(words: Mapping[str, Counter[tuple[str, int]]]) -> dict[str, Cuts]:
    learned = {slot: _learn_cuts(counts) for slot, counts in words.items()}
    return {slot: cuts for slot, cuts in learned.items() if cuts}


def _learn_cuts(counts: Counter[tuple[str, int]]) -> Cuts:
    """An ending is cut if most words that have it lose it. A word that goes against that gets a rule of its own."""
    usual_cuts = {word: cut for (word, cut), _ in reversed(counts.most_common())}
    votes: defaultdict[str, list[bool]] = defaultdict(list)
    endings = {word[-cut:] for word, cut in usual_cuts.items() if cut}
    for word, cut in usual_cuts.items():
        for ending in endings.intersection(_endings(word)):
            votes[ending].append(cut == len(ending))
    cuts = {ending: len(ending) for ending, is_cut in sorted(votes.items()) if 2 * sum(is_cut) > len(is_cut)}
    for word in sorted(usual_cuts, key=len):
        if _cut(word, cuts) != usual_cuts[word]:
            cuts[word] = usual_cuts[word]
    return cuts


def _endings(word: str) -> Iterable[str]:
    """The longest first."""
    return (word[start:] for start in range(max(len(word) - 100, 0), len(word)))


def _cut(value: str, cuts: Cuts) -> int:
    if not cuts:
        return 0
    last_word = value.split()[-1]
    cut = next((cuts[ending] for ending in _endings(last_word.lower()) if ending in cuts), 0)
    return cut if cut < len(last_word) else 0
