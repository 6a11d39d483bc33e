"""The trained models of one learning curve, from whose predictions any metric is measured.

A row's *part* in a metric is the metric's value plus that row's influence on it. The parts' mean is
the metric, and their scatter gives its interval.

A *cell* is one trained model. A *replicate* is the cells that share their held-out rows, and a
*block* is one of its disjoint training sets of a size. A *shortfall* is a metric's distance from
its best value, and the *baseline* is a model that ignores the features.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..outcome import VOTES_ONLY, Predictions
from ..protocols.base import Protocol
from ..protocols.cell import Cell, ReplicateKey
from ..protocols.estimators.base import group_cells
from ..stats.measurement import Measurement
from ..stats.pooling import Replicate
from ..store.spill import Outcomes
from .metrics.base import Metric
from .metrics.scored import Scored, join_predictions
from .screening import usable_cells

# With fewer mistakes than this, the rows' own scatter understates the error of a share.
_FEW_MISTAKES = 2


class Measured(NamedTuple):
    """One metric's curve, as the shortfall from its best value."""

    measurement: Measurement
    # Each row's part in it, for a paired comparison with another model.
    replicates: dict[ReplicateKey, Replicate]
    warnings: list[str]

    def top_scores_by_row(self) -> pd.Series:
        """Return each row's part at the largest size, averaged over its replicates."""
        top = len(self.measurement.n) - 1
        by_replicate = [
            pd.Series(replicate.contributions[top], index=replicate.rows)
            for replicate in self.replicates.values()
        ]
        return pd.concat(by_replicate).groupby(level=0).mean()


@dataclass(frozen=True, eq=False)
class Segment:
    """Some of the held-out rows."""

    # As indices into the dataset.
    rows: np.ndarray
    # As positions among each replicate's held-out rows.
    positions: dict[ReplicateKey, np.ndarray]


class TrainedModels:
    """`kept` lists the cells whose models are used, and `warnings` says why others are not."""

    def __init__(
        self, protocol: Protocol, data: Dataset, outcomes: Outcomes, pos_label: object = None
    ) -> None:
        self.protocol = protocol
        self.data = data
        self.outcomes = outcomes
        self.estimator = protocol.estimator(data)
        self.positive = data.task.positive_class(data.y, pos_label)
        self.kept, self.warnings = usable_cells(outcomes.facts, paired=self.estimator.IS_PAIRED)
        self.has_probabilities = not any(
            VOTES_ONLY in outcomes.facts[cell].facts for cell in self.kept
        )
        self.has_decisions = self.has_probabilities or len(outcomes[self.kept[-1]].decisions) > 0

    def __getstate__(self) -> dict[str, object]:
        """Leave out the features, which may be large, private or impossible to pickle."""
        return vars(self) | {"data": replace(self.data, x=None, given=None, unlabelled=None)}

    @cached_property
    def held_out(self) -> dict[ReplicateKey, np.ndarray]:
        """The rows that score each replicate's largest models."""
        largest = {cell.replicate: cell for cell in self.kept}
        return {key: self.outcomes[cell].rows for key, cell in sorted(largest.items())}

    @cached_property
    def scored_rows(self) -> np.ndarray:
        """The rows that any replicate holds out."""
        return np.unique(np.concatenate(list(self.held_out.values())))

    @cached_property
    def has_every_class(self) -> bool:
        """Whether other classes' probabilities than the true one's are stored, as of format 2."""
        return all(self.outcomes[cell].rivals.size for cell in self.kept)

    def positive_label(self, metric: Metric) -> str | None:
        """Return the label of the class that the metric is about, if it is about one."""
        if self.positive is None or not metric.has_positive_class:
            return None
        return str(self.data.names[self.positive])

    def parts(
        self,
        metric: Metric,
        *models: Predictions,
        is_corrected: bool = True,
        only_class: int | None = None,
    ) -> np.ndarray:
        """Score these models' rows as one test set, and return each row's part in the metric.

        `is_corrected` asks for the value that a large test set would give, and not for that of
        these very rows. `only_class` restricts a mean over the classes to one.
        """
        edges = accumulate((len(model.rows) for model in models), initial=0)
        rows_by_model = [slice(start, stop) for start, stop in pairwise(edges)]
        with np.errstate(divide="ignore", invalid="ignore"):
            scored = Scored(
                outcome=join_predictions(models, self.data),
                data=self.data,
                positive=self.positive,
                rows_by_model=rows_by_model,
                comparable_rows=self.estimator.comparable_rows(rows_by_model),
                is_corrected=is_corrected,
                only_class=only_class,
                has_probabilities=self.has_probabilities,
                has_decisions=self.has_decisions,
            )
            parts = metric.parts(scored)
        if np.shape(parts) != scored.outcome.rows.shape:
            raise InputError(f"The {metric.title} must give one number for each held-out row.")
        return parts

    def measure(
        self, metric: Metric, segment: Segment | None = None, only_class: int | None = None
    ) -> Measured:
        """Measure a metric's curve: on all rows or a `segment`, for all classes or `only_class`."""
        self._check_can_give(metric)
        sizes = sorted({cell.n for cell in self.kept})
        baseline, mean_baseline = self._baseline(metric, segment, only_class)
        means: dict[Cell, float] = {}
        replicates: dict[ReplicateKey, Replicate] = {}
        for cells in self.test_sets:  # one at a time, as all the rows' scores may not fit
            scores, held_out = self._score(metric, cells, segment, only_class)
            means |= {cell: float(row_scores.mean()) for cell, row_scores in scores.items()}
            replicates |= self.estimator.replicates(scores, held_out, baseline, sizes)

        warnings = []
        undefined = {cell.replicate for cell in self.kept if cell not in means}
        if undefined:
            warnings.append(
                f"The held-out rows of {len(undefined)} replicate(s) do not define the "
                f"{metric.title}, as when they lack a class, or divide by 0. Those are left out."
            )
        if not means:
            raise InputError(f"{warnings[0]} None is left. Choose another metric, or add rows.")

        curve = self.estimator.measure(means, list(replicates.values()), mean_baseline)
        if replicates and metric.counts_mistakes:
            curve = _allow_for_few_mistakes(curve, self._cases(metric, segment, only_class))
        return Measured(curve, replicates, warnings)

    @cached_property
    def test_sets(self) -> list[list[Cell]]:
        """The cells, in sets whose replicates share no held-out row."""
        return self.estimator.test_sets(self.kept, self.held_out)

    def _check_can_give(self, metric: Metric) -> None:
        """Refuse a metric that needs more than these models' stored predictions hold."""
        if not self.has_probabilities and metric.task == "classification":
            metric.check_without_probabilities(self.has_decisions)
        if metric.needs_rivals and not self.has_every_class:
            raise InputError(
                f"The {metric.title} needs every class's probability, and these models were "
                "stored with only the true class's. Use another metric, or a new folder for the "
                "store, in which they are trained again."
            )

    def _score(
        self, metric: Metric, cells: list[Cell], segment: Segment | None, only_class: int | None
    ) -> tuple[dict[Cell, np.ndarray], dict[ReplicateKey, np.ndarray]]:
        """Return each model's shortfall on each of its rows, and each replicate's rows.

        A metric that is no mean over rows is biased on a small fold. So the models that differ
        only in their fold are scored as one test set, in which each row stands once.
        """
        scores = {}
        held_out = {}
        for same_but_fold in group_cells(cells, lambda cell: (cell.n, cell.block, cell.seed)):
            models = self._predictions(same_but_fold, segment)
            if not models:
                continue
            parts = self.parts(metric, *models.values(), only_class=only_class)
            shortfalls = metric.shortfall(parts)
            start = 0
            for cell, model in models.items():
                held_out[cell.replicate] = model.rows
                scores[cell] = shortfalls[start : start + len(model.rows)]
                start += len(model.rows)
        undefined = {cell.replicate for cell in scores if not np.isfinite(scores[cell]).all()}
        defined = [cell for cell in cells if cell in scores and cell.replicate not in undefined]
        return {cell: scores[cell] for cell in defined}, held_out

    def _predictions(self, cells: list[Cell], segment: Segment | None) -> dict[Cell, Predictions]:
        """Return each model's predictions within the segment. A model with none is left out."""
        if segment is None:
            return {cell: self.outcomes[cell] for cell in cells}
        models = {}
        for cell in cells:
            outcome = self.outcomes[cell]
            if self.estimator.IS_PAIRED:
                positions = segment.positions[cell.replicate]
            else:  # each size has its own held-out rows
                positions = np.flatnonzero(np.isin(outcome.rows, segment.rows))
            if len(positions):
                models[cell] = outcome.at(positions)
        return models

    def _baseline(
        self, metric: Metric, segment: Segment | None, only_class: int | None
    ) -> tuple[np.ndarray, float]:
        """Return the shortfall of ignoring the features: for each row, and its mean.

        A row that does not count has NaN.
        """
        data = self.data
        if segment is not None:
            constant = self._constant_model.at(segment.rows)
        elif self.estimator.SCORES_ALL_ROWS:
            constant = data.task.baseline(data.y, data.weights, np.arange(len(data)))
        else:
            constant = data.task.baseline(data.y, data.weights, self.scored_rows)
        parts = self.parts(metric, constant, is_corrected=False, only_class=only_class)
        shortfalls = np.full(len(data), np.nan)
        shortfalls[constant.rows] = metric.shortfall(parts)
        return shortfalls, float(np.nanmean(shortfalls[constant.rows]))

    @cached_property
    def _constant_model(self) -> Predictions:
        """The baseline's predictions for all rows. It is kept, so that no segment refits it."""
        data = self.data
        return data.task.baseline(data.y, data.weights, np.arange(len(data)))

    def _cases(self, metric: Metric, segment: Segment | None, only_class: int | None) -> int:
        """Count the held-out rows in which a mistake could show."""
        rows = self.scored_rows if segment is None else segment.rows
        # A metric of one class, or of ranks, is only as precise as the positive rows are many.
        if only_class is None and (metric.has_positive_class or metric.family == "rank"):
            only_class = self.positive
        if only_class is None:
            return len(rows)
        return int(np.sum(self.data.y[rows] == only_class))


def _allow_for_few_mistakes(error_rate: Measurement, cases: int) -> Measurement:
    """Widen a share's interval to that of 2 more mistakes in 4 more cases (Agresti and Coull)."""
    rate_at_top = error_rate.levels[-1]  # at the largest size
    variance_at_top = error_rate.level_covariance[-1, -1]
    mistakes = max(rate_at_top, 0) * cases
    adjusted_rate = (mistakes + 2) / (cases + 4)
    least_variance = adjusted_rate * (1 - adjusted_rate) / (cases + 4)
    missing_variance = least_variance - variance_at_top
    if mistakes >= _FEW_MISTAKES or missing_variance <= 0:
        return error_rate
    # `rows` is the covariance that is due to the held-out rows. All sizes share those rows, so the
    # added variance moves the levels together, and leaves their differences alone.
    covariance = error_rate.rows.copy()
    sizes = len(error_rate.n)
    covariance[:sizes, :sizes] += missing_variance
    return replace(error_rate, rows=covariance)
