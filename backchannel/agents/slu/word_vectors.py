"""Contextual word vectors from a pretrained transformer that is never trained, so each utterance needs one pass."""

import functools
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.devices import mixed_precision
from backchannel.agents.slu.answers import batches
from backchannel.agents.slu.kept_vectors import kept_vectors
from backchannel.agents.slu.transformer import EncoderConfig, read_tokenizer
from backchannel.language.tokenizer import Words, extents_of, join_words

if TYPE_CHECKING:
    from tokenizers import Encoding

N_LEVELS = 3
"""A word has a vector from the lower layers, one from the upper layers and one from the last."""
_TOKENS_AT_ONCE = 1024
_UTTERANCES_AT_ONCE = 16_384


class WordVectors:
    def __init__(self, encoder_config: EncoderConfig, model: Any) -> None:
        self.encoder_config = encoder_config
        self.size: int = model.config.hidden_size
        # Checkpoints store 16 bits, so the model that is trained on is the one that they give back.
        self.weights: dict[str, Tensor] = {name: tensor.half() for name, tensor in model.state_dict().items()}
        self._model = model.float().eval().requires_grad_(False)
        self._model.load_state_dict(self.weights)
        self._tokenizer = read_tokenizer(encoder_config)
        self._tokenizer.enable_truncation(encoder_config.max_tokens)

    def __deepcopy__(self, memo: dict[int, object]) -> "WordVectors":
        return self  # it never changes, so copies of a network share it

    @functools.cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256(self.encoder_config.tokenizer.encode())
        for tensor in self.weights.values():
            digest.update(tensor.flatten()[::16].numpy().tobytes())
        return digest.hexdigest()[:16]

    def of(self, sentences: Sequence[Words], device: torch.device) -> Tensor:
        """[word, level, number], for the words of one sentence after another. Each has mean 0 and variance 1."""
        kept = kept_vectors(self.checksum)
        new = [words for words in dict.fromkeys(sentences) if words not in kept]
        for first in range(0, len(new), _UTTERANCES_AT_ONCE):
            kept.update(self._encode(new[first : first + _UTTERANCES_AT_ONCE], device))
        return torch.cat([kept[words] for words in sentences])

    @torch.no_grad()
    def _encode(self, sentences: Sequence[Words], device: torch.device) -> dict[Words, Tensor]:
        model = self._model.to(device)
        texts = [join_words(words) for words in sentences]
        encodings = self._tokenizer.encode_batch([text.text for text in texts])
        vectors = {}
        with mixed_precision(device):
            for rows in batches(np.array([len(encoding) for encoding in encodings]), _TOKENS_AT_ONCE):
                tokens = torch.tensor([encodings[row].ids for row in rows], device=device)
                layers = model(input_ids=tokens, output_hidden_states=True).hidden_states
                shares = [_tokens_of_words(texts[row], encodings[row]) for row in rows]
                sums = nn.utils.rnn.pad_sequence(shares, batch_first=True).to(device) @ _levels(layers)
                words = nn.functional.layer_norm(sums.unflatten(2, (N_LEVELS, -1)), [self.size]).bfloat16().cpu()
                for row, own in zip(rows.tolist(), words, strict=True):
                    vectors[sentences[row]] = own[: len(sentences[row])].clone()
        return vectors


def _levels(layers: Sequence[Tensor]) -> Tensor:
    """[utterance, token, level and number], from the embeddings and the output of each layer."""
    middle = max(len(layers) // 2, 1)
    groups = (layers[:middle], layers[middle:-1] or layers[-1:], layers[-1:])
    return torch.cat([functools.reduce(torch.add, group) for group in groups], dim=2)


def _tokens_of_words(words: Words, encoding: "Encoding") -> Tensor:
    """[word, token]: 1 where the two share a character."""
    word_extents = np.array(extents_of(words))
    token_extents = np.array(encoding.offsets)
    overlaps = (word_extents[:, :1] < token_extents[:, 1]) & (word_extents[:, 1:] > token_extents[:, 0])
    return torch.from_numpy(overlaps.astype(np.float32))
