"""The text's claims about training and generalisation, each with our evidence and a verdict.

A layer's weights are W = ρ V: its norm times its direction. The column `rho` is the product of the
norms. A run *separates* the data once its smallest margin y f(x) stays positive. A *variant* is a
way to train ρ and V, and a *setting* an optimiser at one depth. Rows `on_grid` are the steps that
every run records. The *gap* is the test error less the training error, and C is the learning
capacity.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..comparisons import is_positive, mean_interval, rank_correlation, regress
from ..numbers import AnalysisResult, Numbers
from .descriptions import (
    RUN_COLUMNS,
    SETTING_COLUMNS,
    describe,
    experiment_of,
    setting_name,
    tally,
    why_missing,
)

_VERDICTS = {True: "supported", False: "not supported", None: "mixed"}
_SUPPORTED_FROM = 0.9
_MIXED_ABOVE = 0.5
RULES = (
    f"A share of runs or networks, an R² or a rank correlation supports a claim from "
    f"{_SUPPORTED_FROM}, and is mixed above {_MIXED_ABOVE}. A paired difference decides only where "
    "its 95% interval excludes 0."
)
# Two runs have reached one direction if this share of their first distance is left.
_SAME_DIRECTION = 0.1
# A trend after separation needs so many recorded steps.
_FEWEST_RECORDS = 4


class Evidence(NamedTuple):
    """What was measured, and whether the claim holds there. None is "mixed"."""

    text: str
    holds: bool | None = None
    # The number that decides. It is NaN if nothing could be tested.
    value: float = np.nan


class Finding(NamedTuple):
    """A row of the table of claims."""

    claim: str
    setting: str
    finding: str
    verdict: str
    value: float = np.nan


def claims_table(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return the table as it is shown, the same for a CSV file, and its footnote."""
    results = numbers.analyses("dynamics")
    table = pd.DataFrame([finding for result in results for finding in judge(result)])
    shown = table.drop(columns="value").rename(columns=str.capitalize)
    sources = [f"{experiment_of(result).capitalize()}: {describe(result)}" for result in results]
    return shown, table, " ".join([f"Scale {numbers.scale}.", RULES, *sources])


def judge(result: AnalysisResult) -> list[Finding]:
    """Test each claim about an experiment, in each of its settings."""
    experiment = experiment_of(result)
    findings = []
    for claim, test in _TESTS[experiment].items():
        if result.table.empty:
            findings.append(Finding(claim, experiment, why_missing(result), "missing"))
        for setting, table in _tables_by_setting(result):
            evidence = test(table)
            verdict = "untested" if np.isnan(evidence.value) else _VERDICTS[evidence.holds]
            findings.append(Finding(claim, setting, evidence.text, verdict, evidence.value))
    return findings


def _tables_by_setting(result: AnalysisResult) -> Iterator[tuple[str, pd.DataFrame]]:
    """On the circles, a setting is one optimiser at one depth. On images there is only one."""
    table = result.table
    if "on_grid" in table:
        for setting, runs in table[table["on_grid"]].groupby(SETTING_COLUMNS):
            yield setting_name(*setting), runs
    elif len(table):
        yield result.setup.data, table


def _grade(text: str, value: float) -> Evidence:
    """Judge by a share, an R² or a correlation."""
    if value >= _SUPPORTED_FROM:
        return Evidence(text, True, value)
    if value <= _MIXED_ABOVE:
        return Evidence(text, False, value)
    return Evidence(text, None, value)


def _grade_share(holds: pd.Series, unit: str, note: str = "") -> Evidence:
    """Judge by the share of cases, such as "runs", in which the claim holds."""
    text = f"{int(holds.sum())} of {len(holds)} {unit}"
    if note:
        text += f"; {note}"
    return _grade(text, float(holds.mean()) if len(holds) else np.nan)


# On the circles


def _final_steps(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["step"] == table["step"].max()]


def _paired_with(table: pd.DataFrame, variant: str) -> pd.DataFrame:
    """Return the other variants' runs, where they and that seed's `variant` separate the data."""
    separated = table[table["status"] == "separated"]
    is_target = separated["variant"] == variant
    return separated[separated["seed"].isin(separated.loc[is_target, "seed"]) & ~is_target]


def _separates(table: pd.DataFrame) -> Evidence:
    statuses = _final_steps(table)["status"]
    return _grade_share(statuses == "separated", "runs", tally(statuses[statuses != "separated"]))


def _grows_after_separation(table: pd.DataFrame, column: str) -> Evidence:
    """Compare the two halves of the time after separation.

    The margin is near 0 at separation itself, so any later value would count as growth.
    """
    has_grown = []
    for _, run in table[table["step"] >= table["separated_at"]].groupby(RUN_COLUMNS):
        if len(run) >= _FEWEST_RECORDS:
            early, late = np.array_split(run[column].to_numpy(), 2)
            has_grown.append(np.median(late) > np.median(early))
    left_out = table.groupby(RUN_COLUMNS).ngroups - len(has_grown)
    note = f"{left_out} more separated too late to judge, or not at all" if left_out else ""
    return _grade_share(pd.Series(has_grown, dtype=bool), "runs", note)


def _rho_grows(table: pd.DataFrame) -> Evidence:
    return _grows_after_separation(table[table["variant"] != "fixed_norm"], "rho")


def _distance_shrinks_to(table: pd.DataFrame, column: str, share: float) -> Evidence:
    """Test whether the final distance in `column` is under this share of the first."""
    distances = table.groupby(RUN_COLUMNS)[column]
    share_left = distances.last() / distances.first()
    note = ""
    if len(share_left):
        note = f"in the median {share_left.median():.0%} of the distance is left"
    return _grade_share(share_left < share, "separated pairs", note)


def _ends_nearer(table: pd.DataFrame) -> Evidence:
    """Test whether V ends nearer to its seed's unconstrained final V than it began."""
    return _distance_shrinks_to(_paired_with(table, "unconstrained"), "distance", share=1)


def _keeps_nearing(table: pd.DataFrame) -> Evidence:
    """Test whether that distance to the unconstrained final V still falls after separation."""
    paired = _paired_with(table, "unconstrained")
    return _grows_after_separation(paired.assign(nearness=-paired["distance"]), "nearness")


def _reach_one_direction(table: pd.DataFrame) -> Evidence:
    """Test whether the constrained variants end at the V of the one with a Lagrange multiplier."""
    constrained = table[table["variant"] != "unconstrained"]
    paired = _paired_with(constrained, "lagrange")
    return _distance_shrinks_to(paired, "lagrange_distance", share=_SAME_DIRECTION)


def _rho_follows_penalty(table: pd.DataFrame) -> Evidence:
    """Test whether the final ρ is ordered by the penalty λ. Either sign supports the claim."""
    final = _final_steps(table)
    penalised = final[(final["variant"] == "penalty") & (final["status"] == "separated")]
    by_seed = [
        rank_correlation(runs["penalty"], runs["rho"]) for _, runs in penalised.groupby("seed")
    ]
    correlations = pd.Series(by_seed, dtype=float).dropna()
    if correlations.empty:
        return Evidence("no seed separated the data at three values of λ")
    median = correlations.median()
    text = f"rank correlation {median:.2f}, the median of {len(correlations)} seeds"
    return _grade(text, abs(median))._replace(value=median)


# On images


def _predicts(table: pd.DataFrame, x: str, y: str) -> Evidence:
    """Test whether the column `y` rises along a line in the column `x`, by its R²."""
    networks = table[y].count()
    line = regress(table[x], table[y])
    if line is None:
        return Evidence(f"{networks} networks are too few for a line")
    evidence = _grade(f"{line}, over {networks} networks", line.r_squared)
    if line.slope.value < 0:  # however close the fit, it runs against the claim
        return evidence._replace(holds=False)
    return evidence


def _gap_falls(table: pd.DataFrame) -> Evidence:
    """Compare the narrowest width at which every seed fits its rows with the widest."""
    always_fits = (table["status"] == "separated").groupby(table["width"]).all()
    if always_fits.sum() < 2:
        return Evidence("fewer than two widths separate the data in every seed")
    fitting_widths = always_fits.index[always_fits]
    narrow, wide = fitting_widths[[0, -1]]
    gaps = table.pivot(index="seed", columns="width", values="gap")
    change = mean_interval(gaps[wide] - gaps[narrow])
    text = (
        f"from width {narrow} to {wide} it changes by "
        f"{change.value:.4f} [{change.low:.4f}, {change.high:.4f}]"
    )
    return Evidence(text, is_positive(change.negated()), change.value)


def _bound_is_not_vacuous(table: pd.DataFrame) -> Evidence:
    note = f"the least bound is {table['best_bound'].min():.2f}"
    return _grade_share(table["best_bound"] < 1, "networks", note)


def _bound_ranks_gaps(table: pd.DataFrame) -> Evidence:
    """Test whether the bound at the smallest margin orders the networks as their gaps do."""
    correlation = rank_correlation(table["hard_bound"], table["gap"])
    networks = table["hard_bound"].count()
    text = f"rank correlation {correlation:.2f} over {networks} separated networks"
    return _grade(text, correlation)


def _capacity_is_small(table: pd.DataFrame) -> Evidence:
    """Test whether C at the largest size is clearly under half of each width's weights."""
    largest_n = table["n"].max()
    widths = table[table["n"] == largest_n].drop_duplicates("width").dropna(subset="capacity")
    values = ", ".join(
        f"{row.capacity:.0f} [{row.capacity_low:.0f}, {row.capacity_high:.0f}] of {row.weights:,}"
        for row in widths.itertuples()
    )
    note = f"C at N = {largest_n:,} is {values} weights" if values else "networks diverged"
    return _grade_share(widths["capacity_high"] < widths["weights"] / 2, "widths", note)


def _capacity_follows_margin(table: pd.DataFrame) -> Evidence:
    """Test whether C rises as the normalised margin shrinks, across widths and sizes."""
    medians = table.groupby(["width", "n"])[["capacity", "normalised_margin"]].median()
    separated = medians[medians["normalised_margin"] > 0].dropna()
    correlation = rank_correlation(separated["capacity"], 1 / separated["normalised_margin"])
    text = (
        f"rank correlation {correlation:.2f} over {len(separated)} separated pairs of N and width"
    )
    return _grade(text, correlation)


# By experiment, each claim with its test.
_TESTS: dict[str, dict[str, Callable[[pd.DataFrame], Evidence]]] = {
    "trajectories": {
        "Training separates the data": _separates,
        "ρ grows after separation": _rho_grows,
        "The margin grows after separation": partial(_grows_after_separation, column="margin"),
        "The normalised margin grows after separation": partial(
            _grows_after_separation, column="normalised_margin"
        ),
        "V ends nearer to the unconstrained final V than it began": _ends_nearer,
        "V keeps nearing it after separation": _keeps_nearing,
        "The constrained variants reach one direction": _reach_one_direction,
        "The final ρ follows λ": _rho_follows_penalty,
    },
    "normalisation": {
        "Training loss predicts test loss (the text expects not)": partial(
            _predicts, x="train_loss", y="test_loss"
        ),
        "Normalised training loss predicts normalised test loss": partial(
            _predicts, x="train_excess", y="test_excess"
        ),
        "Normalised training loss predicts test error": partial(
            _predicts, x="train_excess", y="test_error"
        ),
    },
    "width": {
        "The gap falls with width, once the data is fitted": _gap_falls,
        "The margin bound is under 1, so not vacuous": _bound_is_not_vacuous,
        "The bound at the smallest margin ranks the gaps": _bound_ranks_gaps,
    },
    "link": {
        "C is under a regular model's, half the number of weights": _capacity_is_small,
        "C rises as the normalised margin shrinks": _capacity_follows_margin,
    },
}
