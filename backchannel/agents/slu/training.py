"""Training an SLU model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from backchannel.agents import loop
from backchannel.agents.demonstrations import draw_labelled
from backchannel.agents.job import Job
from backchannel.agents.recipes import OURS, Recipe
from backchannel.agents.slu import registry, transformer
from backchannel.agents.slu.answers import encode_table
from backchannel.agents.slu.base import Learner, Material
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.tagger import Architecture, Labelled, SluCard, Tagger, build_network, pieces_checksum
from backchannel.envs.slu_data import load_slu_data
from backchannel.errors import InputError, explain
from backchannel.feedback.log_format import Log
from backchannel.feedback.slu_rows import RatedAnswers, read_rated, utterance_table


def choose_supervised(
    data: str, encoder: str | None, settings: Mapping[str, Any] | None, n_labelled: int = 0
) -> tuple[Architecture, Any]:
    """`settings` may hold those of the architecture too."""
    named = registry.find_architecture(encoder or ("scratch" if data == "town-slu" else "light"))
    own = {
        name: value for name, value in (settings or {}).items() if name in set(Architecture.model_fields) - {"encoder"}
    }
    try:
        architecture = Architecture.model_validate(named.model_dump() | own)
    except ValidationError as error:
        raise InputError(f"Bad setting {explain(error)}.") from None
    others = {name: value for name, value in (settings or {}).items() if name not in own}
    return architecture, registry.supervised_recipe(named, n_labelled).choose(others)


def imitate(
    job: Job, data: str, labelled: float | None, encoder: str | None, settings: Mapping[str, Any] | None
) -> Tagger:
    pool = load_slu_data(data).train
    numbers = draw_labelled(np.arange(len(pool)), labelled, job.seed).tolist()
    architecture, chosen = choose_supervised(data, encoder, settings, len(numbers))
    examples = Labelled.model_construct([(number, *pool[number]) for number in numbers])
    pretrained = None if architecture.is_light else transformer.download(architecture.encoder)
    origin = {"data": data, "learner": "supervised", "settings": chosen.model_dump(), "seed": job.seed}
    card = SluCard.model_construct(**origin, architecture=architecture, pieces_checksum=pieces_checksum(architecture))
    return _run(job, registry.supervised_recipe(architecture), chosen, card, examples, pretrained)


def improve(
    job: Job,
    log: Log,
    start: Tagger,
    learner: str | type | None,
    settings: Mapping[str, Any] | None,
    origin: Mapping[str, Any],
) -> Tagger:
    recipe = registry.find_recipe(learner or OURS, start.card.architecture)
    chosen, rated = recipe.choose(settings), read_rated(log, recipe.kind.needs_labels)
    name = getattr(learner, "__name__", learner or OURS)
    card = start.card.model_copy(update={**origin, "learner": name, "settings": chosen.model_dump()})
    pretrained = None if start.blueprint is None else (start.blueprint, start.network.first_encoder.model)
    return _run(job, recipe, chosen, card, start.labelled, pretrained, start, rated)


def _run(
    job: Job,
    recipe: Recipe,
    settings: Any,
    card: SluCard,
    labelled: Labelled,
    pretrained: tuple[transformer.Blueprint, Any] | None,
    start: Tagger | None = None,
    rated: RatedAnswers | None = None,
) -> Tagger:
    table = utterance_table(labelled.utterances())
    known = Labels({}) if start is None else start.network.labels
    answers, lexicon, labels = encode_table(table if rated is None else pa.concat_tables([table, rated.table]), known)
    network = build_network(card.architecture, labels, pretrained)
    if start is not None:
        network.inherit(start.network.cpu())
    feedback, propensities = np.ones(len(answers), np.float32), np.ones(len(answers.parts), np.float32)
    right = None
    if rated is not None:
        feedback[len(table) :], propensities[-len(rated.propensities) :] = rated.feedback, rated.propensities
        if rated.right_parts is not None:
            right = np.pad(rated.right_parts, (len(propensities) - len(rated.right_parts), 0), constant_values=True)
    card = card.model_copy(update={"labels": labels.by_domain})
    pieces = network.first_encoder.split(lexicon)
    weights = (tensor.numpy() for tensor in network.state_dict().values())
    work = job.work_folder(card, [*weights, pieces, answers.words, answers.parts, feedback, propensities])

    def fit_helper(helper: Learner[Any], name: str) -> None:
        _fit(job, helper, work / name)

    material = Material(answers, len(table), pieces, feedback, propensities, right, job.seed, job.device, fit_helper)
    _fit(job, recipe.kind(network.to(job.device), settings, material), work)
    tagger = Tagger(card, network.cpu(), labelled, None if pretrained is None else pretrained[0], str(job.out))
    job.publish(tagger.save, work)
    return tagger


def _fit(job: Job, learner: Learner[Any], folder: Path) -> None:
    loop.fit(learner.train(), learner.n_steps, job.updates(learner.n_steps), job.device, folder, job.progress)
