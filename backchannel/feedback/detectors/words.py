"""A turn's words as the `text` detector compares them: spelled out, in lower case, and without their endings."""

import functools
import itertools
import re
import unicodedata
from typing import NamedTuple

from backchannel.language.tokenizer import split_words

_MAX_CHARACTERS = 2000
"""Of a longer turn, the start and the end are read. That is where people react, and where assistants ask."""
_STEM_LETTERS = 7
_LEAST_FUNCTION_WORDS = 0.25


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split(), start=1)}
_NEGATED = _words("is are was were do does did has have had could would should")
# Apostrophes are dropped first, since people and speech recognisers leave them out.
_SPELLED_OUT = {
    **{f"{verb}nt": f"{verb} not" for verb in _NEGATED},
    **{f"{subject}s": f"{subject} is" for subject in _words("that it what there here where how who")},
    **{"cant": "can not", "cannot": "can not", "wont": "will not", "aint": "is not", "lets": "let us"},
    **{"im": "i am", "ive": "i have", "youre": "you are", "youve": "you have", "youd": "you would"},
    **{"youll": "you will", "thatll": "that will", "thatd": "that would", "itll": "it will", "theyre": "they are"},
    **{"u": "you", "ur": "your", "pls": "please", "plz": "please", "thx": "thanks", "thanx": "thanks", "ty": "thanks"},
    **{"nevermind": "never mind", "nvm": "never mind", "okay": "ok", "alright": "all right", "wanna": "want to"},
    **{"!": ".", ";": ",", ":": ",", "\N{EM DASH}": ",", "\N{EN DASH}": ",", "-": ""},
}
_FUNCTION_WORDS = _words(
    """
    a about actually after again ah all already also am an and another any anything are around as ask asked at be
    because been before being but by bye can could did do does doing done each either else er even ever few find fine
    for found from get getting give go going good goodbye got great had has have having he hello help her here hey hi
    him his hmm how i id if ill in instead into is it its just kind kindly know let like ll look looking m make many
    may maybe me mean meant might mind more most much must my need needed needs nice no nope nor not now of off oh ok
    on once one only or other our out over perfect please quite re really right s said same say see shall she should
    show so some something sorry sort still such sure t take tell than thank thanks that the their them then there
    these they thing think this those to too try uh um up us ve very want wanted wants was way we well were what
    when where whether which while who why will wish with would yeah yep yes yet you your yours
    appreciate assist assistance helpful helping lot sounds welcome interested
    """
)
_NAME_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|[_/]")
_INTENT_NAME = re.compile(r"[\w/]+(?=:|$)")
_UNSPOKEN = re.compile(r"['`\u2018\u2019\xb4\u02bc]|###\w+###|</?\w+>|\[[a-z]+\]")
"""Apostrophes, and markup such as <b> and [noise]."""
_ASCII_WORD = re.compile(r"[a-z]+|\d+(?:[.:]\d+)*|[.,?!;:]")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ely|ly|ies|es|(?<!s)s|e|y)$")


class Said(NamedTuple):
    text: str
    """Words and punctuation, with a space before and after each."""
    content: frozenset[str]
    """The stems of the words that carry content."""
    modifiers: dict[str, str]
    """For the last stem of each run of such words, the one before it: "rock music" gives {"music": "rock"}."""
    is_english: bool
    """Whether it has English's usual share of function words. Another language's would all count as content."""


@functools.lru_cache(maxsize=16_384)  # each turn is read again as the history of the next ones
def read(text: str) -> Said:
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]} . {text[-_MAX_CHARACTERS // 2 :]}"
    if name := _INTENT_NAME.match(text):
        text = _NAME_JOINT.sub(" ", name[0]) + text[name.end() :]
    text = _UNSPOKEN.sub("", text).replace("\n", " . ")
    text = unicodedata.normalize("NFKC", text).casefold()
    typed = _ASCII_WORD.findall(text) if text.isascii() else split_words(text)
    words = " ".join([_SPELLED_OUT.get(word, word) for word in typed]).split()
    runs = [list(run) for has_content, run in itertools.groupby(map(_stem, words), key=bool) if has_content]
    modifiers = {run[-1]: run[-2] for run in runs if len(run) > 1 and run[-2].isalpha()}
    is_english = sum(word in _FUNCTION_WORDS for word in words) >= _LEAST_FUNCTION_WORDS * len(words)
    return Said(f" {' '.join(words)} ", frozenset().union(*runs), modifiers, is_english)


@functools.lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    """Empty for a word without content."""
    if word in _FUNCTION_WORDS or not word[0].isalnum():
        return ""
    return _DIGITS.get(word) or _ENDING.sub("", word)[:_STEM_LETTERS]
