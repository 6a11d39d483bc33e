"""Takes a torch module apart into the list of layers that it applies, one after another."""

from itertools import pairwise
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional

# By the function, or the name of the tensor's method.
_ACTIVATIONS: dict[Any, type[nn.Module]] = {
    functional.relu: nn.ReLU,
    torch.relu: nn.ReLU,
    "relu": nn.ReLU,
    functional.tanh: nn.Tanh,
    torch.tanh: nn.Tanh,
    "tanh": nn.Tanh,
}
# A trace shows one run. A `forward` that names only these and its layers does the same every time.
_HARMLESS_NAMES = {
    *("torch", "nn", "functional", "F", "relu", "tanh", "avg_pool2d"),
    *("flatten", "view", "reshape", "size", "shape"),
}


def layer_list(module: nn.Module) -> list[Any]:
    """Return the module's layers in order. What cannot be taken apart stays in the list whole."""
    if type(module) is nn.Identity:
        return []
    parts = list(module) if type(module) is nn.Sequential else _traced_layers(module)
    if parts is None:
        return [module]
    return [layer for part in parts for layer in layer_list(part)]


class _OneLevelTracer(fx.Tracer):
    """Traces a module's own `forward`, without entering those of its children."""

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return True


def _traced_layers(module: nn.Module) -> list[nn.Module] | None:
    """Return the steps of a custom `forward` as layers, or None unless it is a plain chain."""
    if not _is_safe_to_trace(module):
        return None
    try:
        nodes = [node for node in _OneLevelTracer().trace(module).nodes if not _reads_a_size(node)]
    except Exception:  # it branches on values, or the like
        return None
    if any(node.args[:1] != (previous,) for previous, node in pairwise(nodes)):
        return None
    layers = []
    for node in nodes[1:-1]:  # without the input and the output
        layer = _as_layer(module, node)
        if layer is None:
            return None
        layers.append(layer)
    return layers


def _is_safe_to_trace(module: nn.Module) -> bool:
    """Whether `forward(self, x)` depends on nothing but x and the module's children."""
    code = getattr(module.forward, "__code__", None)
    children = module._modules
    if not children or code is None or code.co_freevars or code.co_argcount != 2:
        return False
    overrides_call = type(module).__call__ is not nn.Module.__call__
    return not overrides_call and set(code.co_names) <= _HARMLESS_NAMES | children.keys()


def _reads_a_size(node: Any) -> bool:
    """Whether the node is x.size(0), x.shape or x.shape[0]."""
    if node.op == "call_method":
        return node.target == "size"
    if node.target is getattr:
        return node.args[1] == "shape"
    return getattr(node.target, "__name__", "") == "getitem" and _reads_a_size(node.args[0])


def _as_layer(module: nn.Module, node: Any) -> nn.Module | None:
    """Return the layer that does what a traced call does, or None if we know of none."""
    keyword_values = [value for name, value in node.kwargs.items() if name != "inplace"]
    options = (*node.args[1:], *keyword_values)  # all but the input
    if node.op == "call_module":
        return None if options else module.get_submodule(node.target)
    if node.target in _ACTIVATIONS and not options:
        return _ACTIVATIONS[node.target]()
    if node.target is functional.avg_pool2d and not node.kwargs and options in ((2,), (2, 2)):
        return nn.AvgPool2d(2)
    is_flatten = node.target in (torch.flatten, "flatten") and "end_dim" not in node.kwargs
    if is_flatten and options == (1,):
        return nn.Flatten()
    # If this makes any other matrix than a row per example, the next layer's width shows that.
    if node.target in ("view", "reshape") and len(options) == 2:
        return nn.Flatten()
    return None
