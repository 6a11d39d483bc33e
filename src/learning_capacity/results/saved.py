"""Results as JSON, and back: all that was measured, with no model and no data.

A result's *record* is its measured curve. Its *facts* are what only a run of our own knows beside
that, such as a row for each trained model.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.forecast.forecaster import NOISE_QUANTILE
from ..files import read_json
from ..settings import Json
from ..stats.interval import ENERGY_COLUMNS
from ..store.typed_json import as_plain, typed
from .record import CurveRecord, RunFacts
from .result import Result

SAVED = "saved.json"
SUMMARY = "result.json"
_FORMAT = 1


def saved_text(results: Iterable[Result]) -> str:
    """Return the content of saved.json."""
    return json.dumps({"format": _FORMAT, "results": [_as_entry(result) for result in results]})


def read_saved(folder: Path) -> list[Result]:
    """Read a report's folder. The first two releases wrote only the summary, which will do."""
    paths = [path for path in (folder / SAVED, folder / SUMMARY) if path.is_file()]
    if not paths:
        raise InputError(f"{folder} holds no result. Give the folder of save() or of --out.")
    path = paths[0]
    try:
        content = read_json(path)
        if content.get("format", _FORMAT) > _FORMAT:
            raise InputError(f"{path} was written by a later release. Upgrade learning-capacity.")
        if not content["results"]:
            raise ValueError("no results")
        if path.name == SAVED:
            return [_from_entry(entry) for entry in content["results"]]
        return [_from_summary(entry, content) for entry in content["results"]]
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or no result. Save it again."
        ) from error


def _as_entry(result: Result) -> Json:
    """Return one result as plain JSON values."""
    entry: Json = {
        "name": result.name,
        "warnings": result.warnings,
        "goal": result.goal,
        "threshold": result.threshold,
    }
    if result.facts:
        return as_plain(entry | {"record": result.record, "facts": result.facts_to_save()})
    if result.record.protocol:  # scores that came back from an export
        return as_plain(entry | {"record": result.record})
    # Someone else's curve may have 2,000 sizes, whose covariance follows from their errors.
    curve = result.metric()
    values = curve.metric.value(curve.shortfall.levels)
    errors = np.sqrt(np.diag(curve.shortfall.level_covariance)) if curve.errors_known else None
    return as_plain(entry | {"curve": [curve.shortfall.n, values, errors, curve.name]})


def _from_entry(entry: Json) -> Result:
    """Undo `_as_entry`."""
    if "curve" in entry:
        n, values, errors, metric = entry["curve"]
        stderr = None if errors is None else np.array(errors)
        record = CurveRecord.of_curve(np.array(n), np.array(values), stderr, metric)
    else:
        record = typed(CurveRecord, entry["record"])
    return Result(
        name=entry["name"],
        warnings=entry["warnings"],
        record=record,
        goal=entry["goal"],
        threshold=entry["threshold"],
        facts=typed(RunFacts, entry.get("facts")),
    )


def _from_summary(entry: Json, summary: Json) -> Result:
    """Rebuild one model's result from result.json, taking its intervals as independent."""
    metric = entry.get("metric", {})  # the first release had only the loss
    if metric:
        record = _from_intervals(metric["curve"], ["value", "low", "high"], metric["name"])
    else:
        record = _from_intervals(entry["curve"], ENERGY_COLUMNS, "log_loss")
    if entry["curve"]:
        loss = _from_intervals(entry["curve"], ENERGY_COLUMNS, "log_loss").loss
        record = replace(record, measurement=loss)
    facts = None
    if "task" in summary:
        facts = RunFacts(task=summary["task"], cells=pd.DataFrame())
    return Result(
        name=entry["model"],
        warnings=summary["warnings"],
        record=replace(
            record, rows=summary.get("rows", record.rows), pos_label=metric.get("pos_label")
        ),
        goal=metric.get("goal", {}).get("value"),
        facts=facts,
    )


def _from_intervals(points: list[Json], columns: list[str], metric: str) -> CurveRecord:
    """`columns` are the keys of each point's value, and of its interval's two ends."""
    table = pd.DataFrame(points)
    value, low, high = table[columns].to_numpy(float).T
    # The longer side of a 95% interval, as a normal standard error.
    stderr = np.fmax(high - value, value - low) / NOISE_QUANTILE
    return CurveRecord.of_curve(table["n"].to_numpy(), value, stderr, metric)
