"""A domain classifier, and for each domain an intent head and a CRF over its tags.

An answer is a row of *parts*: the domain, the intent, then a tag for each word. The CRF is used as a chain: each tag
has its probability given the tag before it and all the words. So every part has a propensity, and their product is the
probability of the whole answer.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.slu.answers import positions
from backchannel.agents.slu.labels import Labels
from backchannel.arrays import Floats, Ints
from backchannel.language.tokenizer import Words
from backchannel.simulator.jit import kernel

NEVER = -1e4
"""The logit of an impossible label. It is finite, so that gradients are too."""
_LOWEST_EMISSION = -30.0


class Encoder(nn.Module):
    """Turns words into vectors of `size` numbers."""

    size: int

    @property
    def utterance_size(self) -> int:
        return self.size

    def inputs(self, sentences: Sequence[Words]) -> Tensor:
        """All that training doesn't change: a row for each word of one sentence, then of the next."""
        raise NotImplementedError

    def adapt_to(self, inputs: Tensor) -> None:
        """A new encoder is shown the `inputs` of its labelled utterances."""

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """From [utterance, word] rows of `inputs`, a vector for each utterance and one for each word."""
        raise NotImplementedError

    def pretrained_parts(self) -> list[nn.Module]:
        """The modules that fine-tuning unfreezes one by one."""
        return []


class PieceEncoder(Encoder):
    """Its input for a word is that word's pieces, whatever the sentence."""

    def split(self, words: Sequence[str]) -> Ints:
        """A row of word pieces for each word."""
        raise NotImplementedError

    def inputs(self, sentences: Sequence[Words]) -> Tensor:
        vocabulary: dict[str, int] = {}
        numbers = [vocabulary.setdefault(word, len(vocabulary)) for words in sentences for word in words]
        return torch.from_numpy(self.split(list(vocabulary))[numbers])


class Scores(NamedTuple):
    """Logits: [utterance, domain], [utterance, intent] and [utterance, word, tag]."""

    domains: Tensor
    intents: Tensor
    tags: Tensor

    def select(self, rows: Tensor | list[int]) -> "Scores":
        return Scores(self.domains[rows], self.intents[rows], self.tags[rows])


class Conditionals(NamedTuple):
    """The log-probability of every label, given the parts of an answer that come before it."""

    domains: Tensor
    intents: Tensor
    tags: Tensor

    def of(self, parts: Tensor) -> Tensor:
        tags = self.tags.gather(2, parts[:, 2:, None])[..., 0]
        domains = self.domains.gather(1, parts[:, :1])
        intents = self.intents.gather(1, parts[:, 1:2])
        return torch.cat([domains, intents, tags], dim=1)


@kernel
def _viterbi(emissions: Floats, transitions: Floats, first_tags: Ints, end_tags: Ints, paths: Ints) -> None:
    """Fill `paths` with each row's best tags, among those from its first tag up to its end tag."""
    n_words = emissions.shape[1]
    totals = np.empty(emissions.shape[1:], np.float32)
    for row in range(len(emissions)):
        first = first_tags[row]
        end = end_tags[row]
        totals[0, first:end] = emissions[row, 0, first:end] + transitions[-1, first:end]
        for word in range(1, n_words):
            best = totals[word, first:end]
            best[:] = -np.inf
            for previous in range(first, end):
                total = totals[word - 1, previous]
                steps = transitions[previous, first:end]
                for tag in range(len(best)):
                    best[tag] = max(best[tag], total + steps[tag])
            best += emissions[row, word, first:end]
        paths[row, -1] = first + np.argmax(totals[-1, first:end])
        for word in range(n_words - 2, -1, -1):
            paths[row, word] = first + np.argmax(totals[word, first:end] + transitions[first:end, paths[row, word + 1]])


def _add_backward_messages(emissions: Tensor, transitions: Tensor) -> Tensor:
    """Add to each tag log β of the forward-backward algorithm: the weight of all the ways to go on from it."""
    steps = transitions[:-1].exp().T
    betas = [torch.ones_like(emissions[:, 0])]
    for weights in reversed(emissions.exp().unbind(dim=1)[1:]):
        beta = (weights * betas[-1]) @ steps
        betas.append(beta / beta.detach().amax(dim=1, keepdim=True))  # the softmax ignores the scale
    return emissions + torch.stack(betas[::-1], dim=1).clamp(min=1e-30).log()


def _sample_categorical(logits: Tensor, uniform_draws: Tensor) -> Tensor:
    cumulative = logits.double().softmax(dim=1).cumsum(dim=1)
    return (cumulative <= uniform_draws[:, None] * cumulative[:, -1:]).sum(dim=1)


class SluNetwork(nn.Module):
    """One encoder serves every head, or else the first serves the domain classifier and each other one a domain."""

    other_intents: Tensor
    """[domain, intent]: NEVER where the intent belongs to another domain, and otherwise 0."""
    other_tags: Tensor
    """[domain, tag]: the same for tags."""
    forbidden: Tensor
    """[previous tag, tag]: NEVER where the tag may not follow. The last row is for the first word."""

    def __init__(self, labels: Labels, encoders: Sequence[Encoder]) -> None:
        super().__init__()
        self.labels = labels
        self.encoders = nn.ModuleList(encoders)
        self.encoder_list = list(encoders)
        """The same modules, with their type."""
        n_tags = len(labels.tags)
        self.domain_head = nn.Linear(encoders[0].utterance_size, len(labels.domains))
        self.intent_head = nn.Linear(encoders[0].utterance_size, len(labels.intents))
        self.tag_head = nn.Linear(encoders[0].size, n_tags)
        self.intent_tags = nn.Parameter(torch.zeros(len(labels.intents), n_tags))
        self.transitions = nn.Parameter(torch.zeros(n_tags + 1, n_tags))
        domains = np.arange(len(labels.domains))[:, None]
        masks = {
            "other_intents": labels.intent_domains != domains,
            "other_tags": labels.tag_domains != domains,
            "forbidden": ~labels.may_follow(),
        }
        for name, mask in masks.items():
            self.register_buffer(name, NEVER * torch.from_numpy(mask).float(), persistent=False)

    @property
    def first_encoder(self) -> Encoder:
        return self.encoder_list[0]

    @property
    def device(self) -> torch.device:
        return self.transitions.device

    def forward(self, words: Tensor, only_domains: Tensor | None = None) -> Scores:
        """`only_domains` may name the one domain of each utterance whose heads are needed."""
        utterances, states = self.first_encoder(words)
        domains = self.domain_head(utterances)
        if len(self.encoders) == 1:
            return Scores(domains, self.intent_head(utterances), self.tag_head(states))
        intents = domains.new_zeros(len(words), len(self.labels.intents))
        tags = domains.new_zeros(*words.shape[:2], len(self.labels.tags))
        for domain, encoder in enumerate(self.encoder_list[1:]):
            if only_domains is None:
                rows = torch.arange(len(words), device=words.device)
            else:
                rows = (only_domains == domain).nonzero()[:, 0]
            if len(rows):
                utterances, states = encoder(words[rows])
                intents = intents.index_add(0, rows, self.intent_head(utterances) * (self.other_intents[domain] == 0))
                tags = tags.index_add(0, rows, self.tag_head(states) * (self.other_tags[domain] == 0))
        return Scores(domains, intents, tags)

    def intent_logits(self, scores: Scores, domains: Tensor) -> Tensor:
        """Given each utterance's domain."""
        return scores.intents + self.other_intents[domains]

    def intent_log_probabilities(self, scores: Scores) -> Tensor:
        """[utterance, intent]: of each intent together with its domain."""
        totals = (scores.intents[:, None] + self.other_intents).logsumexp(dim=2)
        return scores.intents + (scores.domains.log_softmax(dim=1) - totals)[:, self.labels.intent_domains]

    def _emissions(self, scores: Scores, domains: Tensor, intents: Tensor) -> Tensor:
        """The tags' scores given the domain and the intent, shifted and bounded so that their exponentials are safe."""
        mask = self.other_tags[domains][:, None]
        emissions = scores.tags + (self.intent_tags[intents][:, None] + mask)
        shifted = emissions - emissions.detach().amax(dim=2, keepdim=True)
        return shifted.clamp(min=_LOWEST_EMISSION) + mask

    def conditionals(self, scores: Scores, parts: Tensor) -> Conditionals:
        domains = parts[:, 0]
        transitions = self.transitions + self.forbidden
        previous_tags = nn.functional.pad(parts[:, 2:-1], (1, 0), value=len(transitions) - 1)
        tag_logits = _add_backward_messages(self._emissions(scores, domains, parts[:, 1]), transitions)
        tag_logits = tag_logits + nn.functional.embedding(previous_tags, transitions)
        intent_logits = self.intent_logits(scores, domains)
        return Conditionals(scores.domains.log_softmax(-1), intent_logits.log_softmax(-1), tag_logits.log_softmax(-1))

    def log_probabilities(self, scores: Scores, parts: Tensor) -> Tensor:
        """The log-probability of each part, given those before it."""
        if self.labels.has_slots:
            return self.conditionals(scores, parts).of(parts)
        # Each word has one possible tag.
        domains = scores.domains.log_softmax(dim=1).gather(1, parts[:, :1])
        intents = self.intent_logits(scores, parts[:, 0]).log_softmax(dim=1).gather(1, parts[:, 1:2])
        return torch.cat([domains, intents, torch.zeros_like(scores.tags[..., 0])], dim=1)

    def best(self, scores: Scores) -> Tensor:
        """The likeliest domain, its likeliest intent, and their likeliest tags."""
        domains = scores.domains.argmax(dim=1)
        intents = self.intent_logits(scores, domains).argmax(dim=1)
        emissions = (scores.tags + self.intent_tags[intents][:, None]).numpy(force=True)
        transitions = (self.transitions + self.forbidden).numpy(force=True)
        chosen = domains.numpy(force=True)
        first_tags = self.labels.first_tags
        paths = np.empty(emissions.shape[:2], np.int64)
        _viterbi(np.ascontiguousarray(emissions), transitions, first_tags[chosen], first_tags[chosen + 1], paths)
        return torch.column_stack([domains, intents, torch.from_numpy(paths).to(domains.device)])

    def likeliest(self, scores: Scores, intents: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Given the intents, that many likely answers as [utterance, answer, part], and their tags' log-probabilities.

        It is a beam search. Each tag's probability already sums over all ways to go on, so little is missed.
        """
        domains = torch.from_numpy(self.labels.intent_domains).to(self.device)[intents]
        transitions = self.transitions + self.forbidden
        tag_logits = _add_backward_messages(self._emissions(scores, domains, intents), transitions)
        n_tags = len(self.labels.tags)
        each = torch.arange(len(intents), device=self.device)[:, None]
        paths = torch.stack([domains, intents], dim=1)[:, None]
        last_tags = torch.full_like(each, -1)  # the row of `transitions` for the first word
        totals = tag_logits.new_zeros(len(intents), 1)
        for logits in tag_logits.unbind(dim=1):
            extended = (totals[..., None] + (logits[:, None] + transitions[last_tags]).log_softmax(dim=2)).flatten(1)
            totals, chosen = extended.topk(min(count, extended.shape[1]), dim=1)
            last_tags = chosen % n_tags
            paths = torch.cat([paths[each, chosen // n_tags], last_tags[..., None]], dim=2)
        return paths, totals

    def sample(self, scores: Scores, draws: Tensor) -> Tensor:
        """`draws` has a uniform number for each part."""
        domains = _sample_categorical(scores.domains, draws[:, 0])
        intents = _sample_categorical(self.intent_logits(scores, domains), draws[:, 1])
        transitions = self.transitions + self.forbidden
        tag_logits = _add_backward_messages(self._emissions(scores, domains, intents), transitions)
        tags = []
        tag = torch.full_like(domains, -1)  # the row of `transitions` for the first word
        for word, logits in enumerate(tag_logits.unbind(dim=1)):
            tag = _sample_categorical(logits + transitions[tag], draws[:, 2 + word])
            tags.append(tag)
        return torch.column_stack([domains, intents, *tags])

    def _indices_of(self, labels: Labels) -> tuple[Tensor, Tensor, Tensor]:
        """This network's numbers for those domains, intents and tags."""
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
        for encoder, old_encoder in zip(self.encoders, old.encoders, strict=False):
            encoder.load_state_dict(old_encoder.state_dict())
        domains, intents, tags = self._indices_of(old.labels)
        for head, old_head, indices in zip(self._heads, old._heads, (domains, intents, tags), strict=True):
            head.weight[indices] = old_head.weight.to(self.device)
            head.bias[indices] = old_head.bias.to(self.device)
        self.intent_tags[intents[:, None], tags] = old.intent_tags.to(self.device)
        tags_and_start = torch.cat([tags, tags.new_tensor([-1])])
        self.transitions[tags_and_start[:, None], tags] = old.transitions.to(self.device)

    @property
    def known_intents(self) -> Tensor:
        """Whether it can give each intent. Only a copy from `restricted_to` lacks any."""
        return self.intent_head.bias > NEVER / 2

    @property
    def known_tags(self) -> Tensor:
        return self.tag_head.bias > NEVER / 2

    @torch.no_grad()
    def restricted_to(self, labels: Labels) -> "SluNetwork":
        """A copy that gives only those labels. After `inherit`, it answers as the old network, in the new numbering."""
        restricted = copy.deepcopy(self).eval()
        for head, full_head, indices in zip(restricted._heads, self._heads, self._indices_of(labels), strict=True):
            head.bias.fill_(NEVER)
            head.bias[indices] = full_head.bias[indices]
        return restricted
