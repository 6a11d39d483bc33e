"""From a file of learning curves that someone else measured to a report."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from ..advice.prices import Prices
from ..errors import CapacityWarning, InputError
from ..estimate.forecast.forecaster import checked_size
from ..estimate.metrics import METRICS
from ..report.public import Report
from ..tables.curve_file import read_curves
from .fit_curve import fit_curve
from .listener import Listener


def advise_on_curves(
    path: Path,
    *,
    listener: Listener,
    prices: Prices,
    forecast: Sequence[float],
    metric: str | None,
    goal: float | None,
    threshold: float | None,
    n: str | None,
    value: str | None,
    by: str | None,
    encoding: str | None,
) -> Report:
    """Fit each curve of a file. The arguments are the options of `learning-capacity fit`."""
    prices.check_has_goal(goal)
    is_rising = METRICS[metric or "log_loss"].is_rising
    curves = read_curves(
        path, n=n, value=value, by=by, metric=metric, is_rising=is_rising, encoding=encoding
    )
    # The warnings and notes on the file as a whole come with its first curve.
    listener.warn(curves[0].warnings)
    results = {}
    fit_warnings = []
    for curve in curves:
        prefix = f"{curve.name}: " if len(curves) > 1 else ""
        try:
            with warnings.catch_warnings(action="ignore", category=CapacityWarning):
                result = fit_curve(
                    curve.n,
                    curve.loss,
                    curve.stderr,
                    name=curve.name,
                    metric=curve.metric,
                    goal=goal,
                    threshold=threshold,
                )
        except InputError as error:
            raise InputError(f"{prefix}{error}") from error
        results[curve.name] = result
        fit_warnings += [prefix + text for text in result.warnings]

    sizes = sorted({size for result in results.values() for size in result.scores["n"]})
    extent = f"{len(sizes):,} sizes, from {sizes[0]:,} to {sizes[-1]:,} rows"
    if len(curves) > 1:
        extent = f"{len(curves)} curves, {extent}"
    summary = [f"{path.name}: {extent}.", *curves[0].notes]
    listener.show_input(summary, summary, fit_warnings)
    return Report(
        source=path.name,
        summary=summary,
        warnings=curves[0].warnings + fit_warnings,
        results=results,
        forecast_sizes=[checked_size(size) for size in forecast],
        prices=prices,
        input_files=[path],
    )
