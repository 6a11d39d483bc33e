"""The facts of a report, as tables and as JSON, apart from how they are shown."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..estimate.comparison import Comparison
from ..estimate.fit_result import COLUMNS
from ..result import CapacityResult
from ..tables.user_table import UserTable

FORECAST_FACTORS = (2, 4)


@dataclass(frozen=True, eq=False)
class Report:
    """`table` is None for a curve that someone else measured."""

    source: str
    summary: Sequence[str]
    warnings: Sequence[str]
    results: Sequence[CapacityResult]
    comparisons: Sequence[Comparison] = ()
    table: UserTable | None = None
    method: str = ""
    forecast_sizes: Sequence[float] = ()

    @property
    def score(self) -> str | None:
        """The familiar measure that is shown beside the loss."""
        if self.table is None:
            return None
        return "accuracy" if self.table.task == "classification" else "rmse"

    @property
    def baseline_score(self) -> float:
        """The accuracy of always naming the commonest class, or the RMSE of the mean."""
        assert self.table is not None
        if self.score == "rmse":
            return float(np.std(self.table.target))
        return float(pd.Series(self.table.target).value_counts(normalize=True).max())

    def curve(self, result: CapacityResult) -> pd.DataFrame:
        """The result's curve, with the accuracy or RMSE of each size."""
        if self.score is None:
            return result.curve[COLUMNS]
        return result.curve[COLUMNS].merge(result.scores[["n", self.score]], on="n")

    def forecasts(self, result: CapacityResult) -> list[dict[str, float]]:
        largest = float(result.curve["n"].iloc[-1])
        sizes = self.forecast_sizes or [factor * largest for factor in FORECAST_FACTORS]
        return [{"n": int(n) if n % 1 == 0 else n, **result.forecast(n)._asdict()} for n in sizes]

    def to_json(self) -> str:
        content: dict[str, Any] = {
            "results": [
                {
                    "model": result.name,
                    "curve": _strict(result.curve[COLUMNS].to_dict("records")),
                    "regime": result.regime,
                    "advice": result.advice,
                    "forecast": _strict(self.forecasts(result)),
                    "smoothed": bool(result.smoothed),
                }
                for result in self.results
            ],
            "warnings": list(self.warnings),
        }
        if self.table is not None:
            content |= {"rows": len(self.table.target), "task": self.table.task}
        return json.dumps(content, indent=1, allow_nan=False)


def _strict(records: list[dict[str, float]]) -> list[dict[str, float | None]]:
    """JSON has no infinity, which the end of an interval can be."""
    return [{key: x if math.isfinite(x) else None for key, x in row.items()} for row in records]
