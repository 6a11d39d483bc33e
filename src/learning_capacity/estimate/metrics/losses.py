"""The loss U: the mean of -log p(y | x), or of (y - f(x))²/2 for regression."""

import math

import numpy as np

from ...errors import InputError
from .base import Metric, Scored

# One floor for every dtype, under which a row costs at most 34.5 nats.
PROBABILITY_FLOOR = 1e-15
LARGEST_LOSS = -math.log(PROBABILITY_FLOOR)


def _floored_loss(scored: Scored) -> np.ndarray:
    return scored.mean_of(scored.data.task.losses(scored.outcome, cap=LARGEST_LOSS))


def _exact_loss(scored: Scored) -> np.ndarray:
    losses = scored.data.task.losses(scored.outcome, cap=math.inf)
    if np.isinf(losses).any():
        raise InputError(
            "A model gave the true class a probability of 0, so with no floor its loss is "
            "infinite. Set probability_floor to true."
        )
    return scored.mean_of(losses)


LOG_LOSS = Metric("loss", _floored_loss, "both", unit="nats")
EXACT_LOSS = Metric("loss", _exact_loss, "both", unit="nats")
