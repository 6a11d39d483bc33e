"""Curves whose capacity is known exactly, on the paper's axis."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from learning_capacity.estimate.laws.fit_result import TabulatedFit
from learning_capacity.results.fits import Fits
from learning_capacity.results.record import CurveRecord
from learning_capacity.stats.interval import COLUMNS
from learning_capacity.stats.unpaired import measure_unpaired
from learning_capacity.studies.numbers import Curve, Numbers
from learning_capacity.studies.setups import CurveSetup

SIZES = 40_000 // 2 ** np.arange(9)[::-1]
WEIGHTS = 80_000
NAMES = ["dataset", "learner", "data_label", "learner_label"]


def curve(capacity, slope=0.0, floor=0.1, noise=1e-6, sizes=SIZES, kappa=0, protocol="halving"):
    """C(N) = capacity (N / 50,000)^slope, where N is 1.25 times the training rows."""
    energy = floor + capacity * (sizes / 40_000) ** slope / (1.25 * sizes * (1 - slope))
    return measured(energy, noise, sizes, kappa, protocol, f"c{capacity}")


def measured(energy, noise=1e-6, sizes=SIZES, kappa=0, protocol="halving", name="net"):
    setup = CurveSetup(
        **dict.fromkeys(NAMES, name),
        protocol=protocol,
        status="ok",
        settings={"learner": {"kind": "fc", "epochs": 200}, "dataset": {"kappa": kappa}},
    )
    scores = {"n": sizes, "nominal_n": sizes * 1.25, "weights": WEIGHTS, "models": 5, "failed": 0}
    record = CurveRecord(
        rows=50_000,
        measurement=measure_unpaired(sizes, energy, np.full(len(sizes), noise)),
        scores=pd.DataFrame(scores | {"accuracy": 0.5, "accuracy_stderr": 0.0}),
        protocol=protocol,
    )
    return Curve("mnist", setup, record, Fits("undetermined", None, "", law(), law()), Path())


def law(capacity=None, doubt=1.05, energy=np.nan, **fields):
    """A fit with this C on the paper's axis, or none."""
    table = {}
    if capacity is not None:
        table = {"n": SIZES, "capacity": capacity / 1.25, "energy": energy}
        table |= {"capacity_low": capacity / 1.25 / doubt, "capacity_high": capacity / 1.25 * doubt}
    return TabulatedFit("ok", "", table=pd.DataFrame(table, columns=COLUMNS, dtype=float), **fields)


def changed(own, experiment="mnist", fits=None, **setup):
    fits = replace(own.fits, **fits or {})
    return Curve(experiment, replace(own.setup, **setup), own.record, fits, Path())


def named(name, own, weights=WEIGHTS, scores=None, fits=None, **spec):
    own.spec.update(spec)
    for column, value in ({"weights": weights} | (scores or {})).items():
        own.scores[column] = value
    return changed(own, fits=fits, **dict.fromkeys(NAMES, name))


def sweep(capacities, floors, scatter=0.001):
    """Networks of 10,000 weights, 20,000 and so on. Their folds share much of their noise."""
    rng, found = np.random.default_rng(0), []
    for width, (capacity, floor) in enumerate(zip(capacities, floors, strict=True), 1):
        own = named(f"w{width}", curve(capacity, floor=floor), 10_000 * width, hidden=[1])
        found.append(changed(own, "widths"))
        folds = floor + np.arange(5) / 100 + rng.normal(0, scatter, 5)
        vars(found[-1])["folds_at_top"] = pd.Series(folds)
    return found


def numbers_of(*curves, analyses=()):
    numbers = Numbers(Path(), "cpu", [], [])
    numbers.all_curves, numbers.all_analyses = list(curves), list(analyses)
    return numbers
