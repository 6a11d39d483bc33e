"""The command `fit`: the advice for learning curves that someone else measured."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import (
    AsJson,
    CostPerRow,
    Details,
    Encoding,
    Forecast,
    Goal,
    GoalValue,
    MaxCost,
    Metric,
    Threshold,
)


def fit(
    curve: Annotated[
        Path,
        Argument(help="A table of training sizes, their losses or scores, and optionally errors."),
    ],
    metric: Metric = None,
    goal: Goal = None,
    cost_per_row: CostPerRow = None,
    max_cost: MaxCost = None,
    goal_value: GoalValue = None,
    threshold: Threshold = None,
    forecast: Forecast = None,
    n: Annotated[str | None, Option(metavar="COLUMN", help="The column of training sizes.")] = None,
    value: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of losses or scores.")
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column that says which curve a row belongs to."),
    ] = None,
    encoding: Encoding = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the report and its plots to this folder.")
    ] = None,
    details: Details = False,
    json: AsJson = False,
) -> None:
    """Get the forecast and the advice for a learning curve that you already have."""
    from ..advice.prices import Prices
    from ..advisor.curve_file import advise_on_curves
    from .terminal import Terminal

    terminal = Terminal(json, details)
    report = advise_on_curves(
        curve,
        listener=terminal,
        prices=Prices(cost_per_row, max_cost, goal_value),
        forecast=forecast or (),
        metric=metric,
        goal=goal,
        threshold=threshold,
        n=n,
        value=value,
        by=by,
        encoding=encoding,
    )
    terminal.show_report(report.written_to(out) if out else report)
