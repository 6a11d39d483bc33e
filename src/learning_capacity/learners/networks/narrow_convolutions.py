"""A faster CPU forward pass for chains of narrow convolutions, such as LeNet.

With a handful of channels, neither of PyTorch's image layouts fills a vector register. Here the
batch is the innermost axis, (H, C, W, B), so that every copy, pool and activation runs over long
contiguous rows and a convolution is one cache-sized matrix product per row of pixels.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_MAX_PATCH = 200  # past this many weights per filter, the library's convolutions win


class _Convolution(torch.autograd.Function):
    """Only the sideways shifts are copied; the vertical ones are overlapping views of them."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        filters, _, tall, wide = weight.shape
        shifted = x.unfold(2, wide, 1).permute(0, 1, 4, 2, 3).contiguous().flatten(3).flatten(1, 2)
        height = len(x) - tall + 1
        shape = (height, tall * shifted.shape[1], shifted.shape[2])
        patches = shifted.as_strided(shape, (shifted[0].numel(), shifted.shape[2], 1))
        context.save_for_backward(patches, weight)
        context.input_shape = x.shape
        matrix = weight.transpose(1, 2).flatten(1)
        out = torch.bmm(matrix.expand(height, -1, -1), patches).add_(bias[:, None])
        return out.view(height, filters, -1, x.shape[3])

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        patches, weight = context.saved_tensors
        filters, channels, tall, wide = weight.shape
        height, _, width, batch = grad.shape
        grad = grad.flatten(2)
        grad_x = None
        if context.needs_input_grad[0]:
            shifted = grad.new_zeros(height + tall - 1, channels * wide, width * batch)
            for i, part in enumerate(weight.permute(2, 1, 3, 0).flatten(1, 2).contiguous()):
                shifted[i : i + height].baddbmm_(part.expand(height, -1, -1), grad)
            grad_x = grad.new_zeros(context.input_shape)
            for j, part in enumerate(shifted.view(-1, channels, wide, width, batch).unbind(2)):
                grad_x[:, :, j : j + width].add_(part)
        grad_weight = torch.bmm(grad, patches.mT).sum(0).view(filters, tall, channels, wide)
        return grad_x, grad_weight.transpose(1, 2), grad.sum(2).sum(0)


class _TanhThenPool(torch.autograd.Function):
    """A 2×2 average of tanh(z) = 2 sigmoid(2z) - 1; the sigmoid is the cheaper kernel."""

    @staticmethod
    def forward(context: Any, z: Tensor) -> Tensor:
        height, channels, width, batch = z.shape
        sigmoid = (z * 2).sigmoid_().view(height // 2, 2, channels, width // 2, 2, batch)
        context.save_for_backward(sigmoid)
        rows = sigmoid[:, 0] + sigmoid[:, 1]
        return (rows[:, :, :, 0] + rows[:, :, :, 1]).mul_(0.5).sub_(1)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> Tensor:
        (sigmoid,) = context.saved_tensors
        slope = torch.addcmul(sigmoid, sigmoid, sigmoid, value=-1)
        return slope.mul_(grad.contiguous()[:, None, :, :, None]).flatten(3, 4).flatten(0, 1)


def narrow_forward(module: nn.Module, x: Tensor) -> Callable[[Tensor], Tensor] | None:
    """An equivalent of `module` for batches like `x`, or None if it is not such a chain."""
    if type(module) is not nn.Sequential or x.ndim != 4 or x.device.type != "cpu":
        return None
    layers, sides = list(module), list(x.shape[2:])
    convolutions: list[Any] = []
    while len(layers) > 3 and _is_stage(*layers[:3]):
        convolutions.append(layers[0])
        sides = [side - k + 1 for side, k in zip(sides, convolutions[-1].kernel_size, strict=True)]
        if any(side % 2 for side in sides):
            return None
        layers, sides = layers[3:], [side // 2 for side in sides]
    if not convolutions:
        return None
    rest = nn.Sequential(*layers)

    def forward(x: Tensor) -> Tensor:
        x = x.permute(2, 1, 3, 0).contiguous()
        for convolution in convolutions:
            x = _TanhThenPool.apply(_Convolution.apply(x, convolution.weight, convolution.bias))
        return rest(x.permute(3, 1, 0, 2).contiguous())

    return forward


def _is_stage(conv: nn.Module, activation: nn.Module, pool: nn.Module) -> bool:
    return (
        type(conv) is nn.Conv2d
        and (conv.stride, conv.padding, conv.dilation, conv.groups) == ((1, 1), (0, 0), (1, 1), 1)
        and conv.bias is not None
        and conv.weight[0].numel() <= _MAX_PATCH
        and type(activation) is nn.Tanh
        and type(pool) is nn.AvgPool2d
        and (pool.kernel_size, pool.stride, pool.padding, pool.divisor_override) == (2, 2, 0, None)
    )
