"""How many of the acts in MultiWOZ's human turns `chat` understands. Needs multiwoz21-2k.

python scripts/chat_understanding.py test   # trained on val, as `chat` is, and scored on test
python scripts/chat_understanding.py val    # five-fold cross-validation on val, for tuning

Every user turn counts, and every act that is read, even of a kind that the corpus never annotates. The topic always
comes from the reader's own earlier readings.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

import backchannel
from backchannel.data import dialog_acts as da
from backchannel.data.catalog import locate
from backchannel.data.corpus import CorpusDialog, read_dialogs
from backchannel.data.dialog_acts import Act
from backchannel.eval.text_tables import markdown_table
from backchannel.language.nlu import Context, Reader
from backchannel.language.nlu_training import known_acts, reader_of, train, training_files
from backchannel.language.spelling import spelling_key
from backchannel.simulator import values as v
from backchannel.simulator.world import World, load_world

DATA = "multiwoz21-2k"
FOLDS = 5

Pairs = Iterator[tuple[list[Act], list[Act]]]
"""The acts that were read in each turn, and its annotation."""


def with_the_corpus_replies(world: World, reader: Reader, dialogs: Iterable[CorpusDialog]) -> Pairs:
    """The acts of the person who played the system stand for the agent's."""
    for dialog in dialogs:
        context = Context()
        for text, (user, system) in zip(dialog.user_texts, dialog.turns, strict=False):
            acts = reader.read(text, context).acts
            context = context.after_user(acts).after_system(known_acts(world.ontology, system))
            yield acts, user


def through_chat(dialogs: Iterable[CorpusDialog]) -> Pairs:
    """`chat` gets the user's sentences and nothing else, and `expert` replies."""
    for dialog in dialogs:
        chat = backchannel.Chat("expert", DATA)
        for text, (user, _) in zip(dialog.user_texts, dialog.turns, strict=False):
            chat.say(text)
            yield chat.understood, user


def comparable(world: World, act: Act) -> Act:
    """Two spellings of one value, such as 9:30 and 09:30, become the same."""
    intent, label, slot, value = act
    domain = world.ontology.labelled(label)
    number = domain.find_label(slot)
    if intent != "Inform" or number is None or number >= da.REF:
        return intent, label, slot, ""
    if world.lexicon.special(value, (domain.number, number)) == v.DONTCARE:
        return intent, label, slot, "dontcare"
    return intent, label, slot, spelling_key(domain.slots[number].settings, value)


def scores(world: World, pairs: Iterable[tuple[list[Act], list[Act]]]) -> list[str]:
    """The number of turns; precision, recall and F1 with values; and F1 without them."""
    counts: Counter[str] = Counter()
    for acts, annotation in pairs:
        read = {comparable(world, act) for act in acts}
        true = {comparable(world, act) for act in annotation}
        read_kinds = {act[:3] for act in read}
        true_kinds = {act[:3] for act in true}
        counts.update(turns=1, right=len(read & true), read=len(read), true=len(true))
        counts.update(right_kinds=len(read_kinds & true_kinds), kinds=len(read_kinds) + len(true_kinds))
    shares = [
        counts["right"] / counts["read"],
        counts["right"] / counts["true"],
        2 * counts["right"] / (counts["read"] + counts["true"]),
        2 * counts["right_kinds"] / counts["kinds"],
    ]
    return [f"{counts['turns']:,}", *(f"{100 * share:.1f}" for share in shares)]


def cross_validated(world: World, dialogs: list[CorpusDialog]) -> Pairs:
    for fold in range(FOLDS):
        model = train(world, [dialog for place, dialog in enumerate(dialogs) if place % FOLDS != fold])
        yield from with_the_corpus_replies(world, Reader(world, model=model), dialogs[fold::FOLDS])


def main(split: str) -> None:
    world = load_world(DATA)
    assert [path.name for path in training_files(world)] == ["val.json.zip"]
    dialogs = list(read_dialogs(locate(DATA) / f"{split}.json.zip", is_multiwoz=True))
    readings = {"Rules alone, the corpus's replies": with_the_corpus_replies(world, Reader(world), dialogs)}
    if split == "val":
        readings["Trained, the corpus's replies"] = cross_validated(world, dialogs)
    else:
        readings["Trained, the corpus's replies"] = with_the_corpus_replies(world, reader_of(world), dialogs)
        readings["Trained, through Chat with expert"] = through_chat(dialogs)
    header = ["Reader", "Turns", "Precision", "Recall", "F1", "F1 without values"]
    print(markdown_table(header, [[name, *scores(world, pairs)] for name, pairs in readings.items()]))


if __name__ == "__main__":
    if sys.argv[1:] not in (["test"], ["val"]):
        sys.exit(__doc__)
    main(sys.argv[1])
