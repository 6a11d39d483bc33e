"""A claim with its computed value, and the rules that turn a value into a verdict."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

SUPPORTED, MIXED, NOT_SUPPORTED, UNTESTED = "supported", "mixed", "not supported", "untested"
RULES = (
    "A share of runs or networks, an R² or a rank correlation supports a claim from 0.9, and is "
    "mixed above 0.5. A paired difference decides only where its 95% interval excludes 0."
)

# The words that say what was found, the verdict, and the number that decides it.
Finding = tuple[str, str, float]


class Claim(NamedTuple):
    claim: str
    setting: str
    finding: str
    verdict: str
    value: float = np.nan


def grade(value: float) -> str:
    if np.isnan(value):
        return UNTESTED
    return SUPPORTED if value >= 0.9 else MIXED if value > 0.5 else NOT_SUPPORTED


def by_share(holds: pd.Series, unit: str, note: str = "") -> Finding:
    share = float(holds.mean()) if len(holds) else np.nan
    finding = f"{int(holds.sum())} of {len(holds)} {unit}" + (f"; {note}" if note else "")
    return finding, grade(share), share


def mean_interval(values: pd.Series) -> tuple[float, float, float]:
    """The mean and its 95% interval, by Student's t."""
    mean, half = values.mean(), values.sem() * stats.t.ppf(0.975, values.count() - 1)
    return mean, mean - half, mean + half


def rank_correlation(a: pd.Series, b: pd.Series) -> float:
    """Spearman's, over the complete pairs; NaN for fewer than 3, or for a constant."""
    pairs = pd.DataFrame({"a": a, "b": b})
    return float(pairs.corr("spearman", min_periods=3).iloc[0, 1])


class Line(NamedTuple):
    slope: float
    intercept: float
    r_squared: float
    slope_error: float  # half the 95% interval

    def __str__(self) -> str:
        return f"slope {self.slope:.3g} ± {self.slope_error:.2g}, R² {self.r_squared:.3f}"


def fit_line(x: pd.Series, y: pd.Series) -> Line:
    """Least squares over the complete pairs."""
    complete = x.notna() & y.notna()
    if x[complete].nunique() < 3:
        return Line(np.nan, np.nan, np.nan, np.nan)
    fit = stats.linregress(x[complete], y[complete])
    error = fit.stderr * stats.t.ppf(0.975, complete.sum() - 2)
    return Line(fit.slope, fit.intercept, fit.rvalue**2, error)
