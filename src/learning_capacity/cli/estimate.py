"""The command `estimate`: from a table to the advice."""

import re
import time
from pathlib import Path
from typing import Annotated

import typer

Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="log_loss, calibrated_loss, brier, accuracy, error_rate, balanced_accuracy, f1, "
        "recall, precision, mcc, roc_auc, average_precision, rmse, mae, mape or r2. estimate also "
        "takes the name of any scikit-learn scorer.",
    ),
]
Goal = Annotated[
    float | None,
    typer.Option(metavar="VALUE", help="Plan the rows to buy for this value of the metric."),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="GAIN",
        help="The least gain in the metric that is worth doubling the data for.  "
        "[default: 1% of the way to its best value]",
    ),
]
Forecast = Annotated[
    list[float] | None,
    typer.Option(
        metavar="N", help="Forecast at N rows. Can be repeated.  [default: 2 and 4 times]"
    ),
]
CostPerRow = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="What one more row costs, in any currency.")
]
MaxCost = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="The most to spend on new rows.")
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of the file, such as cp1250.  [default: detected]"),
]


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|)", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter(f"{text!r} is not a time. Write it as 90s, 10m or 2h.")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


def estimate(
    table: Annotated[
        Path,
        typer.Argument(
            help="CSV or TSV (also gzipped), Parquet, xlsx, or a folder with one per class."
        ),
    ],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="linear, forest, boosting, knn, mlp or module:factory. Repeat it to compare "
            "models.  [default: linear, forest and boosting; for texts or pictures, linear]",
        ),
    ] = None,
    embed: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="The pretrained encoder for texts or pictures: a name on the Hugging Face Hub, "
            "a local folder, or none.",
        ),
    ] = None,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Score every model on the rows of this file."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give a curve for each of its values.")
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Rows that share a value (a patient) stay together."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Not a feature. Can be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A feature, though it looks like an id or a leak."),
    ] = None,
    independent: Annotated[
        bool,
        typer.Option("--independent", help="Split single rows, despite copies, ids or a drift."),
    ] = False,
    blank: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="It means no value, in any column.")
    ] = None,
    encoding: Encoding = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="classification|regression", help="Inferred if it is not given."),
    ] = None,
    replicates: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            metavar="R",
            help="Each holds out a fifth of the rows.  [default: 10]",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Of splits and models.")] = 0,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the report, and for finished models' losses.")
    ] = Path("capacity-report"),
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
    metric: Metric = None,
    goal: Goal = None,
    cost_per_row: CostPerRow = None,
    max_cost: MaxCost = None,
    forecast: Forecast = None,
    threshold: Threshold = None,
    pos_label: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help=(
                "Of two classes, the one that F1 and average precision are about.  [default: "
                "1, true or yes; else the rarer]"
            ),
        ),
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Times: models are scored only on later rows."),
    ] = None,
    weight: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Each row's weight, in training and in the scores."),
    ] = None,
    weight_scores_only: Annotated[
        bool, typer.Option("--weight-scores-only", help="Train without the weights.")
    ] = False,
    max_rows: Annotated[
        int | None, typer.Option(min=32, metavar="N", help="The largest training size.")
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            parser=seconds,
            metavar="TIME",
            help="Stop after about this long, such as 90s, 10m or 2h.",
        ),
    ] = None,
    rtol: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Add replicates until C is known to this share."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=4096, metavar="J", help="Cores to use.  [default: all]")
    ] = None,
    command: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORDS",
            help="A program as a model, such as 'Rscript fit.R {train} {test} {out} {seed}'.",
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(parser=seconds, metavar="TIME", help="For one run of a --command."),
    ] = None,
) -> None:
    """Would more rows help? Measure the learning curves of models on your table."""
    started = time.monotonic()
    from ..data.own_files import dataset_of
    from ..errors import InputError
    from ..estimate.forecast.forecaster import checked_size
    from ..learners.scikit.traits import is_semi_supervised
    from ..measure.rounds import Schedule
    from ..protocols.forward import FEWEST_WINDOWS
    from ..report.content import Report
    from ..report.folder import (
        COMPARISON,
        FILES,
        PAGE,
        SEGMENTS,
        prepare_folder,
        with_checks,
        write_folder,
    )
    from ..report.terminal import Terminal
    from ..results.estimation import Question
    from ..results.plan import Prices
    from ..results.segments import checked_segments
    from ..tables.user_table import load_table
    from .measure import Measuring, printing_to_stderr
    from .models import Embedding, build_models, default_names

    terminal, prices = Terminal(json), Prices(cost_per_row, max_cost)
    sizes = [*map(checked_size, forecast or ())]
    data = load_table(
        table,
        target,
        groups=groups,
        drop=drop or (),
        task=task,
        order=order,
        weight=weight,
        keep=keep or (),
        blank=blank or (),
        encoding=encoding,
        independent=independent,
        test=test,
        by=by,
    )
    if data.segments is not None:
        checked_segments(data.segments, len(data.target))
    are_default = not (model or command)
    races = are_default and not (replicates or rtol or budget) and data.order is None
    replicates = replicates or Schedule.replicates
    if data.drifts_with:
        if rtol or threshold:
            raise InputError(
                f"The target drifts with {data.drifts_with!r}, so models are scored on later rows, "
                "which takes no --rtol and no --threshold. Leave that out, or pass --independent."
            )
        replicates = max(replicates, FEWEST_WINDOWS)
    with printing_to_stderr():
        names = default_names(data) if are_default else model or ()
        models = build_models(names, data, command or (), timeout)
    rows = dataset_of(
        data, independent, weight_scores_only, all(map(is_semi_supervised, models.values()))
    )
    protocol = "halving" if data.order is None else "forward"
    schedule = Schedule(
        protocol,
        replicates,
        rtol,
        seed=seed,
        pos_label=pos_label,
        max_rows=max_rows,
        budget=budget,
        started=started,
    )
    question = Question(metric, goal, threshold).settled(rows, schedule, [*models.values()])
    is_wanted = embed.lower() != "none" if embed else are_default
    if embed and is_wanted and not (data.texts or data.images):
        raise InputError("--embed is for free text and for pictures, and the table has neither.")
    embedding = None
    if is_wanted and (data.texts or data.images):
        embedding = Embedding(data, embed, out / "vectors", terminal)
    several = len(models) > 1 or embedding is not None
    terminal.show_input(data.summary + rows.splitting, data.warnings)
    unwritten = [*([] if several else [COMPARISON]), *([] if by else SEGMENTS)]
    prepare_folder(out, [name for name in FILES if name not in unwritten], table, test)
    about = Report(
        table.absolute().name, data.summary, data.warnings, [], "", sizes, rows.splitting, prices
    )
    work = Measuring(about, data, rows, question, schedule, jobs, out / "store", terminal)
    try:
        work.run(models, embedding, races and several)
        report = with_checks(work.report(), out)
        page = write_folder(report, out, table)
    except KeyboardInterrupt:
        if work.results:
            place = out / "unfinished" if (out / PAGE).exists() else out  # a whole report stays
            terminal.show_report(report := work.report(), write_folder(report, place, table))
        terminal.status(f"\nStopped. Finished models are kept in {out}; the same command resumes.")
        raise typer.Exit(130) from None
    terminal.show_report(report, page)
