"""Fitting an SLU network to labelled utterances and, if there is one, a log."""

import copy
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from backchannel.agents.learners import trainer
from backchannel.agents.learners.config import LearnerConfig
from backchannel.agents.learners.run import TrainingRun
from backchannel.agents.learners.slu.acceptance import train_on_evidence
from backchannel.agents.learners.slu.base import Learner, SluSettings
from backchannel.agents.learners.slu.blame import BlameSettings
from backchannel.agents.learners.slu.examples import MAX_FROZEN_WORDS, labelled_examples, logged_examples
from backchannel.agents.learners.slu.intent_names import name_examples
from backchannel.agents.learners.slu.signals import Signal
from backchannel.agents.learners.slu.training_data import TrainingData
from backchannel.agents.slu.answers import batches, encode_table, number_spellings
from backchannel.agents.slu.architecture import Pretrained, build_network
from backchannel.agents.slu.calibration import PROTOTYPE_SHARE, Calibration, fit_prototypes, meanings
from backchannel.agents.slu.checkpoint import Labelled, SluCard
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.network import SluNetwork
from backchannel.agents.slu.tagger import Tagger, hash_texts
from backchannel.feedback.logs.slu_rows import RatedAnswers


def fit_to_labels(
    run: TrainingRun,
    config: LearnerConfig,
    settings: SluSettings,
    card: SluCard,
    labelled: Labelled,
    pretrained: Pretrained,
) -> Tagger:
    network, data, work = _prepare(run, card, labelled, pretrained, Labels({}))
    learner = config.learner_class(network, settings, data)
    _fit(run, learner, work)
    tagger = Tagger(card, network, labelled, pretrained, str(run.out))
    return _finished(tagger, learner, float(learner.temperature))


def fit_to_log(
    run: TrainingRun, config: LearnerConfig, settings: SluSettings, card: SluCard, start: Tagger, rated: RatedAnswers
) -> Tagger:
    known = start.network.labels
    network, data, work = _prepare(run, card, start.labelled, start.pretrained, known, start.network, rated)
    if not config.learner_class.uses_unrated:
        data = data.select(np.flatnonzero(~np.isnan(data.feedback)))

    def train(given: TrainingData) -> Learner[Any]:
        learner: Learner[Any] = config.learner_class(network, settings, given)
        _fit(run, learner, work)
        return learner

    learner: Learner[Any] | None
    if isinstance(settings, BlameSettings):
        has_only_labels = not len(start.logged) and start.card.log is None
        decision = train_on_evidence(network.restricted_to(known), data, train, settings.check, has_only_labels)
        card = card.model_copy(update={"findings": decision.findings})
        learner = decision.learner
    else:
        learner = train(data)

    if learner is None:
        tagger = Tagger(card, copy.deepcopy(start.network).cpu(), start.labelled, start.pretrained, str(run.out))
        tagger.logged = start.logged
        tagger.prototypes = start.prototypes
        return tagger
    tagger = Tagger(card, network, start.labelled, start.pretrained, str(run.out))
    tagger.logged = np.union1d(start.logged, learner.data.text_hashes[learner.data.logged_rows])
    # Ratings tell a temperature poorly, as they are of another model's answers. More data brings it nearer to 1.
    return _finished(tagger, learner, math.sqrt(data.start_temperature), PROTOTYPE_SHARE)


def _prepare(
    run: TrainingRun,
    card: SluCard,
    labelled: Labelled,
    pretrained: Pretrained,
    known: Labels,
    start: SluNetwork | None = None,
    rated: RatedAnswers | None = None,
) -> tuple[SluNetwork, TrainingData, Path]:
    """The network to train, its data, and the run's work folder."""
    utterances = labelled.utterances()
    examples = labelled_examples(utterances)
    names = []
    if card.architecture.frozen:
        names = name_examples(utterances)
        examples = examples.within(MAX_FROZEN_WORDS, run.seed) + labelled_examples(names)
    n_labelled = len(examples)
    signals: list[Signal] = []
    if rated is not None:
        logged, signals = logged_examples(rated, known)
        examples += logged.within(MAX_FROZEN_WORDS, run.seed) if card.architecture.frozen else logged

    answers, sentences, labels = encode_table(examples.table, known)
    network = build_network(card.architecture, labels, pretrained).to(run.device)
    inputs = network.first_encoder.inputs(sentences)
    if start is None:
        for encoder in network.encoder_list:
            encoder.adapt_to(inputs)
    else:
        network.inherit(start)

    sentence_of_answer = np.unique(answers.utterances, return_inverse=True)[1]
    text_hashes = hash_texts(map(" ".join, sentences))[sentence_of_answer]
    next_utterances = np.where(examples.is_followed, np.roll(answers.utterances, -1), -1)
    weights = [tensor.numpy(force=True) for tensor in network.state_dict().values()]
    ratings = [examples.feedback, examples.signal_of_answer, examples.slots_known, examples.propensities]
    card = card.model_copy(update={"labels": labels.by_domain})
    work = run.work_folder(card, [*weights, text_hashes, answers.parts, next_utterances, *ratings])
    data = TrainingData(
        answers=answers,
        n_labelled=n_labelled,
        n_names=len(names),
        inputs=inputs,
        spellings=number_spellings(sentences),
        text_hashes=text_hashes,
        feedback=examples.feedback,
        signals=signals,
        signal_of_answer=examples.signal_of_answer,
        slots_known=examples.slots_known,
        next_utterances=next_utterances,
        propensities=examples.propensities,
        right_parts=None,
        seed=run.seed,
        device=run.device,
        fit=lambda model, name: _fit(run, model, work / name),
        start_temperature=card.calibration.temperature,
    )
    if rated is not None and rated.right_parts is not None:
        data = replace(data, right_parts=examples.right_parts)
    return network, data, work


def _finished(tagger: Tagger, learner: Learner[Any], temperature: float, prototype_share: float = 0) -> Tagger:
    """With its labels and its calibration on its card."""
    min_similarity = None
    if tagger.card.architecture.frozen:
        known = learner.known_answers()
        order = list(batches(known.lengths))
        vectors = torch.cat([meanings(learner.data.batch(known, rows)[0]).cpu() for rows in order])
        intents = known.intents[np.concatenate(order)]
        tagger.prototypes, min_similarity = fit_prototypes(vectors, intents, len(tagger.network.labels.intents))
    calibration = Calibration(temperature=temperature, min_similarity=min_similarity, prototype_share=prototype_share)
    tagger.card = tagger.card.model_copy(update={"labels": tagger.network.labels.by_domain, "calibration": calibration})
    tagger.network.cpu().eval()
    return tagger


def _fit(run: TrainingRun, learner: Learner[Any], folder: Path) -> None:
    trainer.fit(learner.train(), learner.n_steps, run.updates(learner.n_steps), run.device, folder, run.progress)
