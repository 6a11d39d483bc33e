"""The claims about generalisation, judged on images."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .results import Results
from .verdicts import (
    MIXED,
    NOT_SUPPORTED,
    SUPPORTED,
    UNTESTED,
    Claim,
    Finding,
    by_share,
    fit_line,
    grade,
    mean_interval,
    rank_correlation,
)


def image_claims(results: Results) -> list[Claim]:
    claims = _CLAIMS[results.part]
    if results.table.empty:
        return [Claim(claim, results.part, results.missing, "missing") for claim in claims]
    return [Claim(claim, results.data, *judge(results.table)) for claim, judge in claims.items()]


def _predicts(x: str, y: str) -> Callable[[pd.DataFrame], Finding]:
    def judge(table: pd.DataFrame) -> Finding:
        line = fit_line(table[x], table[y])
        # A close fit that slopes down would contradict the claim.
        verdict = NOT_SUPPORTED if line.slope < 0 else grade(line.r_squared)
        return f"{line}, over {table[y].count()} networks", verdict, line.r_squared

    return judge


def _gap_falls(table: pd.DataFrame) -> Finding:
    """From the narrowest width at which every seed fits its rows, to the widest."""
    fits = (table.status == "separated").groupby(table.width).all()
    if fits.sum() < 2:
        return "fewer than two widths separate the data in every seed", UNTESTED, np.nan
    narrow, wide = fits.index[fits][[0, -1]]
    gaps = table.pivot(index="seed", columns="width", values="gap")
    mean, low, high = mean_interval(gaps[wide] - gaps[narrow])
    finding = f"from width {narrow} to {wide} it changes by {mean:.4f} [{low:.4f}, {high:.4f}]"
    return finding, SUPPORTED if high < 0 else NOT_SUPPORTED if low > 0 else MIXED, mean


def _bound_informs(table: pd.DataFrame) -> Finding:
    note = f"the least bound is {table.best_bound.min():.2f}"
    return by_share(table.best_bound < 1, "networks", note)


def _bound_ranks_gap(table: pd.DataFrame) -> Finding:
    value = rank_correlation(table.hard_bound, table.gap)
    count = table.hard_bound.count()
    return f"rank correlation {value:.2f} over {count} separated networks", grade(value), value


def _capacity_is_small(table: pd.DataFrame) -> Finding:
    top = table[table.n == table.n.max()].drop_duplicates("width").dropna(subset="capacity")
    each = ", ".join(
        f"{row.capacity:.0f} [{row.capacity_low:.0f}, {row.capacity_high:.0f}] of {row.weights:,}"
        for row in top.itertuples()
    )
    note = f"C at N = {table.n.max():,} is {each} weights" if each else "networks diverged"
    return by_share(top.capacity_high < top.weights / 2, "widths", note)


def _capacity_follows_margin(table: pd.DataFrame) -> Finding:
    cells = table.groupby(["width", "n"])[["capacity", "normalised_margin"]].median()
    cells = cells[cells.normalised_margin > 0].dropna()
    value = rank_correlation(cells.capacity, 1 / cells.normalised_margin)
    finding = f"rank correlation {value:.2f} over {len(cells)} separated pairs of N and width"
    return finding, grade(value), value


_CLAIMS: dict[str, dict[str, Callable[[pd.DataFrame], Finding]]] = {
    "normalisation": {
        "Training loss predicts test loss (the text expects not)": _predicts(
            "train_loss", "test_loss"
        ),
        "Normalised training loss predicts normalised test loss": _predicts(
            "train_excess", "test_excess"
        ),
        "Normalised training loss predicts test error": _predicts("train_excess", "test_error"),
    },
    "width": {
        "The gap falls with width, once the data is fitted": _gap_falls,
        "The margin bound is under 1, so not vacuous": _bound_informs,
        "The bound at the smallest margin ranks the gaps": _bound_ranks_gap,
    },
    "link": {
        "C is under a regular model's, half the number of weights": _capacity_is_small,
        "C rises as the normalised margin shrinks": _capacity_follows_margin,
    },
}
