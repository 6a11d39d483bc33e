"""A module as the list of layers that it applies in turn, where it is no more than that."""

from itertools import pairwise
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional

_ACTIVATIONS = {
    **dict.fromkeys((functional.relu, torch.relu, "relu"), nn.ReLU),
    **dict.fromkeys((functional.tanh, torch.tanh, "tanh"), nn.Tanh),
}
# A trace shows one run. A `forward` that names only these and its layers does the same every time.
_PLAIN_NAMES = {
    *("torch", "nn", "functional", "F", "relu", "tanh", "avg_pool2d"),
    *("flatten", "view", "reshape", "size", "shape"),
}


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
