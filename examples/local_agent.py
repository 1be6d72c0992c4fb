"""A chat agent that runs a small language model in this process, on many dialogs at once."""

import json
import re
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

GPU = torch.cuda.is_available()
# bfloat16 is three times as fast where the hardware has it, and far slower where it hasn't.
BF16 = torch.cuda.is_bf16_supported(including_emulation=False) if GPU else torch.cpu._is_avx512_bf16_supported()
BATCH_SIZE = 50
MAX_REPLY_TOKENS = 64

Message = dict[str, object]
Tokens = list[int]


class LocalAgent:
    """Speaks the format of chat_template.jinja. At temperature 0, it takes the likeliest token."""

    def __init__(self, folder: Path, temperature: float = 0) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16 if BF16 else torch.float32)
        self.model.to("cuda" if GPU else "cpu")
        self.temperature = temperature
        self.stop_token = self.tokenizer.eos_token_id
        self.last_read: list[tuple[Tokens, Tensor]] = []

    def respond(self, messages: list[Message], tools: list[Message]) -> Message:
        return self.respond_batch([messages], tools)[0]

    @torch.inference_mode()
    def respond_batch(self, conversations: list[list[Message]], tools: list[Message]) -> list[Message]:
        prompts = self.tokenizer.apply_chat_template(conversations, add_generation_prompt=True, return_dict=False)
        self.last_read = [(prompt[:-1], self.read(prompt[:-1])) for prompt in prompts]
        # Prompts of like length need little padding.
        order = sorted(range(len(prompts)), key=lambda row: len(prompts[row]))
        replies = {}
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            written = self.write([self.last_read[row][1] for row in rows], [prompts[row][-1] for row in rows])
            replies.update(zip(rows, written, strict=True))
        lines = [self.tokenizer.decode(replies[row], skip_special_tokens=True) for row in range(len(prompts))]
        return [as_message(line.strip()) for line in lines]

    def read(self, tokens: Tokens) -> Tensor:
        """The attention's keys and values, as (token, layer, 2, head, width). A dialog's start is not read again."""
        cache = DynamicCache()
        if self.last_read:
            known, states = max(self.last_read, key=lambda read: shared_length(read[0], tokens))
            cache = as_cache(states[None, : shared_length(known, tokens[:-1])])
        unread = torch.tensor([tokens[cache.get_seq_length() :]], device=self.model.device)
        self.model.base_model(unread, None, None, cache)  # by position, as transformers is renaming the argument
        return torch.stack([torch.cat([layer.keys, layer.values]) for layer in cache.layers]).movedim(3, 0)

    def write(self, states: list[Tensor], last_tokens: Tokens) -> list[Tokens]:
        """A line for each prompt. Unlike in `model.generate`, a finished line leaves the batch and costs no more."""
        device = self.model.device
        cache = as_cache(pad_sequence(states, batch_first=True))
        mask = pad_sequence([torch.ones(len(state), dtype=torch.long) for state in states], batch_first=True).to(device)
        tokens = torch.tensor(last_tokens, device=device)
        rows = torch.arange(len(states), device=device)
        lines: list[Tokens] = [[] for _ in states]
        for _ in range(MAX_REPLY_TOKENS):
            positions = mask.sum(dim=1, keepdim=True)
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)
            output = self.model(tokens[:, None], mask, positions, cache)
            tokens = self.choose(output.logits[:, -1].float())
            for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
                lines[row].append(token)
            [going] = torch.where(tokens != self.stop_token)
            if len(going) == 0:
                break
            if len(going) < len(rows):
                cache.batch_select_indices(going)
                rows, tokens, mask = rows[going], tokens[going], mask[going]
        return lines

    def choose(self, logits: Tensor) -> Tensor:
        if self.temperature == 0:
            return logits.argmax(dim=-1)
        best = logits.topk(20)
        drawn = torch.multinomial(torch.softmax(best.values / self.temperature, dim=-1), 1)
        return best.indices.gather(1, drawn)[:, 0]


def shared_length(first: Tokens, second: Tokens) -> int:
    shortest = min(len(first), len(second))
    return next((position for position in range(shortest) if first[position] != second[position]), shortest)


def as_cache(states: Tensor) -> DynamicCache:
    """From (dialog, token, layer, 2, head, width)."""
    return DynamicCache([(keys, values) for keys, values in states.permute(2, 3, 0, 4, 1, 5)])


def as_message(line: str) -> Message:
    """A line like `find_cafe {food: Thai, area: north}` is a tool call."""
    call = re.fullmatch(r"(\w+) \{(.*)\}", line)
    if not call:
        return {"role": "assistant", "content": line}
    arguments = dict(re.findall(r"(\w+): (.*?)(?:, (?=\w+: )|$)", call[2]))
    function = {"name": call[1], "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"role": "assistant", "content": "", "tool_calls": [{"id": "0", "type": "function", "function": function}]}
