"""The command `fit`: the advice for learning curves that someone else measured."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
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
    size: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column of model sizes. With it, a law in both size and data is fitted.",
        ),
    ] = None,
    form: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="With --size, the law's form: tempered, additive or coupled.  [default: tempered]",
        ),
    ] = None,
    cost_per_flop: Annotated[
        float | None,
        Option(metavar="AMOUNT", help="With --size, what one floating-point operation costs."),
    ] = None,
    rows_in_hand: Annotated[
        float | None,
        Option(metavar="N", help="With --size, the rows that you have, which cost nothing."),
    ] = None,
    max_rows: Annotated[
        float | None, Option(metavar="N", help="With --size, the most data that exists.")
    ] = None,
    epochs: Annotated[
        float | None,
        Option(
            metavar="E", help="With --size, how often a run passes over its rows.  [default: 1]"
        ),
    ] = None,
    encoding: Encoding = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the report and its plots to this folder.")
    ] = None,
    details: Details = False,
    json: AsJson = False,
) -> None:
    """Get the forecast and the advice for a learning curve that you already have."""
    from .terminal import Terminal

    terminal = Terminal(json, details)
    columns = {"n": n, "value": value, "by": by, "metric": metric, "encoding": encoding}
    law_options = _given(
        cost_per_flop=cost_per_flop, rows_in_hand=rows_in_hand, max_rows=max_rows, epochs=epochs
    )
    # Without model sizes, each curve is forecast alone. With them, one law fits all the runs.
    if size is None:
        from ..advice.prices import Prices
        from ..advisor.curve_file import advise_on_curves

        _refuse(law_options | _given(form=form), "needs --size, the column of model sizes")
        report = advise_on_curves(
            curve,
            listener=terminal,
            prices=Prices(cost_per_row, max_cost, goal_value),
            forecast=forecast or (),
            goal=goal,
            threshold=threshold,
            **columns,
        )
        terminal.show_report(report.written_to(out) if out else report)
        return

    from ..advisor.runs_file import advise_on_runs
    from ..estimate.metrics import METRICS
    from ..tables.runs_file import read_runs

    _refuse(_given(goal_value=goal_value, threshold=threshold), "does not go with --size")
    laws = advise_on_runs(
        curve,
        read_runs(curve, size=size, is_rising=METRICS[metric or "log_loss"].is_rising, **columns),
        listener=terminal,
        form=form or "tempered",
        forecast=forecast or (),
        plan_options=law_options | _given(goal=goal, max_cost=max_cost, cost_per_row=cost_per_row),
    )
    if out:
        laws.write(out)
    terminal.show_laws(laws)
    if out:
        terminal.status(f"\nThe plots are in {out}.")


def _given(**options: object) -> dict[str, object]:
    """Return the options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


def _refuse(options: dict[str, object], reason: str) -> None:
    """Refuse the first of these options, if there is any, by its name on the command line."""
    if options:
        option = next(iter(options)).replace("_", "-")
        raise InputError(f"--{option} {reason}.")
