"""The facts of a report, apart from how they are shown.

The *leading* metric is the one that the advice is in. A curve's `top` is its largest training set,
and `present` the size that the advice counts from: usually all the rows in hand.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from ..advice.case import Decision
from ..advice.prices import Prices
from ..errors import InputError
from ..labelling.lists import Lists
from ..results.check import Check
from ..results.comparison import Comparison, compare
from ..results.plan import Plan
from ..results.ranking import Ranking
from ..results.result import Result
from ..results.segments import Segments
from ..stats.interval import COLUMNS
from ..tasks import TASKS
from ..wording import counted

FORECAST_FACTORS = (2, 4)
# Of more curves than this, each is compared with the first alone.
_MOST_COMPARED_IN_PAIRS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportContent:
    """Some models' results, which all lead with the same metric."""

    # The name of the input, such as a file's.
    source: str
    # How it was read: a first line with its size, and then the details.
    summary: Sequence[str]
    warnings: Sequence[str]
    results: Mapping[str, Result]
    # What was done against leaks.
    guards: Sequence[str] = ()
    # How the models were trained.
    method: str = ""
    # The numbers of rows at which the user wants forecasts.
    forecast_sizes: Sequence[float] = ()
    prices: Prices = field(default_factory=Prices)
    # The best default model, where the user's own were measured.
    challenger: Result | None = None
    # By model, whether an earlier run's forecast held.
    checks: Mapping[str, Check] = field(default_factory=dict)
    # The best model's curve in each segment.
    segments: Segments | None = None
    # The report must never overwrite these.
    input_files: Sequence[Path] = ()
    # The rows to label, and the labels to check.
    lists: Lists = field(default_factory=Lists)
    # The decision while there are no results, as exported trainings have not come back.
    waiting: Decision | None = None
    # The number of exported trainings that have not come back.
    open_trainings: int = 0

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(list(self.results.values()), self.prices, self.challenger)

    @property
    def decision(self) -> Decision:
        """What to do next: its `action`, `model`, `rows`, `cost` and `text`."""
        if self.waiting:
            return self.waiting
        decision = self.lists.decision_after(self.ranking.decision, self.prices.cost_per_row)
        if not self.open_trainings:
            return decision
        still_open = counted(self.open_trainings, "open training")
        caution = f"This is a first answer: run the {still_open} before you rely on it."
        return replace(decision, reasons=(caution, *decision.reasons))

    @property
    def plan(self) -> Plan | None:
        """The table of purchases behind the decision, if there is a goal."""
        if self.waiting or self.ranking.plan is None:
            return None
        if self.lists.meets_goal_on_true_labels:  # its chances would be those on the wrong labels
            return None
        return replace(self.ranking.plan, overall=self.decision)

    @property
    def chosen(self) -> Result:
        """The result of the model that the decision is about."""
        return self.results[self.ranking.case.model]

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))

    @property
    def task(self) -> str | None:
        """The task's name, or None for curves that someone else measured."""
        if self.waiting or not self.first.facts:
            return None
        return self.first.facts.task

    @property
    def lead(self) -> str:
        """The name of the leading metric."""
        return self.first.record.metric

    @property
    def has_loss(self) -> bool:
        return self.first.has_loss

    @property
    def shown_metric(self) -> str:
        """The metric that the decision's table and plot are in. People do not know nats."""
        return (self.ranking.case.familiar or self.ranking.case.curve).name

    @property
    def score(self) -> str | None:
        """The metric that the details show beside the loss: the leading one, or a plain one."""
        return self._plain_metric if self.lead == "log_loss" else self.lead

    @property
    def held_out_note(self) -> str:
        """Says why the measured sizes end short of the rows in hand, if they do."""
        curve = self.chosen.metric()
        if curve.present == curve.top:
            return ""
        return (
            f"Each model is scored on rows that were held out, so the largest trained on "
            f"{curve.top:,.0f}. A model for use trains on all {curve.rows:,.0f}."
        )

    @property
    def check_summaries(self) -> dict[str, str]:
        """How each model's earlier forecast has held, by the model's name."""
        if len(self.results) == 1:
            return {name: check.summary for name, check in self.checks.items()}
        return {name: f"{name}: {check.summary}" for name, check in self.checks.items()}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The pairs of models, compared in the leading metric."""
        return self.compared(self.lead)

    def compared(self, metric: str) -> list[Comparison]:
        """Compare each pair of models that has a size in common."""
        first, *others = self.results.values()
        pairs = list(combinations([first, *others], 2))
        if len(self.results) > _MOST_COMPARED_IN_PAIRS:
            pairs = [(first, other) for other in others]
        return [
            compare(a, b, metric=metric)
            for a, b in pairs
            if np.intersect1d(a.scores["n"], b.scores["n"]).size
        ]

    def curve(self, result: Result) -> pd.DataFrame:
        """Tabulate a model's loss, capacity and score at each size, with their intervals."""
        table = result.curve[COLUMNS] if self.has_loss else result.scores
        if self._plain_metric not in (None, self.score):
            table = table.merge(result.scores[["n", self._plain_metric]], on="n")
        if self.score is None:
            return table
        curve = result.metric(self.score)
        columns = {"value": self.score, "low": f"{self.score}_low", "high": f"{self.score}_high"}
        scores = curve.curve.rename(columns=columns)
        if curve.pos_label is not None:
            scores["pos_label"] = curve.pos_label
        return table.merge(scores, on="n")

    def training(self, result: Result) -> pd.DataFrame | None:
        """Return the score on the training rows and the time to train, if the result has them."""
        try:
            return result.training(self.score)
        except InputError:
            return None

    def sizes_from_top(self, result: Result) -> list[float]:
        """List the sizes to forecast at: the user's, or multiples of the largest training set."""
        largest = result.metric().top
        sizes = self.forecast_sizes or [factor * largest for factor in FORECAST_FACTORS]
        return [int(n) if n % 1 == 0 else n for n in sizes]

    def sizes_from_present(self, result: Result) -> list[float]:
        """List the sizes to show a reader, who counts from the rows in hand."""
        curve = result.metric()
        if self.forecast_sizes or curve.present == curve.top:
            return self.sizes_from_top(result)
        return [round(factor * curve.present) for factor in (1, *FORECAST_FACTORS)]

    @property
    def _plain_metric(self) -> str | None:
        """The accuracy or RMSE, where each model's was kept."""
        if self.task is None or TASKS[self.task].plain_metric not in self.first.scores:
            return None
        return TASKS[self.task].plain_metric
