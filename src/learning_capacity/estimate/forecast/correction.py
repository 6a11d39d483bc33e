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
COEFFICIENTS = 17
_DOUBTS = [8, 9, 11, 15]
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


def agreed(features: np.ndarray, networks: Networks) -> np.ndarray:
    """The networks' mean for one curve. In a doubt only the size counts, and signs would cancel."""
    each = coefficients(features[None], networks)[:, 0]
    each[:, _DOUBTS] = np.abs(each[:, _DOUBTS])
    return each.mean(0)


def corrected(of: Any, t: Any, band: Any, units: Any, xp: Any = np) -> tuple[Any, Any, Any]:
    """The change in log U after t, and how far its interval reaches down and up.

    `of` holds the coefficients, and `band` the trend's change and its ends.
    """
    (change, low, high), (doubt, pace, slope, of_clues, floor, roughness) = band, units
    *bends, stretch, lower, lower_far, upper, upper_far, below, above = of[:10]
    start, start_doubt, by_pace, by_slope, by_clues, pace_doubt, to_floor = of[10:]
    soon, far = xp.tanh(t / 2), xp.tanh(t / 2) * 2 - 1.2
    # A curve that has not begun to fall has no pace. It may start to, but not at once.
    late = 0.5 * xp.tanh((t - 0.8).clip(0) / 1.1) ** 2
    shift = roughness * (
        stretch * change
        + doubt
        * sum(own * -xp.expm1(-decay * t) for own, decay in zip(bends, _DECAYS, strict=True))
        + (by_pace * pace + by_slope * slope + by_clues * of_clues) * -xp.expm1(-0.3 * t) / 0.3
        + to_floor * (floor < 0) * (floor * -xp.expm1(-t) - change)
        + xp.tanh(start) * late / 2
    )
    down = (change - low) * xp.exp(roughness * (lower + lower_far * far))
    down = down + roughness * (xp.abs(below) * doubt + xp.abs(pace_doubt) * pace) * soon
    down = down + late * 4 * xp.tanh(start_doubt / 2) ** 2
    up = (high - change) * xp.exp(roughness * (upper + upper_far * far))
    up = up + roughness * xp.abs(above) * doubt * soon
    # The trend may be right after all, unless the curve falls so steeply that it must slow.
    back = shift / (1 + (4 * shift) ** 2 * (shift > 0))
    down = xp.maximum(down, (change - low) / 3 + back)
    return change + shift, down, xp.maximum(up, (high - change) / 3 - back)
