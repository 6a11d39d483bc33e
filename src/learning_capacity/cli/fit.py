"""The command `fit`: from a curve that someone else measured to the advice."""

from pathlib import Path
from typing import Annotated

import typer


def fit(
    curve: Annotated[Path, typer.Argument(help="A table of n, loss and optionally stderr.")],
    forecast: Annotated[
        list[float] | None,
        typer.Option(
            metavar="N",
            help="Forecast the loss at N training rows. Can be repeated.  "
            "[default: 2 and 4 times the largest n]",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the plot and the report here.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
) -> None:
    """The capacity, forecast and advice for a learning curve that you already have."""
    import warnings

    from ..api import fit_curve
    from ..errors import CapacityWarning
    from ..report.content import Report
    from ..report.terminal import Terminal
    from ..tables.curve_file import read_curve

    terminal = Terminal(json)
    points = read_curve(curve)
    terminal.warn(points.warnings)
    with warnings.catch_warnings(action="ignore", category=CapacityWarning):  # the result has them
        result = fit_curve(points.n, points.loss, points.stderr)
    sizes = result.curve["n"]
    summary = [f"{curve.name}: {len(sizes)} sizes, from {sizes.min():,} to {sizes.max():,} rows."]
    notes = points.warnings + result.warnings
    report = Report(curve.name, summary, notes, [result], forecast_sizes=forecast or ())
    report.forecasts(result)  # refuses a bad N before anything is printed or written
    terminal.show_input(summary, result.warnings)
    page = None
    if out is not None:
        from ..report.folder import prepare_folder, write_folder

        prepare_folder(out, curve)
        page = write_folder(report, out)
    terminal.show_report(report, page)
