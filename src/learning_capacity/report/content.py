"""The facts of a report, as tables and as JSON, apart from how they are shown."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from ..api import compare
from ..comparison import Comparison
from ..data.dataset import Dataset
from ..estimate.fit_result import COLUMNS
from ..estimate.metric_advice import GOAL_FACTORS
from ..result import CapacityResult
from .verdict import verdict

FORECAST_FACTORS = (2, 4)


@dataclass(frozen=True, eq=False)
class Report:
    """All results lead with the same metric, and the comparisons are in it."""

    source: str
    summary: Sequence[str]
    warnings: Sequence[str]
    results: Sequence[CapacityResult]
    method: str = ""
    forecast_sizes: Sequence[float] = ()
    guards: Sequence[str] = ()  # what was done against leaks

    @property
    def data(self) -> Dataset | None:
        """None for curves that someone else measured."""
        return found.data if (found := self.results[0]._aggregate) else None

    @property
    def lead(self) -> str:
        return self.results[0]._lead

    @property
    def has_loss(self) -> bool:
        return self.results[0]._has_loss

    @property
    def score(self) -> str | None:
        """The metric that is shown beside the loss: the leading one, or else a familiar one."""
        if self.lead != "log_loss":
            return self.lead
        return None if self.data is None else "accuracy" if self.data.classes else "rmse"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return self.compared(self.lead)

    @cached_property
    def verdict(self) -> str:
        return verdict(self.results)

    def compared(self, metric: str) -> list[Comparison]:
        """Each pair that has a size in common; of many curves, each with the first."""
        pairs = combinations(self.results, 2)
        return [
            compare(a, b, metric=metric)
            for a, b in (pairs if len(self.results) <= 8 else islice(pairs, len(self.results) - 1))
            if np.intersect1d(a._measured.n, b._measured.n).size
        ]

    def curve(self, result: CapacityResult) -> pd.DataFrame:
        """The result's curve, with the score and its interval at each size."""
        table = result.curve[COLUMNS] if self.has_loss else result.scores
        if self.data is not None:
            table = table.merge(
                result.scores[["n", "accuracy" if self.data.classes else "rmse"]], on="n"
            )
        if (name := self.score) is None:
            return table
        names = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
        scores = result.metric(name).curve.rename(columns=names)
        if (label := result.metric(name).pos_label) is not None:
            scores["pos_label"] = label
        return table.drop(columns=name, errors="ignore").merge(scores, on="n")

    def sizes_ahead(self, result: CapacityResult) -> list[float]:
        largest = float(result._measured.n[-1])
        sizes = self.forecast_sizes or [factor * largest for factor in FORECAST_FACTORS]
        return [int(n) if n % 1 == 0 else n for n in sizes]

    def forecasts(self, result: CapacityResult) -> list[dict[str, float]]:
        return [{"n": n, **result.forecast(n)._asdict()} for n in self.sizes_ahead(result)]

    def _in_lead(self, result: CapacityResult) -> dict[str, Any]:
        own, goal = result.metric(), result._goal
        ahead = [{"n": n, **own.forecast(n)._asdict()} for n in self.sizes_ahead(result)]
        content: dict[str, Any] = {
            "name": own.name,
            "pos_label": own.pos_label,
            "curve": _strict(own.curve.to_dict("records")),
            "gain": _strict([own.gain._asdict()])[0],
            "threshold": None if result._in_time else result._advice.threshold,
            "forecast": _strict(ahead),
        }
        if goal is not None:
            sizes = [factor * result._rows for factor in GOAL_FACTORS]
            chances = [{"n": n, "chance": own.chance(goal, n)} for n in sizes]
            content["goal"] = _strict([{"value": goal, **own.rows_for(goal)._asdict()}])[0] | {
                "chances": chances
            }
        return content

    def to_json(self) -> str:
        content: dict[str, Any] = {
            "results": [
                {
                    "model": result.name,
                    "curve": _strict(result.curve[COLUMNS].to_dict("records"))
                    if self.has_loss
                    else [],
                    "regime": result.regime,
                    "advice": result.advice,
                    "forecast": _strict(self.forecasts(result)) if self.has_loss else [],
                    "smoothed": bool(result.smoothed),
                    "metric": self._in_lead(result),
                    "finding": None if result._in_time else result._advice.finding,
                }
                for result in self.results
            ],
            "warnings": list(self.warnings),
        }
        if self.data is not None:
            content |= {
                "rows": len(self.data),
                "task": "classification" if self.data.classes else "regression",
            }
        content["verdict"] = self.verdict
        if self.data is not None:
            content["guards"] = list(self.guards)
        return json.dumps(content, indent=1, allow_nan=False)


def _strict(records: list[dict[str, float]]) -> list[dict[str, float | None]]:
    """JSON has no infinity, which the end of an interval can be."""
    return [{key: x if math.isfinite(x) else None for key, x in row.items()} for row in records]
