"""Seeded random schemas, with every kind of domain, slot and awkward value."""

import csv
import random

import yaml

AWKWARD = [
    "none",
    "None of these",
    "any",
    "unknown",
    "dontcare",
    "no",
    "01223",
    "00000002",
    "9:05",
    "Zürich",
    "same day",
]


def _column(draw, n_rows, ordered):
    n_values = draw.choice([2, 3, 8, 40, 4 * n_rows])
    numbers = [draw.randrange(n_values) for _ in range(n_rows)]
    if ordered:
        layout = draw.choice(
            [
                lambda n: f"{n * 37 % 24}:{n * 5 % 60:02}",
                lambda n: f"2025-{n % 12 + 1:02}-{n % 28 + 1:02}",
                lambda n: f"${n * 123.25:,.2f}",
                lambda n: str(n - 3),
            ]
        )
        cells = [layout(number) for number in numbers]
    else:
        awkward = draw.sample(AWKWARD, draw.choice([0, 0, 3]))
        cells = [awkward[number] if number < len(awkward) else f"Value {number}" for number in numbers]
    gaps = draw.choice([0, 0, 0.2])
    return cells[:1] + ["" if draw.random() < gaps else cell for cell in cells[1:]]


def _values(draw):
    return draw.sample([*AWKWARD, "1", "2", "3"], draw.randint(1, 4))


def _domain_with_table(draw, folder, name, n_slots):
    n_rows = draw.choice([1, 5, 60, 700])
    details = {f"detail {n}": _values(draw) for n in range(draw.choice([0, 1, 3]))}
    names = [f"slot_{n}" for n in range(max(n_slots - len(details), 1))]
    n_constraints = draw.randrange(len(names))
    constraints = {
        slot: {"required": draw.random() < 0.3, "match": draw.choice(["equal", "equal", "at_least", "at_most"])}
        for slot in names[:n_constraints]
    }
    columns = {
        slot: _column(draw, n_rows, constraints.get(slot, {}).get("match", "equal") != "equal") for slot in names
    }
    columns["id"] = [f"E{row}" for row in range(n_rows)]
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    requests = names[draw.randint(0, n_constraints) :]
    domain = {"table": f"{name}.csv", "constraints": constraints, "requests": requests, "booking": details or None}
    if draw.random() < 0.8:
        domain["key"] = "id"
        if n_slots < 64 and draw.random() < 0.3:
            constraints["id"] = {}
    return domain


def _domain_without_table(draw):
    constraints = {f"wish_{n}": {"values": _values(draw), "required": n == 0} for n in range(draw.choice([0, 2, 7]))}
    requests = {f"fact_{n}": _values(draw) for n in range(draw.choice([0, 0, 2]))}
    details = {f"detail_{n}": _values(draw) for n in range(draw.choice([0, 2] if requests else [1, 12]))}
    return {"constraints": constraints, "requests": requests, "booking": details or None}


def write_random_schema(folder, seed, n_domains=None, n_slots=None):
    draw = random.Random(seed)
    folder.mkdir()
    domains = {}
    for number in range(n_domains or draw.choice([1, 2, 3, 7])):
        name = f"domain-{number}"
        if number == 0 or n_slots or draw.random() < 0.7:
            domains[name] = _domain_with_table(draw, folder, name, n_slots or draw.choice([1, 3, 6, 14]))
        else:
            domains[name] = _domain_without_table(draw)
    (folder / "schema.yaml").write_text(yaml.safe_dump({"domains": domains}, sort_keys=False), encoding="utf-8")
    return str(folder)
