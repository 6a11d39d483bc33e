"""Networks that multiply in bfloat16, on hardware that has it and on hardware that does not."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class InBfloat16(nn.Sequential):
    """Products are in bfloat16. Weights, BatchNorm's statistics and the loss stay in float32."""

    precision = "bfloat16"

    def forward(self, x: Tensor) -> Tensor:
        with (
            # A CUDA graph must convert the weights anew at each step.
            torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False)
            if has_bfloat16(x.device)
            else _RoundedProducts()
        ):
            return super().forward(x).float()


class _RoundedProducts(TorchFunctionMode):
    """Rounds what goes into and comes out of a float32 product, in both passes.

    That is what bfloat16 hardware computes. Without it, torch's own way is 8 times as slow.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in (functional.conv2d, functional.linear):
            return func(*args, **kwargs or {})
        rounded = (arg.bfloat16().float() if isinstance(arg, Tensor) else arg for arg in args)
        return func(*rounded, **kwargs or {}).bfloat16()


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    info = Path("/proc/cpuinfo")
    return info.exists() and bool(re.search(r"\b(avx512_|amx_)?bf16\b", info.read_text()))
