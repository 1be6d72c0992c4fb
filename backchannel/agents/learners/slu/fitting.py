"""Fitting an SLU network to labelled utterances and, if there is one, a log."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from backchannel.agents.learners import trainer
from backchannel.agents.learners.config import LearnerConfig
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu.acceptance import train_on_evidence
from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.blame import BlameSettings
from backchannel.agents.learners.slu.domains import with_known_domains
from backchannel.agents.learners.slu.intent_names import name_examples
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import batches, encode_table, number_spellings
from backchannel.agents.slu.architecture import Pretrained, build_network
from backchannel.agents.slu.calibration import fit_prototypes, meanings
from backchannel.agents.slu.checkpoint import Labelled, SluCard
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.agents.slu.tagger import Tagger, hash_texts
from backchannel.feedback.logs.slu_rows import RatedAnswers, utterance_table


def fit_tagger(
    run: TrainingRun,
    config: LearnerConfig,
    settings: SluSettings,
    card: SluCard,
    labelled: Labelled,
    pretrained: Pretrained,
    start: Tagger | None = None,
    rated: RatedAnswers | None = None,
) -> Tagger:
    """Train a new network on the labels or, given `start` and a log's `rated` answers, go on from that model."""
    examples = labelled.utterances()
    names = name_examples(examples) if card.architecture.frozen else []
    table = utterance_table([*examples, *names])
    n_labelled = len(table)
    known = Labels({}) if start is None else start.network.labels
    if rated is not None:
        table = pa.concat_tables([table, with_known_domains(rated.table, known)])
    answers, sentences, labels = encode_table(table, known)
    network = build_network(card.architecture, labels, pretrained).to(run.device)
    inputs = network.first_encoder.inputs(sentences)
    if start is None:
        for encoder in network.encoder_list:
            encoder.adapt_to(inputs)
    else:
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
    sentence_starts = np.cumsum([0, *map(len, sentences)])
    hashes = hash_texts(map(" ".join, sentences))[np.searchsorted(sentence_starts, answers.words[answers.starts])]
    weights = (tensor.numpy(force=True) for tensor in network.state_dict().values())
    work = run.work_folder(card, [*weights, hashes, answers.words, answers.parts, feedback, propensities])

    def fit_auxiliary(model: Learner[Any], name: str) -> None:
        _fit(run, model, work / name)

    temperatures = [0.0]

    def train(data: TrainingData) -> SluNetwork:
        learner = config.learner_class(network, settings, data)
        _fit(run, learner, work)
        temperatures.append(float(learner.temperature))
        return network

    data = TrainingData(
        answers=answers,
        n_labelled=n_labelled,
        inputs=inputs,
        spellings=number_spellings(sentences),
        text_hashes=hashes,
        feedback=feedback,
        propensities=propensities,
        right_parts=right_parts,
        seed=run.seed,
        device=run.device,
        fit=fit_auxiliary,
        n_names=len(names),
    )
    if start is not None and isinstance(settings, BlameSettings):
        decision = train_on_evidence(network.restricted_to(known), data, train, settings.check)
        if not decision.is_changed:
            network = copy.deepcopy(start.network)
        card = card.model_copy(update={"labels": network.labels.by_domain, "findings": decision.findings})
    else:
        train(data)
    calibration = card.calibration.model_copy(update={"temperature": temperatures[-1] or card.calibration.temperature})
    prototypes = None
    if card.architecture.frozen:
        right = answers.select(np.flatnonzero(feedback == 1))
        order = list(batches(right.lengths))
        vectors = torch.cat([meanings(data.batch(right, rows)[0]).cpu() for rows in order])
        prototypes, min_similarity = fit_prototypes(vectors, right.intents[np.concatenate(order)])
        calibration = calibration.model_copy(update={"min_similarity": min_similarity})
    card = card.model_copy(update={"calibration": calibration})
    tagger = Tagger(card, network.cpu(), labelled, pretrained, str(run.out))
    tagger.prototypes = prototypes
    return tagger


def _fit(run: TrainingRun, learner: Learner[Any], folder: Path) -> None:
    trainer.fit(learner.train(), learner.n_steps, run.updates(learner.n_steps), run.device, folder, run.progress)
