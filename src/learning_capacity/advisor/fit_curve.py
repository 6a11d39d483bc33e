"""`fit_curve`: the result for a learning curve that someone else measured."""

import warnings

from numpy.typing import ArrayLike

from ..errors import CapacityWarning
from ..estimate.given_curve import check_range, refuse_scores, tidy_curve
from ..estimate.metrics import METRICS
from ..report.public import CapacityResult
from ..results.record import CurveRecord


def fit_curve(
    n: ArrayLike,
    loss: ArrayLike,
    stderr: ArrayLike | None = None,
    *,
    name: str = "curve",
    metric: str | None = None,
    goal: float | None = None,
    threshold: float | None = None,
) -> CapacityResult:
    """Get the capacity, the forecast and the advice for a learning curve that you already have.

    Parameters
    ----------
    n : array-like
        The numbers of training rows. They may be unsorted or repeated, and at least 3 must differ.
    loss : array-like
        The held-out log-loss at each, or the values of `metric`.
    stderr : float or array-like, optional
        Their standard errors. Without them, the noise is inferred from the curve's roughness.
    name : str
        The curve's name in plots and comparisons.
    metric : str, optional
        The name of the metric that `loss` holds. With another than the log-loss there is no
        capacity, so use `result.metric()`. Without one, a curve that rises as a score does is
        refused.
    goal : float, optional
        A value of that metric to reach.
    threshold : float, optional
        The least gain in the metric that is worth doubling the data for.

    Returns
    -------
    CapacityResult

    Examples
    --------
    >>> from learning_capacity import fit_curve
    >>> n = [100, 200, 400, 800, 1600]
    >>> result = fit_curve(n, [0.3 + 12 / rows for rows in n], stderr=1e-5)
    >>> result.curve["capacity"].round(1).tolist()
    [12.0, 12.0, 12.0, 12.0, 12.0]
    >>> result.regime
    'flat'
    """
    scale = METRICS[metric or "log_loss"]
    curve = tidy_curve(n, loss, stderr)
    if metric is None:
        refuse_scores(curve.values, name=str(getattr(loss, "name", "")))
    elif metric != "log_loss":  # that of a density may be negative
        check_range(curve.values, scale)
    result = CapacityResult(
        name=name,
        warnings=curve.warnings,
        record=CurveRecord.of_curve(curve.n, curve.values, curve.stderr, metric or "log_loss"),
        goal=None if goal is None else scale.checked_goal(goal),
        threshold=None if threshold is None else scale.checked_threshold(threshold),
    )
    for text in result.warnings:
        warnings.warn(text, CapacityWarning, stacklevel=2)
    return result
