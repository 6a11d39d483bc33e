"""Single torch modules: making a fresh one, and running it on one tensor."""

import copy
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from .bfloat16 import InBfloat16
from .devices import seed_generators, training_context


def fresh_module(factory: Any, seed: int, device: torch.device | None = None) -> nn.Module:
    seed_generators(seed, device)
    if not isinstance(factory, nn.Module):
        module = factory()
        if not isinstance(module, nn.Module):
            raise InputError(f"The factory must return a torch module, not {module!r}.")
        try:  # a layer that the factory closes over would carry one cell's rows into the next
            return copy.deepcopy(module)
        except (RuntimeError, TypeError):
            return module
    return _reset(copy.deepcopy(factory))


def refuse_given_weights(module: Any) -> None:
    """A module is reset for each cell, which must not cost it weights that someone gave it."""
    with training_context(torch.device("cpu"), None):
        seed_generators(0)
        reset = copy.deepcopy(module)
        before = [weights._version for weights in reset.parameters()]
        pairs = zip(module.named_parameters(), _reset(reset).parameters(), before, strict=True)
        for (name, own), fresh, version in pairs:
            if not own.requires_grad or nn.parameter.is_lazy(own):
                continue
            # torch counts the writes to a tensor, but a module that was saved whole loses count.
            if own._version > max(fresh._version - version, 1) or _differs(own, fresh):
                raise InputError(
                    f"The weights {name!r} are not those of a new layer: they were trained, loaded "
                    "or set. A module is reset for every training, which would lose them. To start "
                    "from them, pass `lambda: copy.deepcopy(module)`; they must not come from the "
                    "rows that are measured. To start afresh, pass the class or function that "
                    "builds the module."
                )


def _differs(own: Tensor, fresh: Tensor) -> bool:
    """Whether the two are clearly no draws from one distribution."""
    a, b = (weights.detach().flatten()[:100_000].double().cpu().numpy() for weights in (own, fresh))
    if len(b) > 1 and np.ptp(b) == 0:
        return not np.array_equal(a, b)
    if len(b) < 8:
        return False
    is_far = np.abs(a).max() > (2 + 40 / len(b)) * np.abs(b).max()
    return bool(is_far or stats.ks_2samp(a, b, method="asymp").pvalue < 1e-9)


def _reset(module: nn.Module) -> nn.Module:
    for name, layer in module.named_modules():
        own = list(layer.parameters(recurse=False))
        reset = getattr(layer, "reset_parameters", getattr(layer, "_reset_parameters", None))
        if own and not any(p.requires_grad for p in own):
            continue  # frozen, so part of the architecture
        if reset:
            reset()
        elif own:
            raise InputError(
                f"The layer {name or type(layer).__name__!r} has no reset_parameters(), so cells "
                "cannot get fresh weights. Pass a function that builds the module instead."
            )
    return module


@torch.no_grad()
def predict(module: nn.Module, x: Tensor, rows: np.ndarray) -> Tensor:
    """The module's outputs in evaluation mode, on the CPU in float64."""
    module.eval()
    convolves = any(isinstance(layer, nn.Conv2d) for layer in module.modules())
    parts = torch.tensor(rows, device=x.device).split(64 if convolves and not x.is_cuda else 1024)
    return torch.cat([module(x.index_select(0, part)) for part in parts]).cpu().double()


def mean_loss(output: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy for class codes; half the squared error for real targets."""
    if y.is_floating_point():
        return (output.reshape(y.shape) - y).square().mean() / 2
    return nn.functional.cross_entropy(output, y)


def class_tensors(data: Dataset, device: torch.device, purpose: str) -> tuple[Tensor, Tensor]:
    """Features and class codes on the device."""
    if not data.classes:
        raise InputError(f"{purpose} needs classes, not real targets. Use another data set.")
    if not isinstance(data.x, np.ndarray) or data.x.dtype.kind not in "fiub":
        raise InputError(f"{purpose} needs a numeric array. Use images or the synthetic data.")
    x = torch.from_numpy(np.require(data.x, np.float32, ["C", "W"]))
    return x.to(device), torch.tensor(data.y, dtype=torch.long, device=device)


def use_channels_last(module: nn.Module, x: Tensor) -> bool:
    """The faster layout for images. Not for a user's class, whose code may call view() on one."""
    if x.ndim != 4 or type(module) not in (nn.Sequential, InBfloat16):
        return False
    try:
        with torch.no_grad():
            copy.deepcopy(module).eval().to(memory_format=torch.channels_last)(x)
    except RuntimeError:
        return False
    module.to(memory_format=torch.channels_last)
    return True


def laid_out_like(model: Tensor, values: Tensor) -> Tensor:
    """A fused update pairs elements by their place in memory."""
    return values if values.stride() == model.stride() else torch.empty_like(model).copy_(values)
