"""A schema and its rows as the kernels read them. `compiler` fills these in, and nothing changes them afterwards."""

from backchannel.simulator.lowering import reader
from backchannel.simulator.structs import Bits, Flag, Float, Int8, Int16, Int32, Int64, Span, Struct

LOTS = 5000
"""Weighted options are drawn from this many lots, so that a draw is one look-up."""

EQUAL, AT_LEAST, AT_MOST = 0, 1, -1
"""How a constraint is met. Multiplied by this, an ordered cell must be no less than the constraint."""


class SlotIndex(Struct):
    """Which sets of its domain hold the rows that meet a constraint on one slot. `index` says how they are built."""

    distinct: Span[Int32]  # the slot's sorted keys
    guesses: Span[Int32]  # a key's likely rank among them, by its lowest bits
    first_set: Int32
    unlisted_set: Int32  # for a value that no row has
    n_digits: Int8
    digit_bits: Int8
    step_bits: Int8


class SlotTable(Struct):
    direction: Int8  # EQUAL, AT_LEAST or AT_MOST
    booking_alias: Int8  # the slot that a Booking act on this one means
    informs_feature: Int32
    asks_feature: Int32
    stated_feature: Int32
    open_feature: Int32
    request_rate: Float
    cells: Span[Int32]  # by row; empty unless the slot is a column
    keys: Span[Int32]  # by row: what a constraint is compared with
    wishes: Span[Int32]  # by row: what a user who wants that entity asks for
    values: Span[Int32]  # what it can be, unless it is a column
    index: SlotIndex
    places: Span[Int8]  # the domains whose entities it names, if it is an end of a trip


class Refusal(Struct):
    """One way for a booking's first attempt to differ from the goal."""

    slot: Int32
    chance: Float  # given that no earlier refusal was taken
    shifted: Span[Int32]  # for each of the slot's values, the one that is asked for first


class GoalTable(Struct):
    combination_lots: Span[Int16]
    combinations: Span[Bits]  # of constraints
    rows: Span[Int32]  # those with every required cell
    redrawn: Bits  # a row without a wish for one of these is drawn again
    requested: Bits
    detail_order: Span[Int8]
    booking_rate: Float
    failure_rate: Float
    refusal_rate: Float
    refusals: Span[Refusal]


class PublishedTable(Struct):
    """What ConvLab-2's and GDPL's scorings count in one of MultiWOZ's domains."""

    format_checked: Bits
    any_format: Bits
    convlab2_penalised: Bits
    convlab2_unmatched: Bits
    gdpl_counted: Bits
    gdpl_counts_reference: Flag
    always_consistent: Flag
    ignores_answers: Flag


class Extent(Struct):
    """A part of a dialog's memory, in words."""

    start: Int32
    end: Int32


class DomainTable(Struct):
    number: Int32
    n_rows: Int32  # 0 without a table
    slots: Span[SlotTable]
    searchable: Bits
    details: Bits
    requestable: Bits
    attributes: Bits  # what the system can say of an entity
    ends: Bits  # the slots that a trip runs between
    name_slot: Int8
    identifier_slot: Int8
    books_by_inform: Flag
    empty_cells_match: Flag
    items_a_turn: Int32
    mention: Int32  # a value such as "the hotel"
    opener_feature: Int32
    asks_reference_feature: Int32
    open_reference_feature: Int32
    topic_feature: Int32
    count_features: Span[Int32]  # by the number of matches; the last serves for any more
    n_blocks: Int32
    set_size: Int32
    sets: Span[Int64]
    rows_in_order: Span[Int32]  # bit i of a set stands for this row
    state: Extent
    values: Extent  # what the state's spans point to
    goals: GoalTable
    published: PublishedTable


class Link(Struct):
    """A value that one domain of a goal passes to another."""

    source: Int32
    source_slot: Int32
    target: Int32
    target_slot: Int32
    chance: Float
    adjacent: Flag
    replaces: Flag
    plus_slot: Int32  # of the source
    when_slot: Int32  # of the target
    when_value: Int32


class Ordering(Struct):
    domains: Span[Int8]


class ActTable(Struct):
    kind: Int32
    rank: Int32  # which match it speaks of, from 0


class WorldTable(Struct):
    domains: Span[DomainTable]
    acts: Span[ActTable]
    any_choice_feature: Int32
    not_booking_feature: Int32
    closing_feature: Int32
    offered_feature: Int32
    details_complete_feature: Int32
    unavailable_feature: Int32
    booked_feature: Int32
    move_features: Span[Int32]  # by intent
    header: Extent  # of a dialog
    ordering_lots: Span[Int16]
    orderings: Span[Ordering]
    links: Span[Link]
    # The rest serves the convlab2 and gdpl scorings. A format is the set of slots that a value is well formed for.
    has_published_scorings: Flag
    formats: Span[Bits]  # by value, up to the last string
    digit_format: Bits
    other_format: Bits


world_at = reader(WorldTable)
