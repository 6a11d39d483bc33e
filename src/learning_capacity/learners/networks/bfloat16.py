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
        precision_mode: Any
        if has_bfloat16(x.device):
            # Without the cache, as a CUDA graph must convert the weights anew at each step.
            precision_mode = torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False)
        else:
            precision_mode = _RoundedProducts()
        with precision_mode:
            return super().forward(x).float()


class _RoundedProducts(TorchFunctionMode):
    """Emulates bfloat16 by rounding the inputs and the output of a float32 product, in both passes.

    That is what bfloat16 hardware computes. On other hardware, torch's autocast is 8 times as slow.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func not in (functional.conv2d, functional.linear):
            return func(*args, **kwargs)
        rounded = (arg.bfloat16().float() if isinstance(arg, Tensor) else arg for arg in args)
        return func(*rounded, **kwargs).bfloat16()


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions that multiply in bfloat16."""
    if device.type == "cuda":
        major_version, _ = torch.cuda.get_device_capability(device)
        return major_version >= 8  # from Ampere on
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.exists() and bool(re.search(r"\b(avx512_|amx_)?bf16\b", cpu_info.read_text()))
