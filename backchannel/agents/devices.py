"""Where torch runs: the device, and the number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from backchannel.errors import InputError, require_range
from backchannel.limits import MAX_THREADS


def find_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Can't use the device {name!r}: {str(error).splitlines()[0]}. Use --device cpu.") from None


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Elsewhere it would be many times slower than float32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported())
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """One by default: more gain little on networks this small, and stall badly when the cores are shared."""
    require_range("threads", 1 if threads is None else threads, 1, MAX_THREADS)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or 1)
    torch.set_flush_denormal(True)  # a confident model's gradients underflow, which is many times slower
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)
