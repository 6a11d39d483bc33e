"""The evidence on the claims of Figures 1 and 4, about the sweep of widths."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from ..evidence import NOT_RUN, WORDS, Evidence, every
from .curve_claims import Curves
from .published import SLOPE, SLOPE_ERROR
from .recipe import same_recipe
from .sweep import across, by_depth, c_on_weights, common_top, six_sizes, u_on_c
from .table1 import ranged

PAPER_P_VALUE = 0.005
SMALLEST_FALL = 0.1  # of U
LEAST_RELIABILITY = 0.2


def falls_with_weights(curves: Curves) -> Evidence:
    table = across(curves, common_top(curves)) if curves else None
    if table is None or not (line := c_on_weights(table)):
        return NOT_RUN
    # An interval that excludes the paper's contradicts it, even if it also includes 0.
    slope = line.slope
    holds = True if slope.high < 0 else False if slope.low > SLOPE + SLOPE_ERROR else None
    gist = "more steeply than in the paper" if slope.high < SLOPE - SLOPE_ERROR else ""
    return same_recipe(curves, Evidence(f"slope {ranged(slope, '.2g')}", holds, gist=gist))


def double_descent(curves: Curves) -> Evidence:
    """The networks share their folds, so they are compared fold by fold, with Tukey's margin."""
    cases = []
    for depth, own in by_depth(curves).items():
        losses = pd.concat([c.folds_at_top for c in own], axis=1).dropna().to_numpy()
        (folds, count), mean = losses.shape, losses.mean(0)
        if count < 3 or folds < 2:
            continue
        freedom, residuals = (count - 1) * (folds - 1), losses - mean
        residuals -= residuals.mean(1, keepdims=True)
        error = math.sqrt((residuals**2).sum() / freedom / folds)
        margin = stats.studentized_range.ppf(0.95, count, freedom) * error
        cases.append(_descends_twice(mean, margin, f"{depth} hidden layer(s)"))
    if not cases:
        return NOT_RUN
    found = {case.holds for case in cases}
    holds = True if True in found else None if None in found else False
    return same_recipe(curves, every(cases)._replace(holds=holds))


def _descends_twice(mean: np.ndarray, margin: float, whose: str) -> Evidence:
    """A fall, a rise and a fall, each beyond the margin. One fall may be the second of the two."""
    steps = (np.diff(mean[list(four)]) for four in combinations(range(len(mean)), 4))
    has_both = any((step * [-1, 1, -1] > margin).all() for step in steps)
    fall = max(a - b for a, b in combinations(mean, 2))
    text = f"{whose}: U goes from {mean[0]:.3f} to {mean[-1]:.3f} ± {margin:.3f}"
    text += f", and is at most {mean.max():.3f}"
    if has_both or fall + margin < SMALLEST_FALL * mean.mean():
        return Evidence(text, has_both)
    if fall > margin:
        why = "it clearly falls once, which meets the words of §3.2, but is not the whole shape"
        gist = "we see the fall that §3.2 describes, but not the fuller shape that we test for"
        return Evidence(f"{text}; {why}", lacks=WORDS, gist=gist)
    return Evidence(text)


def loss_rises_with_capacity(curves: Curves, at_largest: bool) -> Evidence:
    if len(curves) < 4:
        return NOT_RUN
    cases = []
    for size in six_sizes(curves)[-1:] if at_largest else six_sizes(curves)[:-1]:
        table = across(curves, size)
        if not (line := u_on_c(table)):
            continue
        significant, reliability = line.p_value < PAPER_P_VALUE, _reliability(table)
        known = reliability > LEAST_RELIABILITY
        if at_largest:  # between the paper's threshold and the usual one, it is left open
            holds = False if significant else True if known and line.p_value > 0.05 else None
        elif significant:
            holds = bool(line.slope.value > 0)
        else:
            holds = False if known and _too_weak(table, reliability) else None
        text = f"N = {size:,.0f}: slope {line.slope.value:.1e}, p = {line.p_value:.1g}"
        gist = f"p = {line.p_value:.1g}" if at_largest and holds is None else ""
        cases.append(Evidence(text, holds, gist=gist))
    return same_recipe(curves, every(cases))


def _reliability(table: pd.DataFrame) -> float:
    """The share of the variance of C between networks that is not measurement error."""
    errors = (table["capacity_high"] - table["capacity_low"]) / (2 * stats.norm.ppf(0.975))
    return float(1 - (errors**2).mean() / table["capacity"].var())


def _too_weak(table: pd.DataFrame, reliability: float) -> bool:
    """Whether the correlation, even with C free of error, is clearly too low for the paper's p."""
    count, t = len(table), stats.t.isf(PAPER_P_VALUE / 2, len(table) - 2)
    found = np.arctanh(table["capacity"].corr(table["energy"]))
    highest = np.tanh(found + stats.norm.ppf(0.975) / math.sqrt(count - 3))
    return bool(highest / math.sqrt(reliability) < t / math.sqrt(t**2 + count - 2))
