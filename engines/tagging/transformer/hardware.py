"""Where torch works, in what precision, and with how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sluport.schemas.cores import cores
from sluport.schemas.errors import UserError

# torch has one random generator and one number of threads for the whole process, and transformers
# patches torch while it builds a model.
TORCH = threading.RLock()


def choose_device(wanted: str = "auto") -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no GPU", 'set `tagger.neural.device` to "auto"')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is slower than single precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def quickest_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_bfloat16(device) else torch.float32


@contextmanager
def threads(wanted: int | None) -> Iterator[None]:
    """Beam's local workers start with one thread each, which would leave the other cores idle."""
    with TORCH:
        before = torch.get_num_threads()
        torch.set_num_threads(wanted or cores())
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, wanted_threads: int | None) -> Iterator[None]:
    with threads(wanted_threads), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
