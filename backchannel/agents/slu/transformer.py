"""Any Hugging Face encoder, to be fine-tuned. Its checkpoint holds all of it, and needs no download."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from pydantic import BaseModel, NonNegativeInt
from torch import Tensor, nn

from backchannel.agents.slu.light import split_with
from backchannel.agents.slu.network import Encoder
from backchannel.errors import InputError
from backchannel.language.encoder import load_pretrained
from backchannel.simulator.state import Array

_HIDDEN = 256


class EncoderConfig(BaseModel):
    """All of a pretrained encoder but its weights."""

    config: dict[str, Any]
    tokenizer: str
    opening: list[NonNegativeInt]
    closing: list[NonNegativeInt]
    unknown: NonNegativeInt
    mask: NonNegativeInt
    padding: NonNegativeInt


Pretrained = tuple[EncoderConfig, Any]
"""With the model, whose class transformers chooses."""


def download(name: str) -> Pretrained:
    tokenizer, model = load_pretrained(name)
    if model.config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name} isn't an encoder with a fast tokenizer, such as distilbert/distilbert-base-uncased.")
    unknown = tokenizer.unk_token_id or 0
    blueprint = EncoderConfig(
        config=model.config.to_dict(),
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        opening=[token for token in [tokenizer.cls_token_id] if token is not None],
        closing=[token for token in [tokenizer.sep_token_id] if token is not None],
        unknown=unknown,
        mask=tokenizer.mask_token_id or unknown,
        padding=tokenizer.pad_token_id or 0,
    )
    return blueprint, model


def rebuild(blueprint: EncoderConfig, most_weights: int) -> Any:
    """The model with fresh weights. Settings that make transformers fetch or import anything are left out."""
    import transformers

    risky = ("_", "auto_map", "quantization", "custom")
    values = {k: v for k, v in blueprint.config.items() if not k.startswith(risky) and "implementation" not in k}
    try:
        config = transformers.AutoConfig.for_model(**values)
        if getattr(config, "sub_configs", None) or getattr(config, "num_hidden_layers", 0) > 256:
            raise ValueError("it isn't a plain text encoder")
        with torch.device("meta"):
            if transformers.AutoModel.from_config(config, trust_remote_code=False).num_parameters() > most_weights:
                raise ValueError("it has more weights than the checkpoint")
        return transformers.AutoModel.from_config(config, trust_remote_code=False)
    except Exception as error:  # each architecture checks its settings in its own way
        raise InputError(f"Can't build the checkpoint's encoder: {str(error).splitlines()[0]}.") from None


class TransformerEncoder(Encoder):
    size = _HIDDEN

    def __init__(self, blueprint: EncoderConfig, model: Any, dropout: float, word_dropout: float) -> None:
        from tokenizers import Tokenizer

        super().__init__()
        try:
            self._tokenizer = Tokenizer.from_str(blueprint.tokenizer)
        except Exception as error:  # the library has no class of its own
            raise InputError(f"Can't read the encoder's tokenizer: {error}.") from None
        self._tokenizer.no_padding()
        self._blueprint, self._word_dropout, self.model = blueprint, word_dropout, copy.deepcopy(model).float().train()
        self.model.get_input_embeddings().requires_grad_(False)  # unseen words keep their place among the seen
        self._room = getattr(model.config, "max_position_embeddings", 512) - 4
        self.utterance, self.word = (
            nn.Sequential(nn.Dropout(dropout), nn.Linear(model.config.hidden_size, _HIDDEN), nn.ReLU())
            for _ in range(2)
        )

    def split(self, words: Sequence[str]) -> Array:
        return split_with(self._tokenizer, self._blueprint.unknown, words)

    def pretrained_parts(self) -> list[nn.Module]:
        """Its layers from the top down, then whatever else the model has."""
        stacks = [module for module in self.model.modules() if isinstance(module, nn.ModuleList)]
        return [*(reversed(stacks[0]) if stacks else ()), self.model]

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        blueprint = self._blueprint
        if words.shape[1] > self._room:
            raise InputError(f"This encoder reads up to {self._room} words, but an utterance has {words.shape[1]}.")
        pieces = words[..., : self._room // words.shape[1]]
        present = pieces > 0
        if self.training:
            hidden = torch.rand(*words.shape[:2], 1, device=words.device) < self._word_dropout
            pieces = pieces.masked_fill(hidden, blueprint.mask + 1)
        ends = present.flatten(1).cumsum(dim=1).view_as(pieces) + len(blueprint.opening)
        lengths = ends[:, -1, -1] + len(blueprint.closing)
        tokens = words.new_full((len(words), int(lengths.max())), blueprint.padding)
        rows = torch.arange(len(words), device=words.device)
        tokens[rows[:, None, None].expand_as(pieces)[present], ends[present] - 1] = pieces[present] - 1
        tokens[:, : len(blueprint.opening)] = words.new_tensor(blueprint.opening)
        for token in blueprint.closing:
            tokens[rows, lengths - 1] = token
        attended = torch.arange(tokens.shape[1], device=words.device) < lengths[:, None]
        with torch.autocast(words.device.type, torch.bfloat16, enabled=_has_bfloat16(words.device)):
            states = self.model(input_ids=tokens, attention_mask=attended.long()).last_hidden_state
        firsts = states.float()[rows[:, None], ends[..., 0] - 1]
        return self.utterance(firsts.mean(dim=1)), self.word(firsts)


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported()
