"""Choosing a device, and running on it without side effects on the caller's process."""

import os
import random
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch

from ...errors import CapacityWarning, InputError
from ...origin import cpu_name
from ..hardware import nvidia_cards

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "_status_alloc_failed")
_WHICH_BUILD = "docs/how-to/gpu.md says which build of PyTorch fits which driver and card"


def resolve_device(name: str) -> torch.device:
    """`auto` is CUDA where it works. Asking for CUDA where it does not fails at once."""
    if name != "auto" and name.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {name!r}.")
    if name.startswith("cpu"):
        return torch.device(name)
    if name == "auto" and not (torch.cuda.is_available() or nvidia_cards()):
        return torch.device("cpu")
    wanted = "cuda" if name == "auto" else name
    try:
        probe = torch.ones(1, device=wanted).add_(1)
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if name != "auto":
            raise InputError(
                f"A GPU was asked for, but PyTorch {torch.__version__} cannot use one here: "
                f"{cause}. {_WHICH_BUILD}. Or use the CPU (device: cpu; on a cluster, "
                "gpu_partition: null)."
            ) from error
    cards = ", ".join(dict.fromkeys(nvidia_cards())) or "the GPU"
    warnings.warn(
        f"Networks train on the CPU, as PyTorch {torch.__version__} cannot use {cards}: {cause}. "
        f"{_WHICH_BUILD}. Set the device to cpu if this is what you want.",
        CapacityWarning,
        stacklevel=1,
    )
    return torch.device("cpu")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else cpu_name()


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    limits = [4 * 2**30]
    if hasattr(os, "sysconf"):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2]
    group_limit = Path("/sys/fs/cgroup/memory.max")
    if group_limit.exists() and group_limit.read_text().strip().isdigit():
        limits.append(int(group_limit.read_text()))
    if os.environ.get("SLURM_MEM_PER_NODE", "").isdigit():
        limits.append(int(os.environ["SLURM_MEM_PER_NODE"]) * 2**20)
    return min(limits)


def is_out_of_memory(error: Exception) -> bool:
    """Only torch's GPU allocator has a class for it. The driver, cuBLAS and cuDNN use words."""
    worded = isinstance(error, RuntimeError) and any(
        w in str(error).lower() for w in _OUT_OF_MEMORY
    )
    return worded or isinstance(error, torch.OutOfMemoryError | MemoryError)


def seed_generators(seed: int, device: torch.device | None = None) -> None:
    """Python's, NumPy's, the CPU's and this device's. `torch.manual_seed` would seed every GPU."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    if device is not None and device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def training_context(device: torch.device, threads: int | None) -> Iterator[None]:
    """Own random state and thread count, and no denormals, which slow a CPU tenfold."""
    # Freeing one large block makes glibc keep the later ones, instead of faulting in new pages
    # for every batch.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_flush_denormal, (torch.tensor(1e-38) / 100).item() == 0)
        allowed = min(torch.get_num_threads(), joblib.cpu_count())  # torch ignores a CPU quota
        torch.set_num_threads(threads if threads and threads > 0 else allowed)
        torch.set_flush_denormal(True)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        if device.type == "cuda":
            undo.enter_context(torch.cuda.device(device))
            undo.enter_context(exact_cuda())
        yield


@contextmanager
def exact_cuda() -> Iterator[None]:
    """Full single precision, summed in a fixed order, so that a GPU gives the CPU's results."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    settings: list[tuple[Any, str, Any]] = [
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        (cudnn, "allow_tf32", False),
        (matmul, "allow_tf32", False),
    ]
    # From torch 2.9 there is a second spelling. Reading the first fails unless the two agree.
    owners: Any = (cudnn.conv, cudnn.rnn, matmul) if hasattr(cudnn, "conv") else ()
    with ExitStack() as undo:
        for owner in owners:
            undo.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
        for owner, name, value in settings:
            try:
                undo.callback(setattr, owner, name, getattr(owner, name))
            except RuntimeError:  # the caller uses the second, and has the first at its default
                undo.callback(setattr, owner, name, owner is cudnn)
            setattr(owner, name, value)
        for owner in owners:
            owner.fp32_precision = "ieee"
        # torch would compile some products with Triton, which needs a C compiler on the node.
        if triton := getattr(getattr(torch.backends, "python_native", None), "triton", None):
            undo.enter_context(triton.disabled())
        yield
