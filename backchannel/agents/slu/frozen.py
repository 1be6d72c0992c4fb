"""The default encoder, over the word vectors of a frozen transformer.

Their mean stands for the utterance, which is all that few labels can support. A BiLSTM over them finds the slots, and
adds what it makes of the word order.
"""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from backchannel.agents.devices import mixed_precision
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.light import BUCKETS, WORD_SIZE, bucket_of, drop_units, drop_words
from backchannel.agents.slu.network import Encoder, Scores, SluNetwork
from backchannel.agents.slu.word_vectors import N_LEVELS, WordVectors
from backchannel.language.tokenizer import Words

_LEVEL_NORMS = (2.0, 2.0, 4.0)
"""The length of each level's part of an utterance's vector. The last layer was pretrained to give the meaning."""
_WORD_SCALE = 0.12
_TAGGING_LEVELS = 2
"""The last layer has little left of the single word."""
_DIGIT = 256
"""A bfloat16 holds the whole numbers below this exactly."""
_LEARNED_DROPOUT = 0.4
_SOLO_SHARE = 0.3
"""How often an intent is trained on the mean alone, and how often on the BiLSTM alone, so that each can give it."""


class FrozenEncoder(Encoder):
    centre: Tensor
    """The mean word vector of the labelled utterances."""

    def __init__(self, vectors: WordVectors, width: int, dropout: float, word_dropout: float, has_slots: bool) -> None:
        super().__init__()
        self.vectors = vectors
        self._dropout = dropout
        self._word_dropout = word_dropout
        self._has_slots = has_slots
        self.size = 2 * width
        self.register_buffer("centre", torch.zeros(N_LEVELS, vectors.size))
        self.project = nn.Linear(_TAGGING_LEVELS * vectors.size, width, bias=False)
        self.learned = nn.Embedding.from_pretrained(torch.zeros(BUCKETS, WORD_SIZE), freeze=False)
        self.lstm = nn.LSTM(width + WORD_SIZE, width, batch_first=True, bidirectional=True)

    @property
    def utterance_size(self) -> int:
        return self.centre.numel() + self.size

    def inputs(self, sentences: Sequence[Words]) -> Tensor:
        """A word's vectors, and then its bucket in the table that is learned, as two digits."""
        vectors = self.vectors.of(sentences, self.centre.device)
        digits = [divmod(bucket_of(word), _DIGIT) for words in sentences for word in words]
        return torch.cat([vectors.flatten(1), vectors.new_tensor(digits)], dim=1)

    def adapt_to(self, inputs: Tensor) -> None:
        self.centre.copy_(levels_of(inputs).mean(dim=0))

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        means = nn.functional.normalize(levels_of(words).mean(dim=1).float() - self.centre, dim=2)
        meaning = (means * means.new_tensor(_LEVEL_NORMS)[:, None]).flatten(1)
        if self.training:  # far cheaper to draw than torch's dropout
            meaning = meaning * (torch.rand_like(meaning) >= self._dropout) / (1 - self._dropout)
        if not self._has_slots:
            states = meaning.new_zeros(*words.shape[:2], self.size)
            return torch.cat([meaning, states[:, 0]], dim=1), states
        states = self._read_in_order(words)
        order = states.amax(dim=1)
        if self.training:
            draws = torch.rand(len(words), 1, device=words.device)
            order = order * (draws >= _SOLO_SHARE)
            meaning = meaning * (draws < 1 - _SOLO_SHARE)
        return torch.cat([meaning, order], dim=1), states

    def _read_in_order(self, words: Tensor) -> Tensor:
        vectors = (levels_of(words)[:, :, :_TAGGING_LEVELS] - self.centre[:_TAGGING_LEVELS].to(words.dtype)).flatten(2)
        learned = self.learned(words[..., -2].long() * _DIGIT + words[..., -1].long())
        if self.training:
            vectors = drop_units(vectors, self._dropout)
            learned = drop_words(learned, _LEARNED_DROPOUT)
        with mixed_precision(words.device) if self.training else nullcontext():
            inputs = torch.cat([_WORD_SCALE * self.project(vectors.float()), learned], dim=2)
            if self.training:
                inputs = drop_words(inputs, self._word_dropout)
            states: Tensor = self.lstm(inputs)[0].float()
        return drop_units(states, self._dropout) if self.training else states


def levels_of(inputs: Tensor) -> Tensor:
    """[..., level, number]: the word vectors in a frozen encoder's inputs."""
    return inputs[..., :-2].unflatten(-1, (N_LEVELS, -1))


class FrozenNetwork(SluNetwork):
    """Intents compete across domains, since a domain's few utterances needn't be alike."""

    def __init__(self, labels: Labels, encoders: Sequence[Encoder]) -> None:
        super().__init__(labels, encoders)
        # From zero, a linear head on pretrained vectors learns only what its labels show.
        for head in (self.domain_head, self.intent_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, words: Tensor, only_domains: Tensor | None = None) -> Scores:
        domains, intents, tags = super().forward(words, only_domains)
        return Scores(domains + (intents[:, None] + self.other_intents).logsumexp(dim=2), intents, tags)
