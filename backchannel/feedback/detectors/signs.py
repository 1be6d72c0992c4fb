"""The signs in an exchange that its system turn went wrong, or well. Each has a weight."""

import enum
import math
from collections.abc import Iterator

from backchannel.feedback.detectors import responses
from backchannel.feedback.detectors import user_phrases as phrases
from backchannel.feedback.detectors.responses import Move
from backchannel.feedback.detectors.words import Said, read
from backchannel.protocols import Wording

_RECALLED_REQUESTS = 4
_REPHRASING = 0.25
"""The least overlap of two turns that may say the same thing."""
_CLOSE_REPHRASING = 0.6
_TAKEN_UP = 0.34
"""A response that echoes this share of a request's content has taken it up."""
_SHORT_REQUEST = 3
_SHORT_TURN = 8
_NOT_AMENDMENTS = (phrases.QUESTION, phrases.THANKS, phrases.CLOSING, phrases.AGREEMENT, phrases.ADDITION)
_GENERIC = read("match matches results options available criteria request search requirements information time").content


class Sign(enum.Enum):
    # What the user says of the response.
    COMPLAINS = enum.auto()  # "That's not what I asked", "useless"
    ASKS_FOR_HUMAN = enum.auto()
    INTERRUPTS = enum.auto()  # "Stop", "forget it"
    REJECTS = enum.auto()  # a "no" that answers no offer
    DEMURS = enum.auto()  # an objection that may be none: "no smoking", "damn, thanks"
    AMENDS = enum.auto()  # other details, in answer to a confirmation
    CLARIFIES = enum.auto()  # "I meant", "seven, not six"
    ACCEPTS = enum.auto()  # thanks, praise or a yes
    CLOSES = enum.auto()  # "That's all"
    # What the user says again.
    INSISTS = enum.auto()  # just the words that the response ignored
    REPEATS = enum.auto()  # the request, although the response echoed it
    REPHRASES = enum.auto()  # the request, in partly other words
    RESEMBLES = enum.auto()  # too little of it to tell
    RETURNS = enum.auto()  # an older request that was ignored
    # What the response shows.
    NOT_UNDERSTOOD = enum.auto()
    MISQUOTES = enum.auto()  # it refuses something that wasn't asked for
    SUBSTITUTES = enum.auto()  # it has another word in the place of one of the request's
    LOOPS = enum.auto()  # it is the last response again
    ECHOES = enum.auto()  # it takes up the request's words
    NOTHING_ASKED = enum.auto()  # it only answers thanks or a complaint


_FAULTS = frozenset({Sign.NOT_UNDERSTOOD, Sign.MISQUOTES, Sign.SUBSTITUTES})


def find_signs(turn: Wording) -> list[Sign]:
    request = read(turn.request)
    response = read(turn.response)
    reply = read(turn.reply)
    earlier = [read(text) for text in turn.earlier[-2 * _RECALLED_REQUESTS :]]
    move = responses.move_of(response)
    changes_mind = phrases.CHANGE_OF_MIND.search(reply.text) is not None
    objections = list(_objections(response, reply, move, changes_mind))
    retry = None if changes_mind else _retry(request, response, reply, move, earlier)
    signs = [*objections, *_faults(request, response, earlier)]
    if not objections and (approval := _approval(reply)):
        signs.append(approval)
    if retry:
        signs.append(retry)
    # An echo only softens the user's reaction. By itself it is no feedback, but a second guess at the answer, and a
    # wrong answer that sounds right has one too.
    if (objections or retry) and _FAULTS.isdisjoint(signs) and _takes_up(request, response):
        signs.append(Sign.ECHOES)
    if not signs and _is_remark(request):
        signs.append(Sign.NOTHING_ASKED)
    return signs


def _is_remark(request: Said) -> bool:
    """Whether it only thanks or complains. Users go on after that, whatever the response."""
    is_one_sentence = " . " not in request.text.rstrip() and "?" not in request.text
    if not is_one_sentence or len(request.content) > 2:
        return False
    return bool(phrases.THANKS.search(request.text) or phrases.COMPLAINT.search(request.text))


def _objections(response: Said, reply: Said, move: Move, changes_mind: bool) -> Iterator[Sign]:
    """What the reply says against the response, in so many words."""
    text = reply.text
    # Beside thanks, a curse or an "I said" may well be friendly.
    outburst = Sign.DEMURS if phrases.THANKS.search(text) else Sign.COMPLAINS
    if phrases.COMPLAINT.search(text):
        yield Sign.COMPLAINS
    elif phrases.FRUSTRATION.search(text):
        yield outburst
    if phrases.ASKING_FOR_HUMAN.search(text) and not responses.offers_human(response):
        yield Sign.ASKS_FOR_HUMAN
    if changes_mind:
        return
    if phrases.CORRECTION.search(text):
        yield outburst
    elif phrases.INTERRUPTION.search(text):
        yield Sign.INTERRUPTS
    elif phrases.NO.search(text):
        if _rejects(response, reply, move):
            is_ambiguous = move is not Move.CONFIRMATION and phrases.NO_SOMETHING.search(text)
            yield Sign.DEMURS if is_ambiguous else Sign.REJECTS
    elif _amends(response, reply, move):
        yield Sign.AMENDS
    elif phrases.MEANT.search(text) or _contrasts(response, reply):
        yield Sign.CLARIFIES


def _contrasts(response: Said, reply: Said) -> bool:
    contrast = phrases.CONTRAST.search(reply.text)
    return contrast is not None and not read(contrast[1]).content.isdisjoint(response.content)


def _rejects(response: Said, reply: Said, move: Move) -> bool:
    """Whether a "no" is aimed at the response, and doesn't just decline something or close the dialog."""
    text = reply.text
    if phrases.MEANT.search(text) or phrases.EDIT.search(text):
        return True
    if phrases.CLOSING.search(text) or phrases.ALTERNATIVE.search(text) or move is Move.OFFER_OF_MORE:
        return False
    is_polite = phrases.THANKS.search(text) or phrases.HARMLESS_NO.search(text)
    alters = not reply.content.isdisjoint(response.content) and not reply.content <= response.content
    if move in (Move.CONFIRMATION, Move.CHECK):
        return not is_polite or alters or bool(phrases.AMENDMENT.search(text))
    if move is Move.OFFER:
        declines = phrases.DECLINING.search(text)
        return alters and not is_polite and not declines
    return not is_polite


def _amends(response: Said, reply: Said, move: Move) -> bool:
    """Whether the reply to a confirmation gives other details, in place of a yes."""
    text = reply.text
    if move not in (Move.CONFIRMATION, Move.CHECK):
        return False
    if phrases.YES.search(text) or phrases.OKAY.search(text):
        return phrases.RESERVATION.search(text) is not None
    if phrases.AMENDMENT.search(text):
        return not phrases.ADDITION.search(text)
    if move is Move.CHECK:
        return False  # it may answer "Date of departure?"
    if any(kind.search(text) for kind in _NOT_AMENDMENTS):
        return False
    return len(reply.content) <= _SHORT_TURN and not reply.content <= response.content


def _approval(reply: Said) -> Sign | None:
    if phrases.THANKS.search(reply.text) or phrases.YES.search(reply.text):
        return Sign.ACCEPTS
    return Sign.CLOSES if phrases.CLOSING.search(reply.text) else None


def _faults(request: Said, response: Said, earlier: list[Said]) -> Iterator[Sign]:
    """What the response shows by itself, whatever the user says to it."""
    if responses.admits_not_understanding(response):
        yield Sign.NOT_UNDERSTOOD
        return
    is_sentence = response.text.count(" ") > _SHORT_REQUEST + 1  # and not the name of an intent
    told = request.content.union(*(said.content for said in earlier[-2::-2]))
    if _misquotes(request, response, told):
        yield Sign.MISQUOTES
    elif is_sentence and _replaced(request, response):
        yield Sign.SUBSTITUTES
    elif _takes_up(request, response):
        return
    if earlier and is_sentence and response.text == earlier[-1].text:
        yield Sign.LOOPS


def _misquotes(request: Said, response: Said, told: frozenset[str]) -> bool:
    """Whether the response says that it can't find something which the user never asked for."""
    refused = responses.refused(response)
    if refused is None:
        return False
    is_unrelated = 0 < len(request.content) <= _SHORT_REQUEST and request.content.isdisjoint(response.content)
    return bool(_replaced(request, refused)) or (is_unrelated and len(refused.content - told - _GENERIC) > 1)


def _replaced(request: Said, response: Said) -> dict[str, str]:
    """The request's modifiers in whose place a short response has another, as "jazz music" has for "rock music"."""
    if len(response.content) > 2 * _SHORT_TURN:
        return {}
    return {
        head: modifier
        for head, modifier in request.modifiers.items()
        if modifier not in response.content and response.modifiers.get(head, modifier) not in request.content
    }


def _takes_up(request: Said, response: Said) -> bool:
    echoed = request.content & response.content
    return bool(echoed) and len(echoed) >= _TAKEN_UP * min(len(request.content), len(response.content))


def _retry(request: Said, response: Said, reply: Said, move: Move, earlier: list[Said]) -> Sign | None:
    """Whether the reply says again what the user has said before."""
    if not reply.content or phrases.ALTERNATIVE.search(reply.text) or phrases.CLOSING.search(reply.text):
        return None
    if move is not Move.STATEMENT and phrases.YES.search(reply.text):
        return None
    repeated = reply.content & request.content
    ignored = repeated - response.content
    new = reply.content - request.content
    replaced = _replaced(request, response)
    if ignored and (not new or not ignored.isdisjoint(replaced.values())):
        return Sign.INSISTS
    if not new:
        is_asked_again = move is Move.OPEN_QUESTION and len(repeated) > 1
        return Sign.REPEATS if is_asked_again or reply.content == request.content else None
    if _returns(response, reply, earlier):
        return Sign.RETURNS
    if ignored:
        return _rephrasing(request, response, reply, move)
    # After "rock music" got "jazz music", the user is still asking for music.
    return Sign.RESEMBLES if move is Move.STATEMENT and not repeated.isdisjoint(replaced) else None


def _rephrasing(request: Said, response: Said, reply: Said, move: Move) -> Sign | None:
    """For a reply that has new words, and also some of the request's that the response ignored."""
    if move is Move.OPEN_QUESTION or phrases.ADDITION.search(reply.text) or _varies(request, reply):
        return None
    overlap = _overlap(request, reply)
    if overlap >= _CLOSE_REPHRASING and _ignores_most(request, response, reply):
        return Sign.REPHRASES
    if move not in (Move.STATEMENT, Move.OFFER_OF_MORE) or phrases.FOLLOW_UP.search(reply.text):
        return None
    is_similar = overlap >= _REPHRASING and (request.is_english or reply.is_english)
    return Sign.REPHRASES if is_similar and not _takes_up(request, response) else Sign.RESEMBLES


def _ignores_most(request: Said, response: Said, reply: Said) -> bool:
    repeated = request.content & reply.content
    return 2 * len(repeated - response.content) > len(repeated)


def _overlap(first: Said, second: Said) -> float:
    shared = len(first.content & second.content)
    return shared / math.sqrt(len(first.content) * len(second.content)) if shared else 0.0


def _varies(request: Said, reply: Said) -> bool:
    """Whether it is the same sentence about something else: "weather in Oslo", then "weather in Rome"."""
    asked = request.text.split()
    answered = reply.text.split()
    if len(asked) != len(answered):
        return False
    return sum(before != after for before, after in zip(asked, answered, strict=True)) <= len(asked) // 3


def _returns(response: Said, reply: Said, earlier: list[Said]) -> bool:
    """Whether the reply repeats an older turn that was never taken up."""
    if reply.content <= response.content:
        return False
    least_overlap = _CLOSE_REPHRASING if len(reply.content) > 1 else 1  # one word says little, unless it is all
    return any(
        _overlap(old_request, reply) >= least_overlap and _ignores_most(old_request, old_response, reply)
        for old_request, old_response in zip(earlier[-2::-2], earlier[::-2], strict=False)
    )
