"""The small encoder: a BiLSTM over a fixed table of word pieces, pretrained (`light`) or random (`scratch`)."""

import functools
import hashlib
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from backchannel.agents.slu.network import PieceEncoder
from backchannel.arrays import Floats, Ints
from backchannel.errors import InputError
from backchannel.language.encoder import DEFAULT_ENCODER

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MAX_PIECES = 6
BUCKETS = 16_384
_SCRATCH_PIECES = 8192
_SCRATCH_SIZE = 128
WORD_SIZE = 24
"""The size of the embedding that is learned for each hash bucket of words."""


def pad_pieces(pieces: Sequence[Sequence[int]]) -> Ints:
    """A row for each word, with its first pieces' numbers plus one, then zeros."""
    padding = [-1] * MAX_PIECES
    return np.array([[*word, *padding][:MAX_PIECES] for word in pieces], np.int64) + 1


def split_with(tokenizer: "Tokenizer", unknown: int, words: Sequence[str]) -> Ints:
    # The space makes byte-level tokenizers treat each as a word of its own.
    encodings = tokenizer.encode_batch_fast([f" {word[:100]}" for word in words], add_special_tokens=False)
    return pad_pieces([encoding.ids or [unknown] for encoding in encodings])


def _hash(text: str, size: int) -> int:
    return zlib.crc32(text.encode(errors="replace")) % size


def bucket_of(word: str) -> int:
    return _hash(word.lower(), BUCKETS)


class PieceTable(NamedTuple):
    vectors: Tensor
    """Standardised, with a first row of zeros for padding."""
    checksum: str
    tokenizer: "Tokenizer | None"
    """Random pieces have none."""

    def split(self, words: Sequence[str]) -> Ints:
        if self.tokenizer is None:
            return _split_by_affixes(words)
        return split_with(self.tokenizer, self.tokenizer.token_to_id("[UNK]") or 0, words)


def _table(vectors: Floats, tokenizer: "Tokenizer | None") -> PieceTable:
    centred = vectors - vectors.mean(axis=0)
    padded = np.pad(centred / centred.std(), [(1, 0), (0, 0)]).astype(np.float32)
    checksum = hashlib.sha256(vectors[::16].tobytes()).hexdigest()[:16]
    return PieceTable(torch.from_numpy(padded), checksum, tokenizer)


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
    return _table(vectors, tokenizer)


def _split_by_affixes(words: Sequence[str]) -> Ints:
    """A word's pieces are the hashes of itself, two prefixes and two suffixes."""
    pieces = []
    for word in map(str.lower, words):
        features = (word, f"<{word[:2]}", f"<{word[:4]}", f"{word[-2:]}>", f"{word[-3:]}>")
        pieces.append([_hash(feature, _SCRATCH_PIECES) for feature in features])
    return pad_pieces(pieces)


@functools.cache
def random_pieces() -> PieceTable:
    noise = hashlib.shake_256(b"pieces").digest(_SCRATCH_PIECES * _SCRATCH_SIZE)  # the same in every release
    vectors = np.frombuffer(noise, np.int8).reshape(_SCRATCH_PIECES, _SCRATCH_SIZE).astype(np.float32)
    return _table(vectors, None)


def drop_units(values: Tensor, rate: float) -> Tensor:
    """The same units in every word of an utterance, which is far cheaper to draw."""
    return values * nn.functional.dropout(values.new_ones(len(values), 1, values.shape[2]), rate)


def drop_words(values: Tensor, rate: float) -> Tensor:
    return values * (torch.rand_like(values[..., :1]) >= rate)


class LightEncoder(PieceEncoder):
    def __init__(self, table: PieceTable, width: int, dropout: float, word_dropout: float) -> None:
        super().__init__()
        self._table = table
        self._dropout = dropout
        self._word_dropout = word_dropout
        self.size = 2 * width
        self.register_buffer("vectors", table.vectors, persistent=False)
        self.project = nn.Linear(table.vectors.shape[1], width - WORD_SIZE, bias=False)
        # Checkpoints store these names. `own` embeds a word's bucket, and `shapes` its number of pieces.
        self.own = nn.Embedding.from_pretrained(torch.zeros(BUCKETS, WORD_SIZE), freeze=False)
        self.shapes = nn.Embedding.from_pretrained(0.1 * torch.randn(MAX_PIECES + 1, width), freeze=False)
        self.lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)

    def split(self, words: Sequence[str]) -> Ints:
        """A row for each word: its bucket in the table that is learned, then its pieces."""
        return np.column_stack([[bucket_of(word) for word in words], self._table.split(words)])

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        buckets = words[..., 0]
        pieces = words[..., 1:]
        piece_means = nn.functional.embedding_bag(pieces.flatten(0, 1), self.get_buffer("vectors"), padding_idx=0)
        piece_means = piece_means.view(*words.shape[:2], -1)
        learned = self.own(buckets)
        if self.training:
            piece_means = drop_units(piece_means, self._dropout)
            learned = drop_words(learned, self._dropout)
        inputs = torch.cat([self.project(piece_means), learned], dim=2)
        if self.training:
            inputs = drop_words(inputs, self._word_dropout)
        states, _ = self.lstm(inputs + self.shapes(pieces.count_nonzero(dim=2)))
        if self.training:
            states = drop_units(states, self._dropout)
        return states.amax(dim=1), states
