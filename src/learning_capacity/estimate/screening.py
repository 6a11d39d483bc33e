"""Which models enter a curve, and when its intervals cannot be trusted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..outcome import Outcome
from ..protocols.base import Cell
from ..stats.measurement import Measurement
from ..stats.pooling import Replicate

FEWEST_GROUPS = 40
_FEW_MISTAKES = 2
# Squared normal errors have a kurtosis of 15. It takes both, as any large table has a few outliers.
_HEAVY_KURTOSIS, _FEWEST_TAIL_ROWS = 60, 30


def usable_cells(outcomes: Mapping[Cell, Outcome], paired: bool) -> tuple[list[Cell], list[str]]:
    """The cells to average, and the warnings. `paired` chords need whole replicates."""
    by_size: dict[int, list[Cell]] = defaultdict(list)
    for cell in outcomes:
        by_size[cell.n].append(cell)
    notes, left_out = [], set()
    for n, cells in sorted(by_size.items()):
        untrainable = [outcomes[cell] for cell in cells if outcomes[cell].status == "untrainable"]
        diverged = sum(outcomes[cell].status == "diverged" for cell in cells)
        if untrainable:
            notes.append(
                f"The size n = {n} is left out: it cannot be trained ({untrainable[0].detail})."
            )
        elif 2 * diverged > len(cells):
            notes.append(
                f"The size n = {n} is left out: {diverged} of {len(cells)} models diverged."
            )
        elif diverged:
            notes.append(
                f"{diverged} of {len(cells)} models at n = {n} diverged. They are left out, so U "
                "there describes the others; try a lower learning rate."
            )
        if untrainable or 2 * diverged > len(cells):
            left_out.add(n)
    sizes = sorted(set(by_size) - left_out)
    kept = [cell for n in sizes for cell in by_size[n] if outcomes[cell].status != "diverged"]
    if paired:
        tried = {(cell.bootstrap, cell.fold, n) for n in sizes for cell in by_size[n]}
        lost = {key[:2] for key in tried - {(c.bootstrap, c.fold, c.n) for c in kept}}
        if broken := len(lost):
            notes.append(f"{broken} replicate(s) lost a whole size to divergence and are left out.")
        kept = [cell for cell in kept if (cell.bootstrap, cell.fold) not in lost]
    if len({cell.n for cell in kept}) < 3:
        raise InputError(
            " ".join(["Fewer than 3 sizes could be trained, and a curve needs 3.", *notes])
            + " Give more rows, or change the model's settings."
        )
    return kept, notes + _qualified(kept, outcomes) + _warned(outcomes)


def _qualified(kept: list[Cell], outcomes: Mapping[Cell, Outcome]) -> list[str]:
    sizes = defaultdict(list)
    for cell in kept:
        if outcomes[cell].detail:
            sizes[outcomes[cell].detail].append(cell.n)
    return [
        f"In {len(found)} of {len(kept)} models (n = {', '.join(map(str, sorted(set(found))))}) "
        f"{detail}. They are included in U."
        for detail, found in sizes.items()
    ]


def _warned(outcomes: Mapping[Cell, Outcome]) -> list[str]:
    """Each of the models' own warnings once. Those that differ only in their numbers are one."""
    texts, cells = dict[str, str](), defaultdict(set)
    for cell, outcome in sorted(outcomes.items()):
        for text in outcome.warnings:
            texts.setdefault(form := re.sub(r"[-+\d.e]*\d\.?|nan|\s", "", text)[:120], text)
            cells[form].add(cell)
    return [
        f"{len(cells[form])} of {len(outcomes)} models warned: {texts[form]}"
        for form in sorted(texts, key=lambda form: -len(cells[form]))[:20]
    ]


def with_few_mistakes(share: Measurement, cases: int) -> Measurement:
    """Rows that show few mistakes, or none, understate the doubt about their share.

    Its variance is then at least that of 2 more mistakes in 4 more cases (Agresti and Coull).
    """
    top, mistakes = len(share.n) - 1, max(share.energy[-1], 0) * cases
    likely = (mistakes + 2) / (cases + 4)
    lacking = likely * (1 - likely) / (cases + 4) - share.energy_covariance[top, top]
    if mistakes >= _FEW_MISTAKES or lacking <= 0:
        return share
    rows = share.rows.copy()
    rows[: top + 1, : top + 1] += lacking
    return replace(share, rows=rows)


def too_few_groups(groups: np.ndarray | None) -> list[str]:
    if groups is None:
        return []
    sizes = np.bincount(groups)
    count, effective = np.count_nonzero(sizes), sizes.sum() ** 2 / (sizes @ sizes)
    if effective >= FEWEST_GROUPS:
        return []
    uneven = f", so unequal that they count as {effective:.0f}" if effective < 0.8 * count else ""
    return [
        f"There are {count:,} groups{uneven}. With fewer than {FEWEST_GROUPS}, the intervals may "
        "be too narrow. More groups would help more than more rows in each."
    ]


def heavy_tails(replicates: Iterable[Replicate], top: int) -> list[str]:
    """For a regression's squared errors at the size in place `top`.

    A sample that holds a few huge errors has likely missed still larger ones.
    """
    pairs = [(replicate.rows, replicate.contributions[top]) for replicate in replicates]
    rows, losses = map(np.concatenate, zip(*pairs, strict=True))
    times = np.bincount(rows)
    losses = np.bincount(rows, losses)[times > 0] / times[times > 0]
    if not (spread := np.abs(losses - losses.mean()).max()):
        return []
    squares = ((losses - losses.mean()) / spread) ** 2
    tail_rows = squares.sum() ** 2 / (squares @ squares)
    if tail_rows >= min(_FEWEST_TAIL_ROWS, len(losses) / _HEAVY_KURTOSIS):
        return []
    worst = np.sort(losses)[-5:].sum() / losses.sum()
    return [
        f"The errors have heavy tails: 5 of {len(losses):,} rows make {worst:.0%} of the squared "
        "error, so the intervals may be too narrow. Check those rows, or transform the target. "
        "Of the metrics, mae suffers least."
    ]
