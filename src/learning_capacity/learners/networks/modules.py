"""Helpers for a single torch module: making a fresh one, and running it on one tensor."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ..base import ModelError
from .bfloat16 import InBfloat16
from .devices import seed_generators, training_context
from .losses import loss_for
from .targets import targets_of

_COMPARED_WEIGHTS = 100_000
_FEWEST_COMPARED_WEIGHTS = 8
_PREDICTION_BATCH = 1024
_CPU_CONVOLUTION_BATCH = 64


@contextmanager
def blaming_the_network(where: str) -> Iterator[None]:
    """Report any unexpected error as a failure of the user's network."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise ModelError(f"The network failed {where}: {type(error).__name__}: {error}") from error


def fresh_module(factory: Any, seed: int, device: torch.device | None = None) -> nn.Module:
    """Return a module with new weights, from a factory or by resetting a copy of a module."""
    seed_generators(seed, device)
    if isinstance(factory, nn.Module):
        return _reset(copy.deepcopy(factory))
    module = factory()
    if not isinstance(module, nn.Module):
        raise InputError(f"The factory must return a torch module, not {module!r}.")
    try:  # a layer that the factory closes over would carry one cell's training into the next
        return copy.deepcopy(module)
    except (RuntimeError, TypeError):
        return module


def refuse_given_weights(module: Any) -> None:
    """Refuse a module whose weights were trained, loaded or set, as resetting would lose them."""
    with training_context(torch.device("cpu"), None):
        seed_generators(0)
        reset = copy.deepcopy(module)
        # torch counts the writes to each tensor in `_version`.
        versions_before = [weights._version for weights in reset.parameters()]
        _reset(reset)
        for (name, weights), fresh, version_before in zip(
            module.named_parameters(), reset.parameters(), versions_before, strict=True
        ):
            if not weights.requires_grad or nn.parameter.is_lazy(weights):
                continue
            writes_to_initialise = max(fresh._version - version_before, 1)
            # A module that was saved whole loses the count, so the values are compared too.
            if weights._version > writes_to_initialise or _differ_in_distribution(weights, fresh):
                raise InputError(
                    f"The weights {name!r} are not those of a new layer: they were trained, loaded "
                    "or set. A module is reset for every training, which would lose them. To start "
                    "from them, pass `lambda: copy.deepcopy(module)`; they must not come from the "
                    "rows that are measured. To start afresh, pass the class or function that "
                    "builds the module."
                )


def _differ_in_distribution(weights: Tensor, fresh_weights: Tensor) -> bool:
    """Whether `weights` were clearly not drawn by the initialiser that drew `fresh_weights`."""
    values = _first_values(weights)
    fresh = _first_values(fresh_weights)
    if len(fresh) > 1 and np.ptp(fresh) == 0:  # initialised to a constant
        return not np.array_equal(values, fresh)
    if len(fresh) < _FEWEST_COMPARED_WEIGHTS:
        return False
    margin = 2 + 40 / len(fresh)  # the largest of a few draws varies more
    if np.abs(values).max() > margin * np.abs(fresh).max():
        return True
    return bool(stats.ks_2samp(values, fresh, method="asymp").pvalue < 1e-9)


def _first_values(weights: Tensor) -> np.ndarray:
    return weights.detach().flatten()[:_COMPARED_WEIGHTS].double().cpu().numpy()


def _reset(module: nn.Module) -> nn.Module:
    """Initialise every layer anew, in place. Frozen layers count as part of the architecture."""
    for name, layer in module.named_modules():
        parameters = list(layer.parameters(recurse=False))
        if parameters and not any(weights.requires_grad for weights in parameters):
            continue
        reset = getattr(layer, "reset_parameters", getattr(layer, "_reset_parameters", None))
        if reset:
            reset()
        elif parameters:
            raise InputError(
                f"The layer {name or type(layer).__name__!r} has no reset_parameters(), so cells "
                "cannot get fresh weights. Pass a function that builds the module instead."
            )
    return module


@torch.no_grad()
def predict(module: nn.Module, x: Tensor, rows: np.ndarray) -> Tensor:
    """Return the module's outputs for `x[rows]` in evaluation mode, on the CPU in float64."""
    module.eval()
    convolves = any(isinstance(layer, nn.Conv2d) for layer in module.modules())
    batch_size = _CPU_CONVOLUTION_BATCH if convolves and not x.is_cuda else _PREDICTION_BATCH
    batches = torch.tensor(rows, device=x.device).split(batch_size)
    return torch.cat([module(x.index_select(0, batch)) for batch in batches]).cpu().double()


def mean_loss(output: Tensor, y: Tensor) -> Tensor:
    """Return the cross-entropy for class codes, or half the squared error for real targets."""
    return loss_for(y).mean(output, y)


def class_tensors(data: Dataset, device: torch.device, purpose: str) -> tuple[Tensor, Tensor]:
    """Return the features and the class codes on the device. `purpose` says what needs them."""
    codes = targets_of(data).class_codes(purpose)
    if not isinstance(data.x, np.ndarray) or data.x.dtype.kind not in "fiub":
        raise InputError(f"{purpose} needs a numeric array. Use images or the synthetic data.")
    x = torch.from_numpy(np.require(data.x, np.float32, ["C", "W"]))
    return x.to(device), torch.tensor(codes, dtype=torch.long, device=device)


def use_channels_last(module: nn.Module, x: Tensor) -> bool:
    """Switch the module to the faster memory layout for images if that is safe; say whether.

    It is not safe for a user's own class, whose code may call `view` on an image.
    """
    if x.ndim != 4 or type(module) not in (nn.Sequential, InBfloat16):
        return False
    try:
        with torch.no_grad():
            copy.deepcopy(module).eval().to(memory_format=torch.channels_last)(x)
    except RuntimeError:
        return False
    module.to(memory_format=torch.channels_last)
    return True


def laid_out_like(template: Tensor, values: Tensor) -> Tensor:
    """Return `values` in the memory layout of `template`, as a fused update requires."""
    if values.stride() == template.stride():
        return values
    return torch.empty_like(template).copy_(values)
