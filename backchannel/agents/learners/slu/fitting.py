"""Fitting an SLU network to labelled utterances and, if there is one, a log."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from backchannel.agents.learners import trainer
from backchannel.agents.learners.config import LearnerConfig
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu.acceptance import train_on_evidence
from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.blame import BlameSettings
from backchannel.agents.learners.slu.domains import with_known_domains
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu import transformer
from backchannel.agents.slu.answers import encode_table
from backchannel.agents.slu.architecture import build_network
from backchannel.agents.slu.checkpoint import Labelled, SluCard
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.agents.slu.tagger import Tagger
from backchannel.feedback.logs.slu_rows import RatedAnswers, utterance_table


def fit_tagger(
    run: TrainingRun,
    config: LearnerConfig,
    settings: SluSettings,
    card: SluCard,
    labelled: Labelled,
    pretrained: transformer.Pretrained | None,
    start: Tagger | None = None,
    rated: RatedAnswers | None = None,
) -> Tagger:
    """Train a new network on the labels or, given `start` and a log's `rated` answers, go on from that model."""
    table = utterance_table(labelled.utterances())
    n_labelled = len(table)
    known = Labels({}) if start is None else start.network.labels
    if rated is not None:
        table = pa.concat_tables([table, with_known_domains(rated.table, known)])
    answers, vocabulary, labels = encode_table(table, known)
    network = build_network(card.architecture, labels, pretrained).to(run.device)
    if start is not None:
        network.inherit(start.network)

    feedback = np.ones(len(answers), np.float32)
    propensities = np.ones(len(answers.parts), np.float32)
    right_parts = None
    if rated is not None:
        first_logged_part = answers.part_starts[n_labelled]
        feedback[n_labelled:] = rated.feedback
        propensities[first_logged_part:] = rated.propensities
        if rated.right_parts is not None:
            right_parts = np.pad(rated.right_parts, (first_logged_part, 0), constant_values=True)
    card = card.model_copy(update={"labels": labels.by_domain})
    pieces = network.first_encoder.split(vocabulary)
    weights = (tensor.numpy(force=True) for tensor in network.state_dict().values())
    work = run.work_folder(card, [*weights, pieces, answers.words, answers.parts, feedback, propensities])

    def fit_auxiliary(model: Learner[Any], name: str) -> None:
        _fit(run, model, work / name)

    def train(data: TrainingData) -> SluNetwork:
        _fit(run, config.learner_class(network, settings, data), work)
        return network

    data = TrainingData(
        answers=answers,
        n_labelled=n_labelled,
        pieces=pieces,
        feedback=feedback,
        propensities=propensities,
        right_parts=right_parts,
        seed=run.seed,
        device=run.device,
        fit=fit_auxiliary,
    )
    if start is not None and isinstance(settings, BlameSettings):
        decision = train_on_evidence(network.restricted_to(known), data, train, settings.check)
        if not decision.is_changed:
            network = copy.deepcopy(start.network)
        card = card.model_copy(update={"labels": network.labels.by_domain, "findings": decision.findings})
    else:
        train(data)
    encoder_config = None if pretrained is None else pretrained[0]
    return Tagger(card, network.cpu(), labelled, encoder_config, str(run.out))


def _fit(run: TrainingRun, learner: Learner[Any], folder: Path) -> None:
    trainer.fit(learner.train(), learner.n_steps, run.updates(learner.n_steps), run.device, folder, run.progress)
