"""Fitting an SLU network to labelled utterances and, if there is one, a log."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.agents import loop
from backchannel.agents.job import Job
from backchannel.agents.recipes import Recipe
from backchannel.agents.slu import transformer
from backchannel.agents.slu.answers import encode_table
from backchannel.agents.slu.base import Learner, Material
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.tagger import Labelled, SluCard, Tagger, build_network
from backchannel.feedback.slu_rows import RatedAnswers, utterance_table


def fit_tagger(
    job: Job,
    recipe: Recipe,
    settings: Any,
    card: SluCard,
    labelled: Labelled,
    pretrained: tuple[transformer.Blueprint, Any] | None,
    start: Tagger | None = None,
    rated: RatedAnswers | None = None,
) -> tuple[Tagger, Path]:
    """The trained model, and the work folder that holds its curves."""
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
    return tagger, work


def _fit(job: Job, learner: Learner[Any], folder: Path) -> None:
    loop.fit(learner.train(), learner.n_steps, job.updates(learner.n_steps), job.device, folder, job.progress)
