"""The command `verify`."""

from collections import defaultdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .estimate import seconds

if TYPE_CHECKING:
    from ..workflow.record.agreement import Differences
    from ..workflow.record.verify import Verification

_MOST_NAMES = 6


def verify(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A record, such as figures.")],
    budget: Annotated[
        float, typer.Option(parser=seconds, metavar="TIME", help="Train for about this long.")
    ] = "5m",  # type: ignore[assignment]
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="S", help="Of the sample.  [default: a new one]")
    ] = None,
    data_dir: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="[default: $LEARNING_CAPACITY_DATA, or ./data]"),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Also run the commands that the record names.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Train a sample of a record's models again. Exits 1 if they differ, and 2 if none ran."""
    import secrets
    import warnings

    from ..data.source import data_folder
    from ..errors import CapacityWarning
    from ..progress import bar, lines
    from ..workflow.record.verify import Verification
    from .measure import printing_to_stderr

    seed = secrets.randbelow(10**6) if seed is None else seed
    found = Verification(folder, data_folder(data_dir), budget, seed, trust)
    with (
        printing_to_stderr(),
        warnings.catch_warnings(action="ignore", category=CapacityWarning),
        bar("Verifying", lines("Verifying")) as progress,
    ):
        found.run(progress)
    print(_as_json(found, seed) if json else _as_text(found, seed))
    raise typer.Exit({True: 0, False: 1, None: 2}[found.agrees])


def _as_json(found: "Verification", seed: int) -> str:
    def counts(own: "Differences") -> dict[str, object]:
        return {
            "models": len(own.z),
            "same_digits": own.same,
            "largest_difference": own.largest,
            "test": own.test if own.z else None,
            "statistic": own.statistic,
        }

    curves = [
        {"curve": curve.name, "agrees": curve.agrees, "mean_follows": curve.mean_follows}
        | counts(curve.found)
        | {"too_slow": int(curve.too_slow)}
        for curve in found.curves
    ]
    skipped = [{"name": name, "reason": reason} for name, reason in found.skipped.items()]
    overall = {"agrees": found.agrees, "seed": seed} | counts(found.pooled)
    return dumps(overall | {"curves": curves, "skipped": skipped}, indent=1, allow_nan=False)


def _as_text(found: "Verification", seed: int) -> str:
    import pandas as pd

    from ..workflow.record.agreement import LIMIT, Differences

    groups, by_reason = defaultdict(list), defaultdict(list)
    for curve in found.curves:
        groups[curve.experiment].append(curve)
    rows = [
        {
            "experiment": name,
            "curves": f"{sum(bool(curve.found.z) for curve in curves)} of {len(curves)}",
            "models": len(own.z),
            "same digits": own.same,
            "largest gap": f"{own.largest:.1%}",
            "test": own.test,
            "result": "agrees" if all(curve.agrees for curve in curves) else "DIFFERS",
        }
        for name, curves in groups.items()
        if (own := sum((curve.found for curve in curves), Differences())).z
    ]
    parts = [pd.DataFrame(rows).to_string(index=False), ""] if rows else []
    if any(row["test"] == "digits" for row in rows):
        parts.append("digits: the engine and the processor are the same, so six digits must be.")
    if any(row["test"] == "scatter" for row in rows):
        parts.append(
            "scatter: the engine or the processor is another, or unknown, so the gaps are tested "
            f"against the scatter between seeds. T is {found.pooled.statistic:.1f} over all "
            f"models, and its limit is ±{LIMIT}."
        )
    for name, reason in found.skipped.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        parts.append(f"Skipped, as {reason}: {', '.join(names[:_MOST_NAMES])}{more}.")
    if slow := sum(curve.too_slow for curve in found.curves):
        parts.append(f"Too slow for this budget: {slow:,} models.")
    for curve in found.curves:
        if not curve.found.agrees:
            parts.append(f"DIFFERS: {curve.name}, by up to {curve.found.largest:.1%}.")
        if not curve.mean_follows:
            parts.append(f"DIFFERS: {curve.name}, whose U does not follow from its cells.")
    following = sum(curve.mean_follows for curve in found.curves)
    parts.append(f"U follows from the cells in {following} of {len(found.curves)} curves.")
    verdict = {
        True: "The record agrees",
        False: "The record DIFFERS",
        None: "No model could be run",
    }
    return "\n".join([*parts, f"{verdict[found.agrees]} (--seed {seed})."])
