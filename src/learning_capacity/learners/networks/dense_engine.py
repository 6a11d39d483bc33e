"""The tuned engine for fully connected networks: batched matrix products and no autograd.

Activations are laid out (model, feature, row), which keeps the products fast for narrow layers.
All weights share one buffer, so a step ends in a single fused update.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .engines import Rate, Trainee, nesterov, unstack_into
from .losses import loss_for
from .recipe import Recipe

_ACTIVATIONS = (nn.ReLU, nn.Tanh)


def is_dense(module: nn.Module, x: Tensor) -> bool:
    """Whether the module is a plain chain of linear, BatchNorm and activation layers."""
    if type(module) is not nn.Sequential:
        return False
    layers: list[Any] = list(module)
    if layers and flattens_rows(layers[0]):
        layers = layers[1:]
    elif x.ndim != 2:
        return False
    if not layers or type(layers[0]) is not nn.Linear or type(layers[-1]) is not nn.Linear:
        return False
    parameters = [weights for layer in layers for weights in layer.parameters()]
    shares_weights = len(set(parameters)) < len(parameters)
    has_hooks = any(part._forward_hooks or part._forward_pre_hooks for part in module.modules())
    return (
        all(_is_supported(layer) for layer in layers)
        and all(weights.requires_grad for weights in parameters)
        and not shares_weights
        and not has_hooks
    )


def flattens_rows(layer: Any) -> bool:
    """Whether the layer turns each example into one vector."""
    return type(layer) is nn.Flatten and layer.start_dim == 1 and layer.end_dim == -1


def _is_supported(layer: Any) -> bool:
    if type(layer) is nn.BatchNorm1d:
        return layer.affine and layer.track_running_stats and layer.momentum is not None
    return type(layer) in (nn.Linear, *_ACTIVATIONS)


class DenseEngine:
    """Trains a stack of such networks.

    `buffers` are three flat tensors: all the weights, gradients and velocities. `weights`, `grads`
    and `velocity` are views of them by parameter name, each of shape (model, outputs, inputs or 1).
    """

    def __init__(self, trainees: Sequence[Trainee], recipe: Recipe) -> None:
        self.trainees = trainees
        self.recipe = recipe
        states = [trainee.module.state_dict() for trainee in trainees]
        shapes = {
            name: _stacked_shape(states[0][name], len(trainees)) for name in trainees[0].velocity
        }

        flat_weights = _pack(states, shapes)
        flat_grads = torch.zeros_like(flat_weights)
        flat_velocity = _pack([trainee.velocity for trainee in trainees], shapes)
        self.buffers = (flat_weights, flat_grads, flat_velocity)
        self.weights = _views(flat_weights, shapes)
        self.grads = _views(flat_grads, shapes)
        self.velocity = _views(flat_velocity, shapes)

        self.steps = torch.zeros((), dtype=torch.long, device=flat_weights.device)
        self.statistics = {
            name: torch.stack([state[name] for state in states])
            for name in states[0]
            if name.endswith(("running_mean", "running_var"))
        }
        # named_children() would skip an activation that is used twice.
        children = trainees[0].module._modules.items()
        self.layers: list[tuple[str, Any]] = [
            (name, layer) for name, layer in children if type(layer) is not nn.Flatten
        ]

    def step(self, x: Tensor, y: Tensor, rate: Rate) -> None:
        self.gradients(x, y)
        weights, grads, velocity = self.buffers
        nesterov([weights], [grads], [velocity], self.recipe, rate)
        self.steps.add_(1)

    def state(self) -> list[Tensor]:
        weights, _, velocity = self.buffers
        return [weights, velocity, self.steps, *self.statistics.values()]

    def gradients(self, x: Tensor, y: Tensor) -> None:
        """Fill `grads` with each model's gradient of its mean loss. `y` is (model, row)."""
        activations = x.flatten(2).mT
        saved_by_layer = []
        for name, layer in self.layers:
            activations, saved = self._forward(name, layer, activations)
            saved_by_layer.append(saved)
        grad = loss_for(y).stacked_gradient(activations, y)
        grad.div_(y.shape[1])
        for index in reversed(range(len(self.layers))):
            name, layer = self.layers[index]
            grad = self._backward(name, layer, saved_by_layer[index], grad, is_first=index == 0)

    def _forward(self, name: str, layer: Any, x: Tensor) -> tuple[Tensor, Any]:
        """Return a layer's output, and what its backward pass needs."""
        if type(layer) in _ACTIVATIONS:
            output = x.relu() if type(layer) is nn.ReLU else x.tanh()
            return output, output
        weight = self.weights[f"{name}.weight"]
        saved: Any
        if type(layer) is nn.Linear:
            output = torch.bmm(weight, x)
            saved = x
        else:
            normalised, inverse_deviation = self._normalise(name, layer, x)
            output = normalised * weight
            saved = (normalised, inverse_deviation)
        bias = self.weights.get(f"{name}.bias")
        if bias is not None:
            output.add_(bias)
        return output, saved

    def _normalise(self, name: str, layer: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the standardised batch and 1 / deviation, and update BatchNorm's statistics."""
        row_count = x.shape[2]
        mean = x.mean(2, keepdim=True)
        centred = x - mean
        variance = (centred * centred).mean(2, keepdim=True)
        self.statistics[f"{name}.running_mean"].lerp_(mean[:, :, 0], layer.momentum)
        unbiased_variance = variance[:, :, 0] * (row_count / (row_count - 1))
        self.statistics[f"{name}.running_var"].lerp_(unbiased_variance, layer.momentum)
        inverse_deviation = variance.add_(layer.eps).rsqrt_()
        return centred.mul_(inverse_deviation), inverse_deviation

    def _backward(self, name: str, layer: Any, saved: Any, grad: Tensor, is_first: bool) -> Tensor:
        """Store the gradients of a layer's parameters, and return the gradient of its input."""
        if type(layer) is nn.ReLU:
            return torch.ops.aten.threshold_backward(grad, saved, 0)
        if type(layer) is nn.Tanh:
            return torch.ops.aten.tanh_backward(grad, saved)
        weight = self.weights[f"{name}.weight"]
        grad_weight = self.grads[f"{name}.weight"]
        grad_bias = self.grads.get(f"{name}.bias")

        if type(layer) is nn.Linear:
            if grad_bias is not None:
                torch.sum(grad, 2, keepdim=True, out=grad_bias)
            torch.bmm(grad, saved.mT, out=grad_weight)
            if is_first:  # nothing needs the gradient of the data
                return grad
            return torch.bmm(weight.mT, grad)

        # BatchNorm: dx = (dy - (Σ dy + x̂ Σ dy x̂) / rows) γ / deviation.
        normalised, inverse_deviation = saved
        grad_sum = torch.sum(grad, 2, keepdim=True, out=grad_bias)
        torch.sum(grad * normalised, 2, keepdim=True, out=grad_weight)
        per_row = 1 / grad.shape[2]
        grad.sub_(grad_sum, alpha=per_row)
        grad.sub_(normalised.mul_(grad_weight), alpha=per_row)
        return grad.mul_(inverse_deviation.mul_(weight))

    def write_back(self) -> None:
        states = [trainee.module.state_dict() for trainee in self.trainees]
        for name, stacked in (self.weights | self.statistics).items():
            unstack_into(stacked, [state[name] for state in states])
        for name, stacked in self.velocity.items():
            unstack_into(stacked, [trainee.velocity[name] for trainee in self.trainees])
        for state in states:
            for name in state:
                if name.endswith("num_batches_tracked"):
                    state[name] += self.steps
        self.steps.zero_()


Shapes = dict[str, tuple[int, int, int]]


def _stacked_shape(parameter: Tensor, model_count: int) -> tuple[int, int, int]:
    """Return (model, outputs, inputs) for a matrix, and (model, outputs, 1) for a vector."""
    inputs = parameter.shape[1] if parameter.ndim > 1 else 1
    return model_count, parameter.shape[0], inputs


def _pack(tensors_by_model: Sequence[Mapping[str, Tensor]], shapes: Shapes) -> Tensor:
    """Join the named tensors of all models in one flat buffer, ordered by name and then model."""
    return torch.cat([tensors[name].flatten() for name in shapes for tensors in tensors_by_model])


def _views(buffer: Tensor, shapes: Shapes) -> dict[str, Tensor]:
    """Cut a packed buffer into a stacked view for each name."""
    parts = buffer.split([math.prod(shape) for shape in shapes.values()])
    return {name: part.view(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
