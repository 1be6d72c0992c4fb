"""Any Hugging Face encoder, to be fine-tuned. Its checkpoint holds all of it, and needs no download."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from pydantic import BaseModel, NonNegativeInt
from torch import Tensor, nn

from backchannel.agents.devices import mixed_precision
from backchannel.agents.slu.light import split_with
from backchannel.agents.slu.network import PieceEncoder
from backchannel.arrays import Ints
from backchannel.errors import InputError
from backchannel.language.encoder import load_pretrained

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_HIDDEN = 256


class EncoderConfig(BaseModel):
    """All of a pretrained encoder but its weights."""

    config: dict[str, Any]
    tokenizer: str
    opening: list[NonNegativeInt]
    """The tokens before an utterance, such as [CLS]. The fields that follow are tokens too."""
    closing: list[NonNegativeInt]
    unknown: NonNegativeInt
    mask: NonNegativeInt
    padding: NonNegativeInt

    @property
    def max_tokens(self) -> int:
        """Some models reserve a few positions."""
        return int(self.config.get("max_position_embeddings", 512)) - 4


class Transformer(NamedTuple):
    encoder_config: EncoderConfig
    model: Any
    """Transformers chooses its class."""


def read_tokenizer(encoder_config: EncoderConfig) -> "Tokenizer":
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_str(encoder_config.tokenizer)
    except Exception as error:  # the library has no class of its own
        raise InputError(f"Can't read the encoder's tokenizer: {error}.") from None
    tokenizer.no_padding()
    return tokenizer


def download(name: str) -> Transformer:
    try:
        tokenizer, model = load_pretrained(name)
    except InputError as error:
        raise InputError(f"{error} To train without a download, pass --encoder scratch.") from None
    if model.config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name} isn't an encoder with a fast tokenizer, such as distilbert/distilbert-base-uncased.")
    unknown = tokenizer.unk_token_id or 0
    encoder_config = EncoderConfig(
        config=model.config.to_dict(),
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        opening=[] if tokenizer.cls_token_id is None else [tokenizer.cls_token_id],
        closing=[] if tokenizer.sep_token_id is None else [tokenizer.sep_token_id],
        unknown=unknown,
        mask=tokenizer.mask_token_id or unknown,
        padding=tokenizer.pad_token_id or 0,
    )
    return Transformer(encoder_config, model)


def rebuild(encoder_config: EncoderConfig, max_weights: int) -> Any:
    """The model with fresh weights. Settings that make transformers fetch or import anything are left out."""
    import transformers

    risky = ("_", "auto_map", "quantization", "custom")
    values = {
        name: value
        for name, value in encoder_config.config.items()
        if not name.startswith(risky) and "implementation" not in name
    }
    try:
        config = transformers.AutoConfig.for_model(**values)
        if getattr(config, "sub_configs", None) or getattr(config, "num_hidden_layers", 0) > 256:
            raise ValueError("it isn't a plain text encoder")
        with torch.device("meta"):
            if transformers.AutoModel.from_config(config, trust_remote_code=False).num_parameters() > max_weights:
                raise ValueError("it has more weights than the checkpoint")
        return transformers.AutoModel.from_config(config, trust_remote_code=False)
    except Exception as error:  # each architecture checks its settings in its own way
        raise InputError(f"Can't build the checkpoint's encoder: {str(error).splitlines()[0]}.") from None


class TransformerEncoder(PieceEncoder):
    size = _HIDDEN

    def __init__(self, encoder_config: EncoderConfig, model: Any, dropout: float, word_dropout: float) -> None:
        super().__init__()
        self._tokenizer = read_tokenizer(encoder_config)
        self._config = encoder_config
        self._word_dropout = word_dropout
        self._max_pieces = encoder_config.max_tokens
        self.model = copy.deepcopy(model).float().train()
        self.model.get_input_embeddings().requires_grad_(False)  # unseen words keep their place among the seen
        self.utterance = _projection(model.config.hidden_size, dropout)
        self.word = _projection(model.config.hidden_size, dropout)

    def split(self, words: Sequence[str]) -> Ints:
        return split_with(self._tokenizer, self._config.unknown, words)

    def pretrained_parts(self) -> list[nn.Module]:
        """Its layers from the top down, then whatever else the model has."""
        stacks = [module for module in self.model.modules() if isinstance(module, nn.ModuleList)]
        layers = list(stacks[0]) if stacks else []
        return [*reversed(layers), self.model]

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """A word's vector comes from its first piece, and the utterance's from the mean of those."""
        config = self._config
        n_utterances, n_words, _ = words.shape
        if n_words > self._max_pieces:
            raise InputError(f"This encoder reads up to {self._max_pieces} words, but an utterance has {n_words}.")
        pieces = words[..., : self._max_pieces // n_words]  # numbered from 1, with 0 for padding
        is_piece = pieces > 0
        if self.training:
            is_dropped = torch.rand(n_utterances, n_words, 1, device=words.device) < self._word_dropout
            pieces = pieces.masked_fill(is_dropped, config.mask + 1)

        # Pack each utterance's pieces between the opening and closing tokens.
        positions = is_piece.flatten(1).cumsum(dim=1).view_as(pieces) - 1 + len(config.opening)
        lengths = positions[:, -1, -1] + 1 + len(config.closing)
        tokens = words.new_full((n_utterances, int(lengths.max())), config.padding)
        rows = torch.arange(n_utterances, device=words.device)
        piece_rows = rows[:, None, None].expand_as(pieces)
        tokens[piece_rows[is_piece], positions[is_piece]] = pieces[is_piece] - 1
        tokens[:, : len(config.opening)] = words.new_tensor(config.opening)
        for token in config.closing:
            tokens[rows, lengths - 1] = token
        attention_mask = torch.arange(tokens.shape[1], device=words.device) < lengths[:, None]

        with mixed_precision(words.device) if self.training or words.is_cuda else nullcontext():
            states = self.model(input_ids=tokens, attention_mask=attention_mask.long()).last_hidden_state
        first_pieces = states.float()[rows[:, None], positions[..., 0]]
        return self.utterance(first_pieces.mean(dim=1)), self.word(first_pieces)


def _projection(size: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(size, _HIDDEN), nn.ReLU())
