"""The metrics of a regression. `scored.outcome.score` holds the residuals.

A row's *part* in a metric is the metric's value plus that row's influence on it. The parts' mean is
the metric, and their scatter gives its interval.
"""

import math

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError
from .base import Metric, Scored


def _rmse(scored: Scored) -> np.ndarray:
    squares = scored.mean_of(scored.outcome.score**2)
    rmse = math.sqrt(squares.mean())
    return rmse + (squares - rmse**2) / (2 * rmse or 1)  # the delta method


def _mae(scored: Scored) -> np.ndarray:
    return scored.mean_of(np.abs(scored.outcome.score))


def _mape(scored: Scored) -> np.ndarray:
    return scored.mean_of(np.abs(scored.outcome.score / scored.y))


def _refuse_zero_targets(data: Dataset) -> None:
    if not data.y.all():
        raise InputError("The MAPE divides by the target, which is 0 in some rows. Use mae.")


def _r2(scored: Scored) -> np.ndarray:
    squared_deviations = (scored.y - np.mean(scored.weights * scored.y)) ** 2
    return 1 - scored.ratio_of(scored.outcome.score**2, squared_deviations)


RMSE = Metric("RMSE", _rmse, "regression", family="root")
MAE = Metric("MAE", _mae, "regression", family="root")
R2 = Metric("R²", _r2, "regression", best=1.0, worst=-math.inf)
MAPE = Metric("MAPE", _mape, "regression", family="root", check=_refuse_zero_targets)
