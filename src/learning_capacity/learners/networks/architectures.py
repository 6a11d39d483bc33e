"""The paper's architectures. `shape` is that of one image: (channels, height, width)."""

import math
from collections.abc import Sequence

from torch import Tensor, nn


def fully_connected(
    inputs: int, hidden: Sequence[int], outputs: int, batch_norm: bool = True
) -> nn.Sequential:
    """Return a ReLU network with hidden layers of these widths."""
    layers: list[nn.Module] = [nn.Flatten()]
    for width in hidden:
        layers.append(nn.Linear(inputs, width))
        if batch_norm:
            layers.append(nn.BatchNorm1d(width))
        layers.append(nn.ReLU())
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def lenet(shape: Sequence[int], outputs: int) -> nn.Sequential:
    """Return LeNet-5, with tanh and average pooling."""
    channels, *sides = shape
    # Each of the two convolutions takes 4 pixels off a side, and each pooling halves it.
    pixels = math.prod(((side - 4) // 2 - 4) // 2 for side in sides)
    return nn.Sequential(
        nn.Conv2d(channels, 6, 5),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * pixels, 120),
        nn.Tanh(),
        nn.Linear(120, 84),
        nn.Tanh(),
        nn.Linear(84, outputs),
    )


def allcnn(shape: Sequence[int], outputs: int) -> nn.Sequential:
    """Return the all-convolutional network, which ends in a mean over the pixels."""
    channels = shape[0]
    layers: list[nn.Module] = []
    widths_kernels_strides = [(64, 3, 1), (64, 3, 2), (128, 3, 1), (128, 3, 2), (outputs, 1, 1)]
    for width, kernel, stride in widths_kernels_strides:
        convolution = nn.Conv2d(channels, width, kernel, stride, padding=kernel // 2)
        layers += [convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(width)]
        channels = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class _PreActivationBlock(nn.Module):
    """A residual block whose two branches both start after BatchNorm and ReLU."""

    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(*_norm_and_relu(channels))
        self.residual = nn.Sequential(
            nn.Conv2d(channels, width, 3, stride, padding=1, bias=False),
            *_norm_and_relu(width),
            nn.Conv2d(width, width, 3, padding=1, bias=False),
        )
        self.shortcut = nn.Conv2d(channels, width, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.activate(x)
        return self.residual(x) + self.shortcut(x)


def _norm_and_relu(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels, affine=False), nn.ReLU(inplace=True)]


def wide_resnet(shape: Sequence[int], outputs: int) -> nn.Sequential:
    """Return a Wide-ResNet of depth 10 and widening factor 8, on a stem of 4 channels."""
    return nn.Sequential(
        nn.Conv2d(shape[0], 4, 3, padding=1, bias=False),
        _PreActivationBlock(4, 32, 1),
        _PreActivationBlock(32, 64, 2),
        _PreActivationBlock(64, 128, 2),
        *_norm_and_relu(128),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, outputs),
    )
