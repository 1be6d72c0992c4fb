"""The default encoder, over the word vectors of a frozen transformer.

Their mean stands for the utterance, which is all that few labels can support. A BiLSTM over them finds the slots, and
adds what it makes of the word order.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from backchannel.agents.devices import mixed_precision
from backchannel.agents.slu.labels import Labels
from backchannel.agents.slu.light import drop_units, drop_words
from backchannel.agents.slu.network import Encoder, Scores, SluNetwork
from backchannel.agents.slu.word_vectors import N_LEVELS, WordVectors
from backchannel.language.tokenizer import Words

_LEVEL_NORMS = (2.0, 2.0, 4.0)
"""The length of each level's part of an utterance's vector. The last layer was pretrained to give the meaning."""
_WORD_SCALE = 0.12
_TAGGING_LEVELS = 2
"""The last layer has little left of the single word."""
_ORDER_DROPOUT = 0.5
"""How often an intent is trained without the BiLSTM, so that the pretrained meaning is enough alone."""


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
        self.lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)

    @property
    def utterance_size(self) -> int:
        return self.centre.numel() + self.size

    def inputs(self, sentences: Sequence[Words]) -> Tensor:
        return self.vectors.of(sentences, self.centre.device)

    def adapt_to(self, inputs: Tensor) -> None:
        self.centre.copy_(inputs.mean(dim=0))

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        means = nn.functional.normalize(words.mean(dim=1).float() - self.centre, dim=2)
        meaning = (means * means.new_tensor(_LEVEL_NORMS)[:, None]).flatten(1)
        meaning = nn.functional.dropout(meaning, self._dropout, self.training)
        if not self._has_slots:
            states = meaning.new_zeros(*words.shape[:2], self.size)
            return torch.cat([meaning, states[:, 0]], dim=1), states
        states = self._read_in_order(words)
        order = states.amax(dim=1)
        if self.training:
            order = drop_words(order, _ORDER_DROPOUT)
        return torch.cat([meaning, order], dim=1), states

    def _read_in_order(self, words: Tensor) -> Tensor:
        inputs = (words[:, :, :_TAGGING_LEVELS] - self.centre[:_TAGGING_LEVELS].to(words.dtype)).flatten(2)
        if not self.training:
            states: Tensor = self.lstm(_WORD_SCALE * self.project(inputs.float()))[0]
            return states
        with mixed_precision(words.device):
            projected = _WORD_SCALE * self.project(drop_units(inputs, self._dropout).float())
            states = self.lstm(drop_words(projected, self._word_dropout))[0]
        return drop_units(states.float(), self._dropout)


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
