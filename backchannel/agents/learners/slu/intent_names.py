"""An intent's name as one more example of it, which a pretrained encoder understands."""

from collections.abc import Iterable

import regex

from backchannel.data.utterances import MAX_WORDS, Utterance, split_words

_INSIDE_CAMEL_CASE = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}]+")


def name_examples(labelled: Iterable[Utterance]) -> list[Utterance]:
    """`AddToPlaylist` gives "add to playlist". Names with the same words, such as faq_1 and faq_2, give nothing."""
    by_words: dict[tuple[str, ...], list[Utterance]] = {}
    for domain, intent in dict.fromkeys((utterance.domain, utterance.intent) for utterance in labelled):
        words = split_words(_NOT_A_LETTER.sub(" ", _INSIDE_CAMEL_CASE.sub(" ", intent)).lower())
        if 0 < len(words) <= MAX_WORDS:
            by_words.setdefault(words, []).append(Utterance(words, domain, intent, ("O",) * len(words)))
    return [examples[0] for examples in by_words.values() if len(examples) == 1]
