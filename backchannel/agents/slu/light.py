"""The small encoder: a BiLSTM over a fixed table of word pieces, pretrained (`light`) or random (`scratch`)."""

import functools
import hashlib
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.slu.network import Encoder
from backchannel.errors import InputError
from backchannel.language.encoder import DEFAULT_ENCODER
from backchannel.simulator.state import Array

MAX_PIECES = 6
_BUCKETS = 16_384
_SCRATCH_TABLE = (8192, 128)
_OWN_SIZE = 24


def pad_pieces(pieces: Sequence[Sequence[int]]) -> Array:
    """A row for each word, with its first pieces' numbers plus one, then zeros."""
    return np.array([[*own[:MAX_PIECES], *[-1] * (MAX_PIECES - len(own))] for own in pieces], np.int64) + 1


def split_with(tokenizer: Any, unknown: int, words: Sequence[str]) -> Array:
    # The space makes byte-level tokenizers treat each as a word of its own.
    encodings = tokenizer.encode_batch_fast([f" {word[:100]}" for word in words], add_special_tokens=False)
    return pad_pieces([encoding.ids or [unknown] for encoding in encodings])


def _hash(text: str, size: int) -> int:
    return zlib.crc32(text.encode(errors="replace")) % size


class PieceTable(NamedTuple):
    vectors: Tensor
    split: Callable[[Sequence[str]], Array]
    checksum: str


def _table(vectors: Array, split: Callable[[Sequence[str]], Array]) -> PieceTable:
    centred = vectors - vectors.mean(axis=0)
    padded = np.pad(centred / centred.std(), [(1, 0), (0, 0)]).astype(np.float32)
    return PieceTable(torch.from_numpy(padded), split, hashlib.sha256(vectors[::16].tobytes()).hexdigest()[:16])


def _hub_file(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(DEFAULT_ENCODER, name)
        return cached if isinstance(cached, str) else hf_hub_download(DEFAULT_ENCODER, name)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise InputError(
            f"The light encoder needs {name} of {DEFAULT_ENCODER}, downloaded once from huggingface.co, but: "
            f"{str(error).splitlines()[0]} To train without a download, pass --encoder scratch."
        ) from None


@functools.cache
def pretrained_pieces() -> PieceTable:
    from safetensors import safe_open
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(_hub_file("tokenizer.json"))
    tokenizer.no_padding()
    with safe_open(_hub_file("model.safetensors"), "np") as file:
        vectors = file.get_tensor("embeddings.word_embeddings.weight")
    return _table(vectors, functools.partial(split_with, tokenizer, tokenizer.get_vocab()["[UNK]"]))


@functools.cache
def random_pieces() -> PieceTable:
    def split(words: Sequence[str]) -> Array:
        edges = [
            (word, f"<{word[:2]}", f"<{word[:4]}", f"{word[-2:]}>", f"{word[-3:]}>") for word in map(str.lower, words)
        ]
        return pad_pieces([[_hash(edge, _SCRATCH_TABLE[0]) for edge in own] for own in edges])

    noise = hashlib.shake_256(b"pieces").digest(_SCRATCH_TABLE[0] * _SCRATCH_TABLE[1])  # the same in every release
    return _table(np.frombuffer(noise, np.int8).reshape(_SCRATCH_TABLE).astype(np.float32), split)


def _drop_units(values: Tensor, rate: float) -> Tensor:
    """The same units in every word of an utterance, which is far cheaper to draw."""
    return values * nn.functional.dropout(values.new_ones(len(values), 1, values.shape[2]), rate)


class LightEncoder(Encoder):
    def __init__(self, table: PieceTable, width: int, dropout: float, word_dropout: float) -> None:
        super().__init__()
        self._table, self._dropout, self._word_dropout, self.size = table, dropout, word_dropout, 2 * width
        self.register_buffer("vectors", table.vectors, persistent=False)
        self.project = nn.Linear(table.vectors.shape[1], width - _OWN_SIZE, bias=False)
        self.own = nn.Embedding.from_pretrained(torch.zeros(_BUCKETS, _OWN_SIZE), freeze=False)
        self.shapes = nn.Embedding.from_pretrained(0.1 * torch.randn(MAX_PIECES + 1, width), freeze=False)
        self.lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)

    def split(self, words: Sequence[str]) -> Array:
        """A row for each word: its bucket in the table that is learned, then its pieces."""
        return np.column_stack([[_hash(word.lower(), _BUCKETS) for word in words], self._table.split(words)])

    def pretrained_parts(self) -> list[nn.Module]:
        """Those that fine-tuning unfreezes one by one."""
        return []

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """A vector for each utterance, and one for each word."""
        pieces = words[..., 1:]
        means = nn.functional.embedding_bag(pieces.flatten(0, 1), self.get_buffer("vectors"), padding_idx=0)
        means, own = means.view(*words.shape[:2], -1), self.own(words[..., 0])
        if self.training:
            means = _drop_units(means, self._dropout)
            own = own * (torch.rand_like(own[..., :1]) >= self._dropout)
        inputs = torch.cat([self.project(means), own], dim=2)
        if self.training:
            inputs = inputs * (torch.rand_like(inputs[..., :1]) >= self._word_dropout)
        states = self.lstm(inputs + self.shapes(pieces.count_nonzero(dim=2)))[0]
        states = _drop_units(states, self._dropout) if self.training else states
        return states.amax(dim=1), states
