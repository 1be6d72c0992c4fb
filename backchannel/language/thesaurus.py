"""Everyday English for the words that names of domains and slots are commonly made of."""

from collections.abc import Iterable

from backchannel.language.names import singular


def _table(entries: dict[str, str]) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for words, phrases in entries.items():
        for word in words.split():
            table.setdefault(word, []).extend(phrase.strip() for phrase in phrases.split(","))
    return table


_NAMES = _table(
    {
        "price fare cost fee rent": "price, pricing, cost, fare, fee, how much, how expensive, charge, rent",
        "phone telephone": "phone, phone number, telephone, telephone number, contact, contact number, their number",
        "phone": "ring them, call them, reach them",
        "fee": "free to get in, free to enter, free entry",
        "alcohol": "beer, liquor, booze, cocktail, a drink, drinks",
        "music": "band",
        "postcode zip": "post code, postal code, zip, zip code",
        "address": "where is it, where it is, where is that, where are they, whereabouts, street address",
        "area": "part of town, side of town, area of town, location, part of the city",
        "duration": "how long, journey time, duration, travel time",
        "wait": "how long, wait",
        "arrival": "arrive, arrival, land, get in, get there",
        "departure": "depart, departure, leaves, take off",
        "wifi internet": "wifi, internet, wireless",
        "star rating": "star, rating, rated",
        "food cuisine": "food, food type, type of food, kind of food, cuisine",
        "type kind": "type, kind, sort",
        "name": "name",
        "balance": "balance, how much is in, how much money, how much do i have, how much is left",
        "bank": "account",
        "car": "car type, type of car, kind of car, vehicle, vehicle type",
        "parking": "parking, car park, parking lot, park my car, park the car, somewhere to park, place to park",
        "airline": "airline, carrier",
        "flight": "fly, flying, plane",
        "taxi": "cab, ride, pick me up, lift",
        "restaurant": "eat, dine, dining, dinner, lunch, table, food, hungry, cuisine, meal",
        "hotel": "room, lodging, accommodation, to stay, to sleep",
        "attraction": (
            "place to go, places to go, place to visit, somewhere to go, sights, sightseeing, entertainment, "
            "things to do, something to do, to visit, to see"
        ),
        "apartment flat": "flat, apartment",
        "police": "robbed, stolen, crime, cops",
        "hospital": "injured, doctor, hurt",
        "movie film": "movie, film",
        "transfer payment": "send, pay, wire, money",
    }
)
_CUES_BEFORE = _table(
    {
        "origin source depart departure starting pickup": (
            "from, out of, leave, leaves, leaving, depart, departs, departing, departure, pick, picked up, pickup, "
            "collect, set off, setting off, start, starting"
        ),
        "destination arrival": (
            "to, into, arrive, arrives, arriving, arrival, reach, land, lands, landing, drop, get there, gets there, "
            "getting there, be there, get to, get in, be in, be at, get me, get back"
        ),
        "destination": "for",
        "recipient payee": "to, pay, send",
        "return inbound": "return, returning, back",
        "people passenger guest traveler traveller adult ticket seat party group rider": "for, party, group, we are",
        "amount": "for, send, pay, transfer",
        "name title": "called, named",
        "price fare cost rent": "budget, costing, cheaper",
    }
)
_CUES_AFTER = _table(
    {
        "people passenger guest traveler traveller adult ticket seat party group rider": (
            "people, person, passenger, guest, traveler, traveller, adult, ticket, seat, of us"
        ),
        "night": "day",
        "bed bedroom": "bed, bedroom",
        "bath bathroom": "bath, bathroom",
        "amount price fare cost rent": "dollar, euro, pound, buck, quid",
        "departure": "departure, pickup, pick up, at the earliest",
        "arrival": "arrival, at the latest",
    }
)
_VALUES = _table(
    {
        "cheap inexpensive": "cheap, inexpensive, cheaply, cheapest, on a budget, affordable, low cost, low priced",
        "cheap": "cheaper, budget friendly, budget option, budget range, not spend much, not spend too much",
        "indian": "curry",
        "italian": "pizza, pasta",
        "japanese": "sushi",
        "moderate": "moderately, mid range, mid priced, mid price, medium priced, reasonably priced, average priced",
        "expensive": "expensively, pricey, upscale, high end, fancy, luxury, posh, upmarket",
        "centre": "central, centrally, downtown, city centre, town centre, middle of town",
        "guesthouse": "b&b, bed and breakfast",
        "cinema": "movies, movie theatre",
        "nightclub": "club",
        "swimmingpool": "pool, swimming, swim",
        "economy": "coach",
        "monday": "mon",
        "tuesday": "tue, tues",
        "wednesday": "wed, weds",
        "thursday": "thu, thur, thurs",
        "friday": "fri",
        "saturday": "sat",
    }
)
_OPPOSITES = _table({"expensive": "cheap, inexpensive", "cheap inexpensive": "expensive"})


def _look_up(table: dict[str, list[str]], words: Iterable[str]) -> list[str]:
    return [phrase for word in words for phrase in table.get(word) or table.get(singular(word), [])]


def other_names(words: Iterable[str]) -> list[str]:
    """What else people call a domain or slot whose name has these words."""
    return _look_up(_NAMES, words)


def other_spellings(value: str) -> list[str]:
    return _VALUES.get(value.lower(), [])


def opposites(value: str) -> list[str]:
    """What "not expensive" and the like may be taken for."""
    return _OPPOSITES.get(value.lower(), [])


def cues_before(words: Iterable[str]) -> list[str]:
    """What people say before a value of such a slot."""
    return _look_up(_CUES_BEFORE, words)


def cues_after(words: Iterable[str]) -> list[str]:
    return _look_up(_CUES_AFTER, words)
