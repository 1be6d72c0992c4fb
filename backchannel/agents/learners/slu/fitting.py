"""Fitting an SLU network to labelled utterances and, if there is one, a log."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.agents.learners import trainer as loop
from backchannel.agents.learners.config import LearnerConfig
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu.base import Learner, Material
from backchannel.agents.learners.slu.blame import BlameSettings
from backchannel.agents.learners.slu.checking import train_on_evidence
from backchannel.agents.learners.slu.domains import with_known_domains
from backchannel.agents.slu import transformer
from backchannel.agents.slu.answers import encode_table
from backchannel.agents.slu.architecture import build_network
from backchannel.agents.slu.checkpoint import Labelled, SluCard
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.agents.slu.tagger import Tagger
from backchannel.feedback.logs.slu_rows import RatedAnswers, utterance_table


def fit_tagger(
    job: TrainingRun,
    recipe: LearnerConfig,
    settings: Any,
    card: SluCard,
    labelled: Labelled,
    pretrained: transformer.Pretrained | None,
    start: Tagger | None = None,
    rated: RatedAnswers | None = None,
) -> tuple[Tagger, Path]:
    """The trained model, and the work folder that holds its curves."""
    table = utterance_table(labelled.utterances())
    n_labelled = len(table)
    known = Labels({}) if start is None else start.network.labels
    if rated is not None:
        table = pa.concat_tables([table, with_known_domains(rated.table, known)])
    answers, lexicon, labels = encode_table(table, known)
    network = build_network(card.architecture, labels, pretrained).to(job.device)
    if start is not None:
        network.inherit(start.network)

    # A labelled utterance counts as a liked answer that was certain.
    feedback = np.ones(len(answers), np.float32)
    propensities = np.ones(len(answers.parts), np.float32)
    right = None
    if rated is not None:
        first_logged_part = answers.part_starts[n_labelled]
        feedback[n_labelled:] = rated.feedback
        propensities[first_logged_part:] = rated.propensities
        if rated.right_parts is not None:
            right = np.pad(rated.right_parts, (first_logged_part, 0), constant_values=True)
    card = card.model_copy(update={"labels": labels.by_domain})
    pieces = network.first_encoder.split(lexicon)
    weights = (tensor.numpy(force=True) for tensor in network.state_dict().values())
    work = job.work_folder(card, [*weights, pieces, answers.words, answers.parts, feedback, propensities])
    (work / loop.CURVES).mkdir(exist_ok=True)  # even if nothing is trained

    def fit_helper(helper: Learner[Any], name: str) -> None:
        _fit(job, helper, work / name)

    def train(material: Material) -> SluNetwork:
        _fit(job, recipe.learner_class(network, settings, material), work)
        return network

    material = Material(answers, n_labelled, pieces, feedback, propensities, right, job.seed, job.device, fit_helper)
    if start is not None and isinstance(settings, BlameSettings):
        verdict = train_on_evidence(network.restricted_to(known), material, train, settings.check)
        if not verdict.is_changed:
            network = copy.deepcopy(start.network)
        card = card.model_copy(update={"labels": network.labels.by_domain, "findings": verdict.findings})
    else:
        train(material)
    tagger = Tagger(card, network.cpu(), labelled, None if pretrained is None else pretrained[0], str(job.out))
    return tagger, work


def _fit(job: TrainingRun, learner: Learner[Any], folder: Path) -> None:
    loop.fit(learner.train(), learner.n_steps, job.updates(learner.n_steps), job.device, folder, job.progress)
