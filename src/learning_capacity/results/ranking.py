"""Which of several models is the best, and the one decision for all of them.

A *case* is one model's curve with the user's goal and prices. A curve's `top` is its largest
training set, and `reach` the largest size at which its forecast is tested. A *shortfall* is a
distance from the metric's best value. An *obstacle* is a fault of the run, such as no signal.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ..advice.case import Case, Decision
from ..advice.choice import cheapest_way, rows_to_match, why_another_model
from ..advice.decide import decide
from ..advice.findings import find_obstacle
from ..advice.phrases import a_metric_of, about
from ..advice.prices import Prices
from ..errors import InputError
from ..protocols.cell import FOLDS
from ..wording import figure, listed, roughly
from .comparison import Comparison, compare
from .plan import Plan
from .result import Result

AnyResult = TypeVar("AnyResult", bound=Result)


def contenders(results: Sequence[AnyResult]) -> list[AnyResult]:
    """Leave out models that left a race early, which luck on fewer rows could put ahead.

    In a race, a model that is clearly behind gets fewer replicates, each of which holds out one
    fold.
    """
    counts = [r.record.diagnosis.replicates if r.record.diagnosis else FOLDS for r in results]
    enough = min(max(counts), FOLDS)
    return [result for result, count in zip(results, counts, strict=True) if count >= enough]


def best_of(results: Sequence[AnyResult]) -> AnyResult:
    """Return the best model at the largest size that all have."""
    n = min(result.metric().top for result in results)

    def shortfall(result: Result) -> float:
        curve = result.metric()
        if curve.name == "log_loss" and result.noise_std:  # each regression has its own σ
            curve = result.metric("rmse")
        return float(curve.metric.shortfall(curve.forecast(n).value))

    # A model that only guesses can have a lower loss than one that has signal and is too sure.
    candidates = contenders(results)
    sound = [result for result in candidates if not find_obstacle(result.metric())]
    return min(sound or candidates, key=shortfall)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Several models' results in one metric, with one goal. There may be just one."""

    results: Sequence[Result]
    prices: Prices
    # A default model that was measured beside the user's own, and is no candidate itself.
    challenger: Result | None = None

    @cached_property
    def best(self) -> Result:
        """The best model with the rows in hand."""
        return best_of(self.results)

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """The best model against each other one, by that one's name."""
        comparisons = {}
        for other in self.results:
            if other is not self.best:
                with suppress(InputError):  # curves that someone else measured may share no size
                    comparisons[other.name] = compare(self.best, other)
        return comparisons

    @cached_property
    def luck(self) -> float:
        """By how much picking the best of the models is expected to flatter it."""
        return math.hypot(*(comparison.luck for comparison in self.comparisons.values()))

    @cached_property
    def case(self) -> Case:
        """The case of the model that the decision is about."""
        best = self.case_of(self.best)
        others = [self.case_of(r) for r in contenders(self.results) if r is not self.best]
        best = replace(best, chosen_from=len(self.results), others=self._rivals())
        return cheapest_way(best, others)

    @cached_property
    def decision(self) -> Decision:
        return decide(self.case).with_reasons(*self._about_the_other_models)

    @cached_property
    def plan(self) -> Plan | None:
        """The table of purchases behind the decision, if there is a goal."""
        if self.case.goal is None:
            return None
        return Plan(self.case, self._about_the_other_models)

    def case_of(self, result: Result) -> Case:
        """Return one model's case, with the prices and the luck of the choice."""
        return replace(result.case, prices=self.prices, luck=self.luck)

    @cached_property
    def _about_the_other_models(self) -> tuple[str, ...]:
        """The sentences that follow the decision. Some may be empty."""
        if self.case.model != self.best.name:
            return (why_another_model(self.case.model, self.best.name), self._challenge())
        if find_obstacle(self.case.curve):  # then a ranking is one of noise
            return (self._challenge(),)
        return (self._challenge(), self._longer_curve(), self._overtaking())

    def _rivals(self) -> str:
        """Name the models that are as good or, if none is, say what the best one is worth."""
        if find_obstacle(self.best.metric()):  # then a ranking is one of noise
            return ""
        tied = [name for name, comparison in self.comparisons.items() if comparison.is_tie]
        if tied:
            return f"You could as well use {listed(tied, 'or')}."
        others = [result for result in self.results if result.name in self.comparisons]
        if not (others and self.best.facts):
            return ""
        second = best_of(others)
        rows = rows_to_match(second.metric(), self.best.metric())
        return f"The next best, {second.name}, would need {rows} to match it."

    def _longer_curve(self) -> str:
        """Name a curve that goes on beyond the best one's last size, and ends better."""
        best = self.best.metric()
        for result in self.results:
            curve = result.metric()
            if curve.top > best.top and curve.shortfall.levels[-1] < best.shortfall.levels[-1]:
                value = figure(curve.measured.value)
                return f"With {curve.top:,.0f} rows, {result.name} does better: {value}."
        return ""

    def _overtaking(self) -> str:
        """Name the first model that is clearly behind, and is forecast to take the lead."""
        curve = self.case.curve
        crossings = {
            name: comparison.crossing_ahead.n
            for name, comparison in self.comparisons.items()
            if not comparison.is_tie and comparison.crossing_ahead
        }
        for name in sorted(crossings, key=crossings.__getitem__):
            if curve.rows < crossings[name] <= curve.reach:
                return f"From about {roughly(crossings[name])} rows on, {name} may be better."
        return ""

    def _challenge(self) -> str:
        """Say so if a default model clearly beats the user's best, and what that is worth."""
        if self.challenger is None:
            return ""
        comparison = compare(self.challenger, self.best)
        challenger_name, _ = comparison.names
        if comparison.is_tie or comparison.leader != challenger_name:
            return ""
        shown = self.challenger.case.familiar or self.challenger.metric()
        of_challenger, of_best = comparison.curves
        rows = rows_to_match(behind=of_best, ahead=of_challenger)
        return (
            f"A better model is free: the default {self.challenger.name} reaches "
            f"{a_metric_of(shown, about(shown, shown.present))} on the same rows, and "
            f"{self.best.name} would need {rows} to match it."
        )
