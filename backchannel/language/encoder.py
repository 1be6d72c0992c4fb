"""Sentence embeddings from a small pretrained encoder."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from backchannel.arrays import Floats
from backchannel.errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_TOKENS = 96
_BATCH = 64
_CACHED_TEXTS = 50_000


@functools.cache
def load_pretrained(name: str) -> tuple["PreTrainedTokenizerBase", "PreTrainedModel"]:
    """The tokenizer and the model, by a name on the Hugging Face hub or a folder."""
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), model.eval()
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"Can't load the encoder {name}: {reason} It is downloaded once, from huggingface.co."
        ) from None


class SentenceEncoder:
    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self._tokenizer, self._model = load_pretrained(name)
        self.size: int = self._model.config.hidden_size
        self._cache: dict[str, Floats] = {}

    def embed(self, texts: Sequence[str]) -> Floats:
        """Unit vectors; zeros for an empty text."""
        if len(self._cache) > _CACHED_TEXTS:
            self._cache = {text: self._cache[text] for text in texts if text in self._cache}
        self._cache[""] = np.zeros(self.size, np.float32)
        new = sorted({text for text in texts if text not in self._cache}, key=lambda text: (len(text), text))
        for first in range(0, len(new), _BATCH):
            batch = new[first : first + _BATCH]
            self._cache.update(zip(batch, self._encode(batch), strict=True))
        return np.array([self._cache[text] for text in texts], np.float32).reshape(len(texts), self.size)

    def _encode(self, texts: list[str]) -> Floats:
        import torch

        tokens = self._tokenizer(texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            states = self._model(**tokens).last_hidden_state
            pooled = (states * tokens["attention_mask"][..., None]).sum(dim=1)
            return torch.nn.functional.normalize(pooled).numpy()
