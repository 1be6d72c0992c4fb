"""Our SLU learner: fit the likelihood of the feedback, and build on the answers that it settles.

An answer is liked only if all of it is right, so the model's probability of an answer is its probability of positive
feedback. Fitting that puts the blame for a negative answer on its most doubtful parts, with no feedback estimator.
"""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from backchannel.agents.learners.slu.base import Learner, Material, Share, SluSettings
from backchannel.agents.learners.slu.cases import estimate_noise, gather_cases
from backchannel.agents.learners.trainer import TrainingStep
from backchannel.agents.slu.answers import Answers, Pool, batches, ranges
from backchannel.agents.slu.network import SluNetwork
from backchannel.simulator.state import Array

AUGMENTATION = 2 / 3

# Few hard utterances were answered rightly, so each serves as a template in inverse proportion to its chance.
_MOST_WEIGHT = 10.0
_GUESS_WEIGHT = 2.0


class BlameSettings(SluSettings):
    stages: PositiveInt = 3
    """After each, the model answers the open utterances again."""
    settled: Share = 0.7
    """An answer is taken as right from this chance on."""
    guessed: Share = 0.7
    """So is the model's own answer to an open utterance."""
    check: bool = True
    """Whether the start is kept unless held-out feedback shows the new model to be better."""


def feedback_loss(log_chances: Tensor, evidence: Tensor, owners: Tensor, n_cases: int) -> Tensor:
    """For each case, -log of its feedback's likelihood. One of its answers is right, or else none of them."""
    chances, zeros = log_chances.exp(), log_chances.new_zeros(n_cases)
    rest = (1 - zeros.index_add(0, owners, chances)).clamp(min=0)
    return -(rest + zeros.index_add(0, owners, chances * evidence.clamp(-8, 12).exp())).log()


@dataclass(frozen=True)
class _Lesson:
    stage: int
    right: Answers
    open_cases: Array
    pool: Pool
    """Over the right answers, then the open cases."""


class Blame(Learner[BlameSettings]):
    defaults = BlameSettings(**Learner.defaults.model_dump()).changed({"augmentation": AUGMENTATION})
    stage: Tensor

    def __init__(self, network: SluNetwork, settings: BlameSettings, material: Material) -> None:
        super().__init__(network, settings, material)
        self.cases = gather_cases(material)
        *self.noise, self._first_chances = estimate_noise(self.cases)
        self._evidence = self.cases.evidence(*self.noise)
        self._firsts = self.cases.firsts
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        self.register_buffer("stage", torch.zeros((), dtype=torch.int64))
        self._lesson: _Lesson | None = None

    def _lesson_at(self, step: TrainingStep) -> _Lesson:
        stage = int(step.progress * self.settings.stages)
        if stage > self.stage:
            self.teacher.load_state_dict(self.network.state_dict())
            self.stage.fill_(stage)
        if self._lesson is None or self._lesson.stage != stage:
            self._lesson = self._plan(stage)
        return self._lesson

    def _plan(self, stage: int) -> _Lesson:
        cases = self.cases
        beliefs = cases.posterior(self._first_chances, self._evidence)[0]
        settled = np.flatnonzero((beliefs >= self.settings.settled) | cases.labelled)
        open_cases = np.setdiff1d(np.arange(len(cases.counts)), cases.owners[settled])
        right = cases.answers.select(settled)
        weights = np.exp(-self._first_chances[settled]).clip(max=_MOST_WEIGHT)
        if stage and len(open_cases):
            guesses = self._guess(open_cases)
            right, weights = (
                Answers.join([right, guesses]),
                np.concatenate([weights, np.full(len(guesses), _GUESS_WEIGHT)]),
            )
        right = Answers.join([right, self.make_up(right, weights, len(settled), stage)])
        lengths = np.concatenate([right.lengths, cases.lengths[open_cases]])
        return _Lesson(stage, right, open_cases, Pool(lengths, self.settings.batch_size))

    def _answers_to(self, chosen: Array) -> tuple[Array, Tensor, Tensor]:
        """The rows of those cases' answers, their parts, and the position of each one's case."""
        counts, answers = self.cases.counts[chosen], self.cases.answers
        rows, tensor = ranges(self._firsts[chosen], counts), self.material.tensor
        return rows, tensor(answers.parts[answers.part_places(rows)]), tensor(np.repeat(np.arange(len(chosen)), counts))

    @torch.no_grad()
    def _guess(self, open_cases: Array) -> Answers:
        """The teacher's best answers, where they are likely enough given the feedback."""
        teacher, guesses, kept = self.teacher.eval(), self.cases.answers.select(self._firsts[open_cases]), []
        for batch in batches(guesses.lengths):
            scores = teacher(self.material.read(guesses, batch)[0])
            best, (rows, parts, owners) = teacher.best(scores), self._answers_to(open_cases[batch])
            evidence = self.material.tensor(self._evidence[rows]).float()
            logged = teacher.log_probabilities(scores.select(owners), parts).sum(dim=1)
            own_evidence = evidence.new_zeros(len(best)).index_add(
                0, owners, evidence * (parts == best[owners]).all(dim=1)
            )
            beliefs = teacher.log_probabilities(scores, best).sum(dim=1) + own_evidence.clamp(-8, 12)
            beliefs += feedback_loss(logged, evidence, owners, len(best))
            guesses.parts[guesses.part_places(batch)] = best.numpy(force=True)
            kept.append(batch[beliefs.exp().numpy(force=True) >= self.settings.guessed])
        return guesses.select(np.concatenate(kept))

    def losses(self, step: TrainingStep) -> dict[str, Tensor]:
        lesson = self._lesson_at(step)
        drawn = lesson.pool.draw(step.generator)
        right_rows = drawn[drawn < len(lesson.right)]
        open_cases = lesson.open_cases[drawn[drawn >= len(lesson.right)] - len(lesson.right)]
        n_right = len(right_rows)

        # One pass of the encoder serves both kinds, and all the answers to an open utterance.
        words: list[Tensor] = []
        parts: list[Tensor] = []
        places = torch.arange(n_right, device=step.device)
        if n_right:
            right_words, right_parts = self.material.read(lesson.right, right_rows)
            words.append(right_words)
            parts.append(right_parts)
        if len(open_cases):
            rows, logged_parts, owners = self._answers_to(open_cases)
            words.append(self.material.read(self.cases.answers, self._firsts[open_cases])[0])
            parts.append(logged_parts)
            places = torch.cat([places, n_right + owners])
        scores = self.network(torch.cat(words))
        if len(places) > len(drawn):
            scores = scores.select(places)
        chances = self.network.log_probabilities(scores, torch.cat(parts)).sum(dim=1)

        totals = {"right": -chances[:n_right].sum()}
        if len(open_cases):
            evidence = self.material.tensor(self._evidence[rows]).float()
            totals["open"] = feedback_loss(chances[n_right:], evidence, owners, len(open_cases)).sum()
        return {name: total / self.settings.batch_size for name, total in totals.items()}
