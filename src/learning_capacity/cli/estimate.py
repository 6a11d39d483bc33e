"""The command `estimate`: from a table to the advice."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_MODELS = ("linear", "forest")


def estimate(
    table: Annotated[Path, typer.Argument(help="CSV or TSV (also gzipped), Parquet or xlsx.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="linear, forest, boosting, knn, mlp or module:factory. Repeat it to compare "
            "models.  [default: linear and forest]",
        ),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Rows that share a value (a patient) stay together."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Not a feature. Can be repeated.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="classification|regression", help="Inferred if it is not given."),
    ] = None,
    replicates: Annotated[
        int,
        typer.Option(min=1, max=10_000, metavar="R", help="Each holds out a fifth of the rows."),
    ] = 10,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Of splits and models.")] = 0,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the report, and for finished models' losses.")
    ] = Path("capacity-report"),
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
) -> None:
    """Would more rows help? Measure the learning curves of models on your table."""
    from ..report.folder import prepare_folder, write_folder
    from ..report.terminal import Terminal
    from ..tables.user_table import load_table
    from .measure import build_models, measure

    terminal = Terminal(json)
    data = load_table(table, target, groups=groups, drop=drop or (), task=task)
    models = build_models(model or DEFAULT_MODELS, data)
    terminal.show_input(data.summary, data.warnings)
    prepare_folder(out, table)
    try:
        report = measure(table, data, models, replicates, seed, out / "store", terminal)
        page = write_folder(report, out)
    except KeyboardInterrupt:
        terminal.status(f"\nStopped. Finished models are kept in {out}; the same command resumes.")
        raise typer.Exit(130) from None
    terminal.show_report(report, page)
