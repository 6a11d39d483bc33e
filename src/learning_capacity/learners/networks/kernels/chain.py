"""Recognising the modules that a kernel can train."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn
from torch.nn import functional

_FILTER = (5, 5)
_ACTIVATIONS = {
    **dict.fromkeys((functional.relu, torch.relu, "relu"), nn.ReLU),
    **dict.fromkeys((functional.tanh, torch.tanh, "tanh"), nn.Tanh),
}
# A trace shows one run. A `forward` that names only these and its layers does the same every time.
_PLAIN_NAMES = {
    *("torch", "nn", "functional", "F", "relu", "tanh", "avg_pool2d"),
    *("flatten", "view", "reshape", "size", "shape"),
}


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


class _OneLevel(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return True


def layer_list(module: nn.Module) -> list[Any]:
    """What cannot be taken apart stays in the list as it is."""
    if type(module) is nn.Identity:
        return []
    parts = list(module) if type(module) is nn.Sequential else _traced(module)
    return [module] if parts is None else [layer for part in parts for layer in layer_list(part)]


def _traced(module: nn.Module) -> list[nn.Module] | None:
    code, children = getattr(module.forward, "__code__", None), module._modules
    if not children or code is None or code.co_freevars or code.co_argcount != 2:
        return None
    if type(module).__call__ is not nn.Module.__call__ or {*code.co_names} - {
        *_PLAIN_NAMES,
        *children,
    }:
        return None
    try:
        nodes = [node for node in _OneLevel().trace(module).nodes if not _reads_a_size(node)]
    except Exception:  # it branches on values, or the like
        return None
    if any(node.args[:1] != (before,) for before, node in pairwise(nodes)):
        return None
    layers = [_as_layer(module, node) for node in nodes[1:-1]]
    return None if None in layers else layers  # type: ignore[return-value]


def _reads_a_size(node: Any) -> bool:
    """x.size(0), x.shape and x.shape[0]."""
    if node.op == "call_method":
        return node.target == "size"
    if node.target is getattr:
        return node.args[1] == "shape"
    return getattr(node.target, "__name__", "") == "getitem" and _reads_a_size(node.args[0])


def _as_layer(module: nn.Module, node: Any) -> nn.Module | None:
    rest = (*node.args[1:], *(value for name, value in node.kwargs.items() if name != "inplace"))
    if node.op == "call_module":
        return None if rest else module.get_submodule(node.target)
    if node.target in _ACTIVATIONS and not rest:
        return _ACTIVATIONS[node.target]()
    if node.target is functional.avg_pool2d and not node.kwargs and rest in ((2,), (2, 2)):
        return nn.AvgPool2d(2)
    if node.target in (torch.flatten, "flatten") and rest == (1,) and "end_dim" not in node.kwargs:
        return nn.Flatten()
    # If it is any other matrix than a row per example, the next layer's width shows that.
    return nn.Flatten() if node.target in ("view", "reshape") and len(rest) == 2 else None
