"""A domain classifier, and for each domain an intent head and a CRF over its tags.

The CRF is used as a chain: each tag has its probability given the tag before it and all the words. So every part of
an answer has a propensity, and their product is the probability of the whole.
"""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.slu.answers import positions
from backchannel.agents.slu.labels import Labels
from backchannel.simulator.jit import kernel
from backchannel.simulator.state import Array

NEVER = -1e4
_LOWEST_EMISSION = -30.0


class Scores(NamedTuple):
    domains: Tensor
    intents: Tensor
    tags: Tensor

    def select(self, rows: Any) -> "Scores":
        return Scores(self.domains[rows], self.intents[rows], self.tags[rows])


class Chances(NamedTuple):
    """Log-probabilities of every option, given the parts of an answer that come before it."""

    domains: Tensor
    intents: Tensor
    tags: Tensor

    def of(self, parts: Tensor) -> Tensor:
        tags = self.tags.gather(2, parts[:, 2:, None])[..., 0]
        return torch.cat([self.domains.gather(1, parts[:, :1]), self.intents.gather(1, parts[:, 1:2]), tags], dim=1)


@kernel
def _best_paths(emissions: Array, transitions: Array, firsts: Array, ends: Array, paths: Array) -> None:
    n_words = emissions.shape[1]
    totals = np.empty(emissions.shape[1:], np.float32)
    for row in range(len(emissions)):
        first, end = firsts[row], ends[row]
        totals[0, first:end] = emissions[row, 0, first:end] + transitions[-1, first:end]
        for word in range(1, n_words):
            best = totals[word, first:end]
            best[:] = -np.inf
            for previous in range(first, end):
                total, steps = totals[word - 1, previous], transitions[previous, first:end]
                for tag in range(len(best)):
                    best[tag] = max(best[tag], total + steps[tag])
            best += emissions[row, word, first:end]
        paths[row, -1] = first + np.argmax(totals[-1, first:end])
        for word in range(n_words - 2, -1, -1):
            paths[row, word] = first + np.argmax(totals[word, first:end] + transitions[first:end, paths[row, word + 1]])


def _pick(logits: Tensor, draws: Tensor) -> Tensor:
    totals = logits.double().softmax(dim=1).cumsum(dim=1)
    return (totals <= draws[:, None] * totals[:, -1:]).sum(dim=1)


class SluNetwork(nn.Module):
    """One encoder serves every head, or else the first serves the domain classifier and each other one a domain."""

    other_intents: Tensor
    other_tags: Tensor
    forbidden: Tensor

    def __init__(self, labels: Labels, encoders: Sequence[Any]) -> None:
        super().__init__()
        self.labels, self.encoders = labels, nn.ModuleList(encoders)
        size, n_tags, domains = encoders[0].size, len(labels.tags), np.arange(len(labels.domains))[:, None]
        self.domain_head, self.intent_head = nn.Linear(size, len(labels.domains)), nn.Linear(size, len(labels.intents))
        self.tag_head = nn.Linear(size, n_tags)
        self.intent_tags = nn.Parameter(torch.zeros(len(labels.intents), n_tags))
        self.transitions = nn.Parameter(torch.zeros(n_tags + 1, n_tags))
        masks = labels.intent_domains != domains, labels.tag_domains != domains, ~labels.may_follow()
        for name, mask in zip(("other_intents", "other_tags", "forbidden"), masks, strict=True):
            self.register_buffer(name, NEVER * torch.from_numpy(mask).float(), persistent=False)

    @property
    def first_encoder(self) -> Any:
        return self.encoders[0]

    def forward(self, words: Tensor, wanted: Tensor | None = None) -> Scores:
        """`wanted` may name the one domain of each utterance whose heads are needed."""
        utterances, states = self.encoders[0](words)
        domains = self.domain_head(utterances)
        if len(self.encoders) == 1:
            return Scores(domains, self.intent_head(utterances), self.tag_head(states))
        intents = domains.new_zeros(len(words), len(self.labels.intents))
        tags = domains.new_zeros(*words.shape[:2], len(self.labels.tags))
        for domain, encoder in enumerate(list(self.encoders)[1:]):
            rows = (
                torch.arange(len(words), device=words.device) if wanted is None else (wanted == domain).nonzero()[:, 0]
            )
            if len(rows):
                utterances, states = encoder(words[rows])
                intents = intents.index_add(0, rows, self.intent_head(utterances) * (self.other_intents[domain] == 0))
                tags = tags.index_add(0, rows, self.tag_head(states) * (self.other_tags[domain] == 0))
        return Scores(domains, intents, tags)

    def _emissions(self, scores: Scores, domains: Tensor, intents: Tensor) -> Tensor:
        others = self.other_tags[domains][:, None]
        emissions = scores.tags + (self.intent_tags[intents][:, None] + others)
        return (emissions - emissions.detach().amax(dim=2, keepdim=True)).clamp(min=_LOWEST_EMISSION) + others

    def _with_outlook(self, emissions: Tensor, transitions: Tensor) -> Tensor:
        """Add to each tag the log of the weight of all the ways to go on from it."""
        steps = transitions[:-1].exp().T
        outlooks = [torch.ones_like(emissions[:, 0])]
        for weights in emissions.exp().unbind(dim=1)[:0:-1]:
            outlook = (weights * outlooks[-1]) @ steps
            outlooks.append(outlook / outlook.detach().amax(dim=1, keepdim=True))
        return emissions + torch.stack(outlooks[::-1], dim=1).clamp(min=1e-30).log()

    def chances(self, scores: Scores, parts: Tensor) -> Chances:
        domains, transitions = parts[:, 0], self.transitions + self.forbidden
        previous = nn.functional.pad(parts[:, 2:-1], (1, 0), value=len(transitions) - 1)
        tags = self._with_outlook(self._emissions(scores, domains, parts[:, 1]), transitions)
        tags = tags + nn.functional.embedding(previous, transitions)
        intents = scores.intents + self.other_intents[domains]
        return Chances(*(logits.log_softmax(dim=-1) for logits in (scores.domains, intents, tags)))

    def log_probabilities(self, scores: Scores, parts: Tensor) -> Tensor:
        """Of the domain, the intent and each tag."""
        return self.chances(scores, parts).of(parts)

    def best(self, scores: Scores) -> Tensor:
        domains = scores.domains.argmax(dim=1)
        intents = (scores.intents + self.other_intents[domains]).argmax(dim=1)
        emissions = (scores.tags + self.intent_tags[intents][:, None]).numpy(force=True)
        chosen, firsts = domains.numpy(force=True), self.labels.first_tags
        paths = np.empty(emissions.shape[:2], np.int64)
        transitions = (self.transitions + self.forbidden).numpy(force=True)
        _best_paths(np.ascontiguousarray(emissions), transitions, firsts[chosen], firsts[chosen + 1], paths)
        return torch.column_stack([domains, intents, torch.from_numpy(paths).to(domains.device)])

    def sample(self, scores: Scores, draws: Tensor) -> Tensor:
        """`draws` has a uniform number for each part."""
        domains = _pick(scores.domains, draws[:, 0])
        intents = _pick(scores.intents + self.other_intents[domains], draws[:, 1])
        transitions = self.transitions + self.forbidden
        tags = [torch.full_like(domains, -1)]
        for word, logits in enumerate(
            self._with_outlook(self._emissions(scores, domains, intents), transitions).unbind(1)
        ):
            tags.append(_pick(logits + transitions[tags[-1]], draws[:, 2 + word]))
        return torch.column_stack([domains, intents, *tags[1:]])

    def _places_of(self, labels: Labels) -> tuple[Tensor, Tensor, Tensor]:
        """The numbers here of those domains, intents and tags."""
        return (
            torch.from_numpy(positions(labels.domains, self.labels.domains)),
            torch.from_numpy(positions(labels.intents, self.labels.intents)),
            torch.from_numpy(positions(labels.tags, self.labels.tags)),
        )

    @property
    def _heads(self) -> tuple[nn.Linear, nn.Linear, nn.Linear]:
        return self.domain_head, self.intent_head, self.tag_head

    @torch.no_grad()
    def inherit(self, old: "SluNetwork") -> None:
        """Take over the weights of a network that knew only some of these labels, and may be on another device."""
        device = self.transitions.device
        for encoder, known in zip(self.encoders, old.encoders, strict=False):
            encoder.load_state_dict(known.state_dict())
        domains, intents, tags = self._places_of(old.labels)
        for head, known_head, places in zip(self._heads, old._heads, (domains, intents, tags), strict=True):
            head.weight[places] = known_head.weight.to(device)
            head.bias[places] = known_head.bias.to(device)
        self.intent_tags[intents[:, None], tags] = old.intent_tags.to(device)
        self.transitions[torch.cat([tags, tags.new_tensor([-1])])[:, None], tags] = old.transitions.to(device)

    @property
    def known_intents(self) -> Tensor:
        """Whether it can give each, as it can unless it is restricted."""
        return self.intent_head.bias > NEVER / 2

    @property
    def known_tags(self) -> Tensor:
        return self.tag_head.bias > NEVER / 2

    @torch.no_grad()
    def restricted_to(self, labels: Labels) -> "SluNetwork":
        """A copy that gives only those labels. After `inherit`, it answers as the old network, in the new numbering."""
        restricted = copy.deepcopy(self).eval()
        for head, own_head, places in zip(restricted._heads, self._heads, self._places_of(labels), strict=True):
            head.bias.fill_(NEVER)
            head.bias[places] = own_head.bias[places]
        return restricted
