"""What the loss alone cannot say of the largest models: is there signal, and are they calibrated?

A model can rank its rows well and still lose more than the baseline does, by being too sure.

A row's *part* in a metric is the metric's value plus that row's influence on it. The parts' mean is
the metric, and their scatter gives its interval.

The *baseline* is a model that ignores the features. A *cell* is one trained model, its *outcome* is
its predictions, and a *replicate* is the cells that share their held-out rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..outcome import Outcome
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from ..stats.pooling import Replicate, deviations
from .evaluation import Evaluation
from .metrics import METRICS, calibrated

# These checks look at the largest models of one test set, until they have scored so many rows.
_ENOUGH_ROWS = 20_000
# Folds are trained on each other's rows, so on pure noise they agree more than their errors allow.
_CLEAR_HALF_WIDTHS = 1.5
# An AUC of 0.6, or a rank correlation of 0.2.
_WEAK_SKILL = 0.1
# A model is badly calibrated if calibration would save this share of its loss.
_MISCALIBRATED_SHARE = 0.1


@dataclass(frozen=True)
class Diagnosis:
    """The fields' names are keys of stored files."""

    # Whether the predictions follow the target. None where that is neither shown nor ruled out.
    signal: bool | None
    replicates: int
    # The loss after calibration, if that would clearly be much lower.
    calibrated_loss: float | None = None
    # Whether no held-out row is misclassified.
    flawless: bool = False
    # The share of the largest models that diverged or ended at chance.
    untrained: float = 0.0
    # Whether the models give no probabilities.
    votes_only: bool = False
    # The number of held-out rows, where those are a chosen part of the dataset.
    own_held_out: int | None = None
    # Whether the user's splits fix the number of replicates.
    own_splits: bool = False


def diagnose(models: Evaluation) -> Diagnosis:
    """Look at the largest models of a curve."""
    task = models.data.task
    signal = beats_baseline(models.loss) or _follows_target(models)
    largest = models.cells[models.cells["n"] == models.cells["n"].max()]
    return Diagnosis(
        signal=signal,
        replicates=len(models.held_out),
        calibrated_loss=_calibrated_loss(models) if signal else None,
        flawless=task.is_flawless(models.scores[task.plain_metric].iloc[-1]),
        untrained=float(largest["status"].isin(["chance", "diverged"]).mean()),
        votes_only=not models.has_probabilities,
        own_held_out=None if models.estimator.SCORES_ALL_ROWS else len(models.scored_rows),
        own_splits=models.protocol.fixed_replicates(models.data) is not None,
    )


def beats_baseline(loss: Measurement) -> bool:
    """Whether the loss at the largest size is clearly under that of ignoring the features."""
    top, baseline = len(loss.n) - 1, -1  # their positions among the measured values
    top_minus_baseline = loss.contrast([top, baseline], coefficients=[1, -1])
    return loss.interval(top_minus_baseline).high < 0


def _classifier_skill(models: Evaluation, outcomes: list[Outcome]) -> np.ndarray:
    """Return each row's part in the AUC, minus the AUC of guessing.

    If only the true class's probability was stored, the balanced accuracy takes the AUC's place.
    """
    if models.has_every_class:
        return models.parts(METRICS["roc_auc"], *outcomes) - 0.5
    classes = len(np.unique(models.data.y[models.scored_rows]))
    return models.parts(METRICS["balanced_accuracy"], *outcomes) - 1 / classes


def _regressor_skill(models: Evaluation, outcomes: list[Outcome]) -> np.ndarray:
    """The rows' parts in half the rank correlation of the predictions with the target."""
    y = np.concatenate([models.data.y[outcome.rows] for outcome in outcomes])
    residuals = np.concatenate([outcome.score for outcome in outcomes])
    ranks = pd.DataFrame({"true": y, "predicted": y - residuals}).rank(pct=True)
    return 6 * (ranks - ranks.mean()).prod(axis=1).to_numpy()  # uniform ranks have variance 1/12


# By task, a measure that is 0 for guessing, and that miscalibration leaves alone.
_SKILLS = {"classification": _classifier_skill, "regression": _regressor_skill}


def _follows_target(models: Evaluation) -> bool | None:
    """Whether the models clearly have skill, clearly have next to none, or neither is shown."""
    skill_of = _SKILLS[models.data.task.name]
    skill = _mean_at_largest_size(models, lambda outcomes: skill_of(models, outcomes))
    if skill is None:
        return None
    half_width = skill.high - skill.value
    if skill.value > _CLEAR_HALF_WIDTHS * half_width:
        return True
    if skill.low <= 0 and skill.high < _WEAK_SKILL:
        return False
    return None


def _calibrated_loss(models: Evaluation) -> float | None:
    """Return the loss after calibration, if that is possible and clearly saves much."""
    metric = calibrated.CALIBRATED_LOSS
    is_possible = (
        metric.suits(models.data)
        and models.data.classes <= calibrated.MOST_CLASSES
        and models.has_probabilities
        and models.has_every_class
    )
    if not is_possible:
        return None

    def share_saved(outcomes: list[Outcome]) -> np.ndarray:
        before = models.parts(models.loss_metric, *outcomes)
        # Uncorrected, it is what a calibration on so few rows would really give.
        after = models.parts(metric, *outcomes, is_corrected=False)
        return (before - after) / (before.mean() or np.nan)

    saved = _mean_at_largest_size(models, share_saved)
    if saved is None or saved.low <= 0 or saved.value < _MISCALIBRATED_SHARE:
        return None
    loss_at_largest_size = models.loss.levels[-1]
    return float(loss_at_largest_size * (1 - saved.value))


def _mean_at_largest_size(
    models: Evaluation, parts_of: Callable[[list[Outcome]], np.ndarray]
) -> Interval | None:
    """Average the rows' parts over some of the largest models, or return None if undefined."""
    top = models.loss.n[-1]
    cells = sorted(models.test_sets[0])  # their replicates share no held-out row
    largest = {cell.replicate: cell for cell in cells if cell.n == top}
    outcomes: list[Outcome] = []
    for cell in largest.values():
        if sum(len(outcome.rows) for outcome in outcomes) < _ENOUGH_ROWS:
            outcomes.append(models.outcomes[cell])
    parts = parts_of(outcomes)
    if not np.isfinite(parts).all():
        return None
    ends = np.cumsum([len(outcome.rows) for outcome in outcomes])
    # Pooling works on curves, so the parts pass as a curve with one size.
    replicates = [
        Replicate(outcome.rows, contributions=model_parts[np.newaxis])
        for outcome, model_parts in zip(outcomes, np.split(parts, ends[:-1]), strict=True)
    ]
    mean = deviations(replicates, models.data.groups).pooled().at_sizes(models.loss.n[-1:])
    return mean.interval(np.ones(1))  # that of its only value
