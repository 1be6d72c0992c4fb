"""Wrenmouth, an invented town with MultiWOZ's schema. It needs no download."""

import itertools
import random
from collections.abc import Sequence
from typing import TypeVar

from backchannel.data.database import Database, Row
from backchannel.data.multiwoz import MULTIWOZ

T = TypeVar("T")

_DAYS = MULTIWOZ.schema.slots["day"].values
_HUB = "wrenmouth"
_STATIONS = ("saltby sands", "upper thistle", "cragmoor", "port alder", "dunlow junction", "fernhollow")
_AREAS = ("centre", "centre", "centre", "north", "south", "east", "west")
_PRICES = ("cheap", "moderate", "expensive")
_STREETS = ("quay road", "lantern street", "ferry lane", "orchard row", "beacon hill", "rope walk", "weir close")
_ADJECTIVES = ("amber", "copper", "drowsy", "gilded", "hidden", "jolly", "misty", "quiet", "scarlet", "velvet")
_EATERIES = ("kettle", "ladle", "fig", "skillet", "pepper", "oyster")
_FOODS = ("italian", "indian", "chinese", "british", "thai", "greek", "lebanese", "polish", "seafood", "vegan")
_LODGINGS = ("heron", "anchor", "willow")
_SIGHTS = ("museum", "park", "theatre", "gallery", "aquarium")
_DEPARTMENTS = ("cardiology", "maternity", "eye clinic", "fracture clinic", "dermatology", "children's ward")
_MAKES = ["fiat", "kia", "mazda", "peugeot", "renault", "saab"]


class _Builder:
    def __init__(self) -> None:
        self._random = random.Random(1).random  # only random() is promised to stay the same in every Python
        self._serials = itertools.count()

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def contact(self) -> Row:
        serial = next(self._serials)
        return {
            "address": f"{serial + 1} {self.pick(_STREETS)}",
            "phone": f"01632960{serial:03}",  # a range that is kept for fiction
            "postcode": f"cb9{serial % 10}{self.pick('wxyz')}{self.pick('abcdefgh')}",  # passes ConvLab-2's check
        }

    def place(self, name: str) -> Row:
        return {"name": name, "area": self.pick(_AREAS), "pricerange": self.pick(_PRICES), **self.contact()}

    def restaurant(self, adjective: str, noun: str) -> Row:
        return {**self.place(f"the {adjective} {noun}"), "food": self.pick(_FOODS)}

    def hotel(self, adjective: str, noun: str) -> Row:
        kind = self.pick(("hotel", "guesthouse"))
        amenities = {field: self.pick(("yes", "yes", "yes", "no")) for field in ("internet", "parking")}
        return {**self.place(f"{adjective} {noun} {kind}"), "type": kind, "stars": self.pick("2344"), **amenities}

    def attraction(self, adjective: str, kind: str) -> Row:
        fee = self.pick(("free", "free", "3 pounds", "6.50 pounds", "?"))
        return {**self.place(f"{adjective} {kind}"), "type": kind, "entrance fee": fee}

    def timetable(self) -> list[Row]:
        rows: list[Row] = []
        for station in _STATIONS:
            minutes = self.pick(range(20, 130))
            for departure, destination in ((_HUB, station), (station, _HUB)):
                first = 5 * 60 + self.pick(range(60))
                for day, leave in itertools.product(_DAYS, range(first, 24 * 60, 90)):
                    route = {"departure": departure, "destination": destination, "day": day}
                    times = {"leaveAt": _clock(leave), "arriveBy": _clock(leave + minutes)}
                    journey = {"duration": f"{minutes} minutes", "price": f"{minutes * 0.2:.2f} pounds"}
                    rows.append({"trainID": f"TR{1000 + len(rows)}", **route, **times, **journey})
        return rows


def _clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def build_town() -> Database:
    build = _Builder()
    hospital = build.contact()
    tables = {
        "attraction": [build.attraction(*words) for words in itertools.product(_ADJECTIVES[:7], _SIGHTS)],
        "hospital": [{**hospital, "department": name, "phone": build.contact()["phone"]} for name in _DEPARTMENTS],
        "hotel": [build.hotel(*words) for words in itertools.product(_ADJECTIVES, _LODGINGS)],
        "police": [{"name": f"{_HUB} police station", **build.contact()}],
        "restaurant": [build.restaurant(*words) for words in itertools.product(_ADJECTIVES, _EATERIES)],
        "taxi": [],
        "train": build.timetable(),
    }
    return Database(tables, _MAKES)
