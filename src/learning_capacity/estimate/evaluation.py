"""A curve's trained models with their loss U, a row of facts for each, and a summary by size.

U, or `energy`, is the mean held-out loss, and C = -N² dU/dN is the learning capacity. A *cell* is
one trained model, and its *outcome* is its predictions. The mean of a metric's `parts`, one for
each row, is that metric. The *plain metric* is the accuracy or the RMSE.
"""

import math
from typing import Any

import pandas as pd

from ..data.dataset import Dataset
from ..protocols.base import Protocol
from ..protocols.cell import Cell
from ..store.spill import Outcomes
from .first_labels import rescored, with_first_labels
from .metrics import METRICS
from .metrics.base import Metric
from .metrics.lookup import find_metric
from .metrics.losses import EXACT_LOSS, LARGEST_LOSS, LOG_LOSS, PROBABILITY_FLOOR
from .models import Measured, TrainedModels

_FLOORED_SHARE_TO_WARN = 0.01
_NO_PROBABILITIES = (
    "The model gives no probabilities, so U and C rest on its choices alone: each counts as one "
    "smoothed vote. U is then the error rate on another scale, and no log-loss to compare with."
)


class Evaluation(TrainedModels):
    """Measures the loss at once, and remembers each metric that is asked for later.

    `loss` is the curve of U. For a regression that is in units of `noise_std` squared.
    `cells` has a row for each model, and `scores` one for each size. `smoothed` counts the models
    whose probabilities are shares of votes. With `floored`, tiny probabilities are raised to a
    floor before their logarithm is taken.
    """

    def __init__(
        self,
        protocol: Protocol,
        data: Dataset,
        outcomes: Outcomes,
        noise_std: float | None = None,
        pos_label: object = None,
        floored: bool = True,
    ) -> None:
        self.has_corrections = data.first_y is not None
        # The models that disputed the labels would gain unfairly from the corrected ones.
        if self.has_corrections:
            outcomes = rescored(data, outcomes)
            data = with_first_labels(data)
        super().__init__(protocol, data, outcomes, pos_label)
        self.loss_metric = LOG_LOSS if floored else EXACT_LOSS
        self._curves: dict[Metric, Measured] = {}
        self._custom_metrics: dict[str, tuple[Any, Metric]] = {}

        unscaled = self.curve(self.loss_metric)
        loss_at_largest_size = unscaled.measurement.levels[-1]
        self.noise_std = data.task.noise_std(noise_std, loss_at_largest_size, data.y)
        self.loss = unscaled.measurement.scaled(self.unit_factor(self.loss_metric))

        kept = set(self.kept)
        cells = pd.DataFrame([self._cell_facts(cell, cell in kept) for cell in sorted(outcomes)])
        self.smoothed = int(cells["smoothed"].sum())
        self.warnings += unscaled.warnings + self._loss_warnings(unscaled)
        if floored:
            self.warnings += _floor_warnings(cells[cells["used"]])
        unknown_sizes = [name for name in ("weights", "leaves") if cells[name].isna().all()]
        self.cells = cells.drop(columns=["smoothed", "floored", *unknown_sizes])
        self.scores = self._scores_by_size()

    def __getstate__(self) -> dict[str, object]:
        """Leave out the custom metrics too, which may be impossible to pickle."""
        only_loss = {self.loss_metric: self._curves[self.loss_metric]}
        return super().__getstate__() | {"_curves": only_loss, "_custom_metrics": {}}

    def find_metric(self, metric: Any) -> tuple[str, Metric]:
        """Return a metric's name and itself. Two custom ones never get the same name."""
        for name, (given, custom) in self._custom_metrics.items():
            if metric is given or (isinstance(metric, str) and metric == name):
                return name, custom
        name, resolved = find_metric(metric, self.data, self.positive)
        if resolved.is_custom:
            if name in self._custom_metrics:
                name += f" {len(self._custom_metrics) + 1}"
            self._custom_metrics[name] = (metric, resolved)
        return name, resolved

    def curve(self, metric: Metric) -> Measured:
        """Return a metric's curve on all rows, which is measured only once."""
        if metric not in self._curves:
            self._curves[metric] = self.measure(metric)
        return self._curves[metric]

    def unit_factor(self, metric: Metric) -> float:
        """Return the factor that puts a metric in its units: 1/σ² for a regression's loss."""
        if metric is self.loss_metric and self.noise_std:
            return self.noise_std**-2
        return 1.0

    def _cell_facts(self, cell: Cell, is_used: bool) -> dict[str, Any]:
        """Return one model's place, its loss and score, and the facts of its training.

        "floored" is the part of the loss that comes from rows under the probability floor.
        "weights" and "leaves" are the size of a network and of a tree.
        """
        outcome = self.outcomes[cell]
        task = self.data.task
        loss = score = math.nan
        floored_loss = 0.0
        if len(outcome.rows):
            loss = self.parts(self.loss_metric, outcome).mean() * self.unit_factor(self.loss_metric)
            score = self.parts(METRICS[task.plain_metric], outcome).mean()
            is_floored = task.losses(outcome, cap=LARGEST_LOSS) == LARGEST_LOSS
            floored_loss = LARGEST_LOSS * is_floored.mean()
        return {
            **cell._asdict(),
            "energy": loss,
            task.plain_metric: score,
            "floored": floored_loss,
            "status": outcome.status,
            "used": is_used,
            "weights": outcome.weights,
            "leaves": outcome.leaves,
            "seconds": outcome.seconds,
            "smoothed": outcome.voters.any(),
        }

    def _scores_by_size(self) -> pd.DataFrame:
        """Tabulate the accuracy or RMSE, its standard error over folds, and counts of models."""
        task = self.data.task
        score = task.plain_metric
        used = self.cells[self.cells["used"]]
        by_fold = used.groupby(["n", "bootstrap", "fold"])[score].mean().groupby("n")
        table = used.groupby("n").agg(nominal_n=("nominal_n", "first"), models=("n", "size"))
        table[score] = by_fold.agg(task.mean_score)
        table[f"{score}_stderr"] = by_fold.sem().fillna(0.0)
        table["failed"] = (self.cells["status"] != "ok").groupby(self.cells["n"]).sum()
        for model_size in ("weights", "leaves"):
            if model_size in used:
                table[model_size] = used.groupby("n")[model_size].mean()
        return table.reset_index()

    def _loss_warnings(self, unscaled: Measured) -> list[str]:
        """Return what makes U hard to trust: the models, the splits, or single rows' losses."""
        warnings = [] if self.has_probabilities else [_NO_PROBABILITIES]
        warnings += self.estimator.warnings()
        if unscaled.replicates and self.estimator.IS_SHUFFLED:
            warnings += self.data.task.loss_warnings(unscaled.top_scores_by_row().to_numpy())
        return warnings


def _floor_warnings(cells: pd.DataFrame) -> list[str]:
    """Warn of the sizes at which rows under the probability floor make much of the loss."""
    sums = cells.groupby("n")[["floored", "energy"]].sum()
    shares = sums["floored"] / sums["energy"]
    shares = shares[shares > _FLOORED_SHARE_TO_WARN]
    if shares.empty:
        return []
    sizes = ", ".join(str(n) for n in shares.index)
    return [
        f"At n = {sizes}, rows whose true class got a probability under the floor of "
        f"{PROBABILITY_FLOOR:g} make up to {min(shares.max(), 1):.0%} of U, so U and C there "
        "depend on that floor. Regularise or calibrate the model."
    ]
