"""The text's claims about training, judged on the two circles."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .results import RUN, Results, setting_name, tally
from .verdicts import Claim, Finding, by_share, grade, rank_correlation

SAME_DIRECTION = 0.1  # of the distance at the start
_FEWEST_RECORDS = 4


def circle_claims(results: Results) -> list[Claim]:
    table = results.table[results.table.on_grid]
    per_setting = [
        [Claim(claim, setting_name(*key), *finding) for claim, finding in _findings(runs)]
        for key, runs in table.groupby(["optimiser", "matrices"])
    ]
    return [claim for same_claim in zip(*per_setting, strict=True) for claim in same_claim]


def _findings(table: pd.DataFrame) -> Iterator[tuple[str, Finding]]:
    final = table[table.step == table.step.max()]
    separated = final.status == "separated"
    yield (
        "Training separates the data",
        by_share(separated, "runs", tally(final.status[~separated])),
    )
    yield "ρ grows after separation", _grows(table[table.variant != "fixed_norm"], "rho")
    yield "The margin grows after separation", _grows(table, "margin")
    yield "The normalised margin grows after separation", _grows(table, "normalised_margin")
    paired = _paired(table, "unconstrained")
    yield (
        "V ends nearer to the unconstrained final V than it began",
        _ends_within(paired, "distance", 1),
    )
    yield (
        "V keeps nearing it after separation",
        _grows(paired.assign(near=-paired.distance), "near"),
    )
    paired = _paired(table[table.variant != "unconstrained"], "lagrange")
    yield (
        "The constrained variants reach one direction",
        _ends_within(paired, "lagrange_distance", SAME_DIRECTION),
    )
    yield "The final ρ follows λ", _rho_follows_penalty(final)


def _grows(table: pd.DataFrame, column: str) -> Finding:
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


def _ends_within(table: pd.DataFrame, column: str, share: float) -> Finding:
    """Whether the final distance is under this share of the initial one."""
    distance = table.groupby(RUN)[column]
    left = distance.last() / distance.first()
    note = f"in the median {left.median():.0%} of the distance is left" if len(left) else ""
    return by_share(left < share, "separated pairs", note)


def _rho_follows_penalty(final: pd.DataFrame) -> Finding:
    runs = final[(final.variant == "penalty") & (final.status == "separated")]
    within = pd.Series(
        [rank_correlation(s.penalty, s.rho) for _, s in runs.groupby("seed")], dtype=float
    ).dropna()
    value = within.median() if len(within) else np.nan
    finding = f"rank correlation {value:.2f}, the median of {len(within)} seeds"
    if within.empty:
        finding = "no seed separated the data at three values of λ"
    return finding, grade(abs(value)), value
