"""Claims, and the rules by which measurements support one, contradict it, or leave it open."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..stats.interval import Interval


class Evidence(NamedTuple):
    """What we measured, in words, and whether the claim holds there; None is "cannot tell".

    `value` is the number that decides, where one does. It is NaN if nothing could be tested.
    `lacks` is what a verdict would take, where there is none. `is_excused` marks a measurement
    against the claim, from a run that is too unlike the paper's to refute it. `gist` is what a
    summary must add in a few words, lest the verdict mislead.
    """

    text: str
    holds: bool | None = None
    value: float = np.nan
    lacks: str = "precision"
    is_excused: bool = False
    gist: str = ""


class Claim(NamedTuple):
    """`judge` is given one argument for each of `sources`: some experiments, or an analysis."""

    text: str
    judge: Callable[..., Evidence]
    sources: tuple[tuple[str, ...], ...]
    where: str = ""  # in the text that makes the claim
    stated: str = ""  # the value that is given there
    rule: str = ""  # what the judge does, in words
    concerns: Callable[[Any], bool] = lambda curve: True  # which of the sources' curves it is about
    any_size: bool = False  # whether curves that stop early may decide it


DATA, GPU, RECIPE = "data", "a GPU", "the paper's recipe"
SETTINGS, WORDS = "the authors' settings", "a sharper claim"
NOT_RUN = Evidence("not run", lacks=RECIPE)


def every(cases: Iterable[Evidence]) -> Evidence:
    """A claim about several cases fails if one clearly does, and holds if all do."""
    cases = list(cases)
    if not cases:
        return NOT_RUN
    found = {case.holds for case in cases}
    holds = False if False in found else None if None in found else True
    lacks = next((case.lacks for case in cases if case.holds is None), cases[0].lacks)
    gist = next((case.gist for case in cases if case.gist), "")
    return Evidence("; ".join(case.text for case in cases), holds, lacks=lacks, gist=gist)


def above(a: Interval, b: Interval) -> bool | None:
    """Whether a exceeds b by more than their errors, taken as independent."""
    if a.value < b.value:
        return False if above(b, a) else None
    error = ((a.value - a.low) ** 2 + (b.high - b.value) ** 2) ** 0.5
    return True if a.value - b.value > error else None


def within(interval: Interval, low: float, high: float) -> bool | None:
    if low <= interval.low and interval.high <= high:
        return True
    return False if interval.high < low or interval.low > high else None


def divided(interval: Interval, by: float) -> Interval:
    return Interval(*(end / by for end in interval))


def only_if(condition: bool, evidence: Evidence, why: str, lacks: str = RECIPE) -> Evidence:
    """Keep the measurement, but pass no verdict where the run lacks what the claim is about."""
    if condition or evidence is NOT_RUN:
        return evidence
    return Evidence(f"{evidence.text} ({why})", lacks=lacks)


def graded(text: str, value: float) -> Evidence:
    """For a share, an R² or a correlation: it holds from 0.9, and fails up to 0.5."""
    return Evidence(text, True if value >= 0.9 else False if value <= 0.5 else None, value)


def by_share(holds: pd.Series, unit: str, note: str = "") -> Evidence:
    text = f"{int(holds.sum())} of {len(holds)} {unit}" + (f"; {note}" if note else "")
    return graded(text, float(holds.mean()) if len(holds) else np.nan)


def mean_interval(values: pd.Series) -> Interval:
    """By Student's t."""
    mean, half = values.mean(), values.sem() * stats.t.ppf(0.975, values.count() - 1)
    return Interval(mean, mean - half, mean + half)


def rank_correlation(a: pd.Series, b: pd.Series) -> float:
    """Spearman's, over the complete pairs; NaN for fewer than 3, or for a constant."""
    pairs = pd.DataFrame({"a": a, "b": b})
    return float(pairs.corr("spearman", min_periods=3).iloc[0, 1])


class Line(NamedTuple):
    slope: Interval
    intercept: float
    p_value: float
    r_squared: float

    def __str__(self) -> str:
        half = self.slope.high - self.slope.value
        return f"slope {self.slope.value:.3g} ± {half:.2g}, R² {self.r_squared:.3f}"


def regress(x: pd.Series, y: pd.Series) -> Line | None:
    """Least squares over the complete pairs, if there are 3 and x varies."""
    x, y = x[x.notna() & y.notna()], y[x.notna() & y.notna()]
    if len(x) < 3 or x.nunique() < 2:
        return None
    fit = stats.linregress(x, y)
    half = stats.t.ppf(0.975, len(x) - 2) * fit.stderr
    slope = Interval(fit.slope, fit.slope - half, fit.slope + half)
    return Line(slope, fit.intercept, fit.pvalue, fit.rvalue**2)
