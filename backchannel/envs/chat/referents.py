"""Which entity a passage is about: the one that it names, the one spoken of before, or the one that its facts fit."""

from collections.abc import Sequence

from backchannel.envs.chat.inquiry import Inquiry, Rows
from backchannel.language.reading.mentions import Mention
from backchannel.language.reading.passages import Passage
from backchannel.language.reading.terms import minutes_of
from backchannel.simulator import values as v

_MOST_CANDIDATES = 1000
"""Of the entities that the agent may mean if it neither names nor looks up any."""
_FACTS_THAT_DESCRIBE = 2


def referents(inquiry: Inquiry, passage: Passage) -> tuple[Rows, bool]:
    """The rows that it fits equally well, the likeliest first, and whether there is no doubt about the entity."""
    catalog = inquiry.catalog
    if not catalog.n_rows:
        return (0,), True
    if passage.name and catalog.book.name_slot:
        slot = catalog.book.name_slot.number
        named = [row for value in passage.name.values.get(slot, ()) for row in catalog.rows_with(slot, value)]
        return (named if len(named) < 2 else _best(inquiry, named, passage.mentions)[0]), True
    is_about_subject = inquiry.subject and not passage.is_item
    if is_about_subject and inquiry.is_subject_named and len(inquiry.subject) == 1:
        return inquiry.subject, True
    literal = (mention for mention in passage.mentions if mention.values and not mention.is_paraphrase)
    facts = [mention for mention in literal if not is_echo(inquiry, mention)]
    if not is_about_subject:
        rows, n_true = _search(inquiry, facts)
        return rows, n_true >= _FACTS_THAT_DESCRIBE or len(candidates(inquiry)) == 1
    rows, n_true = _best(inquiry, inquiry.subject, facts)
    n_false = len(facts) - n_true
    may_be_another = n_false >= (_FACTS_THAT_DESCRIBE if inquiry.is_subject_sure else 1)
    if may_be_another and not inquiry.is_subject_named:
        others, n_true = _search(inquiry, facts)
        if n_true == len(facts):
            return others, False
    return rows, inquiry.is_subject_sure


def is_echo(inquiry: Inquiry, mention: Mention) -> bool:
    """Whether it repeats what the user said. A time such as "after 09:15" need not be in the table."""
    minutes = minutes_of(mention.key)
    return mention.true_slots(inquiry.belief) != 0 or (minutes is not None and v.FIRST_TIME + minutes in inquiry.belief)


def candidates(inquiry: Inquiry) -> Rows:
    """What an agent may mean without a name: what it has looked up, or else what the user asked for."""
    catalog = inquiry.catalog
    if shown := inquiry.desk.shown.get(inquiry.number):
        return list(shown)
    stated = tuple(value if catalog.searchable >> slot & 1 else v.EMPTY for slot, value in enumerate(inquiry.belief))
    return catalog.find(stated, _MOST_CANDIDATES)[1] if catalog.n_rows else (0,)


def _search(inquiry: Inquiry, facts: Sequence[Mention]) -> tuple[Rows, int]:
    """Among the latest search's entities first."""
    rows, n_true = _best(inquiry, inquiry.desk.latest.get(inquiry.number, ()), facts)
    if n_true < len(facts) or not rows or inquiry.unmet(rows[0])[1]:
        others, n_others = _best(inquiry, candidates(inquiry), facts)
        if others and n_others >= n_true:
            return others, n_others
    return rows, n_true


def _best(inquiry: Inquiry, rows: Rows, mentions: Sequence[Mention]) -> tuple[Rows, int]:
    """Those of which the most mentions are true, and how many are. The user's own comes first, then what it wants."""
    most = 0
    if mentions and rows:
        entities = [*map(inquiry.catalog.cells, rows)]
        counts = [0] * len(rows)
        for mention in mentions:
            counts = [count + (mention.true_slots(cells) != 0) for count, cells in zip(counts, entities, strict=True)]
        most = max(counts)
        rows = [row for row, count in zip(rows, counts, strict=True) if count == most]
    if inquiry.booking and inquiry.booking.row in rows:
        return (inquiry.booking.row,), most
    if len(rows) > 1 and not (inquiry.fits(rows[0]) and inquiry.is_shown(rows[0])):
        rows = sorted(rows, key=lambda row: (*map(bool, inquiry.unmet(row)), not inquiry.is_shown(row)))
    return rows, most
