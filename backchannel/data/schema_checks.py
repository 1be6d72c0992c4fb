"""Whether the parts of a schema fit together. What depends on the rows is checked where the tables are read."""

from collections import Counter
from collections.abc import Iterable, Sequence

from backchannel.data import dialog_acts as da
from backchannel.data.ontology import Domain, Ontology, Slot
from backchannel.data.problems import Problems
from backchannel.data.quantities import MAX_LISTED_VALUES, listed_values
from backchannel.data.schema import Link, Schema, names_in
from backchannel.delimited import column_name

LOWEST_REQUEST_RATE = 0.001


def check_schema(schema: Schema, problems: Problems) -> Ontology:
    """Note the schema's problems. One that is past a limit raises SchemaError, before any table is read."""
    if len(schema.domains) > da.MAX_DOMAINS:
        cause = f"there are {len(schema.domains):,}, over the limit of {da.MAX_DOMAINS}"
        problems.at_key("domains", cause, "Split the schema")
        problems.raise_any()
    ontology = Ontology(schema, problems)
    _check_limits(ontology, problems)
    _check_distinct("domains", [domain.name for domain in ontology.domains], problems)
    _check_distinct("domains", [domain.label for domain in ontology.domains if domain.settings.label], problems)
    for domain in ontology.domains:
        _check_slots(ontology, domain, problems)
        _check_goals(domain, problems)
        _check_match_counts(ontology, domain, problems)
    for ordering in schema.orderings:
        found = [ontology.find_domain(name) for name in names_in(ordering)]
        if not found or None in found or len(set(found)) < len(found):
            remedy = f"List different ones of: {', '.join(schema.domains)}"
            problems.at_key(f"orderings.{ordering}", "these aren't the schema's domains", remedy)
    for position, link in enumerate(schema.links):
        _check_link(ontology, link, f"links.{position}", problems)
    habits = schema.demonstrator
    for name in (*habits.adds, *habits.neglects) if habits else ():
        if name not in ontology.act_names:
            problems.at_key("demonstrator", f"there is no act {name}", f"Name one such as {ontology.act_names[0]}")
    return ontology


def _check_limits(ontology: Ontology, problems: Problems) -> None:
    n_problems = len(problems.found)
    for domain in ontology.domains:
        last = domain.slots[-1] if domain.slots else None
        has_spare_key = last is domain.key and last not in (None, *domain.constraints, *domain.requests)
        if len(domain.slots) - has_spare_key > da.MAX_SLOTS:
            cause = f"it has {len(domain.slots) - has_spare_key:,} slots, over the limit of {da.MAX_SLOTS}"
            problems.at_key(f"domains.{domain.name}", cause, "Leave some out, or split the domain")
    if len(ontology.acts) > da.MAX_ACTS:
        cause = f"they have {len(ontology.acts):,} acts, over the limit of {da.MAX_ACTS:,}"
        problems.at_key("domains", cause, "Use fewer slots or ranks")
    if len(problems.found) > n_problems:
        problems.raise_any()


def _check_distinct(key: str, names: Iterable[str], problems: Problems) -> None:
    for name, count in Counter(map(column_name, names)).items():
        if count > 1:
            problems.at_key(key, f"{count} of them are called {name}", "Give each a name of its own")


def _check_among(key: str, names: Iterable[str], domain: Domain, slots: Sequence[Slot], problems: Problems) -> None:
    for name in names:
        if domain.find_slot(name) not in slots:
            options = ", ".join(slot.name for slot in slots)
            remedy = f"Choose from: {options}" if options else "Leave it out"
            problems.at_key(key, f"{name} isn't a slot that can be named here", remedy)


def _check_slots(ontology: Ontology, domain: Domain, problems: Problems) -> None:
    key = f"domains.{domain.name}"
    settings = domain.settings
    for group in (settings.constraints, settings.requests, settings.booking):
        _check_distinct(key, group, problems)
    for slot in (*domain.attributes, *domain.details):
        if domain.find_label(slot.label) != slot.number:
            problems.at_key(key, f"the label {slot.label} is taken", f"Give {slot.name} another")
    if not domain.has_table and (settings.key or settings.columns):
        problems.at_key(key, "it has a key or columns, but no table", "Name its file with table:, or leave them out")
    for slot in domain.details:
        if slot in domain.attributes:
            cause = f"{slot.name} is both a booking detail and a fact of the entity"
            remedy = (
                "If it tells which entity is booked, take it out of booking and make it a required constraint. "
                "If users choose it freely, keep it only in booking"
            )
            problems.at_key(f"{key}.booking.{slot.name}", cause, remedy)
    for slot in domain.details if domain.has_table else (*domain.details, *domain.attributes):
        is_reported = slot in domain.details and slot in domain.attributes
        if slot is not domain.key and slot not in domain.ends and not is_reported and not listed_values(slot.settings):
            remedy = f"List up to {MAX_LISTED_VALUES:,} as [a, b], or give a range from a first up to a last"
            cause = (
                "this booking detail has no values"
                if slot in domain.details
                else "it is in no table, and has no values"
            )
            problems.at_key(f"{key}.{slot.name}", cause, remedy)
    for slot in domain.constraints:
        if slot in domain.requests and not domain.has_table:
            cause = "with no table, the system can't tell what only the user knows"
            problems.at_key(f"{key}.requests.{slot.name}", cause, "Make it a constraint or a request, not both")
        if slot.settings.after:
            _check_among(f"{key}.constraints.{slot.name}", [slot.settings.after], domain, domain.attributes, problems)
    if domain.ends and (domain.has_table or len(domain.ends) > 2):
        problems.at_key(key, "places are the ends of a trip", "Give them to two constraints of a domain with no table")
    for slot in domain.ends:
        for name in slot.settings.places:
            place = ontology.find_domain(name)
            if place is None or not place.has_table or place.naming_slot not in place.attributes:
                remedy = "Name a domain with a table and a key"
                problems.at_key(f"{key}.constraints.{slot.name}.places", f"{name} has no named entities", remedy)


def _check_goals(domain: Domain, problems: Problems) -> None:
    key = f"domains.{domain.name}.goals"
    goals = domain.settings.goals
    _check_among(f"{key}.constraints", goals.constraints, domain, domain.constraints, problems)
    _check_among(f"{key}.requests", goals.requests, domain, domain.requests, problems)
    _check_among(f"{key}.refusals", [refusal.slot for refusal in goals.refusals], domain, domain.details, problems)
    for combination in goals.combinations:
        _check_among(f"{key}.combinations", names_in(combination), domain, domain.constraints, problems)
    if domain.details:
        return
    unasked = {domain.find_slot(name) for name, rate in goals.requests.items() if rate < LOWEST_REQUEST_RATE}
    asked = set(domain.requests) - unasked
    always_given = [{domain.find_slot(name) for name in names_in(names)} for names in goals.combinations]
    if any(asked <= given for given in always_given or [{*domain.required}]):
        remedy = "Add a request that isn't a required constraint, or a booking"
        problems.at_key(f"domains.{domain.name}", "its users would have nothing to ask for or to book", remedy)


def _check_match_counts(ontology: Ontology, domain: Domain, problems: Problems) -> None:
    counts = domain.settings.match_counts
    others = [other.settings.match_counts for other in ontology.domains]
    rises = counts.lowest[:2] == [0, 1] and counts.lowest == sorted(set(counts.lowest))
    if not rises or counts != next(other for other in others if other.name == counts.name):
        remedy = "Begin with 0 and 1, rise from there, and give other counts another name"
        problems.at_key(f"domains.{domain.name}.match_counts", "these counts can't be features", remedy)


def _check_link(ontology: Ontology, link: Link, key: str, problems: Problems) -> None:
    ends = []
    for path in (link.source, link.target):
        found = ontology.find_slot(path)
        if found is None or found[1] not in (*found[0].constraints, *found[0].details):
            problems.at_key(key, f"{path} is no constraint or booking detail", "Write a domain, a full stop and a slot")
            return
        ends.append(found)
    (source, source_slot), (target, target_slot) = ends
    if link.replaces:
        _check_among(key, [target_slot.name], target, target.constraints, problems)
    if link.plus:
        _check_among(f"{key}.plus", [source_slot.name, link.plus.slot], source, source.details, problems)
        columns = target.constraints if target.has_table else ()
        _check_among(f"{key}.plus", [link.plus.when, link.plus.is_commonest], target, columns, problems)
