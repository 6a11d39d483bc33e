"""Results as text, and back: all that was measured, with no model and no data."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.forecast.forecaster import NOISE_QUANTILE
from ..files import read_json
from ..settings import Json
from ..store.typed_json import as_plain, typed
from .record import CurveRecord, RunFacts
from .result import Result

SAVED, SUMMARY = "saved.json", "result.json"
_FORMAT = 1


def saved_text(results: list[Result]) -> str:
    return json.dumps({"format": _FORMAT, "results": [*map(_plain, results)]})


def read_saved(folder: Path) -> list[Result]:
    """A folder that has only the summary gives the curves that the summary holds."""
    path = next(filter(Path.is_file, [folder / SAVED, folder / SUMMARY]), None)
    if path is None:
        raise InputError(f"{folder} holds no result. Give the folder of save() or of --out.")
    try:
        content = read_json(path)
        if content.get("format", _FORMAT) > _FORMAT:
            raise InputError(f"{path} was written by a later release. Upgrade learning-capacity.")
        first, *others = (
            _typed(entry) if path.name == SAVED else _from_summary(entry, content)
            for entry in content["results"]
        )
        return [first, *others]
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or no result. Save it again."
        ) from error


def _plain(result: Result) -> Json:
    entry = {name: getattr(result, name) for name in ("name", "warnings", "goal", "threshold")}
    if result.facts is None:  # its covariance, of up to 2,000 sizes, follows from its errors
        own = result.metric()
        errors = np.sqrt(np.diag(own.shortfall.energy_covariance)) if own.errors_known else None
        values = own.metric.value(own.shortfall.energy)
        return as_plain(entry | {"curve": [own.shortfall.n, values, errors, own.name]})
    facts = result.facts_to_save()
    return as_plain(entry | {"record": result.record, "facts": facts})


def _typed(entry: Json) -> Result:
    if "curve" in entry:
        n, values, errors, metric = entry["curve"]
        record = CurveRecord.of_curve(
            np.array(n), np.array(values), errors and np.array(errors), metric
        )
    else:
        record = typed(CurveRecord, entry["record"])
    facts = typed(RunFacts, entry.get("facts"))
    return Result(
        entry["name"], entry["warnings"], record, entry["goal"], entry["threshold"], facts
    )


def _from_summary(entry: Json, content: Json) -> Result:
    def record_of(points: list[Json], columns: list[str], metric: str) -> CurveRecord:
        table = pd.DataFrame(points)
        value, low, high = table[columns].to_numpy(float).T
        errors = np.fmax(high - value, value - low) / NOISE_QUANTILE
        return CurveRecord.of_curve(table["n"].to_numpy(), value, errors, metric)

    own, of_loss = entry.get("metric", {}), ["energy", "energy_low", "energy_high"]
    loss = record_of(entry["curve"], of_loss, "log_loss") if entry["curve"] else None
    record = record_of(own["curve"], ["value", "low", "high"], own["name"]) if own else loss
    assert record
    record = replace(
        record,
        rows=content.get("rows", record.rows),
        measurement=loss.measurement if loss else None,
        pos_label=own.get("pos_label"),
    )
    facts = RunFacts(task=content["task"], cells=pd.DataFrame()) if "task" in content else None
    goal = own.get("goal", {}).get("value")
    return Result(entry["model"], content["warnings"], record, goal, facts=facts)
