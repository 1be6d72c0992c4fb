"""Writing Rasa's NLU training data, so that Rasa reads back each text and each entity as it is."""

import itertools
import json
import re
from collections.abc import Iterable

import yaml

from backchannel.data.utterances import Utterance

# Rasa takes a backslash and a u for an escape in any file that is all ASCII, so this line has a character that isn't.
HEADING = "# Examples from an assistant\N{RIGHT SINGLE QUOTATION MARK}s log, labelled by a model in Backchannel"
_STARTS_MARKUP = re.compile(r"\[[^\]]+\][(\[{]")
_BRACKETS = re.compile(r"[\[\]]")


def marked_up(example: Utterance) -> str | None:
    """As in `fly to [Oslo](city)`. None if the text's own brackets would be read as markup, as Rasa has no escape."""
    text = example.text
    marked = ""
    starts = []
    done = 0
    for slot, start, end in example.slot_spans():
        if _BRACKETS.search(text[start:end]) or re.search(r"[\[\]{}]", slot):
            return None
        marked += text[done:start]
        starts.append(len(marked))
        marked += f"[{text[start:end]}]{_annotation(slot)}"
        done = end
    marked += text[done:]
    return marked if [found.start() for found in _STARTS_MARKUP.finditer(marked)] == starts else None


def _annotation(slot: str) -> str:
    """Reading makes the slot city.to of the entity city in the role to."""
    entity, _, role = slot.partition(".")
    if entity and role:
        return json.dumps({"entity": entity, "role": role}, ensure_ascii=False)
    return f"({slot})" if re.fullmatch(r"[\w-]+", slot) else json.dumps({"entity": slot}, ensure_ascii=False)


def _quoted(text: str) -> str:
    """Rasa puts environment variables in place of ${NAME} in any value that isn't quoted, or a block."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def rasa_yaml(examples: Iterable[tuple[str, str]]) -> str:
    """From each example's intent and `marked_up` text."""
    lines = [HEADING, 'version: "3.1"', "nlu:"]

    def entry(example: tuple[str, str]) -> tuple[str, bool]:
        """A text with a line break or a control character can't be a line of a block."""
        return example[0], not example[1].isprintable()

    for (intent, needs_quotes), group in itertools.groupby(sorted(examples, key=entry), key=entry):
        lines.append(f"- intent: {_quoted(intent)}")
        if needs_quotes:
            lines += ["  examples:", *(f"  - text: {_quoted(text)}" for _, text in group)]
        else:
            lines += ["  examples: |", *(f"    - {text}" for _, text in group)]
    return "\n".join(lines) + "\n"
