"""The text's claims about training and generalisation, each with our evidence and a verdict."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..evidence import Claim, Evidence, by_share, graded, mean_interval, rank_correlation, regress
from ..numbers import Numbers, Run
from .results import RUN, missing, setting_name, source, tally

VERDICTS = {True: "supported", False: "not supported", None: "mixed"}
RULES = (
    "A share of runs or networks, an R² or a rank correlation supports a claim from 0.9, and is "
    "mixed above 0.5. A paired difference decides only where its 95% interval excludes 0."
)
SAME_DIRECTION = 0.1  # of the distance at the start
_FEWEST_RECORDS = 4


def dynamics_claims() -> list[Claim]:
    """Each judge takes its part's table. On the circles, that is one optimiser's at one depth."""
    judges: dict[str, dict[str, Callable[[pd.DataFrame], Evidence]]] = {
        "trajectories": {
            "Training separates the data": _separates,
            "ρ grows after separation": lambda t: _grows(t[t.variant != "fixed_norm"], "rho"),
            "The margin grows after separation": partial(_grows, column="margin"),
            "The normalised margin grows after separation": partial(
                _grows, column="normalised_margin"
            ),
            "V ends nearer to the unconstrained final V than it began": _ends_nearer,
            "V keeps nearing it after separation": _keeps_nearing,
            "The constrained variants reach one direction": _reach_one_direction,
            "The final ρ follows λ": _rho_follows_penalty,
        },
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
    return [
        Claim(text, judge, ((part,),))
        for part, own in judges.items()
        for text, judge in own.items()
    ]


class Finding(NamedTuple):
    claim: str
    setting: str
    finding: str
    verdict: str
    value: float = np.nan


def judged(run: Run) -> list[Finding]:
    part, found = run.name.removeprefix("dynamics/"), []
    for claim in (claim for claim in dynamics_claims() if (part,) in claim.sources):
        if run.table.empty:
            found.append(Finding(claim.text, part, missing(run), "missing"))
        for setting, table in _settings(run):
            text, holds, value, *_ = claim.judge(table)
            verdict = "untested" if np.isnan(value) else VERDICTS[holds]
            found.append(Finding(claim.text, setting, text, verdict, value))
    return found


def claims(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    runs = {run.name.removeprefix("dynamics/"): run for run in numbers.analyses("dynamics")}
    table = pd.DataFrame([finding for run in runs.values() for finding in judged(run)])
    sources = " ".join(f"{part.capitalize()}: {source(run)}" for part, run in runs.items())
    shown = table.drop(columns="value").rename(columns=str.capitalize)
    return shown, table, f"Scale {numbers.scale}. {RULES} {sources}"


def _settings(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    if "on_grid" in run.table:
        for key, runs in run.table[run.table.on_grid].groupby(["optimiser", "matrices"]):
            yield setting_name(*key), runs
    elif len(run.table):
        yield run.setup.data, run.table


def _separates(table: pd.DataFrame) -> Evidence:
    statuses = table.status[table.step == table.step.max()]
    return by_share(statuses == "separated", "runs", tally(statuses[statuses != "separated"]))


def _ends_nearer(table: pd.DataFrame) -> Evidence:
    return _ends_within(_paired(table, "unconstrained"), "distance", 1)


def _keeps_nearing(table: pd.DataFrame) -> Evidence:
    paired = _paired(table, "unconstrained")
    return _grows(paired.assign(near=-paired.distance), "near")


def _reach_one_direction(table: pd.DataFrame) -> Evidence:
    paired = _paired(table[table.variant != "unconstrained"], "lagrange")
    return _ends_within(paired, "lagrange_distance", SAME_DIRECTION)


def _grows(table: pd.DataFrame, column: str) -> Evidence:
    """Compare the two halves of the time after separation.

    The margin is near 0 at separation itself, so any later value would count as growth.
    """
    grew = []
    for _, run in table[table.step >= table.separated_at].groupby(RUN):
        if len(run) >= _FEWEST_RECORDS:
            early, late = np.array_split(run[column].to_numpy(), 2)
            grew.append(np.median(late) > np.median(early))
    left_out = table.groupby(RUN).ngroups - len(grew)
    note = f"{left_out} more separated too late to judge, or not at all" if left_out else ""
    return by_share(pd.Series(grew, dtype=bool), "runs", note)


def _paired(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """The other variants' runs, where both they and that seed's `target` separate the data."""
    separated = table[table.status == "separated"]
    seeds = separated.seed[separated.variant == target]
    return separated[separated.seed.isin(seeds) & (separated.variant != target)]


def _ends_within(table: pd.DataFrame, column: str, share: float) -> Evidence:
    """Whether the final distance is under this share of the initial one."""
    distance = table.groupby(RUN)[column]
    left = distance.last() / distance.first()
    note = f"in the median {left.median():.0%} of the distance is left" if len(left) else ""
    return by_share(left < share, "separated pairs", note)


def _rho_follows_penalty(table: pd.DataFrame) -> Evidence:
    final = table[table.step == table.step.max()]
    runs = final[(final.variant == "penalty") & (final.status == "separated")]
    within = pd.Series(
        [rank_correlation(s.penalty, s.rho) for _, s in runs.groupby("seed")], dtype=float
    ).dropna()
    value = within.median() if len(within) else np.nan
    finding = f"rank correlation {value:.2f}, the median of {len(within)} seeds"
    if within.empty:
        finding = "no seed separated the data at three values of λ"
    return graded(finding, abs(value))._replace(value=value)


def _predicts(x: str, y: str) -> Callable[[pd.DataFrame], Evidence]:
    def judge(table: pd.DataFrame) -> Evidence:
        if not (line := regress(table[x], table[y])):
            return Evidence(f"{table[y].count()} networks are too few for a line")
        found = graded(f"{line}, over {table[y].count()} networks", line.r_squared)
        # A close fit that slopes down would contradict the claim.
        return found._replace(holds=False) if line.slope.value < 0 else found

    return judge


def _gap_falls(table: pd.DataFrame) -> Evidence:
    """From the narrowest width at which every seed fits its rows, to the widest."""
    fits = (table.status == "separated").groupby(table.width).all()
    if fits.sum() < 2:
        return Evidence("fewer than two widths separate the data in every seed")
    narrow, wide = fits.index[fits][[0, -1]]
    gaps = table.pivot(index="seed", columns="width", values="gap")
    mean, low, high = mean_interval(gaps[wide] - gaps[narrow])
    finding = f"from width {narrow} to {wide} it changes by {mean:.4f} [{low:.4f}, {high:.4f}]"
    return Evidence(finding, True if high < 0 else False if low > 0 else None, mean)


def _bound_informs(table: pd.DataFrame) -> Evidence:
    note = f"the least bound is {table.best_bound.min():.2f}"
    return by_share(table.best_bound < 1, "networks", note)


def _bound_ranks_gap(table: pd.DataFrame) -> Evidence:
    value = rank_correlation(table.hard_bound, table.gap)
    count = table.hard_bound.count()
    return graded(f"rank correlation {value:.2f} over {count} separated networks", value)


def _capacity_is_small(table: pd.DataFrame) -> Evidence:
    top = table[table.n == table.n.max()].drop_duplicates("width").dropna(subset="capacity")
    each = ", ".join(
        f"{row.capacity:.0f} [{row.capacity_low:.0f}, {row.capacity_high:.0f}] of {row.weights:,}"
        for row in top.itertuples()
    )
    note = f"C at N = {table.n.max():,} is {each} weights" if each else "networks diverged"
    return by_share(top.capacity_high < top.weights / 2, "widths", note)


def _capacity_follows_margin(table: pd.DataFrame) -> Evidence:
    cells = table.groupby(["width", "n"])[["capacity", "normalised_margin"]].median()
    cells = cells[cells.normalised_margin > 0].dropna()
    value = rank_correlation(cells.capacity, 1 / cells.normalised_margin)
    finding = f"rank correlation {value:.2f} over {len(cells)} separated pairs of N and width"
    return graded(finding, value)
