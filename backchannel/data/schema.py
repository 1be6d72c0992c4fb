"""What a schema.yaml may say. Only a domain's table, key, constraints, requests and booking are commonly needed."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from backchannel.data.dialog_acts import MAX_RANK

_NOTHING = (None, "", "~", "null")


def _as_list(given: Any) -> Any:
    """One item needs no brackets."""
    if given in _NOTHING:
        return []
    return [given] if isinstance(given, str) else given


def _by_name(given: Any) -> Any:
    """Slots may be listed by name alone, and a list in place of a slot's settings is its values."""
    given = _as_list(given)
    if isinstance(given, list) and all(isinstance(item, str | dict) for item in given):
        entries = (item if isinstance(item, dict) else {item: {}} for item in given)
        given = {name: settings for entry in entries for name, settings in entry.items()}
    if not isinstance(given, dict):
        return given
    return {name: {"values": settings} if isinstance(settings, list) else settings for name, settings in given.items()}


def _with_a_detail(given: Any) -> Any:
    """Users ask for a booking by giving its details. Where the schema names none, they say that they want one."""
    word = str(given).lower()
    if word in ("{}", "[]", "true", "yes"):
        return {"booking_count": {"values": ["1"], "noun": "quantity"}}
    return {} if word in ("false", "no") else given


def _with_one_gap(phrase: str) -> str:
    if phrase.count("{}") != 1:
        raise ValueError("a phrase needs one {} where the value goes")
    return phrase


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Rate = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _nothing_is_the_defaults(cls, given: Any) -> Any:
        return {} if given in _NOTHING else given


class Range(Settings):
    """Whole numbers, or clock times with a step in minutes."""

    first: Text
    last: Text
    step: int = Field(default=1, ge=1)


class SlotSettings(Settings):
    required: bool = False
    """The constraint is in every goal."""
    match: Literal["equal", "at_least", "at_most"] = "equal"
    round_to: int | None = Field(default=None, ge=1, le=720)
    """Users ask for an ordered time in steps of this many minutes."""
    after: Text | None = None
    """A time that is earlier than this other column's is on the next day."""

    # Where values come from, unless the slot is a column.
    values: Texts = []
    range: Range | None = None
    digits: int | None = Field(default=None, ge=4, le=32)
    """Any number of this many digits, such as a driver's phone."""
    places: Texts = []
    """The keys of these domains' entities. Two such slots are the ends of a trip."""

    role: Literal["name", "identifier"] | None = None
    """Either makes an entity offered. A name is also never an unrequested fact. The key is the name by default."""
    label: Text | None = None
    """What acts and features call it."""
    noun: Text | None = None
    phrases: Annotated[list[Annotated[str, AfterValidator(_with_one_gap)]], BeforeValidator(_as_list)] = []
    """How users ask for a value, such as "leaving after {}". "(s)" is a plural ending.

    "{} ..." puts the value before the thing that is looked for, and "a {}" in its place.
    """
    written_as: dict[Text, Text] = {}
    """How sentences write a value, where the table's spelling won't do."""
    amenity: bool = False
    """An entity has it or not: its values are yes and no."""
    spelling: Literal["plain", "words", "code", "phone", "time", "count", "pounds", "duration"] = "plain"
    """Which other spellings of a value count in outside transcripts."""
    synonyms: dict[Text, Text] = {}


Slots = Annotated[dict[Text, SlotSettings], BeforeValidator(_by_name)]


class Refusal(Settings):
    """A booking's first attempt has this detail shifted: by that number, those minutes, or those places in its list."""

    slot: Text
    shift: int = 1


class DomainGoals(Settings):
    weight: Weight = 1
    constraints: dict[Text, Rate] = {}
    """How often each is in a goal."""
    combinations: dict[str, Weight] = {}
    """In place of that: whole sets of constraints, with commas between their names."""
    requests: dict[Text, Rate] = {}
    booking_rate: Rate = 0.55
    failure_rate: Rate = 0.25
    """How often a first attempt that matches nothing is looked for. One doesn't always exist."""
    refusal_rate: Rate = 0.16
    refusals: list[Refusal] = []
    """Each but the last is taken half the time."""


class MatchCounts(Settings):
    name: Text = "matches"
    lowest: list[Annotated[int, Field(ge=0, le=1000)]] = [0, 1, 2, 3, 4, 5]
    """The lowest count of each feature."""


class DomainSettings(Settings):
    table: Text | None = None
    key: Text | None = None
    constraints: Slots = {}
    requests: Slots = {}
    booking: Annotated[Slots, BeforeValidator(_with_a_detail)] = {}
    columns: Slots = {}
    """Other facts that the system can state, though no user asks for them."""
    goals: DomainGoals = DomainGoals()
    match_counts: MatchCounts = MatchCounts()
    books_by_inform: bool = False
    """A reference makes a booking even in a plain Inform."""
    label: Text | None = None
    noun: Text | None = None
    """What sentences call it."""
    thing: Text | None = None
    """What users say they look for, such as "a place to stay"."""
    description: str = ""


class Offset(Settings):
    """Move the value along its list by the number in `slot`, for a target that starts from the hub."""

    slot: Text
    when: Text
    is_commonest: Text
    """The target's `when` must be the commonest value of this column."""


class Link(Settings):
    source: Text
    target: Text
    """Both are a domain, a full stop and a slot."""
    chance: Rate = 1
    adjacent: bool = False
    """Only if the target's domain directly follows the source's in the goal."""
    replaces: bool = False
    """The value becomes the target's only constraint."""
    plus: Offset | None = None


class Demonstrator(Settings):
    """The bad habits of the scripted demonstrations, as names of acts."""

    adds: Texts = []
    neglects: Texts = []


class Schema(Settings):
    domains: dict[Text, DomainSettings] = Field(min_length=1)
    description: str = ""
    slots: Slots = {}
    """Slots that every domain knows, in this order and with these settings, whether it uses them or not."""
    orderings: dict[Text, Weight] = {}
    """The domains of a goal in their order, with commas between them."""
    links: list[Link] = []
    ranks: int = Field(default=1, ge=1, le=MAX_RANK)
    """How many of the first matches the system's Inform acts can speak of."""
    acts: dict[Text, Text] = {}
    """The system's acts, in place of the derived ones. "Hotel-Inform: Name:3 Phone" has Name at ranks 1 to 3."""
    missing: list[str] = ["?"]
    """What cells say, besides nothing, where the value isn't known."""
    empty_cells_match: bool = False
    """Whether such a cell meets any constraint, or none."""
    one_spelling: bool = False
    """Whether a value is spelled in every column as it is in the first that has it, and a time only as 17:45."""
    same_values: dict[Text, Text] = {}
    """Spellings that mean another, in every slot."""
    demonstrator: Demonstrator | None = None


def names_in(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]
