"""The scores of a regression. Each equals scikit-learn's."""

import math

import numpy as np

from ...errors import InputError
from .base import Metric, Scored


def _rmse(scored: Scored) -> np.ndarray:
    squares = scored.mean_of(scored.outcome.score**2)
    root = math.sqrt(squares.mean())
    return root + (squares - root**2) / (2 * root or 1)


def _mae(scored: Scored) -> np.ndarray:
    return scored.mean_of(np.abs(scored.outcome.score))


def _mape(scored: Scored) -> np.ndarray:
    if not scored.y.all():
        raise InputError("The MAPE divides by the target, which is 0 in some rows. Use mae.")
    return scored.mean_of(np.abs(scored.outcome.score / scored.y))


def _r2(scored: Scored) -> np.ndarray:
    spread = (scored.y - np.mean(scored.weights * scored.y)) ** 2
    return 1 - scored.ratio_of(scored.outcome.score**2, spread)


RMSE = Metric("RMSE", _rmse, "regression", family="root")
MAE = Metric("MAE", _mae, "regression", family="root")
R2 = Metric("R²", _r2, "regression", best=1.0, worst=-math.inf)
MAPE = Metric("MAPE", _mape, "regression", family="root")
