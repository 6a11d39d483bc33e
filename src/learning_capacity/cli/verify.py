"""The command `verify`, which retrains some models of a record, a folder of finished results.

U is a curve's mean held-out loss at each size, which must follow from its single models' losses.
"""

from collections import defaultdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import seconds

if TYPE_CHECKING:
    from ..workflow.record.agreement import Differences
    from ..workflow.record.verify import Verification

_MOST_NAMES_LISTED = 6
# Both are by `Verification.agrees`.
_EXIT_STATUS = {True: 0, False: 1, None: 2}
_VERDICT = {True: "The record agrees", False: "The record DIFFERS", None: "No model could be run"}


def verify(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="A folder of recorded results, such as figures."),
    ],
    budget: Annotated[
        float,
        typer.Option(
            parser=seconds, metavar="TIME", help="Train for about this long, such as 90s or 2h."
        ),
    ] = "5m",  # type: ignore[assignment]
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="S",
            help="Random seed that chooses the models to train again.  [default: a new one]",
        ),
    ] = None,
    data_dir: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="Where the datasets are. Nothing is downloaded.  "
            "[default: $LEARNING_CAPACITY_DATA, or ./data]",
        ),
    ] = None,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Also run the programs, and the factories with arguments, that the record names.",
        ),
    ] = False,
    json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, with an entry for each curve.")
    ] = False,
) -> None:
    """Train a random sample of a record's models again, and compare their losses.

    The exit status is 0 if they agree, 1 if they differ, and 2 if the record is damaged or no
    model could be trained.
    """
    import secrets
    import warnings

    from ..data.source import data_folder
    from ..errors import CapacityWarning
    from ..progress import bar, lines
    from ..workflow.record.verify import Verification
    from .streams import printing_to_stderr

    if seed is None:
        seed = secrets.randbelow(10**6)
    verification = Verification(
        folder, data_dir=data_folder(data_dir), budget=budget, seed=seed, trust=trust
    )
    with (
        printing_to_stderr(),
        warnings.catch_warnings(action="ignore", category=CapacityWarning),
        bar("Verifying", lines("Verifying")) as progress,
    ):
        verification.run(progress)
    if json:
        print(_as_json(verification, seed))
    else:
        print(_as_text(verification, seed))
    raise typer.Exit(_EXIT_STATUS[verification.agrees])


def _as_json(verification: "Verification", seed: int) -> str:
    """Return the verdict, with its counts over all models and for each curve."""
    curves = [
        {
            "curve": curve.name,
            "agrees": curve.agrees,
            "mean_follows": curve.mean_follows,
            **_counts(curve.differences),
            "too_slow": curve.too_slow,
        }
        for curve in verification.curves
    ]
    skipped = [{"name": name, "reason": reason} for name, reason in verification.skipped.items()]
    content = {
        "agrees": verification.agrees,
        "seed": seed,
        **_counts(verification.pooled),
        "curves": curves,
        "skipped": skipped,
    }
    return dumps(content, indent=1, allow_nan=False)


def _counts(differences: "Differences") -> dict[str, object]:
    """Return how the retrained models compare with the recorded ones, under the JSON keys."""
    return {
        "models": differences.models,
        "same_digits": differences.same,
        "largest_difference": differences.largest_gap,
        "test": differences.test if differences.models else None,
        "statistic": differences.statistic,
    }


def _as_text(verification: "Verification", seed: int) -> str:
    """Return the table, what was skipped, each curve that differs, and the verdict."""
    lines = _table_lines(verification) + _skipped_lines(verification)
    for curve in verification.curves:
        if not curve.differences.agrees:
            lines.append(f"DIFFERS: {curve.name}, by up to {curve.differences.largest_gap:.1%}.")
        if not curve.mean_follows:
            lines.append(f"DIFFERS: {curve.name}, whose U is not the mean of its models' losses.")
    following = sum(curve.mean_follows for curve in verification.curves)
    lines.append(
        f"U is the mean of the models' losses in {following} of {len(verification.curves)} curves."
    )
    lines.append(f"{_VERDICT[verification.agrees]} (--seed {seed}).")
    return "\n".join(lines)


def _table_lines(verification: "Verification") -> list[str]:
    """Return a table with a row for each experiment that was tried, and what its tests mean."""
    import pandas as pd

    from ..workflow.record.agreement import LIMIT, Differences

    curves_by_experiment = defaultdict(list)
    for curve in verification.curves:
        curves_by_experiment[curve.experiment].append(curve)
    rows = []
    for experiment, curves in curves_by_experiment.items():
        differences = sum((curve.differences for curve in curves), Differences())
        if not differences.models:
            continue
        tried = sum(curve.differences.models > 0 for curve in curves)
        row = {
            "experiment": experiment,
            "curves": f"{tried} of {len(curves)}",
            "models": differences.models,
            "same digits": differences.same,
            "largest gap": f"{differences.largest_gap:.1%}",
            "test": differences.test,
            "result": "agrees" if all(curve.agrees for curve in curves) else "DIFFERS",
        }
        rows.append(row)
    if not rows:
        return []

    lines = [pd.DataFrame(rows).to_string(index=False), ""]
    tests = {row["test"] for row in rows}
    if "digits" in tests:
        lines.append(
            "digits: the engine and the processor are the recorded ones, so each loss must have "
            "the same six digits."
        )
    if "scatter" in tests:
        lines.append(
            "scatter: the engine or the processor differs, or is unknown, so the gaps are compared "
            "with the scatter between seeds. Over all models, the test statistic is "
            f"{verification.pooled.statistic:.1f}, and its limit is ±{LIMIT}."
        )
    return lines


def _skipped_lines(verification: "Verification") -> list[str]:
    """Return a line for each reason why some results were not trained again."""
    names_by_reason = defaultdict(list)
    for name, reason in verification.skipped.items():
        names_by_reason[reason].append(name)
    lines = []
    for reason, names in names_by_reason.items():
        listed = ", ".join(names[:_MOST_NAMES_LISTED])
        if len(names) > _MOST_NAMES_LISTED:
            listed += f" and {len(names) - _MOST_NAMES_LISTED} more"
        lines.append(f"Skipped, as {reason}: {listed}.")
    too_slow = sum(curve.too_slow for curve in verification.curves)
    if too_slow:
        lines.append(f"Too slow for this budget: {too_slow:,} models.")
    return lines
