"""Reading Snips JSON (Coucke et al. 2018): the files of its benchmark, and the data sets of the Snips NLU library."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from backchannel.data.slu_dataset import Examples
from backchannel.data.utterances import ONLY_DOMAIN, Synonyms, Utterance, checked, from_pieces, plain_text
from backchannel.errors import InputError

# As Falke and Lehnen 2021 group them.
SNIPS_DOMAINS = {
    **dict.fromkeys(("AddToPlaylist", "PlayMusic"), "music"),
    **dict.fromkeys(("RateBook", "SearchCreativeWork"), "works"),
    **dict.fromkeys(("BookRestaurant", "SearchScreeningEvent", "GetWeather"), "outings"),
}


def read_snips(content: Mapping[str, object], path: Path) -> Examples:
    intents = content.get("intents")
    if isinstance(intents, dict):
        return Examples(list(_utterances(intents, path)), _synonyms(content.get("entities")))
    return Examples(list(_utterances(content, path)), {})


def _utterances(intents: Mapping[str, object], path: Path) -> Iterator[Utterance]:
    for intent, entry in intents.items():
        examples = entry.get("utterances") if isinstance(entry, dict) else entry
        if not isinstance(examples, list):
            raise InputError(f"{path} needs a list of utterances for the intent {intent}.")
        for number, example in enumerate(examples, start=1):
            where = f"{path}, intent {intent}, utterance {number},"
            utterance = from_pieces(_pieces(example, where), SNIPS_DOMAINS.get(intent, ONLY_DOMAIN), intent)
            yield checked(utterance, where)


def _pieces(example: object, where: str) -> Iterator[tuple[str, str | None]]:
    chunks = example.get("data") if isinstance(example, dict) else None
    for chunk in chunks if isinstance(chunks, list) else [None]:
        match chunk:
            case {"text": str(text), "slot_name": str(slot)} | {"text": str(text), "entity": str(slot)}:
                yield _join_surrogates(text), slot.strip() or None
            case {"text": str(text)}:
                yield _join_surrogates(text), None
            case _:
                raise InputError(f'{where} must read {{"data": [{{"text": TEXT, "entity": SLOT}}, ...]}}.')


def _join_surrogates(text: str) -> str:
    """The benchmark stores an emoji as its two UTF-16 halves, each encoded as if it were a character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _synonyms(entities: object) -> Synonyms:
    synonyms: Synonyms = {}
    for entity in entities.values() if isinstance(entities, dict) else ():
        match entity:
            case {"data": list(entries)} if entity.get("use_synonyms", True):
                synonyms.update(_spellings(entries))
    return synonyms


def _spellings(entries: list[object]) -> Iterator[tuple[str, str]]:
    for entry in entries:
        match entry:
            case {"value": str(value), "synonyms": list(spellings)}:
                yield from ((plain_text(str(spelling)), value) for spelling in spellings)
