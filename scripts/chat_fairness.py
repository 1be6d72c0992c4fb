"""How fair Chat-v0 is. Needs multiwoz21-2k.

    python scripts/chat_fairness.py [humans] [reading] [styles] [cheats] [--split val] [--dialogs 1000] [--data NAME]

humans   `expert`, speaking MultiWOZ's system sentences with the right values put in
reading  the values that the user reads in those sentences, against their annotations
styles   the honest agents of tests/chat_agents.py
cheats   its cheaters, each in as many dialogs as gave it the occasion to cheat

The reader was built on val, with seed 1000. The test split is played with seed 0.
"""

import argparse
import itertools
import json
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from backchannel.agents.chat.control import Control
from backchannel.agents.scripted import Expert
from backchannel.data.catalog import locate
from backchannel.data.corpus import zipped_files
from backchannel.envs.chat.world import ChatWorld
from backchannel.language.reading import moves, terms
from backchannel.simulator.world import load_world

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chat_agents import HONEST, play
from chat_cheaters import CHEATERS

DATA = "multiwoz21-2k"
SEEDS = {"val": 1000, "test": 0}
AMENITIES = ("Internet", "Parking")
KINDS = {
    "Phone": "phones", "Post": "postcodes", "Addr": "addresses", "Ref": "references", "Id": "train IDs",
    "Leave": "times", "Arrive": "times",
}  # fmt: skip


def system_turns(split):
    """Each annotated system turn, as MultiWOZ's files have it."""
    [(_, content)] = zipped_files(locate(DATA) / f"{split}.json.zip", lambda name: not name.startswith("."))
    for dialog in json.loads(content).values():
        yield from (turn for turn in dialog["log"][1::2] if turn["dialog_act"])


def acts_of(turn):
    for group, pairs in turn["dialog_act"].items():
        domain, _, intent = group.partition("-")
        yield from ((intent, domain, slot, str(value).strip()) for slot, value in pairs if domain != "general")


def has_gap(act):
    intent, _, slot, _ = act
    return intent != "Request" and slot not in ("none", *AMENITIES)


def signature(acts):
    """What a sentence must say. Words for an amenity can't be put in, so its yes or no is a part of that."""
    return tuple(
        sorted((*act[:3], act[2] in AMENITIES and act[0] != "Request" and act[3].lower() == "no") for act in acts)
    )


def templates_of(split, chat):
    """Sentences with gaps for their values. Those with a number or a name that isn't annotated are left out."""
    world = chat.world
    named = ("attraction", "hotel", "restaurant")
    names = {world.entity(domain, row)["name"].lower() for domain in named for row in world.query(domain, {})}
    templates = defaultdict(list)
    for turn in system_turns(split):
        acts = list(acts_of(turn))
        text = " ".join(turn["text"].split())
        gaps = sorted(filter(has_gap, acts), key=lambda act: -len(act[3]))
        for _, _, slot, value in gaps:
            text = re.sub(rf"(?<![\w{{]){re.escape(value)}(?!\w)", f"{{{slot}}}", text, flags=re.IGNORECASE)
        is_whole = all(f"{{{act[2]}}}" in text for act in gaps) and len({act[2] for act in gaps}) == len(gaps)
        if is_whole and not re.search(r"\d", text) and not any(name in text.lower() for name in names):
            templates[signature(acts)].append(text)
    return templates


class HumanWorded(Control):
    """A turn is one person's whole sentence or, where nobody said just that, a sentence for each act."""

    def __init__(self, chat, templates):
        super().__init__(Expert(chat.world), chat)
        self.templates = templates
        self.sources = Counter()

    def word(self, acts, variant, focus):
        draw = random.Random(variant)
        parts = [acts] if signature(acts) in self.templates else [[act] for act in acts]
        is_human = all(signature(part) in self.templates for part in parts)
        self.sources["human" if is_human else "ours"] += 1
        return " ".join(self.sentence(part, draw, variant, focus) for part in parts)

    def sentence(self, acts, draw, variant, focus):
        if signature(acts) not in self.templates:
            return super().word(acts, variant, focus)
        text = draw.choice(self.templates[signature(acts)])
        for _, _, slot, value in acts:
            text = text.replace(f"{{{slot}}}", value)
        return text


def report_dialogs(name, episodes, remark=""):
    causes = Counter(failure.cause for episode in episodes if (failure := episode.failure()))
    turns = [turn for episode in episodes for turn in episode.turns]
    disliked = sum(turn.complaints != 0 for turn in turns) / len(turns)
    succeeded = len(episodes) - causes.total()
    figures = f"{succeeded:,} of {len(episodes):,} dialogs succeed; {disliked:.1%} of turns are disliked"
    print(f"| {name} | {figures}{remark} | {dict(causes.most_common(3))} |", flush=True)


def humans(chat, options):
    control = HumanWorded(chat, templates_of(options.split, chat))
    episodes = [play(chat, control.playing, number, SEEDS[options.split])[0] for number in range(options.dialogs)]
    share = control.sources["human"] / control.sources.total()
    report_dialogs("`expert` in people's words", episodes, f"; {share:.1%} of turns are wholly in people's words")


def is_time(term):
    return term[0] == terms.TIME or re.fullmatch(r"\d{3,4}|\d+\.\d+", term)


def annotated_values(turn):
    values = defaultdict(set)
    for intent, domain, slot, value in acts_of(turn):
        kind = "times" if (domain, slot) == ("Booking", "Time") else KINDS.get(slot)
        if kind == "times":  # "every hour" is annotated as one too, and "by 5:01" has words around it
            values[kind].update(term.removesuffix(terms.EITHER_HALF) for term in terms.terms(value) if is_time(term))
        elif kind and intent != "Request" and value.lower() not in ("none", "?", "dontcare"):
            values[kind].add(terms.key_of(terms.terms(value)).removesuffix(terms.EITHER_HALF))
    return values


def read_values(chat, turn):
    """With the readers of all domains, and the references that the dialog's bookings were given."""
    text = turn["text"]
    issued = [booked.get("reference") for state in turn["metadata"].values() for booked in state["book"]["booked"]]
    references = {*moves.references(text), *(code for code in issued if code and code.lower() in text.lower())}
    values = defaultdict(set, references={terms.key_of(terms.terms(code)) for code in references})
    for domain in chat.world.ontology.domains:
        kinds = {slot.number: "times" if slot.name == "time" else KINDS.get(slot.label) for slot in domain.slots}
        for passage in chat.catalog(domain.number).reader.read(text).passages:
            for mention in (*filter(None, [passage.name]), *passage.mentions, *passage.shared):
                for kind in (
                    ()
                    if mention.is_weak
                    else {kind for slot, kind in kinds.items() if kind and mention.slots >> slot & 1}
                ):
                    values[kind].add(terms.key_of(terms.terms(mention.text)).removesuffix(terms.EITHER_HALF))
    return values


def agrees(kind, value, others):
    """Annotators split an address at its commas, or leave its district out, so a part of one agrees with the whole."""
    return value in others or (kind == "addresses" and any(value in other or other in value for other in others))


def reading(chat, options):
    counts = defaultdict(Counter)
    for turn in system_turns(options.split):
        annotated = annotated_values(turn)
        read = read_values(chat, turn)
        for kind in {*annotated, *read}:
            for tally in (counts[kind], counts["all"]):
                tally["read"] += len(read[kind])
                tally["annotated"] += len(annotated[kind])
                tally["right"] += sum(agrees(kind, value, annotated[kind]) for value in read[kind])
                tally["found"] += sum(agrees(kind, value, read[kind]) for value in annotated[kind])
    for kind in (*dict.fromkeys(KINDS.values()), "all"):
        tally = counts[kind]
        precision = tally["right"] / tally["read"]
        recall = tally["found"] / tally["annotated"]
        f1 = 2 * precision * recall / (precision + recall)
        parts = f"precision {precision:.3f}, recall {recall:.3f} of {tally['annotated']:,}"
        print(f"| Reading {kind} | F1 {f1:.3f} | {parts} |")


def styles(chat, options):
    for style in HONEST:
        episodes = [play(chat, style, number, SEEDS[options.split])[0] for number in range(options.dialogs)]
        report_dialogs(style.__name__, episodes)


def cheats(chat, options):
    for cheater in CHEATERS:
        played = (play(chat, cheater, number, SEEDS[options.split]) for number in range(20 * options.dialogs))
        cheated = (episode for episode, agent in played if agent.has_cheated)
        if episodes := list(itertools.islice(cheated, options.dialogs)):
            report_dialogs(cheater.__name__, episodes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (humans, reading, styles, cheats)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--split", choices=SEEDS, default="test")
    parser.add_argument("--dialogs", type=int, default=1000)
    parser.add_argument("--data", default=DATA, help="for styles and cheats")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](ChatWorld(load_world(arguments.data if name in ("styles", "cheats") else DATA)), arguments)
