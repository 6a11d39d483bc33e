"""The facts of a report, apart from how they are shown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from typing import Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..results.check import Check
from ..results.comparison import Comparison, compare
from ..results.plan import Plan, Prices, cheapest
from ..results.result import Result
from ..results.segments import Segments
from ..stats.interval import COLUMNS
from .verdict import best_of, contenders, verdict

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
    prices: Prices = field(default_factory=Prices)
    checks: Mapping[str, Check] = field(default_factory=dict)  # by model
    segments: Segments | None = None  # of the best model

    @classmethod
    def of(cls, result: Result) -> Self:
        guards = result.facts.guards if result.facts else []
        warnings = [warning for warning in result.warnings if warning not in guards]
        summary = f"{result.name}, on {result.record.rows:,.0f} rows."
        return cls(result.name, [summary], warnings, [result], guards=guards)

    @property
    def task(self) -> str | None:
        """None for curves that someone else measured."""
        return facts.task if (facts := self.results[0].facts) else None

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
        return self._plain_score

    @property
    def pictured(self) -> str:
        """The one metric of the picture beside the decision."""
        beside = self.results[0].beside
        return beside.name if beside and self.plan is None else self.lead

    @property
    def held_out(self) -> str:
        """Why the measured sizes end short of the rows in hand."""
        own, record = self.best.metric(), self.results[0].record
        if record.protocol is None or record.in_time or own.present == own.top:
            return ""
        return (
            f"Each model is scored on rows that were held out, so the largest trained on "
            f"{own.top:,.0f}. A model for use trains on all {own.rows:,.0f}."
        )

    @cached_property
    def plan(self) -> Plan | None:
        if (goal := self.results[0].goal) is None:
            return None
        curves = {result.name: result.metric() for result in contenders(self.results)}
        return cheapest(curves, self.best.name, goal, self.prices)

    @cached_property
    def best(self) -> Result:
        return best_of(self.results)

    @property
    def checked(self) -> list[str]:
        several = len(self.results) > 1
        return [f"{name}: {c.summary}" if several else c.summary for name, c in self.checks.items()]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return self.compared(self.lead)

    @cached_property
    def decision(self) -> list[str]:
        """In paragraphs."""
        return [
            verdict(self.results, self.prices, self.plan),
            *([self.plan.summary] if self.plan else []),
        ]

    @property
    def verdict(self) -> str:
        return " ".join(self.decision)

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
        if self._plain_score:
            table = table.merge(result.scores[["n", self._plain_score]], on="n")
        if (name := self.score) is None:
            return table
        names = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
        scores = result.metric(name).curve.rename(columns=names)
        if (label := result.metric(name).pos_label) is not None:
            scores["pos_label"] = label
        return table.drop(columns=name, errors="ignore").merge(scores, on="n")

    def training(self, result: Result) -> pd.DataFrame | None:
        """The score on training rows and the time to train, where the result has them."""
        with suppress(InputError):
            return result.training(self.score)
        return None

    def sizes_ahead(self, result: Result) -> list[float]:
        largest = float(result.scores["n"].iloc[-1])
        sizes = self.forecast_sizes or [factor * largest for factor in FORECAST_FACTORS]
        return [int(n) if n % 1 == 0 else n for n in sizes]

    def sizes_shown(self, result: Result) -> list[float]:
        """A reader counts from the rows in hand."""
        own = result.metric()
        if self.forecast_sizes or own.present == own.top:
            return self.sizes_ahead(result)
        return [round(factor * own.present) for factor in (1, *FORECAST_FACTORS)]

    @property
    def _plain_score(self) -> str | None:
        return next((name for name in ("accuracy", "rmse") if name in self.results[0].scores), None)
