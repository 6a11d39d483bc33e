"""What the loss alone cannot say of the largest models: is there signal, and are they calibrated?

A model can rank its rows well and still lose more than the baseline does, by being too sure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...outcome import Outcome
from ...stats.interval import Interval
from ...stats.measurement import Measurement
from ...stats.pooling import Replicate, deviations
from ..energy import Aggregate
from ..metrics import METRICS
from ..metrics.losses import CALIBRATED_LOSS, MOST_CALIBRATED_CLASSES

_MOST_MODELS, _ENOUGH_ROWS = 5, 20_000
# Folds are trained on each other's rows, so on pure noise they agree more than their errors allow.
_CLEAR_HALF_WIDTHS = 1.5
_WEAK_SKILL = 0.1  # an AUC of 0.6, or a rank correlation of 0.2
_MISCALIBRATED_SHARE = 0.1  # of the loss


@dataclass(frozen=True)
class Diagnosis:
    """`signal` is None where it is neither shown nor ruled out. `flawless` is no row misclassified.

    `calibrated_loss` is given only where calibration would clearly cut much of the loss.
    `untrained` is the share of the largest models that diverged or ended at chance.
    """

    signal: bool | None
    replicates: int
    calibrated_loss: float | None = None
    flawless: bool = False
    untrained: float = 0.0
    votes_only: bool = False  # the models give no probabilities
    own_held_out: int | None = None  # the rows, on a user's own split
    own_splits: bool = False  # whether that fixes the replicates


def diagnose(found: Aggregate) -> Diagnosis:
    signal = beats_baseline(found.measurement) or _follows_target(found)
    replicates = len({(cell.bootstrap, cell.fold) for cell in found.kept})
    flawless = bool(found.data.classes and found.scores["accuracy"].iloc[-1] == 1)
    largest = found.cells[found.cells["n"] == found.cells["n"].max()]
    untrained = float(largest["status"].isin(["chance", "diverged"]).mean())
    calibrated = _calibrated_loss(found) if signal and found.has_probabilities else None
    own = len(found.scored_rows) if found.data.folds else None
    of_setup = not found.has_probabilities, own, bool(own) and not found.data.test_rows
    return Diagnosis(signal, replicates, calibrated, flawless, untrained, *of_setup)


def _follows_target(found: Aggregate) -> bool | None:
    if (skill := _at_top(found, lambda outcome: _skill(found, outcome))) is None:
        return None
    if skill.value > _CLEAR_HALF_WIDTHS * (skill.high - skill.value):
        return True
    return False if skill.low <= 0 and skill.high < _WEAK_SKILL else None


def beats_baseline(loss: Measurement) -> bool:
    return loss.interval(loss.weights([len(loss.n) - 1, -1], [1, -1])).high < 0


def _skill(found: Aggregate, outcome: Outcome) -> np.ndarray:
    """The rows' parts in a measure that is 0 for guessing, and that miscalibration leaves alone."""
    if not found.data.classes:
        y = found.data.y[outcome.rows]
        ranks = pd.DataFrame({"y": y, "said": y - outcome.score}).rank(pct=True)
        return 6 * (ranks - ranks.mean()).prod(axis=1).to_numpy()  # half their correlation
    if found.has_every_class:
        return found.parts(METRICS["roc_auc"], outcome) - 0.5
    classes = len(np.unique(found.data.y[outcome.rows]))
    return found.parts(METRICS["balanced_accuracy"], outcome) - 1 / classes


def _calibrated_loss(found: Aggregate) -> float | None:
    if not (2 <= found.data.classes <= MOST_CALIBRATED_CLASSES and found.has_every_class):
        return None

    def share_saved(outcome: Outcome) -> np.ndarray:
        # Uncorrected, it is what a calibration on so few rows would really save.
        calibrated = found.parts(CALIBRATED_LOSS, outcome, is_corrected=False)
        raw = found.parts(found.loss, outcome)
        return (raw - calibrated) / (raw.mean() or np.nan)

    saved = _at_top(found, share_saved)
    if saved is None or saved.low <= 0 or saved.value < _MISCALIBRATED_SHARE:
        return None
    return float(found.measurement.energy[-1] * (1 - saved.value))


def _at_top(found: Aggregate, parts: Callable[[Outcome], np.ndarray]) -> Interval | None:
    """The mean of the rows' parts over a few of the largest models, where they define it."""
    top = found.measurement.n[-1:]
    largest = {(cell.bootstrap, cell.fold): cell for cell in found.kept if cell.n == top[0]}
    replicates: list[Replicate] = []
    for key in sorted(largest)[:_MOST_MODELS]:
        if np.isfinite(own := parts(outcome := found.outcomes[largest[key]])).all():
            replicates.append(Replicate(outcome.rows, own[None]))
        if sum(len(replicate.rows) for replicate in replicates) >= _ENOUGH_ROWS:
            break
    if not replicates:
        return None
    pooled = deviations(replicates, found.data.groups).pooled()
    return Measurement(top, np.empty((0, 2)), *pooled).interval(np.ones(1))
