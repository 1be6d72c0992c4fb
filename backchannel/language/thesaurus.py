"""Everyday English for the words that names of domains and slots are commonly made of."""

from collections.abc import Iterable

from backchannel.language.names import singular


def _table(entries: dict[str, str]) -> dict[str, list[str]]:
    return {
        word: [phrase.strip() for phrase in phrases.split(",")]
        for words, phrases in entries.items()
        for word in words.split()
    }


_NAMES = _table(
    {
        "price fare cost fee rent": "price, pricing, cost, fare, fee, how much, how expensive, charge, rent",
        "phone telephone": "phone, phone number, telephone, telephone number, contact, contact number, their number",
        "postcode zip": "post code, postal code, zip, zip code",
        "address": "where is it, where it is, where is that",
        "area": "part of town, side of town, area of town, location, part of the city",
        "duration": "how long, journey time, duration",
        "wait": "how long, wait",
        "arrival": "arrive, arrival, land, get in, get there",
        "departure": "depart, departure, leaves, take off",
        "wifi internet": "wifi, internet",
        "star rating": "star, rating, rated",
        "food cuisine": "food, food type, type of food, kind of food, cuisine",
        "type kind": "type, kind, sort",
        "name": "name",
        "flight": "fly, flying, plane",
        "taxi": "cab",
        "restaurant": "eat, dine, dining, dinner, lunch, table, food",
        "hotel": "room, lodging, accommodation",
        "attraction": "places to go, sightseeing, entertainment, things to do, something to do, to visit, to see",
        "apartment flat": "flat, apartment",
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
        "amount price fare cost rent": "dollar, euro, pound, buck",
        "departure": "departure, pickup, pick up, at the earliest",
        "arrival": "arrival, at the latest",
    }
)


def _look_up(table: dict[str, list[str]], words: Iterable[str]) -> list[str]:
    return [phrase for word in words for phrase in table.get(word) or table.get(singular(word), [])]


def other_names(words: Iterable[str]) -> list[str]:
    """What else people call a domain or slot whose name has these words."""
    return _look_up(_NAMES, words)


def cues_before(words: Iterable[str]) -> list[str]:
    """What people say before a value of such a slot."""
    return _look_up(_CUES_BEFORE, words)


def cues_after(words: Iterable[str]) -> list[str]:
    return _look_up(_CUES_AFTER, words)
