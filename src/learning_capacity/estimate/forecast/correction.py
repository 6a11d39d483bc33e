"""What real learning curves do that the trend does not foresee, as small networks learned it.

From a curve's `features` they give a few coefficients, which bend the trend's forecast and scale
each side of its interval. `python -m benchmarks.pilots.train` makes networks.npz.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

FILE = Path(__file__).with_name("networks.npz")
COEFFICIENTS = 12
_DECAYS = (2.0, 0.6, 0.15)
Networks = Sequence[np.ndarray]  # each layer's weights and then its biases, by network


@cache
def shipped() -> Networks:
    with np.load(FILE) as archive:
        return [archive[name].astype(float) for name in archive.files]


def coefficients(features: Any, networks: Networks, xp: Any = np) -> Any:
    """By network, curve and coefficient. `xp` is numpy, or torch in training."""
    values = features
    for layer in range(0, len(networks), 2):
        values = (values * (1 + xp.tanh(values)) / 2 if layer else values) @ networks[layer]
        values = values + networks[layer + 1]
    return values


def corrected(of: Any, t: Any, band: Any, unit: Any, xp: Any = np) -> tuple[Any, Any, Any]:
    """The change in log U after t, and how far its interval reaches down and up.

    `of` holds the coefficients, `band` the trend's change and its ends, and `unit` its doubt.
    """
    change, low, high = band
    bends = sum(of[i] * -xp.expm1(-decay * t) for i, decay in enumerate(_DECAYS))
    far = xp.tanh(t / 2) * 2 - 1.2
    down = (change - low) * xp.exp(of[4] + of[5] * far) + xp.abs(of[8]) * unit * xp.tanh(t / 2)
    up = (high - change) * xp.exp(of[6] + of[7] * far) + xp.abs(of[9]) * unit * xp.tanh(t / 2)
    # A curve that has not begun to fall gives the trend no doubt to count in.
    late = xp.tanh(t / 3) ** 2 * 0.3
    start, doubt = late * of[10] * xp.abs(of[10]), late * of[11] ** 2
    return change * (1 + of[3]) + unit * bends + start, down + doubt, up
