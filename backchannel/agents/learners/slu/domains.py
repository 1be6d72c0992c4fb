"""Matching a log's domains to a model's, where one of the two names none."""

import pyarrow as pa

from backchannel.agents.slu.labels import Labels
from backchannel.data.utterances import ONLY_DOMAIN
from backchannel.errors import InputError


def with_known_domains(table: pa.Table, known: Labels) -> pa.Table:
    """The log, with each intent in the domain that the model has it in. Otherwise it would be learned a second time."""
    domains_of_intent: dict[str, list[str]] = {}
    for domain, intent in known.intents:
        domains_of_intent.setdefault(intent, []).append(domain)
    pairs = list(zip(table["domain"].to_pylist(), table["intent"].to_pylist(), strict=True))
    matched = {
        (domain, intent): _domain_of(intent, domain, domains_of_intent.get(intent, []), known.domains)
        for domain, intent in dict.fromkeys(pairs)
    }
    column = pa.array([matched[pair] for pair in pairs], table["domain"].type)
    position = table.schema.get_field_index("domain")
    return table.set_column(position, table.field(position), column)


def _domain_of(intent: str, logged: str, intent_domains: list[str], known_domains: list[str]) -> str:
    if known_domains == [ONLY_DOMAIN]:
        return ONLY_DOMAIN if intent_domains else logged
    if logged != ONLY_DOMAIN or logged in intent_domains:
        return logged
    if len(intent_domains) > 1:
        raise InputError(
            f"The log names no domain for the intent {intent!r}, which the starting model has in "
            f"{' and '.join(map(repr, intent_domains))}. Add a column named domain, and import the log again."
        )
    if intent_domains:
        return intent_domains[0]
    return known_domains[0] if len(known_domains) == 1 else logged
