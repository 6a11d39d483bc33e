"""Whether a compiled kernel is worth its price. numba is imported only if it may be."""

import os
import warnings
from typing import TYPE_CHECKING

from torch import Tensor, nn

from ....errors import CapacityWarning, InputError
from .chain import Chain, chain_of

if TYPE_CHECKING:
    from .engine import Kernel

VARIABLE = "LEARNING_CAPACITY_KERNELS"
# Seconds on one modest core. Only their ratios matter.
_COMPILE_SECONDS = 15.0
_SAVED_PER_STEP, _SAVED_PER_WEIGHT, _SAVED_PER_PIXEL = 5e-5, 3e-9, 6e-8
# Past this many weights they leave the cache, and torch's matrix products catch up.
_MOST_WEIGHTS = 300_000


def choose_kernel(
    module: nn.Module, x: Tensor, y: Tensor, batch: int, steps: int
) -> "Kernel | None":
    """The kernel for `steps` steps in all, on modules like this one, if one repays compiling.

    Whether it is compiled already plays no part, as the engine decides a result's last digits.
    """
    mode = os.environ.get(VARIABLE) or "auto"
    if mode not in ("auto", "always", "never"):
        raise InputError(f"{VARIABLE} must be auto, always or never, not {mode!r}.")
    chain = chain_of(module, x[:batch])
    if chain is None or mode == "never":
        return None
    saved = float("inf") if mode == "always" else steps * _saved_per_step(module, chain, x[:batch])
    if saved < _COMPILE_SECONDS:
        return None
    try:
        from .engine import Kernel, kernel_for

        return Kernel(kernel_for(chain, x), x, y)
    except Exception as error:  # no numba, or one that does not work here
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        warnings.warn(
            f"Networks train several times slower without the compiled kernels ({reason}). "
            "To get them: pip install --upgrade numba",
            CapacityWarning,
            stacklevel=1,
        )
        return None


def _saved_per_step(module: nn.Module, chain: Chain, batch: Tensor) -> float:
    weights = sum(parameter.numel() for parameter in module.parameters())
    if weights > _MOST_WEIGHTS:
        return 0.0
    pixels = batch.numel() if chain.convolutions else 0
    return _SAVED_PER_STEP + _SAVED_PER_WEIGHT * weights + _SAVED_PER_PIXEL * pixels
