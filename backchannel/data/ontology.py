"""MultiWOZ's domains, intents and slots as small integers, and the names that files give them."""

from collections.abc import Iterable

ATTRACTION, HOSPITAL, HOTEL, POLICE, RESTAURANT, TAXI, TRAIN, BOOKING, GENERAL = range(9)
ACT_DOMAINS = ("Attraction", "Hospital", "Hotel", "Police", "Restaurant", "Taxi", "Train", "Booking", "general")
DOMAINS = tuple(name.lower() for name in ACT_DOMAINS[:BOOKING])
N_DOMAINS = len(DOMAINS)
PLACES = (ATTRACTION, HOTEL, RESTAURANT)

INFORM, RECOMMEND, OFFER_BOOK, OFFER_BOOKED, BOOK, REQUEST, SELECT, NO_OFFER, NO_BOOK = range(9)
BYE, GREET, REQMORE, WELCOME, THANK, ACKNOWLEDGE, INTERRUPT = range(9, 16)
INTENTS = (
    *("Inform", "Recommend", "OfferBook", "OfferBooked", "Book", "Request", "Select", "NoOffer", "NoBook"),
    *("bye", "greet", "reqmore", "welcome", "thank", "acknowledge", "interrupt"),
)

NAME, AREA, PRICE, TYPE, FOOD, STARS, INTERNET, PARKING, DEPARTMENT, DEPART, DEST, LEAVE, ARRIVE = range(13)
DAY, PEOPLE, STAY, TIME, ADDRESS, PHONE, POSTCODE, FEE, TRAIN_ID, TICKET, DURATION, CAR = range(13, 25)
REF, CHOICE, NOT_BOOKING, NO_SLOT = range(25, 29)
N_VALUE_SLOTS = REF  # the slots before Ref hold a value in goals, beliefs and rows

ACT_SLOTS = (
    *("Name", "Area", "Price", "Type", "Food", "Stars", "Internet", "Parking", "Department", "Depart", "Dest"),
    *("Leave", "Arrive", "Day", "People", "Stay", "Time", "Addr", "Phone", "Post", "Fee", "Id", "Ticket", "Time"),
    *("Car", "Ref", "Choice", "NotBook", "none"),
)
FIELDS = (
    *("name", "area", "pricerange", "type", "food", "stars", "internet", "parking", "department", "departure"),
    *("destination", "leaveAt", "arriveBy", "day", "people", "stay", "time", "address", "phone", "postcode"),
    *("entrance fee", "trainID", "price", "duration", "car type"),
)

# Each table below has one entry a domain, in the order of DOMAINS.
SEARCH_SLOTS: tuple[tuple[int, ...], ...] = (
    (NAME, AREA, TYPE),
    (DEPARTMENT,),
    (NAME, AREA, PRICE, TYPE, STARS, INTERNET, PARKING),
    (),
    (NAME, AREA, PRICE, FOOD),
    (DEPART, DEST, LEAVE, ARRIVE),
    (DEPART, DEST, LEAVE, ARRIVE, DAY),
)
DETAIL_SLOTS: tuple[tuple[int, ...], ...] = ((), (), (DAY, PEOPLE, STAY), (), (DAY, PEOPLE, TIME), (), (PEOPLE,))
REQUEST_SLOTS: tuple[tuple[int, ...], ...] = (
    (AREA, TYPE, ADDRESS, PHONE, POSTCODE, FEE),
    (ADDRESS, PHONE, POSTCODE),
    (AREA, PRICE, TYPE, STARS, INTERNET, PARKING, ADDRESS, PHONE, POSTCODE),
    (ADDRESS, PHONE, POSTCODE),
    (AREA, PRICE, FOOD, ADDRESS, PHONE, POSTCODE),
    (PHONE, CAR),
    (LEAVE, ARRIVE, TRAIN_ID, TICKET, DURATION),
)
_OTHER_COLUMNS: tuple[tuple[int, ...], ...] = ((PRICE,), (), (), (NAME,), (), (), ())
ATTRIBUTE_SLOTS = tuple(
    tuple(sorted({*search, *request, *other}))
    for search, request, other in zip(SEARCH_SLOTS, REQUEST_SLOTS, _OTHER_COLUMNS, strict=True)
)

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

DOMAIN_IDS = {name.lower(): index for index, name in enumerate(ACT_DOMAINS)}
INTENT_IDS = {name.lower(): index for index, name in enumerate(INTENTS)}
FIELD_IDS = {name.lower(): index for index, name in enumerate(FIELDS)}
_ACT_SLOT_IDS = {name.lower(): index for index, name in enumerate(ACT_SLOTS) if index != DURATION}


def act_slot(domain: int, name: str) -> int | None:
    """The slot that an act of `domain` calls `name`: a train's Time is its duration."""
    slot = _ACT_SLOT_IDS.get(name.lower())
    return DURATION if (domain, slot) == (TRAIN, TIME) else slot


def slot_mask(slots: Iterable[int]) -> int:
    return sum(1 << slot for slot in set(slots))


def slots_in(mask: int) -> list[int]:
    mask = int(mask)
    return [slot for slot in range(mask.bit_length()) if mask >> slot & 1]
