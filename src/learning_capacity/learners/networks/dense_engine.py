"""The tuned engine for fully connected networks: batched matrix products and no autograd.

Activations are laid out (model, feature, row), which keeps the products fast for narrow layers.
All weights share one buffer, so a step ends in a single fused update.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .engines import Rate, Trainee, nesterov, unstack_into
from .recipe import Recipe

_ACTIVATIONS = (nn.ReLU, nn.Tanh)


def is_dense(module: nn.Module, x: Tensor) -> bool:
    """Whether the module is a plain chain of linear, BatchNorm and activation layers."""
    if type(module) is not nn.Sequential:
        return False
    layers: list[Any] = list(module)
    if (
        layers
        and type(layers[0]) is nn.Flatten
        and (layers[0].start_dim, layers[0].end_dim) == (1, -1)
    ):
        layers = layers[1:]
    elif x.ndim != 2:
        return False
    uses = [p for layer in layers for p in layer.parameters()]
    return (
        bool(layers)
        and type(layers[0]) is type(layers[-1]) is nn.Linear
        and all(_is_supported(layer) for layer in layers)
        and len(set(uses)) == len(uses)  # no shared weights
        and all(p.requires_grad for p in uses)
        and not any(m._forward_hooks or m._forward_pre_hooks for m in module.modules())
    )


def _is_supported(layer: Any) -> bool:
    if type(layer) is nn.BatchNorm1d:
        return layer.affine and layer.track_running_stats and layer.momentum is not None
    return type(layer) in (nn.Linear, *_ACTIVATIONS)


class DenseEngine:
    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.trainees, self.recipe = trainees, recipe
        states = [trainee.module.state_dict() for trainee in trainees]
        names = list(trainees[0].velocity)

        def packed(sources: list[Any]) -> Tensor:
            return torch.cat([source[name].flatten() for name in names for source in sources])

        def views(buffer: Tensor) -> dict[str, Tensor]:
            shapes = [(len(trainees), *(*states[0][name].shape, 1)[:2]) for name in names]
            parts = buffer.split([a * b * c for a, b, c in shapes])
            return {n: part.view(s) for n, part, s in zip(names, parts, shapes, strict=True)}

        weights = packed(states)
        self.steps = torch.zeros((), dtype=torch.long, device=weights.device)
        self.buffers = weights, torch.zeros_like(weights), packed([t.velocity for t in trainees])
        self.weights, self.grads, self.velocity = map(views, self.buffers)
        self.statistics = {
            name: torch.stack([state[name] for state in states])
            for name in states[0]
            if name.endswith(("running_mean", "running_var"))
        }
        # named_children() would skip an activation that is used twice.
        children = trainees[0].module._modules.items()
        self.layers: list[Any] = [item for item in children if type(item[1]) is not nn.Flatten]

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        self.gradients(x, y)
        weights, grads, velocity = self.buffers
        nesterov([weights], [grads], [velocity], self.recipe, rate)
        self.steps.add_(1)

    def state(self) -> list[Tensor]:
        weights, _, velocity = self.buffers
        return [weights, velocity, self.steps, *self.statistics.values()]

    def gradients(self, x: Tensor, y: Tensor) -> None:
        """Fill `grads` with each model's gradient of its mean loss."""
        h, saved = x.flatten(2).mT, []
        for name, layer in self.layers:
            h, kept = self._forward(name, layer, h)
            saved.append(kept)
        if y.is_floating_point():
            grad = h - y[:, None]
        else:
            grad = h.softmax(1)
            grad.scatter_add_(
                1, y[:, None], grad.new_full((1, 1, 1), -1).expand(len(y), 1, y.shape[1])
            )
        grad.div_(y.shape[1])
        for index in reversed(range(len(self.layers))):
            name, layer = self.layers[index]
            grad = self._backward(name, layer, saved[index], grad, index > 0)

    def _forward(self, name: str, layer: Any, h: Tensor) -> tuple[Tensor, Any]:
        if type(layer) in _ACTIVATIONS:
            out = h.relu() if type(layer) is nn.ReLU else h.tanh()
            return out, out
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        if type(layer) is nn.Linear:
            out = torch.bmm(weight, h)
            return out if bias is None else out.add_(bias), h
        rows = h.shape[2]
        mean = h.mean(2, keepdim=True)
        centred = h - mean
        variance = (centred * centred).mean(2, keepdim=True)
        self.statistics[f"{name}.running_mean"].lerp_(mean[:, :, 0], layer.momentum)
        unbiased = variance[:, :, 0] * (rows / (rows - 1))
        self.statistics[f"{name}.running_var"].lerp_(unbiased, layer.momentum)
        scale = variance.add_(layer.eps).rsqrt_()
        normalised = centred.mul_(scale)
        out = normalised * weight
        return out if bias is None else out.add_(bias), (normalised, scale)

    def _backward(self, name: str, layer: Any, kept: Any, grad: Tensor, onward: bool) -> Tensor:
        if type(layer) is nn.ReLU:
            return torch.ops.aten.threshold_backward(grad, kept, 0)
        if type(layer) is nn.Tanh:
            return torch.ops.aten.tanh_backward(grad, kept)
        weight, grad_weight = self.weights[f"{name}.weight"], self.grads[f"{name}.weight"]
        grad_bias = self.grads.get(f"{name}.bias")
        if grad_bias is not None or type(layer) is not nn.Linear:
            grad_bias = torch.sum(grad, 2, keepdim=True, out=grad_bias)
        if type(layer) is nn.Linear:
            torch.bmm(grad, kept.mT, out=grad_weight)
            return torch.bmm(weight.mT, grad) if onward else grad
        assert grad_bias is not None
        normalised, scale = kept
        share = 1 / grad.shape[2]
        torch.sum(grad * normalised, 2, keepdim=True, out=grad_weight)
        grad.sub_(grad_bias, alpha=share).sub_(normalised.mul_(grad_weight), alpha=share)
        return grad.mul_(scale.mul_(weight))

    def write_back(self) -> None:
        states = [trainee.module.state_dict() for trainee in self.trainees]
        for name, stacked in (self.weights | self.statistics).items():
            unstack_into(stacked, (state[name] for state in states))
        for name, stacked in self.velocity.items():
            unstack_into(stacked, (trainee.velocity[name] for trainee in self.trainees))
        for state in states:
            for name in state:
                if name.endswith("num_batches_tracked"):
                    state[name] += self.steps
        self.steps.zero_()
