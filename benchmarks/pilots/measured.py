"""The measured pilots and their true curves, from curves.json.gz."""

import gzip
import json
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy import interpolate

from benchmarks.pilots.tables import TABLES
from benchmarks.published_curves import FOLDS
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.meta_features import MetaFeatures
from learning_capacity.estimate.forecast.networks import Networks, load_networks
from learning_capacity.estimate.metric_curve import Pilot
from learning_capacity.results.plan import MetricResult
from learning_capacity.stats.measurement import Measurement
from learning_capacity.store.typed_json import typed

CURVES = Path(__file__).with_name("curves.json.gz")
# No setting was chosen with the datasets of this fold in view.
UNSEEN_FOLD = 4
# A curve that falls by less than this share has no size to find.
LEAST_FALL = 0.02


def fold_of(table: str) -> int:
    return list(TABLES).index(table) % FOLDS


def blind_to(fold: int) -> Networks:
    """Return the shipped networks whose training left out this fold of the datasets."""
    return load_networks().subset(slice(fold, None, FOLDS))


@dataclass(frozen=True, eq=False, repr=False)
class Curve(MetricResult):
    """A pilot's curve, whose forecast never saw its dataset."""

    fold: int = 0
    is_corrected: bool = True

    @cached_property
    def forecaster(self) -> Forecaster:
        networks = blind_to(self.fold) if self.is_corrected else None
        return Forecaster.of(
            self.shortfall, hints=self.hints, networks=networks, is_corrected=self.is_corrected
        )

    def uncorrected(self) -> "Curve":
        """Return the curve with its trend alone as the forecast."""
        return replace(self, is_corrected=False)


@dataclass(frozen=True)
class Series:
    """One learner on one dataset, in one metric."""

    table: str
    learner: str
    metric: str
    true_n: np.ndarray
    true_shortfall: np.ndarray
    # Default runs on rows of their own.
    pilots: list[Curve]
    # The first of those, with ten trainings each.
    few_trainings: list[Curve]
    # The first pilot again, after more and more rows were bought.
    chain: list[Curve]

    @property
    def fold(self) -> int:
        return fold_of(self.table)

    def truth(self, n):
        """Return the true shortfall at any size."""
        spline = interpolate.PchipInterpolator(np.log(self.true_n), np.log(self.true_shortfall))
        return np.exp(spline(np.log(n)))


@cache
def read_series() -> list[Series]:
    """Read all but the series whose model is perfect at some size, which have no relative error."""
    all_series = []
    for pair in json.loads(gzip.decompress(CURVES.read_bytes())):
        fold = fold_of(pair["table"])
        for metric, true_shortfall in pair["truth"]["shortfall"].items():
            curves = {
                kind: [_curve(pilot, metric, fold) for pilot in pair[kind]]
                for kind in ("pilots", "few_trainings", "chain")
            }
            levels = [curve.shortfall.levels for of_kind in curves.values() for curve in of_kind]
            if np.concatenate([true_shortfall, *levels]).min() > 0:
                truth = (np.array(pair["truth"]["n"]), np.array(true_shortfall))
                all_series.append(Series(pair["table"], pair["learner"], metric, *truth, **curves))
    return all_series


def _curve(pilot: dict, metric: str, fold: int) -> Curve:
    stored = pilot["curves"][metric]
    count = len(pilot["n"])
    of_steps = np.zeros((count, count))
    of_steps[np.triu_indices(count)] = stored["step_covariance"]
    of_steps += np.triu(of_steps, 1).T
    to_levels = np.triu(np.ones((count + 1, count)))  # the last row, of zeros, is the baseline's
    covariance = to_levels @ of_steps @ to_levels.T
    shortfall = Measurement(
        n=np.array(pilot["n"]),
        spans=np.empty((0, 2)),
        values=np.array([*stored["shortfall"], stored["baseline"]]),
        between=covariance,
        rows=np.zeros_like(covariance),
        freedom=stored["freedom"],
    )
    meta_features = typed(MetaFeatures, pilot["meta_features"])
    return Curve(metric, shortfall, Pilot(pilot["rows"], meta_features=meta_features), fold=fold)
