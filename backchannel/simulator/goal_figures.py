"""How often each kind of goal occurs.

Orderings and slot combinations are counts among 5,000 goals drawn by ConvLab-2, whose own figures come from
MultiWOZ's training goals. Booking and refusal rates are MultiWOZ's shares within each domain.
"""

ORDERINGS = {
    "restaurant": 661, "hotel": 322, "taxi": 219, "hospital": 154, "train": 153, "police": 153, "attraction": 71,
    "restaurant train": 369, "train hotel": 325, "hotel train": 308, "train attraction": 303,
    "attraction train": 291, "attraction hotel": 183, "restaurant hotel": 174, "train restaurant": 135,
    "attraction restaurant": 134, "hotel restaurant": 120, "restaurant attraction": 110, "hotel attraction": 66,
    "restaurant hotel taxi": 168, "attraction hotel taxi": 167, "attraction restaurant taxi": 139,
    "restaurant attraction taxi": 100, "hotel restaurant taxi": 95, "hotel attraction taxi": 80,
}  # fmt: skip

COMBINATIONS = {
    "attraction": {"area type": 666, "area": 342, "name": 328, "type": 308},
    "hospital": {"department": 1},
    "hotel": {
        "name": 435, "area type": 1,
        "area parking pricerange": 56, "area parking stars": 49, "parking stars type": 48, "area stars type": 48,
        "area internet stars": 45, "internet parking type": 45, "parking pricerange stars": 42,
        "area parking type": 41, "internet pricerange type": 41, "internet pricerange stars": 38,
        "area internet pricerange": 36, "area pricerange type": 36, "area internet parking": 34,
        "internet parking stars": 34, "pricerange stars type": 34, "parking pricerange type": 33,
        "area pricerange stars": 33, "area internet type": 31, "internet parking pricerange": 28,
        "internet stars type": 28,
        "area parking stars type": 67, "area parking pricerange type": 64, "internet parking pricerange stars": 64,
        "parking pricerange stars type": 63, "area internet parking stars": 57, "area pricerange stars type": 56,
        "area internet pricerange stars": 55, "internet parking pricerange type": 53,
        "area internet parking pricerange": 53, "area internet stars type": 50, "area internet parking type": 49,
        "internet pricerange stars type": 48, "internet parking stars type": 41, "area parking pricerange stars": 38,
        "area internet pricerange type": 34,
    },
    "police": {"": 1},
    "restaurant": {
        "area food pricerange": 749, "area pricerange": 396, "food pricerange": 375, "name": 366, "area food": 319,
    },
    "taxi": {"departure destination leaveAt": 116, "departure destination arriveBy": 103},
    "train": {"departure destination day arriveBy": 989, "departure destination day leaveAt": 895},
}  # fmt: skip

REQUEST_RATES = {
    "attraction": {
        "entrance fee": 0.420, "type": 0.142, "address": 0.415, "postcode": 0.449, "phone": 0.448, "area": 0.145,
    },
    "hospital": {"address": 0.648, "phone": 0.648, "postcode": 0.683},
    "hotel": {
        "address": 0.126, "postcode": 0.130, "internet": 0.060, "phone": 0.118, "parking": 0.056, "type": 0.059,
        "pricerange": 0.059, "stars": 0.055, "area": 0.051,
    },
    "police": {"postcode": 0.669, "address": 0.641, "phone": 0.678},
    "restaurant": {
        "phone": 0.286, "postcode": 0.180, "address": 0.283, "pricerange": 0.044, "food": 0.046, "area": 0.046,
    },
    "taxi": {"car type": 1.0, "phone": 1.0},
    "train": {"arriveBy": 0.121, "duration": 0.253, "price": 0.249, "trainID": 0.257, "leaveAt": 0.134},
}  # fmt: skip

BOOKING_RATES = {"hotel": 0.601, "restaurant": 0.555, "train": 0.534}
REFUSAL_RATE = 0.16

# How often a first attempt that matches nothing is looked for. One doesn't always exist; on MultiWOZ these leave
# one in 11% of attraction goals, 19% of hotel goals and 25% of restaurant goals.
FAILING_SEARCH_RATES = {"attraction": 0.27, "hotel": 0.28, "restaurant": 0.39}
