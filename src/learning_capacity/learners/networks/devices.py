"""Chooses a device, and trains on it without side effects on the caller's process."""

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

from ...errors import CapacityWarning, InputError, first_line
from ...origin import cpu_name
from ..hardware import nvidia_cards

_OUT_OF_MEMORY_PHRASES = ("out of memory", "can't allocate memory", "_status_alloc_failed")
_WHICH_BUILD = "docs/how-to/gpu.md says which build of PyTorch fits which driver and card"
_ASSUMED_MEMORY = 4 * 2**30  # where the system does not tell
_CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def resolve_device(name: str) -> torch.device:
    """Return the device for "auto", "cpu", "cuda" or "cuda:N". Refuse a GPU that does not work."""
    if name == "auto":
        return _best_device()
    kind = name.partition(":")[0]
    if kind == "cpu":
        return torch.device(name)
    if kind != "cuda":
        raise InputError(f"device must be auto, cpu or cuda, not {name!r}.")
    try:
        return _tested_device(name)
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"A GPU was asked for, but PyTorch {torch.__version__} cannot use one here: "
            f"{first_line(error)}. {_WHICH_BUILD}. Or use the CPU (device: cpu; on a cluster, "
            "gpu_partition: null)."
        ) from error


def _best_device() -> torch.device:
    """Return CUDA where it works. Otherwise return the CPU, with a warning if a GPU stays idle."""
    if torch.cuda.is_available() or nvidia_cards():
        try:
            return _tested_device("cuda")
        except (RuntimeError, AssertionError) as error:
            cards = ", ".join(dict.fromkeys(nvidia_cards())) or "the GPU"
            _warn_of_cpu(
                f"PyTorch {torch.__version__} cannot use {cards}: {first_line(error)}. "
                f"{_WHICH_BUILD}"
            )
    elif torch.backends.mps.is_available():
        _warn_of_cpu("only NVIDIA GPUs are supported, and this Mac's GPU (MPS) is not")
    return torch.device("cpu")


def _warn_of_cpu(reason: str) -> None:
    warnings.warn(
        f"Networks train on the CPU, as {reason}. Set the device to cpu if this is what you want.",
        CapacityWarning,
        stacklevel=1,
    )


def _tested_device(name: str) -> torch.device:
    """Run one operation on the device, which raises an error if the device does not work."""
    probe = torch.ones(1, device=name).add_(1)
    probe.item()
    return probe.device


def device_name(device: torch.device) -> str:
    """Return the model of the GPU or the processor."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else cpu_name()


def free_bytes(device: torch.device) -> int:
    """Return the memory that training may use: a GPU's free memory, or half of the machine's."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free, _ = torch.cuda.mem_get_info(device)
        return free + cached
    if hasattr(os, "sysconf"):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2]
    else:
        limits = [_ASSUMED_MEMORY]
    if _CGROUP_MEMORY_LIMIT.exists():
        container_bytes = _CGROUP_MEMORY_LIMIT.read_text().strip()
        if container_bytes.isdigit():
            limits.append(int(container_bytes))
    slurm_megabytes = os.environ.get("SLURM_MEM_PER_NODE", "")
    if slurm_megabytes.isdigit():
        limits.append(int(slurm_megabytes) * 2**20)
    return min(limits)


def is_out_of_memory(error: Exception) -> bool:
    """Whether memory ran out. The driver, cuBLAS and cuDNN say so only in their messages."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    if not isinstance(error, RuntimeError):
        return False
    return any(phrase in str(error).lower() for phrase in _OUT_OF_MEMORY_PHRASES)


def seed_generators(seed: int, device: torch.device | None = None) -> None:
    """Seed Python, NumPy, torch's CPU and this device. `torch.manual_seed` would seed every GPU."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    if device is not None and device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def training_context(device: torch.device, threads: int | None) -> Iterator[None]:
    """Set the threads and the arithmetic for training. Restore them and the generators afterwards.

    With no `threads`, it uses all that the process is allowed.
    """
    # Freeing one large block makes glibc keep the later ones, instead of faulting in new pages
    # for every batch.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_flush_denormal, _flushes_denormals())
        if threads is None or threads <= 0:
            threads = min(torch.get_num_threads(), joblib.cpu_count())  # torch ignores a CPU quota
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # denormal floats slow a CPU tenfold

        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        if device.type == "cuda":
            undo.enter_context(torch.cuda.device(device))
            undo.enter_context(exact_cuda())
        yield


def _flushes_denormals() -> bool:
    """Whether tiny floats are rounded to 0 at present. torch has no getter for this."""
    return (torch.tensor(1e-38) / 100).item() == 0


@contextmanager
def exact_cuda() -> Iterator[None]:
    """Use full single precision and a fixed order of sums, so a GPU gives the CPU's results."""
    cudnn = torch.backends.cudnn
    matmul = torch.backends.cuda.matmul
    flags: list[tuple[Any, str, bool]] = [
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        (cudnn, "allow_tf32", False),
        (matmul, "allow_tf32", False),
    ]
    # From torch 2.9, `fp32_precision` says the same as `allow_tf32`. Reading `allow_tf32` fails
    # unless the two agree.
    precision_owners: Any = (cudnn.conv, cudnn.rnn, matmul) if hasattr(cudnn, "conv") else ()
    with ExitStack() as undo:
        for owner in precision_owners:
            undo.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
        for owner, name, value in flags:
            try:
                previous = getattr(owner, name)
            except RuntimeError:  # the caller set `fp32_precision`, and left this at its default
                previous = owner is cudnn
            undo.callback(setattr, owner, name, previous)
            setattr(owner, name, value)
        for owner in precision_owners:
            owner.fp32_precision = "ieee"

        # torch would compile some products with Triton, which needs a C compiler on the node.
        python_native = getattr(torch.backends, "python_native", None)
        triton = getattr(python_native, "triton", None)
        if triton:
            undo.enter_context(triton.disabled())
        yield
