"""The measured pilots and their true curves, from curves.json.gz."""

import gzip
import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import interpolate

from benchmarks.pilots.tables import TABLES
from learning_capacity.estimate.forecast.correction import Networks, shipped
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.meta_features import MetaFeatures
from learning_capacity.estimate.metric_curve import Pilot
from learning_capacity.results.plan import MetricResult
from learning_capacity.stats.measurement import Measurement
from learning_capacity.store.typed_json import typed

CURVES = Path(__file__).with_name("curves.json.gz")
FOLDS = 5


def fold_of(table):
    return list(TABLES).index(table) % FOLDS


def blind_to(fold):
    """The shipped networks whose training left out this fold of the data sets."""
    return [layer[fold::FOLDS] for layer in shipped()]


@dataclass(frozen=True, eq=False, repr=False)
class Curve(MetricResult):
    """With no networks, its forecast is the trend's alone."""

    networks: Networks = ()

    @cached_property
    def forecaster(self):
        return Forecaster.of(self.shortfall, hints=self.hints, networks=self.networks)


class Series(NamedTuple):
    """One learner on one data set in one metric. The `chain` is the first pilot, grown."""

    table: str
    learner: str
    metric: str
    true_n: np.ndarray
    true_shortfall: np.ndarray
    pilots: list[Curve]
    chain: list[Curve]

    def truth(self, n):
        spline = interpolate.PchipInterpolator(np.log(self.true_n), np.log(self.true_shortfall))
        return np.exp(spline(np.log(n)))


@cache
def read_series():
    """But for those in which the model is perfect at some size: they have no relative error."""
    found = []
    for pair in json.loads(gzip.decompress(CURVES.read_bytes())):
        for metric, true in pair["truth"]["shortfall"].items():
            pilots, chain = ([_curve(one, metric) for one in pair[k]] for k in ("pilots", "chain"))
            if min(true) > 0 and all(own.shortfall.levels.min() > 0 for own in pilots + chain):
                truth = np.array(pair["truth"]["n"]), np.array(true)
                found.append(Series(pair["table"], pair["learner"], metric, *truth, pilots, chain))
    return found


def _curve(pilot, metric):
    own, count = pilot["curves"][metric], len(pilot["n"])
    of_steps = np.zeros((count, count))
    of_steps[np.triu_indices(count)] = own["of steps"]
    of_steps += np.triu(of_steps, 1).T
    sums = np.triu(np.ones((count + 1, count)))  # the last row, of zeros, is the baseline's
    covariance = sums @ of_steps @ sums.T
    values = np.array([*own["shortfall"], own["baseline"]])
    shortfall = Measurement(
        np.array(pilot["n"]), np.empty((0, 2)), values, covariance, 0 * covariance, own["freedom"]
    )
    return Curve(
        metric,
        shortfall,
        pilot=Pilot(pilot["rows"], meta_features=typed(MetaFeatures, pilot["clues"])),
    )
