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
COEFFICIENTS = 16
_DECAYS = (2.0, 0.6, 0.15)
Networks = Sequence[np.ndarray]  # by network: a linear part, then each layer's weights and biases


@cache
def shipped() -> Networks:
    with np.load(FILE) as archive:
        return [archive[name].astype(float) for name in archive.files]


def coefficients(features: Any, networks: Networks, xp: Any = np) -> Any:
    """By network, curve and coefficient. `xp` is numpy, or torch in training."""
    values = features
    for weights, biases in zip(networks[1:-2:2], networks[2:-2:2], strict=True):
        values = values @ weights + biases
        values = values * (1 + xp.tanh(values)) / 2
    return features @ networks[0] + values @ networks[-2] + networks[-1]


def corrected(of: Any, t: Any, band: Any, units: Any, xp: Any = np) -> tuple[Any, Any, Any]:
    """The change in log U after t, and how far its interval reaches down and up.

    `of` holds the coefficients, and `band` the trend's change and its ends.
    """
    (change, low, high), (doubt, pace, slope, of_clues, roughness) = band, units
    bends = sum(of[i] * -xp.expm1(-decay * t) for i, decay in enumerate(_DECAYS))
    going_on = (of[12] * pace + of[13] * slope + of[14] * of_clues) * -xp.expm1(-0.3 * t) / 0.3
    far, soon = xp.tanh(t / 2) * 2 - 1.2, xp.tanh(t / 2)
    down = (change - low) * xp.exp(roughness * (of[4] + of[5] * far)) + xp.abs(of[8]) * doubt * soon
    up = (high - change) * xp.exp(roughness * (of[6] + of[7] * far)) + xp.abs(of[9]) * doubt * soon
    # A curve that has not begun to fall has no doubt and no pace to count in.
    late = 0.3 * xp.tanh(t / 3) ** 2
    shift = roughness * (change * of[3] + doubt * bends + going_on + late * of[10] * xp.abs(of[10]))
    down = down + late * of[11] ** 2 + xp.abs(of[15]) * pace * soon
    # The trend may be right after all, unless the curve falls so steeply that it must slow.
    back = shift / (1 + (4 * shift) ** 2 * (shift > 0))
    down, up = (
        xp.maximum(down, (change - low) / 3 + back),
        xp.maximum(up, (high - change) / 3 - back),
    )
    return change + shift, down, up
