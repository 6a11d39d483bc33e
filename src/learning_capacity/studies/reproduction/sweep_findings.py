"""What the document says of the sweep of widths, beside the paper's claims about it."""

from collections.abc import Iterator

from ..evidence import Line
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from ..paper.curve_claims import at_top
from ..paper.published import (
    NARROWEST_CAPACITY,
    PAPER_SLOPE,
    published_key,
)
from ..paper.recipe import lacking
from ..paper.sweep import across, by_depth, c_on_weights, common_top, six_sizes, u_on_c
from ..paper.sweep_claims import PAPER_P_VALUE
from ..paper.table1 import ranged


def _sweeps(numbers: Numbers) -> Iterator[tuple[str, list[Curve]]]:
    for protocol, title in PROTOCOL_TITLES.items():
        if curves := numbers.curves("widths", protocol=protocol):
            yield title, curves


def narrowest_beside_the_authors(numbers: Numbers) -> Iterator[str]:
    found = [
        (title, curve)
        for title, curves in _sweeps(numbers)
        for curve in curves
        if published_key(curve) == ("mnist", "fc-1-10") and not lacking(curve)
    ]
    if found:
        ours = ", and ".join(f"{ranged(at_top(curve))} {title}" for title, curve in found)
        weights = found[0][1].weights
        shares = " and ".join(f"{at_top(curve).value / weights:.0%}" for _, curve in found)
        yield (
            f"The narrowest network, FC-1-10, has {weights:,} weights. Our sigmoid gives it "
            f"C = {ours}. That is {shares} of them, where the authors' figure has about "
            f"{NARROWEST_CAPACITY:,}, or {NARROWEST_CAPACITY / weights:.0%}. The caption of "
            "Figure 1 calls C a small fraction but gives no bound, so we pass no verdict on that."
        )


def slope_beside_the_authors(numbers: Numbers) -> Iterator[str]:
    whole: list[str] = []
    without: list[str] = []
    for title, curves in _sweeps(numbers):
        table = across(curves, common_top(curves))
        for slopes, part in [(whole, table), (without, table[table.duplicated("hidden_layers")])]:
            if line := c_on_weights(part):
                slopes.append(f"{ranged(line.slope, '.2g')} {title}")
    if without:
        yield (
            f"Our slope of C against the weights is {', and '.join(whole)}, where the paper has "
            f"{PAPER_SLOPE}. Leaving out the narrowest network of each depth, it is "
            f"{', and '.join(without)}."
        )


def overconfident_peaks(numbers: Numbers) -> Iterator[str]:
    """Where U rises with the width although the calibrated loss falls."""
    for own in by_depth(numbers.curves("widths", protocol="halving")).values():
        pair = own[0], max(own, key=lambda curve: at_top(curve, "energy").value)
        losses = [
            one.calibrated_loss for c in pair if (one := c.record.diagnosis) and one.calibrated_loss
        ]
        if len(losses) == 2 and losses[1] < losses[0]:
            energy, accuracy = (
                [at_top(c, key).value for c in pair] for key in ("energy", "accuracy")
            )
            yield (
                f"From {pair[0].learner_label} to {pair[1].learner_label}, the rise of U without "
                f"the leak ({energy[0]:.3f} to {energy[1]:.3f}) is overconfidence: "
                f"with the probabilities rescaled, the loss falls from {losses[0]:.3f} to "
                f"{losses[1]:.3f}. The accuracy goes from {accuracy[0]:.1%} to {accuracy[1]:.1%}."
            )


def slopes_by_size(numbers: Numbers) -> Iterator[str]:
    """A verdict on five sizes at once hides how many of them agree with the paper."""
    counts, falls = [], False
    for title, curves in _sweeps(numbers):
        tables = {size: across(curves, size) for size in six_sizes(curves)[:-1]}
        if lines := {size: line for size, table in tables.items() if (line := u_on_c(table))}:
            missed = [f"{size:,.0f}" for size, line in lines.items() if not _rises(line)]
            where = f" (not at N = {' or '.join(missed)})" if missed else ""
            counts.append(f"{len(lines) - len(missed)} of {len(lines)} sizes {title}{where}")
            falls |= any(line.slope.high < 0 for line in lines.values())
    if counts:
        never = " None is clearly under 0, so they give no sign of double descent against C."
        yield (
            "Below the largest size, the slopes of U on the sigmoid's C are above 0 with the "
            f"paper's p < {PAPER_P_VALUE} at {', and at '.join(counts)}.{'' if falls else never}"
        )


def slopes_within_depths(numbers: Numbers) -> Iterator[str]:
    counts = []
    for title, curves in _sweeps(numbers):
        lines = [
            line
            for size in six_sizes(curves)[:-1]
            for _, part in across(curves, size).groupby("hidden_layers")
            if (line := u_on_c(part))
        ]
        if lines:
            counts.append(f"{sum(map(_rises, lines))} of {len(lines)} cases {title}")
    if counts:
        yield (
            "Those slopes pool the depths. Within one depth, with fewer networks to a line, U "
            f"rises at that p in {', and in '.join(counts)}."
        )


def _rises(line: Line) -> bool:
    return bool(line.slope.value > 0 and line.p_value < PAPER_P_VALUE)
