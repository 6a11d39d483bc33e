"""The command `fit`: from a curve that someone else measured to the advice."""

from pathlib import Path
from typing import Annotated

import typer

from .estimate import CostPerRow, Encoding, Forecast, Goal, MaxCost, Metric, Threshold


def fit(
    curve: Annotated[Path, typer.Argument(help="A table of n, loss and optionally stderr.")],
    forecast: Forecast = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the plot and the report here.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
    metric: Metric = None,
    goal: Goal = None,
    cost_per_row: CostPerRow = None,
    max_cost: MaxCost = None,
    threshold: Threshold = None,
    n: Annotated[str | None, typer.Option(metavar="COLUMN", help="The training sizes.")] = None,
    value: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The losses or scores.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Which curve a row belongs to.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """The capacity, forecast and advice for a learning curve that you already have."""
    import warnings

    from ..api import fit_curve
    from ..errors import CapacityWarning, InputError
    from ..estimate.forecast.forecaster import checked_size
    from ..estimate.metrics import METRICS
    from ..report.content import Report
    from ..report.terminal import Terminal
    from ..results.plan import Prices
    from ..tables.curve_file import read_curves

    terminal, prices = Terminal(json), Prices(cost_per_row, max_cost)
    is_rising = METRICS[metric or "log_loss"].is_rising
    curves = read_curves(
        curve, n=n, value=value, by=by, metric=metric, is_rising=is_rising, encoding=encoding
    )
    terminal.warn(curves[0].warnings)
    results, fit_warnings = [], []
    for own in curves:
        whose = f"{own.name}: " if len(curves) > 1 else ""
        try:
            with warnings.catch_warnings(action="ignore", category=CapacityWarning):
                result = fit_curve(
                    own.n,
                    own.loss,
                    own.stderr,
                    name=own.name,
                    metric=own.metric,
                    goal=goal,
                    threshold=threshold,
                )
        except InputError as error:
            raise InputError(f"{whose}{error}") from error
        results.append(result)
        fit_warnings += [whose + warning for warning in result.warnings]
    sizes = sorted({size for result in results for size in result.scores["n"]})
    several = f"{len(curves)} curves, " if len(curves) > 1 else ""
    summary = [
        f"{curve.name}: {several}{len(sizes):,} sizes, from {sizes[0]:,} to {sizes[-1]:,} rows.",
        *curves[0].notes,
    ]
    report = Report(
        curve.name,
        summary,
        curves[0].warnings + fit_warnings,
        results,
        forecast_sizes=[*map(checked_size, forecast or ())],
        prices=prices,
    )
    terminal.show_input(summary, fit_warnings)
    page = None
    if out is not None:
        from ..report.folder import with_checks, write_folder

        report = with_checks(report, out)
        page = write_folder(report, out, curve)
    terminal.show_report(report, page)
