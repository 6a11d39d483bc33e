"""Single torch modules: making a fresh one, feeding and running it, and checking what it gives."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from .devices import seed_generators
from .narrow_convolutions import narrow_forward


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
    module = copy.deepcopy(factory)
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
    forward = narrow_forward(module, x) or module
    convolves = any(isinstance(layer, nn.Conv2d) for layer in module.modules())
    parts = torch.tensor(rows, device=x.device).split(64 if convolves and not x.is_cuda else 1024)
    return torch.cat([forward(x.index_select(0, part)) for part in parts]).cpu().double()


def check_output(output: Tensor, classes: int) -> None:
    shape = tuple(output.shape[1:])
    if shape not in ([(classes,)] if classes else [(), (1,)]):
        need = f"one logit for each of the {classes} classes" if classes else "one value"
        other = ', or pass task="regression"' if classes and shape in [(), (1,)] else ""
        raise InputError(
            f"The module gives an output of shape {shape} per row, and must give {need}. "
            f"Change its last layer{other}."
        )
    if classes and (output >= 0).all() and (output.sum(1) - 1).abs().max() < 1e-5:
        raise InputError(
            "The module gives probabilities, and must give logits. Remove the Softmax."
        )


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
