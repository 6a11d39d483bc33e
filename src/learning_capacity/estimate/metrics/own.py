"""A user's own function as a metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ...errors import InputError


@dataclass(frozen=True)
class OwnMetric:
    """What `own_metric` returns."""

    function: Callable[..., float]
    best: float
    worst: float
    name: str


def own_metric(
    function: Callable[..., float], *, best: float, worst: float, name: str | None = None
) -> OwnMetric:
    """Make a metric of your own function, by stating its range.

    Parameters
    ----------
    function : callable
        A function of `(y_true, y_pred)` that returns one number. It must be a mean or a ratio,
        and not a sum that grows with the number of rows.
    best : float
        Its value for perfect predictions.
    worst : float
        The other end of its range. It may be infinite, on either side.
    name : str, optional
        Its name in the outputs. By default it is the function's.

    Returns
    -------
    OwnMetric
        An object to pass as `metric`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from learning_capacity import estimate_capacity, own_metric
    >>> def within_50(y_true, y_pred):
    ...     return np.mean(np.abs(y_true - y_pred) < 50)
    >>> metric = own_metric(within_50, best=1, worst=0)
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = estimate_capacity(Ridge(0.1), X, y, metric=metric, replicates=5, n_jobs=1)
    >>> round(result.metric().measured.value, 1)
    0.6
    """
    are_numbers = isinstance(best, Real) and isinstance(worst, Real)
    if not (callable(function) and are_numbers and math.isfinite(best) and abs(best - worst) > 0):
        raise InputError("own_metric takes a function, a finite `best`, and another `worst`.")
    return OwnMetric(function, float(best), float(worst), name or function_name(function))


def function_name(function: Any) -> str:
    """Name a function for the outputs, with the keywords of a `functools.partial`."""
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", type(function).__name__)
    if name == "<lambda>":
        name = "metric"
    keywords = [f"{key}={value!r}" for key, value in getattr(function, "keywords", {}).items()]
    return ", ".join([name, *keywords])
