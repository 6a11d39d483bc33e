"""A finished learning curve, as the tables, figures and claims read it.

The paper plots a model at the *nominal size* N, the size of the sample that it cut into five folds.
The model trained on n = 0.8 N rows. C = -N² dU/dN grows with the unit of N, so on the nominal axis
it is 1.25 times as large.

U is the held-out loss, which tables call `energy`, and C the learning capacity. A curve is
`as_printed` if it was measured by the paper's own protocol, which leaks training rows into its
tests.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..estimate.laws.fit_result import TabulatedFit
from ..protocols import PROTOCOLS
from ..protocols.cell import FOLDS
from ..results.fits import Fits
from ..results.leak_estimate import accuracy_stderr
from ..results.record import CurveRecord
from ..settings import Json
from ..stats.interval import CAPACITY_COLUMNS, COLUMNS, Interval
from ..stats.measurement import Measurement
from .comparisons import is_above, scaled
from .setups import NAMES, CurveSetup

TRAINING_SHARE = 1 - 1 / FOLDS
# The ways to read C off a curve. "sigmoid" is the paper's own fit, which weighs all sizes alike.
# The chords are the slopes of U against 1/N between neighbouring sizes, and assume no shape.
Estimator = Literal["sigmoid", "weighted sigmoid", "chords"]
ESTIMATORS: tuple[Estimator, ...] = ("sigmoid", "weighted sigmoid", "chords")
# Sizes are rounded to whole rows, so one within this share of a curve's end counts as reached.
_SIZE_TOLERANCE = 0.01
_CONSTANT_WITHIN = 0.01


@dataclass(frozen=True, eq=False)
class Curve:
    """One learner on one dataset under one protocol, with C read off it by one estimator.

    Every size that a method takes or returns is on the curve's axis, which is the column `N` of
    its tables. That is the nominal size, or without `is_on_nominal_axis` the training rows.
    """

    experiment: str
    setup: CurveSetup
    record: CurveRecord
    fits: Fits
    # Returns the experiment's table with a row for each model. Few outputs need it.
    read_cells: Callable[[], pd.DataFrame]
    estimator: Estimator = "sigmoid"
    is_on_nominal_axis: bool = True
    # Whether no model was trained by this protocol: see results/leak_estimate.py.
    is_estimate: bool = False

    @property
    def dataset(self) -> str:
        """The dataset's name in the config."""
        return self.setup.dataset

    @property
    def learner(self) -> str:
        """The learner's name in the config."""
        return self.setup.learner

    @property
    def protocol(self) -> str:
        return self.setup.protocol

    @property
    def data_label(self) -> str:
        return self.setup.data_label

    @property
    def learner_label(self) -> str:
        return self.setup.learner_label

    @property
    def learner_settings(self) -> Json:
        return self.setup.settings["learner"]

    @property
    def as_printed(self) -> bool:
        """Whether its protocol is the paper's."""
        return PROTOCOLS[self.protocol].FOLLOWS_THE_PAPER

    @property
    def measurement(self) -> Measurement:
        """The loss U, against the training rows."""
        return self.record.loss

    @property
    def weights(self) -> int:
        """The number of weights of the largest models."""
        return round(self.record.scores["weights"].iloc[-1])

    @property
    def models(self) -> int:
        """The number of models at the largest size."""
        return int(self.record.scores["models"].iloc[-1])

    # The sizes

    @cached_property
    def size_per_row(self) -> float:
        """The size on the axis, over the training rows."""
        if self.as_printed:
            largest = self.record.scores.iloc[-1]
            return float(largest["nominal_n"] / largest["n"])
        return 1 / TRAINING_SHARE if self.is_on_nominal_axis else 1.0

    @property
    def sizes(self) -> np.ndarray:
        """The measured sizes, ascending."""
        return self.measurement.n * self.size_per_row

    @property
    def largest_size(self) -> float:
        return float(self.sizes[-1])

    def reaches(self, size: float) -> bool:
        """Whether this size lies within the measured ones."""
        lowest = self.sizes[0] * (1 - _SIZE_TOLERANCE)
        return bool(lowest <= size <= self.largest_size * (1 + _SIZE_TOLERANCE))

    # The estimators

    def read_by(self, estimator: Estimator) -> "Curve":
        """Return the same curve, with C from this estimator."""
        return self if estimator == self.estimator else replace(self, estimator=estimator)

    @property
    def fit(self) -> TabulatedFit | None:
        """The sigmoid that gives C. It is None where the chords do, also for want of a fit."""
        # `fits.sigmoid` is the protocol's own, which is unweighted only under the paper's.
        unweighted = self.fits.sigmoid if self.as_printed else self.fits.printed_sigmoid
        fits = {"sigmoid": unweighted, "weighted sigmoid": self.fits.weighted_sigmoid}
        fit = fits.get(self.estimator)
        return fit if fit and len(fit.table) else None

    @property
    def fit_has_collapsed(self) -> bool:
        """Whether the fit has one C at every size, although the chords end clearly above it."""
        if not self.fit:
            return False
        first = self.capacity(self.sizes[0])
        last = self.capacity()
        is_constant = math.isclose(first.value, last.value, rel_tol=_CONSTANT_WITHIN)
        return is_constant and bool(is_above(self.read_by("chords").capacity(), last))

    def line_of(self, fit: TabulatedFit) -> pd.DataFrame:
        """Return a fit's U and C at many sizes."""
        return self._on_axis(fit.table[COLUMNS].astype(float))

    # The tables

    @cached_property
    def table(self) -> pd.DataFrame:
        """The measured U, the estimator's C and the models' other scores, at each size."""
        table = self._on_axis(self.measurement.curve(self.fit))
        table = table.merge(self.record.scores.drop(columns="nominal_n"), on="n")
        if "weights" in table:
            table["capacity_per_weight"] = table["capacity"] / table["weights"]
        return table

    @property
    def chords(self) -> pd.DataFrame:
        """Each chord, at the size that it stands for."""
        return self._on_axis(self.measurement.chords())

    @cached_property
    def model_losses(self) -> pd.DataFrame:
        """The loss `energy` of each single model, with its `N`, `bootstrap` and `fold`."""
        cells = self.read_cells()
        is_of_this_curve = (cells[NAMES] == list(self.setup.names)).all(axis=1)
        cells = cells[is_of_this_curve & cells["used"]]
        return cells.assign(N=cells["n"] * self.size_per_row)

    # Single values. Each is interpolated at `size`, which is by default the largest.

    def loss(self, size: float | None = None) -> Interval:
        """Return the measured U."""
        return self._interpolated(self.table, "energy", size)

    def capacity(self, size: float | None = None) -> Interval:
        """Return C by the estimator."""
        if self.fit:
            return self._interpolated(self.line_of(self.fit), "capacity", size)
        n = (size or self.largest_size) / self.size_per_row
        return scaled(self.measurement.capacity(n), self.size_per_row)

    def last_chord(self) -> Interval:
        """Return the slope between the two largest sizes, which is the last C that is measured."""
        return Interval(*self.chords[CAPACITY_COLUMNS].iloc[-1])

    def capacity_per_weight(self) -> Interval:
        """Return C at the largest size, as a share of the number of weights."""
        return scaled(self.capacity(), 1 / self.weights)

    def accuracy(self, size: float | None = None) -> Interval:
        """Return the measured accuracy, give or take two standard errors."""
        accuracy = self.table["accuracy"]
        half_width = 2 * accuracy_stderr(self.record)
        table = self.table.assign(
            accuracy_low=accuracy - half_width, accuracy_high=accuracy + half_width
        )
        return self._interpolated(table, "accuracy", size)

    def _interpolated(self, table: pd.DataFrame, column: str, size: float | None) -> Interval:
        """Return a column and its interval at `size`, interpolated in log N."""
        log_size = np.log(size or self.largest_size)
        columns = (column, f"{column}_low", f"{column}_high")
        ends = (np.interp(log_size, np.log(table["N"]), table[name]) for name in columns)
        return Interval(*map(float, ends))

    def _on_axis(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the column `N` to a table by training rows `n`, and convert its C to that unit."""
        table[CAPACITY_COLUMNS] *= self.size_per_row
        table.insert(0, "N", table["n"] * self.size_per_row)
        return table


def largest_common_size(curves: Sequence[Curve]) -> float:
    """Return the largest size that all these curves reach."""
    return min(curve.largest_size for curve in curves)
