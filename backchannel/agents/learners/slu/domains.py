"""Matching a log's domains to a model's, where one of the two names none."""

import pyarrow as pa

from backchannel.agents.slu.labels import Labels
from backchannel.data.utterances import ONLY_DOMAIN
from backchannel.errors import InputError


def with_known_domains(table: pa.Table, known: Labels) -> pa.Table:
    """Otherwise the model would learn each intent a second time, under another domain."""
    homes: dict[str, list[str]] = {}
    for domain, intent in known.intents:
        homes.setdefault(intent, []).append(domain)
    pairs = list(zip(table["domain"].to_pylist(), table["intent"].to_pylist(), strict=True))
    found = {
        (domain, intent): _domain_of(intent, domain, homes.get(intent, []), known.domains)
        for domain, intent in dict.fromkeys(pairs)
    }
    column = pa.array([found[pair] for pair in pairs], table["domain"].type)
    position = table.schema.get_field_index("domain")
    return table.set_column(position, table.field(position), column)


def _domain_of(intent: str, logged: str, homes: list[str], known_domains: list[str]) -> str:
    if known_domains == [ONLY_DOMAIN]:
        return ONLY_DOMAIN if homes else logged
    if logged != ONLY_DOMAIN or logged in homes:
        return logged
    if len(homes) > 1:
        raise InputError(
            f"The log names no domain for the intent {intent!r}, which the starting model has in "
            f"{' and '.join(map(repr, homes))}. Add a column named domain, and import the log again."
        )
    if homes:
        return homes[0]
    return known_domains[0] if len(known_domains) == 1 else logged
