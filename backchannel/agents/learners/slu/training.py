"""Training an SLU model."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import regex
from pydantic import ValidationError

from backchannel.agents.demonstrations import draw_labelled
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu import registry
from backchannel.agents.learners.slu.fitting import fit_to_labels, fit_to_log
from backchannel.agents.slu.affixes import learn_affixes
from backchannel.agents.slu.architecture import Architecture, fetch_pretrained
from backchannel.agents.slu.checkpoint import Labelled, SluCard, pieces_checksum
from backchannel.agents.slu.tagger import Tagger
from backchannel.data.utterances import Utterance, resplit
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, explain
from backchannel.feedback.logs.format import Log
from backchannel.feedback.logs.slu_rows import read_rated
from backchannel.language.tokenizer import TOKENIZER

logger = logging.getLogger(__name__)


def choose_supervised(
    data: str, encoder: str | None, settings: Mapping[str, Any] | None, n_labelled: int = 0
) -> tuple[Architecture, Any]:
    """`settings` may hold those of the architecture too."""
    named = registry.find_architecture(encoder or ("scratch" if data == "town-slu" else "frozen"))
    architecture_names = set(Architecture.model_fields) - {"encoder", "frozen"}
    own = {name: value for name, value in (settings or {}).items() if name in architecture_names}
    try:
        architecture = Architecture.model_validate(named.model_dump() | own)
    except ValidationError as error:
        raise InputError(f"Bad setting {explain(error)}.") from None
    others = {name: value for name, value in (settings or {}).items() if name not in own}
    return architecture, registry.supervised_config(named, n_labelled).resolve_settings(others)


def is_mostly_latin(utterances: Iterable[Utterance]) -> bool:
    """The default encoder has no word pieces for most other letters."""
    text = " ".join(utterance.text for utterance in utterances)
    return 2 * len(regex.findall(r"\p{Latin}", text)) >= len(regex.findall(r"\p{L}", text))


def train_supervised(
    run: TrainingRun, data: str, labelled: float | None, encoder: str | None, settings: Mapping[str, Any] | None
) -> Tagger:
    loaded = load_slu_data(data)
    pool = loaded.require_train()
    numbers = draw_labelled(np.arange(len(pool)), labelled, run.seed).tolist()
    utterances = {number: resplit(pool[number]) for number in numbers}
    if encoder is None and not is_mostly_latin(utterances.values()):
        logger.warning("%s isn't in the Latin script, so it gets --encoder multilingual, a download of 470 MB.", data)
        encoder = "multilingual"
    architecture, resolved = choose_supervised(data, encoder, settings, len(numbers))
    examples = Labelled.model_construct([(number, *utterance) for number, utterance in utterances.items()])
    pretrained = fetch_pretrained(architecture)
    card = SluCard.model_construct(
        data=data,
        learner="supervised",
        settings=resolved.model_dump(),
        seed=run.seed,
        tokenizer=TOKENIZER,
        affixes=learn_affixes(list(utterances.values())),
        synonyms=loaded.synonyms,
        architecture=architecture,
        pieces_checksum=pieces_checksum(pretrained),
    )
    return fit_to_labels(run, registry.supervised_config(architecture), resolved, card, examples, pretrained)


def train_from_log(
    run: TrainingRun,
    log: Log,
    start: Tagger,
    learner: str | type,
    settings: Mapping[str, Any] | None,
) -> Tagger:
    config = registry.find_learner(learner, start.card.architecture)
    resolved = config.resolve_settings(settings)
    learner_class = config.learner_class
    rated = read_rated(log, learner_class.needs_labels, learner_class.uses_unrated).split_by(start.tokenizer)
    return fit_to_log(run, config, resolved, run.next_card(start.card, learner, resolved, log.name), start, rated)
