"""The command `estimate`: the options of `advise`, and its report in the terminal."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..processes import quick_imports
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
    seconds,
)

# The usual status of a process that was stopped by Ctrl-C.
_INTERRUPTED = 130


def estimate(
    context: typer.Context,
    table: Annotated[
        Path,
        Argument(
            help="A CSV or TSV file (also gzipped), a Parquet or Excel file, or a folder that has "
            "a subfolder of images for each class."
        ),
    ],
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    metric: Metric = None,
    goal: Goal = None,
    cost_per_row: CostPerRow = None,
    max_cost: MaxCost = None,
    goal_value: GoalValue = None,
    threshold: Threshold = None,
    forecast: Forecast = None,
    pos_label: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="Of two classes, the one that F1, recall and precision are about.  "
            "[default: 1, true or yes; else the rarer]",
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also give a learning curve for each value of this column."),
    ] = None,
    pool: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Unlabelled rows, from which the next ones to label are chosen.  "
            "[default: the table's rows without a target]",
        ),
    ] = None,
    batch: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Choose N rows to label, whatever the decision is."),
    ] = None,
    trust_labels: Annotated[
        bool, Option("--trust-labels", help="Never ask for a check of the labels.")
    ] = False,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A model to measure: linear, boosting, mlp, extra-trees, forest, knn, or your "
            "own as module:factory. Repeat it to compare models.  "
            "[default: those of the first four that suit the data]",
        ),
    ] = None,
    command: Annotated[
        list[str] | None,
        Option(
            metavar="WORDS",
            help="A program to measure as a model, such as "
            "'Rscript fit.R {train} {test} {out} {seed}'. Can be repeated.",
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(parser=seconds, metavar="TIME", help="The time limit for one run of a --command."),
    ] = None,
    embed: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The pretrained encoder for texts or images: a name on the Hugging Face Hub, "
            "a local folder, or none.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        Option(
            metavar="classification|regression",
            help="Whether the target is a class or a quantity.  [default: inferred]",
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Do not use this column as a feature. Can be repeated."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Use this column as a feature, even if it looks like an id or a leak. "
            "Can be repeated.",
        ),
    ] = None,
    blank: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Read this text, such as -999, as a missing value."),
    ] = None,
    encoding: Encoding = None,
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score every model on the rows of this file."),
    ] = None,
    groups: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Keep rows that share a value, such as a patient's id, on one side of each split.",
        ),
    ] = None,
    order: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A column of times. Models are scored only on later rows."),
    ] = None,
    independent: Annotated[
        bool,
        Option(
            "--independent",
            help="Split single rows at random, even if there are duplicates, repeated ids or a "
            "drift in time.",
        ),
    ] = False,
    weight: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A column of weights, for training and for the scores."),
    ] = None,
    weight_scores_only: Annotated[
        bool, Option("--weight-scores-only", help="Use the weights in the scores alone.")
    ] = False,
    replicates: Annotated[
        int | None,
        Option(
            min=1,
            max=10_000,
            metavar="R",
            help="How often to measure each curve, each time with another held-out fifth of the "
            "rows.  [default: 10 for a small table, down to 1 for a huge one]",
        ),
    ] = None,
    trainings: Annotated[
        int | None,
        Option(
            min=4,
            max=10_000,
            metavar="T",
            help="For a costly model: train it at most T times, at the most telling sizes.",
        ),
    ] = None,
    rtol: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Add replicates until the learning capacity is known to this share, such as 0.2.",
        ),
    ] = None,
    max_rows: Annotated[
        int | None, Option(min=32, metavar="N", help="Train no model on more than N rows.")
    ] = None,
    budget: Annotated[
        float | None,
        Option(
            parser=seconds,
            metavar="TIME",
            help="Stop after about this long, such as 90s, 10m or 2h.",
        ),
    ] = None,
    export: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Write the trainings here, for you to run anywhere. The same command later reads "
            "their results.",
        ),
    ] = None,
    ids_only: Annotated[
        bool, Option("--ids-only", help="Export the rows' positions, and not the rows.")
    ] = False,
    profile: Annotated[
        str | None,
        Option(metavar="NAME", help="Train on a cluster: slurm, or a Snakemake profile's folder."),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML file with the cluster's settings.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, metavar="S", help="Random seed for the splits and the models.")
    ] = 0,
    jobs: Annotated[
        int | None,
        Option(min=1, max=4096, metavar="J", help="The number of cores to use.  [default: all]"),
    ] = None,
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the report. It also keeps the finished models' predictions, "
            "which a later run reuses.",
        ),
    ] = Path("capacity-report"),
    details: Details = False,
    json: AsJson = False,
) -> None:
    """Would more rows help? Measure the learning curves of several models on your table."""
    with quick_imports():
        from ..learners.workers import start_workers

        # Workers get ready while the table is read, but only where they are sure to be needed.
        may_not_need_workers = model or command or export or profile or out.exists()
        if not may_not_need_workers:
            start_workers(jobs)

        from ..advisor.advise import Stopped, advise
        from .terminal import Terminal

    terminal = Terminal(json, details)
    # Every other option has the name of an argument of `advise`.
    options = {
        name: value
        for name, value in context.params.items()
        if name not in ("table", "jobs", "details", "json")
    }
    try:
        with terminal.heartbeat.beating():
            report = advise(table, n_jobs=jobs, progress=terminal, **options)
    except Stopped as stop:
        if stop.report:
            terminal.show_report(stop.report)
        terminal.status(f"\nStopped. Finished models are kept in {out}; the same command resumes.")
        raise typer.Exit(_INTERRUPTED) from None
    terminal.show_report(report)
