"""Decides whether a compiled kernel saves more time than compiling it takes."""

import os
import warnings
from typing import TYPE_CHECKING

from torch import Tensor, nn

from ....errors import CapacityWarning, InputError, first_line
from .chain import Chain, chain_of

if TYPE_CHECKING:
    from .engine import Kernel

VARIABLE = "LEARNING_CAPACITY_KERNELS"
# Seconds on one modest core. Only their ratios matter.
_COMPILE_SECONDS = 15.0
_SAVED_PER_STEP = 5e-5
_SAVED_PER_WEIGHT = 3e-9
_SAVED_PER_PIXEL = 6e-8
# Past this many weights they leave the cache, and torch's matrix products catch up.
_MOST_WEIGHTS = 300_000


def choose_kernel(
    module: nn.Module, x: Tensor, y: Tensor, batch_size: int, steps: int
) -> "Kernel | None":
    """Return a kernel for training such modules for `steps` steps in all, or None if none pays.

    Whether it is compiled already plays no part, as the engine decides a result's last digits.
    """
    mode = os.environ.get(VARIABLE) or "auto"
    if mode not in ("auto", "always", "never"):
        raise InputError(f"{VARIABLE} must be auto, always or never, not {mode!r}.")
    batch = x[:batch_size]
    chain = chain_of(module, batch)
    if chain is None or mode == "never":
        return None
    if mode == "auto" and steps * _seconds_saved_per_step(module, chain, batch) < _COMPILE_SECONDS:
        return None
    try:
        from .engine import Kernel, kernel_for

        return Kernel(kernel_for(chain, x), x, y)
    except Exception as error:  # no numba, or one that does not work here
        warnings.warn(
            "Networks train several times slower without the compiled kernels "
            f"({first_line(error)}). To get them: pip install --upgrade numba",
            CapacityWarning,
            stacklevel=1,
        )
        return None


def _seconds_saved_per_step(module: nn.Module, chain: Chain, batch: Tensor) -> float:
    weight_count = sum(parameter.numel() for parameter in module.parameters())
    if weight_count > _MOST_WEIGHTS:
        return 0.0
    pixel_count = batch.numel() if chain.convolutions else 0
    return _SAVED_PER_STEP + _SAVED_PER_WEIGHT * weight_count + _SAVED_PER_PIXEL * pixel_count
