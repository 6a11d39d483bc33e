"""Recognises the modules that a kernel can train."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..dense_engine import flattens_rows
from .tracing import layer_list

_FILTER_SIDE = 5


class Chain(NamedTuple):
    """Convolutions, each followed by tanh and a 2×2 average pool; then layers on flat rows."""

    convolutions: list[nn.Conv2d]
    layers: list[Any]


def chain_of(module: nn.Module, x: Tensor) -> Chain | None:
    """Return the module as a `Chain`, or None if no kernel can train it on batches like `x`."""
    if x.device.type != "cpu" or x.dtype != torch.float32:
        return None
    if any(map(_is_altered, module.modules())):
        return None

    layers = layer_list(module)
    shape = list(x.shape[1:])  # of one example, as it passes through the stages
    convolutions: list[nn.Conv2d] = []
    while x.ndim == 4 and len(layers) > 3 and _is_stage(*layers[:3]):
        sides = shape[1:]
        if any(side % 2 for side in sides):
            return None
        convolutions.append(layers[0])
        shape = [layers[0].out_channels, *((side - _FILTER_SIDE + 1) // 2 for side in sides)]
        layers = layers[3:]
    if x.ndim != 2 and not (layers and flattens_rows(layers[0])):
        return None
    layers = [layer for layer in layers if not flattens_rows(layer)]

    fits = (
        any(type(layer) is nn.Linear for layer in layers)
        and all(_is_supported(layer, len(x)) for layer in layers)
        and _widths_match(math.prod(shape), layers)
        and _has_ordinary_weights(convolutions, layers)
    )
    return Chain(convolutions, layers) if fits else None


def _is_altered(layer: nn.Module) -> bool:
    """Whether hooks or overrides could make the layer behave unlike its type."""
    has_hooks = (
        layer._forward_hooks
        or layer._forward_pre_hooks
        or layer._backward_hooks
        or layer._backward_pre_hooks
    )
    overrides_train = type(layer).train is not nn.Module.train  # as to keep BatchNorm frozen
    is_patched = "forward" in vars(layer) or "train" in vars(layer)
    return bool(has_hooks) or overrides_train or is_patched


def _is_stage(convolution: Any, activation: Any, pool: Any) -> bool:
    """Whether these layers are a stage of LeNet: a plain 5×5 convolution, tanh, a 2×2 mean."""
    return (
        type(convolution) is nn.Conv2d
        and convolution.kernel_size == (_FILTER_SIDE, _FILTER_SIDE)
        and convolution.stride == (1, 1)
        and convolution.padding == (0, 0)
        and convolution.dilation == (1, 1)
        and convolution.groups == 1
        and type(activation) is nn.Tanh
        and type(pool) is nn.AvgPool2d
        and all(size in (2, (2, 2), [2, 2]) for size in (pool.kernel_size, pool.stride))
        and pool.padding == 0
        and pool.divisor_override is None
    )


def _is_supported(layer: Any, batch_size: int) -> bool:
    """Whether the kernels have this layer on flat rows."""
    if type(layer) is nn.BatchNorm1d:  # a batch of one row is left to torch, which refuses it
        return layer.track_running_stats and layer.momentum is not None and batch_size > 1
    return type(layer) in (nn.Linear, nn.ReLU, nn.Tanh)


def _widths_match(width: int, layers: list[Any]) -> bool:
    """Whether each layer takes the width before it. Not if a reshape splits an example."""
    for layer in layers:
        expected_width = getattr(layer, "in_features", getattr(layer, "num_features", width))
        if expected_width != width:
            return False
        width = getattr(layer, "out_features", width)
    return True


def _has_ordinary_weights(convolutions: list[nn.Conv2d], layers: list[Any]) -> bool:
    """Whether all weights are trainable float32 without hooks, and no layer shares any state."""
    parameters = [weights for layer in (*convolutions, *layers) for weights in layer.parameters()]
    stateful_layers = [layer for layer in layers if layer.state_dict()]
    if len(set(parameters)) < len(parameters) or len(set(stateful_layers)) < len(stateful_layers):
        return False
    return all(
        weights.requires_grad and weights.dtype == torch.float32 and not weights._backward_hooks
        for weights in parameters
    )
