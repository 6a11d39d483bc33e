"""The width sweep as tables, for Figures 1 and 4 and their claims."""

from collections.abc import Sequence

import pandas as pd

from ...stats.interval import interval_columns
from ..evidence import Line, regress
from ..numbers import Curve

FIGURE4_SIZES = (200, 1000, 2000, 4000, 10_000, 50_000)


def across(curves: Sequence[Curve], nominal: float) -> pd.DataFrame:
    """U and C of each network at one of the paper's sizes, in order of their weights."""
    curves = sorted((c for c in curves if c.reaches(nominal)), key=lambda curve: curve.weights)
    table: dict[str, object] = {
        "model": [curve.learner_label for curve in curves],
        "protocol": [curve.protocol for curve in curves],
        "estimator": [curve.estimator for curve in curves],
        "hidden_layers": [len(curve.spec.get("hidden", ())) for curve in curves],
        "weights": [curve.weights for curve in curves],
        "misfit": [curve.by_sigmoid and curve.sigmoid_misfits for curve in curves],
    }
    for name in ("energy", "capacity"):
        table |= interval_columns(name, [curve.at(nominal, name) for curve in curves])
    return pd.DataFrame(table).assign(nominal_n=nominal)


def c_on_weights(table: pd.DataFrame) -> Line | None:
    """Figure 1's line through a table from `across`."""
    return regress(table["weights"], table["capacity"])


def u_on_c(table: pd.DataFrame) -> Line | None:
    """Figure 4's line through a table from `across`."""
    return regress(table["capacity"], table["energy"])


def by_depth(curves: Sequence[Curve]) -> dict[int, list[Curve]]:
    """The networks of each number of hidden layers, in order of their weights."""
    found: dict[int, list[Curve]] = {}
    for curve in sorted(curves, key=lambda curve: (len(curve.spec["hidden"]), curve.weights)):
        found.setdefault(len(curve.spec["hidden"]), []).append(curve)
    return found


def common_top(curves: Sequence[Curve]) -> float:
    return min(curve.top for curve in curves)


def six_sizes(curves: Sequence[Curve]) -> list[float]:
    """The paper's six sizes; on a shorter curve, six that are evenly spaced in log N."""
    if all(curve.reaches(size) for curve in curves for size in FIGURE4_SIZES):
        return list(FIGURE4_SIZES)
    low, high = max(c.nominal(c.measurement.n[0]) for c in curves), common_top(curves)
    return [round(low * (high / low) ** (step / 5)) for step in range(6)]
