"""From the outcomes of a protocol's cells to the curve of U(N), or of any other metric."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..outcome import VOTES_ONLY, Outcome, Predictions, classified
from ..protocols.base import Cell, Protocol
from ..protocols.chords import measure_replicates, split_replicates
from ..stats.measurement import Measurement
from ..stats.pooling import Replicate
from ..store.spill import Outcomes
from .by_size import equation_15, floor_warning, score_table
from .labels import positive_class
from .metric_curve import checked_metric
from .metrics import METRICS
from .metrics.base import Metric, Scored, joined
from .metrics.losses import EXACT_LOSS, LARGEST_LOSS, LOG_LOSS, row_losses
from .screening import heavy_tails, too_few_groups, usable_cells, with_few_mistakes

_VOTES_ONLY_NOTE = (
    "The model gives no probabilities, so U and C rest on its choices alone: each counts as one "
    "smoothed vote. U is then the error rate on another scale, and no log-loss to compare with."
)


class Measured(NamedTuple):
    """A metric's shortfall from its best value. `replicates` keep its rows, for comparisons."""

    measurement: Measurement
    replicates: dict[tuple[int, int], Replicate]
    notes: list[str]


class Part(NamedTuple):
    """Of the data, the `rows` that are marked; or of a mean over the classes, `only_class`."""

    rows: np.ndarray | None = None
    only_class: int | None = None


@dataclass(eq=False)
class Aggregate:
    """`measurement` is that of U. For regression it is divided by σ², and `losses` is not.

    Of two classes, `positive` is the code of the one that a metric such as F1 is about.
    `smoothed` counts the models whose probabilities are shares of votes.
    """

    protocol: Protocol
    data: Dataset
    outcomes: Outcomes
    noise_std: float | None = None
    pos_label: object = None
    floored: bool = True
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.positive = positive_class(self.data, self.pos_label)
        self.kept, notes = usable_cells(self.outcomes.facts, paired=self.protocol.NESTED)
        self._measured: dict[Metric, Measured] = {}
        self._foreign: dict[str, tuple[Any, Metric]] = {}
        facts = [self.outcomes.facts[cell].facts for cell in self.kept]
        self.has_probabilities = not any(VOTES_ONLY in own for own in facts)
        self.has_decisions = (
            self.has_probabilities or len(self.outcomes[self.kept[-1]].decisions) > 0
        )
        self.loss = LOG_LOSS if self.floored else EXACT_LOSS
        self.losses = self.measure(self.loss)
        self.measurement = self.losses.measurement
        self.warnings += notes + self.losses.notes
        self.warnings += [] if self.has_probabilities else [_VOTES_ONLY_NOTE]
        if self.protocol.NESTED and not self.protocol.IN_TIME:
            self.warnings += too_few_groups(self.data.groups)
            if not self.data.classes:
                top = len(self.measurement.n) - 1
                self.warnings += heavy_tails(self.losses.replicates.values(), top)
        self.score = "accuracy" if self.data.classes else "rmse"
        self.cells = self._cell_table()
        self.smoothed = int(self.cells.pop("smoothed").sum())
        self.has_every_class = bool(self.cells.pop("has_rivals")[self.cells["used"]].all())
        floored = self.cells.pop("floored")
        if self.data.classes:
            self.noise_std = None
            self.warnings += floor_warning(self.cells, floored) if self.floored else []
        else:
            # A perfect fit has no noise to measure in; rounding error stands in for it.
            own = max(math.sqrt(2 * self.measurement.energy[-1]), 1e-9 * float(self.data.y.std()))
            self.noise_std = self.noise_std or own
            self.measurement = self.measurement.scaled(self.noise_std**-2)
            self.cells["energy"] /= self.noise_std**2
        self.scores = score_table(self.cells, self.score)

    def __getstate__(self) -> dict[str, object]:
        """No metric needs the features, which may be large, private or impossible to pickle."""
        data = replace(self.data, x=None, given=None, unlabelled=None)
        return vars(self) | {"data": data, "_measured": {self.loss: self.losses}, "_foreign": {}}

    def metric_for(self, asked: Any) -> tuple[str, Metric]:
        """A function keeps the name that it first got, and no other gets that name."""
        for name, (known, metric) in self._foreign.items():
            if asked is known or (isinstance(asked, str) and asked == name):
                return name, metric
        name, metric = checked_metric(asked, self.data, self.positive)
        if metric.foreign:
            name += f" {len(self._foreign) + 1}" if name in self._foreign else ""
            self._foreign[name] = asked, metric
        return name, metric

    def measure(self, metric: Metric) -> Measured:
        if metric not in self._measured:
            self._measured[metric] = self.measure_part(metric, Part())
        return self._measured[metric]

    def label_for(self, metric: Metric) -> str | None:
        """The class that the metric is about, if it is about one."""
        is_about_one = metric.has_positive_class and self.data.classes == 2
        return str(self.data.names[self.positive]) if is_about_one else None

    def parts(
        self,
        metric: Metric,
        *outcomes: Predictions,
        is_corrected: bool = True,
        only_class: Any = None,
    ) -> np.ndarray:
        """Of the rows of these models together, in their order."""
        ends = np.cumsum([0, *(len(outcome.rows) for outcome in outcomes)])
        stretches = [slice(*edges) for edges in pairwise(ends)]
        # In time, each model takes over from the last, and the whole period is the test set.
        models = [slice(None)] if self.protocol.IN_TIME else stretches
        with np.errstate(divide="ignore", invalid="ignore"):
            together = joined(outcomes, self.data)
            given = stretches, only_class, self.has_probabilities, self.has_decisions
            parts = metric.parts(
                Scored(together, self.data, self.positive, models, is_corrected, *given)
            )
        if np.shape(parts) != together.rows.shape:
            raise InputError(f"The {metric.title} must give one number for each held-out row.")
        return parts

    def measure_part(self, metric: Metric, part: Part) -> Measured:
        if not self.has_probabilities and metric.task == "classification":
            metric.refuse_votes(self.has_decisions)
        if metric.needs_rivals and not self.has_every_class:
            raise InputError(
                f"The {metric.title} needs every class's probability, and these models were "
                "stored with only the true class's. Use another metric, or a new folder for the "
                "store, in which they are trained again."
            )
        sizes, baseline = sorted({cell.n for cell in self.kept}), self._baseline(metric, part)
        means: dict[Cell, float] = {}
        replicates: dict[tuple[int, int], Replicate] = {}
        for cells in self._test_sets:
            rows, parts = self._shortfalls(metric, cells, part)
            means |= {cell: float(own.mean()) for cell, own in parts.items()}
            if self.protocol.NESTED:
                held_out = [rows[cell.bootstrap, cell.fold] for cell in parts]
                replicates |= split_replicates(
                    list(parts), list(parts.values()), held_out, baseline, sizes
                )
        notes = []
        if lost := {(cell.bootstrap, cell.fold) for cell in self.kept if cell not in means}:
            notes.append(
                f"The held-out rows of {len(lost)} replicate(s) do not define the {metric.title}, "
                "as when they lack a class, or divide by 0. Those are left out."
            )
        if not means:
            raise InputError(f"{notes[0]} None is left. Choose another metric, or add rows.")
        if not self.protocol.NESTED:
            return Measured(equation_15(means, float(baseline.mean())), {}, notes)
        if len(replicates) == 1:
            notes.append("Intervals from one replicate are rough. Use 5 or more.")
        measurement = measure_replicates(
            means,
            list(replicates.values()),
            self.data.groups,
            self.protocol.IN_TIME,
            self.data.test_rows > 0,
        )
        if metric.family in ("count", "rank"):
            measurement = with_few_mistakes(measurement, self._cases(metric, part))
        return Measured(measurement, replicates, notes)

    def _cases(self, metric: Metric, part: Part) -> int:
        """The held-out rows in which a mistake could show."""
        rows = (
            self.scored_rows if part.rows is None else self.scored_rows[part.rows[self.scored_rows]]
        )
        is_about_one = self.data.classes == 2 and (
            metric.has_positive_class or metric.family == "rank"
        )
        about = self.positive if is_about_one and part.only_class is None else part.only_class
        return len(rows) if about is None else int(np.sum(self.data.y[rows] == about))

    @cached_property
    def scored_rows(self) -> np.ndarray:
        return np.unique(np.concatenate([*self._held_out.values()]))

    @cached_property
    def _held_out(self) -> dict[tuple[int, int], np.ndarray]:
        firsts = {(cell.bootstrap, cell.fold): cell for cell in self.kept}
        return {key: self.outcomes[cell].rows for key, cell in sorted(firsts.items())}

    @cached_property
    def _test_sets(self) -> list[list[Cell]]:
        """Cells whose replicates share no held-out row: one shuffle's folds, or all windows."""
        if not self.data.folds:
            return _grouped(self.kept, lambda cell: self.protocol.IN_TIME or cell.bootstrap)
        taken, place_of, place = np.zeros(len(self.data), bool), {}, 0
        for key, rows in self._held_out.items():
            if taken[rows].any():
                taken[:], place = False, place + 1
            taken[rows], place_of[key] = True, place
        return _grouped(self.kept, lambda cell: place_of[cell.bootstrap, cell.fold])

    def _shortfalls(
        self, metric: Metric, cells: list[Cell], part: Part
    ) -> tuple[dict[tuple[int, int], np.ndarray], dict[Cell, np.ndarray]]:
        """Each replicate's rows, and each model's parts, for the folds of one shuffle.

        A metric that is no mean over rows is biased on a small fold. So the models that differ
        only in their fold make one test set, in which each row stands once.
        """
        rows, parts = {}, {}
        for alike in _grouped(cells, lambda cell: (cell.n, cell.block, cell.seed)):
            outcomes = {cell: self.outcomes[cell].among(part.rows) for cell in alike}
            if not (outcomes := {cell: own for cell, own in outcomes.items() if len(own.rows)}):
                continue
            ends = np.cumsum([len(outcome.rows) for outcome in outcomes.values()])[:-1]
            found = self.parts(metric, *outcomes.values(), only_class=part.only_class)
            for (cell, outcome), own in zip(
                outcomes.items(), np.split(metric.shortfall(found), ends), strict=True
            ):
                rows[cell.bootstrap, cell.fold], parts[cell] = outcome.rows, own
        undefined = {
            (c.bootstrap, c.fold) for c, own in parts.items() if not np.isfinite(own).all()
        }
        return rows, {
            c: parts[c] for c in cells if c in parts and (c.bootstrap, c.fold) not in undefined
        }

    def _baseline(self, metric: Metric, part: Part) -> np.ndarray:
        """By row of the data. In time or on a user's split, only the rows that are scored count."""
        is_partial = self.protocol.IN_TIME or self.data.folds
        rows = self.scored_rows if is_partial else np.arange(len(self.data))
        rows = rows if part.rows is None else rows[part.rows[rows]]
        parts, said = np.full(len(self.data), np.nan), _ignoring_features(self.data, rows)
        parts[rows] = self.parts(metric, said, is_corrected=False, only_class=part.only_class)
        return metric.shortfall(parts)

    def _cell_table(self) -> pd.DataFrame:
        records, kept, classes = [], set(self.kept), self.data.classes
        for cell in sorted(self.outcomes):
            found = self.outcomes[cell]
            record = cell._asdict() | {"energy": math.nan, self.score: math.nan, "floored": 0.0}
            if len(found.rows):
                record["energy"] = self.parts(self.loss, found).mean()
                record[self.score] = self.parts(METRICS[self.score], found).mean()
                losses = row_losses(found, classes)
                record["floored"] = LARGEST_LOSS * np.mean(losses == LARGEST_LOSS)
            record |= {"status": found.status, "used": cell in kept, "weights": found.weights}
            record |= {"leaves": found.leaves, "seconds": found.seconds}
            records.append(
                record | {"smoothed": found.voters.any(), "has_rivals": found.rivals.size > 0}
            )
        table = pd.DataFrame(records)
        return table.drop(columns=[n for n in ("weights", "leaves") if table[n].isna().all()])


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> list[list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return list(groups.values())


def _ignoring_features(data: Dataset, rows: np.ndarray) -> Outcome:
    """The baseline: it predicts the class frequencies, or the mean."""
    y = data.y[rows]
    if not data.classes:
        return Outcome(rows, y - np.average(data.y, weights=data.weights))
    shares = np.bincount(data.y, data.weights)
    with np.errstate(divide="ignore"):
        log_p = np.log(shares / shares.sum())
    # Every row of a class has the same outcome.
    codes = np.arange(data.classes)
    each = classified(codes, np.tile(log_p, (data.classes, 1)), codes, 0, data.ranks).arrays()
    by_row = {name: array.reshape(len(codes), -1)[y].ravel() for name, array in each.items()}
    return Outcome(**by_row | {"rows": rows})  # type: ignore[arg-type]
