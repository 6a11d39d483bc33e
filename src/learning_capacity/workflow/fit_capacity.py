"""The sigmoid (Eq. 16), the polynomial, the regime and the advice for an experiment's curves."""

from pathlib import Path

import numpy as np

from ..estimate.advice import Advice
from ..estimate.diagnosis import Diagnosis
from ..estimate.fit_result import CurveFit
from ..estimate.measurement import Measurement
from ..estimate.metric_advice import advise_in_time, advise_on_goal
from ..estimate.metric_curve import lead_metric
from ..estimate.polynomial import fit_polynomial
from ..estimate.regime import capacity_slope, find_regime
from ..estimate.sigmoid import fit_sigmoid
from ..files import read_json, write_json
from ..protocols import PROTOCOLS
from ..settings import Json
from .step import run_step

_GRID_POINTS = 40


def fit_capacity(energy: Path, goal: float | None, threshold: float | None, fits: Path) -> None:
    curves = read_json(energy)
    write_json(fits, [_fit(c, goal, threshold) if c["status"] == "ok" else None for c in curves])


def _fit(curve: Json, goal: float | None, threshold: float | None) -> Json:
    measurement = Measurement.from_json(curve["measurement"])
    n = measurement.n.astype(float)
    points = (n, measurement.energy, measurement.energy_covariance)
    weighted = not PROTOCOLS[curve["protocol"]].AS_PRINTED  # the paper's fits weigh all sizes alike
    grid = np.union1d(n, np.geomspace(n[0], n[-1], _GRID_POINTS).round())
    own = lead_metric(curve)
    if PROTOCOLS[curve["protocol"]].IN_TIME:
        advice = advise_in_time(own)
    else:
        diagnosis = Diagnosis(**curve["diagnosis"]) if "diagnosis" in curve else None
        advice = Advice(own, measurement, diagnosis, threshold).text
    if goal is not None:
        advice += f" {advise_on_goal(own, goal, curve['rows'])}"
    return {
        "regime": find_regime(measurement),
        "slope": capacity_slope(measurement),
        "advice": advice,
        "sigmoid": _plain(fit_sigmoid(*points, weighted=weighted), grid),
        "polynomial": _plain(fit_polynomial(*points, weighted=weighted), grid),
    }


def _plain(fit: CurveFit, grid: np.ndarray) -> Json:
    fields = ("status", "message", "parameters", "lack_of_fit_p", "plateau")
    table = fit.predict(grid).map(lambda value: float(f"{value:.7g}")).to_dict("list")
    return {name: getattr(fit, name) for name in fields} | {"table": table}


if __name__ == "__main__":
    run_step(fit_capacity)
