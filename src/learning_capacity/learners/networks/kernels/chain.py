"""Recognising the modules that a kernel can train."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .layer_list import layer_list

_FILTER = (5, 5)


class Chain(NamedTuple):
    """Convolutions, each followed by tanh and a 2×2 average pool; then layers on flat rows."""

    convolutions: list[nn.Conv2d]
    layers: list[Any]


def chain_of(module: nn.Module, x: Tensor) -> Chain | None:
    """The module's layers, if it is such a chain for batches like `x`."""
    if (
        x.device.type != "cpu"
        or x.dtype != torch.float32
        or any(map(_is_altered, module.modules()))
    ):
        return None
    layers, sides = layer_list(module), list(x.shape[2:])
    convolutions: list[nn.Conv2d] = []
    while x.ndim == 4 and len(layers) > 3 and _is_stage(*layers[:3]):
        if any(side % 2 for side in sides):
            return None
        convolutions.append(layers[0])
        layers, sides = layers[3:], [(side - 4) // 2 for side in sides]
    if x.ndim != 2 and not (layers and _flattens(layers[0])):
        return None
    layers = [layer for layer in layers if not _flattens(layer)]
    units = math.prod([convolutions[-1].out_channels, *sides] if convolutions else x.shape[1:])
    weights = [p for layer in (*convolutions, *layers) for p in layer.parameters()]
    stateful = [layer for layer in layers if layer.state_dict()]
    served = (
        any(type(layer) is nn.Linear for layer in layers)
        and all(_is_dense(layer, len(x)) for layer in layers)
        and _widths_follow(units, layers)
        and len(set(weights)) == len(weights)  # nothing is shared
        and len(set(stateful)) == len(stateful)
        and all(p.requires_grad and p.dtype == torch.float32 for p in weights)
        and not any(p._backward_hooks for p in weights)
    )
    return Chain(convolutions, layers) if served else None


def _is_altered(layer: nn.Module) -> bool:
    hooks = (layer._forward_hooks, layer._forward_pre_hooks)
    own_mode = type(layer).train is not nn.Module.train  # as one that keeps BatchNorm frozen has
    patched = {"forward", "train"} & vars(layer).keys()
    return any((*hooks, layer._backward_hooks, layer._backward_pre_hooks, own_mode, patched))


def _flattens(layer: Any) -> bool:
    return type(layer) is nn.Flatten and (layer.start_dim, layer.end_dim) == (1, -1)


def _is_dense(layer: Any, rows: int) -> bool:
    if type(layer) is nn.BatchNorm1d:  # torch refuses a batch of one row, and says why
        return layer.track_running_stats and layer.momentum is not None and rows > 1
    return type(layer) in (nn.Linear, nn.ReLU, nn.Tanh)


def _widths_follow(units: int, layers: list[Any]) -> bool:
    """They do not where a reshape spreads an example over several rows."""
    for layer in layers:
        if getattr(layer, "in_features", getattr(layer, "num_features", units)) != units:
            return False
        units = getattr(layer, "out_features", units)
    return True


def _is_stage(conv: Any, activation: Any, pool: Any) -> bool:
    return (
        type(conv) is nn.Conv2d
        and (conv.kernel_size, conv.stride, conv.padding) == (_FILTER, (1, 1), (0, 0))
        and (conv.dilation, conv.groups) == ((1, 1), 1)
        and type(activation) is nn.Tanh
        and type(pool) is nn.AvgPool2d
        and all(size in (2, (2, 2), [2, 2]) for size in (pool.kernel_size, pool.stride))
        and (pool.padding, pool.divisor_override) == (0, None)
    )
