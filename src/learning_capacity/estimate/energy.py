"""From the outcomes of a protocol's cells to the curve of U(N), or of any other metric."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError, suggest
from ..protocols.base import Cell, Protocol
from ..store.outcome import Outcome, classified
from .halving import measure_replicates, split_replicates
from .measurement import Measurement
from .metrics import METRICS
from .metrics.base import Metric, Scored
from .metrics.losses import EXACT_LOSS, LARGEST_LOSS, LOG_LOSS, PROBABILITY_FLOOR, row_losses
from .pooling import Replicate
from .reliability import heavy_tails, too_few_groups
from .screening import usable_cells
from .unpaired import measure_unpaired

_FLOORED_SHARE_TO_WARN = 0.01


class Measured(NamedTuple):
    """A metric's shortfall from its best value. `replicates` keep its rows, for comparisons."""

    measurement: Measurement
    replicates: dict[tuple[int, int], Replicate]
    notes: list[str]


@dataclass(eq=False)
class Aggregate:
    """`measurement` is that of U. For regression it is divided by σ², and `losses` is not.

    Of two classes, `positive` is the code of the one that a metric such as F1 is about.
    """

    protocol: Protocol
    data: Dataset
    outcomes: Mapping[Cell, Outcome]
    noise_std: float | None = None
    positive: int | None = None
    floored: bool = True
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.kept, notes = usable_cells(self.outcomes, paired=self.protocol.NESTED)
        self._measured: dict[Metric, Measured] = {}
        self.loss = LOG_LOSS if self.floored else EXACT_LOSS
        self.losses = self.measure(self.loss)
        self.measurement = self.losses.measurement
        self.warnings += notes + self.losses.notes
        if self.protocol.NESTED and not self.protocol.IN_TIME:
            self.warnings += too_few_groups(self.data.groups)
            if not self.data.classes:
                top = len(self.measurement.n) - 1
                self.warnings += heavy_tails(self.losses.replicates.values(), top)
        self.score = "accuracy" if self.data.classes else "rmse"
        self.cells = self._cell_table()
        if self.data.classes:
            self.noise_std = None
            self.warnings += self._floor_warning() if self.floored else []
        else:
            # A perfect fit has no noise to measure in; rounding error stands in for it.
            own = max(math.sqrt(2 * self.measurement.energy[-1]), 1e-9 * float(self.data.y.std()))
            self.noise_std = self.noise_std or own
            self.measurement = self.measurement.scaled(self.noise_std**-2)
            self.cells["energy"] /= self.noise_std**2
        self.scores = _score_table(self.cells, self.score)

    def measure(self, metric: Metric) -> Measured:
        if metric not in self._measured:
            self._measured[metric] = self._measure(metric)
        return self._measured[metric]

    @property
    def positive_code(self) -> int:
        if self.positive is None and self.data.classes:
            return int(self.data.ranks.argmax())
        return self.positive or 0

    @property
    def has_every_class(self) -> bool:
        """Whether the store gives the other classes' probabilities too."""
        return self.data.classes <= 2 or all(len(self.outcomes[c].rivals) for c in self.kept)

    def parts(self, metric: Metric, outcome: Outcome) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return metric.parts(Scored(outcome, self.data, self.positive_code))

    def _measure(self, metric: Metric) -> Measured:
        if metric.needs_rivals and not self.has_every_class:
            raise InputError(
                f"The {metric.title} needs every class's probability, and these models were "
                "stored in format 1, which kept only the true class's. Use another metric, "
                "or a new folder for the store, in which they are trained again."
            )
        parts = {c: metric.shortfall(self.parts(metric, self.outcomes[c])) for c in self.kept}
        undefined = {
            (c.bootstrap, c.fold) for c, part in parts.items() if not np.isfinite(part).all()
        }
        cells = [cell for cell in self.kept if (cell.bootstrap, cell.fold) not in undefined]
        notes = [
            f"The held-out rows of {len(undefined)} replicate(s) do not define the {metric.title}, "
            "as when they lack a class. Those are left out."
        ] * bool(undefined)
        if not cells:
            raise InputError(f"{notes[0]} None is left. Choose another metric, or add rows.")
        losses = [parts[cell] for cell in cells]
        baseline = metric.shortfall(self.parts(metric, _ignoring_features(self.data)))
        if not self.protocol.NESTED:
            return Measured(_equation_15(cells, losses, float(baseline.mean())), {}, notes)
        replicates = split_replicates(
            cells, losses, [self.outcomes[c].rows for c in cells], baseline
        )
        if len(replicates) == 1:
            notes.append("Intervals from one replicate are rough. Use 5 or more.")
        measurement = measure_replicates(
            cells, losses, list(replicates.values()), self.data.groups, self.protocol.IN_TIME
        )
        return Measured(measurement, replicates, notes)

    def _cell_table(self) -> pd.DataFrame:
        records, kept, metrics = [], set(self.kept), (self.loss, METRICS[self.score])
        for cell, found in sorted(self.outcomes.items()):
            values = [self.parts(m, found).mean() if len(found.rows) else math.nan for m in metrics]
            facts = (found.status, cell in kept, found.weights, found.leaves, found.seconds)
            records.append((*cell, *values, *facts))
        names = ["energy", self.score, "status", "used", "weights", "leaves", "seconds"]
        table = pd.DataFrame(records, columns=[*Cell._fields, *names])
        return table.drop(columns=[n for n in ("weights", "leaves") if table[n].isna().all()])

    def _floor_warning(self) -> list[str]:
        losses = (row_losses(self.outcomes[cell], self.data.classes) for cell in self.kept)
        sums = pd.DataFrame([(loss[loss == LARGEST_LOSS].sum(), loss.sum()) for loss in losses])
        sums = sums.groupby(np.array([cell.n for cell in self.kept])).sum()
        shares = (sums[0] / sums[1]).loc[lambda share: share > _FLOORED_SHARE_TO_WARN]
        return [
            f"At n = {', '.join(map(str, shares.index))}, rows whose true class got a probability "
            f"under the floor of {PROBABILITY_FLOOR:g} make up to {shares.max():.0%} "
            "of U, so U and C there depend on that floor. Regularise or calibrate the model."
        ] * bool(len(shares))


def positive_class(data: Dataset, label: object) -> int | None:
    """The code of the class that `pos_label` names."""
    if label is None:
        return None
    names = [str(name) for name in data.names.tolist()]
    if data.classes != 2:
        raise InputError("pos_label is for a target with two classes. Leave it out.")
    if label in data.names.tolist():
        return data.names.tolist().index(label)
    if isinstance(label, bool):  # as YAML reads a bare Yes or No
        spelt = ("true", "yes", "on") if label else ("false", "no", "off")
        label = next((name for name in names if name.lower() in spelt), label)
    if str(label) not in names:
        raise InputError(f"There is no class {label!r}. {suggest(str(label), names)}")
    return names.index(str(label))


def _ignoring_features(data: Dataset) -> Outcome:
    """The baseline, on all rows: it predicts the class frequencies, or the mean."""
    rows = np.arange(len(data))
    if not data.classes:
        return Outcome(rows, data.y - np.average(data.y, weights=data.weights))
    shares = np.bincount(data.y, data.weights)
    with np.errstate(divide="ignore"):
        log_p = np.log(shares / shares.sum())
    # Every row of a class has the same outcome.
    each = classified(
        rows[: data.classes],
        np.tile(log_p, (data.classes, 1)),
        np.arange(data.classes),
        0,
        data.ranks,
    )
    rivals, scores = (
        a.reshape(data.classes, -1)[data.y].ravel() for a in (each.rivals, each.rival_scores)
    )
    per_row = (each.score[data.y], each.right[data.y], each.voters[data.y])
    return Outcome(rows, *per_row, rivals=rivals, rival_scores=scores)


def _equation_15(cells: list[Cell], losses: list[np.ndarray], baseline: float) -> Measurement:
    """The mean over bootstraps, folds and seeds.

    Its standard error is that over folds, or that over bootstraps if larger: seeds share their
    rows, and the folds of a bootstrap share most of theirs.
    """
    table = pd.DataFrame(cells).assign(energy=[loss.mean() for loss in losses])
    folds = table.groupby(["n", "bootstrap", "fold"])["energy"].mean()
    bootstraps = folds.groupby(["n", "bootstrap"]).mean()
    stderr = np.fmax(folds.groupby("n").sem(), bootstraps.groupby("n").sem()).fillna(0.0)
    energy = table.groupby("n")["energy"].mean()
    return measure_unpaired(
        energy.index.to_numpy(),
        energy.to_numpy(),
        stderr.to_numpy() if stderr.any() else None,
        freedom=max(int(folds.groupby("n").size().min()) - 1, 1),
        baseline=baseline,
    )


def _score_table(cells: pd.DataFrame, score: str) -> pd.DataFrame:
    """Per size: the accuracy or RMSE with its standard error over folds, and model counts."""
    used = cells[cells["used"]]
    folds = used.groupby(["n", "bootstrap", "fold"])[score].mean().groupby("n")
    table = used.groupby("n").agg(nominal_n=("nominal_n", "first"), models=("n", "size"))
    table[score] = (
        folds.mean() if score == "accuracy" else folds.apply(lambda s: (s**2).mean() ** 0.5)
    )
    table[f"{score}_stderr"] = folds.sem().fillna(0.0)
    table["failed"] = (cells["status"] != "ok").groupby(cells["n"]).sum()
    for size in {"weights", "leaves"}.intersection(cells):
        table[size] = used.groupby("n")[size].mean()
    return table.reset_index()
