"""The facts of a report, apart from how they are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import Self

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..estimate.interval import COLUMNS
from ..results.comparison import Comparison, compare
from ..results.result import Result
from .verdict import verdict

FORECAST_FACTORS = (2, 4)


@dataclass(frozen=True, eq=False)
class Report:
    """All results lead with the same metric, and the comparisons are in it."""

    source: str
    summary: Sequence[str]
    warnings: Sequence[str]
    results: Sequence[Result]
    method: str = ""
    forecast_sizes: Sequence[float] = ()
    guards: Sequence[str] = ()  # what was done against leaks

    @classmethod
    def of(cls, result: Result) -> Self:
        guards = result.models.data.splitting if result.models else []
        warnings = [warning for warning in result.warnings if warning not in guards]
        summary = f"{result.name}, on {result.record.rows:,.0f} rows."
        return cls(result.name, [summary], warnings, [result], guards=guards)

    @property
    def data(self) -> Dataset | None:
        """None for curves that someone else measured."""
        return found.data if (found := self.results[0].models) else None

    @property
    def lead(self) -> str:
        return self.results[0].record.metric

    @property
    def has_loss(self) -> bool:
        return self.results[0].has_loss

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
            if np.intersect1d(a.scores["n"], b.scores["n"]).size
        ]

    def curve(self, result: Result) -> pd.DataFrame:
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

    def sizes_ahead(self, result: Result) -> list[float]:
        largest = float(result.scores["n"].iloc[-1])
        sizes = self.forecast_sizes or [factor * largest for factor in FORECAST_FACTORS]
        return [int(n) if n % 1 == 0 else n for n in sizes]
