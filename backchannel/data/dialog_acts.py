"""What the acts of every schema have in common: intents, and the domains and slots that no schema declares."""

Act = tuple[str, str, str, str]
"""Intent, domain, slot and value."""

MAX_DOMAINS = 64
MAX_SLOTS = 64
"""In one domain, besides a key that is neither searched by nor requested."""
MAX_ACTS = 16_384
MAX_ROWS = 1 << 20
MAX_RANK = 5

INFORM, RECOMMEND, OFFER_BOOK, OFFER_BOOKED, BOOK, REQUEST, SELECT, NO_OFFER, NO_BOOK = range(9)
BYE, GREET, REQMORE, WELCOME, THANK, ACKNOWLEDGE, INTERRUPT = range(9, 16)
INTENTS = (
    *("Inform", "Recommend", "OfferBook", "OfferBooked", "Book", "Request", "Select", "NoOffer", "NoBook"),
    *("bye", "greet", "reqmore", "welcome", "thank", "acknowledge", "interrupt"),
)
INTENT_IDS = {name.lower(): index for index, name in enumerate(INTENTS)}

BOOKING = MAX_DOMAINS
"""Acts of this pseudo-domain are about the domain that the user named last."""
GENERAL = MAX_DOMAINS + 1
PSEUDO_DOMAINS = {BOOKING: "Booking", GENERAL: "general"}

REF, CHOICE, NOT_BOOKING, NO_SLOT = range(MAX_SLOTS + 1, MAX_SLOTS + 5)
PSEUDO_SLOTS = {REF: "Ref", CHOICE: "Choice", NOT_BOOKING: "NotBook", NO_SLOT: "none"}

ABSENT = -1
"""In place of the number of an act, a feature, a slot or a row."""
