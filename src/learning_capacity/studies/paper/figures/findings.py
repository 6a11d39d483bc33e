"""Three figures that the paper lacks: what the fit, the leak and overconfidence do to C.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity.
Tables call U `energy`. A chord is C between two neighbouring sizes.
The leak is that the paper's protocol tests a model on some rows that it trained on.
"""

import math
from dataclasses import replace

from ....plots.curves import draw_points, fit_scale, log_x, plain_ticks
from ....plots.style import Look, mark_missing, plain
from ...curve import Curve
from ...drawing import Drawn, joined, labelled
from ...numbers import Numbers
from .. import published
from ..methods import METHODS, PROTOCOL_TITLES, View, short_name
from .looks import BLUE, GREEN, GREY, ORANGE, RED
from .panels import (
    CAPACITY_LABEL,
    LOSS_LABEL,
    SIZE_LABEL,
    CurvePanels,
    add_stars_to_legend,
    add_to_legend,
    draw_line_with_band,
    draw_stars,
    lettered_panels,
    linear_y,
)

_FIT_LOOKS: dict[str, Look] = {
    "sigmoid": {"color": ORANGE, "label": "sigmoid, unweighted"},
    "weighted sigmoid": {"color": BLUE, "label": "sigmoid, weighted"},
}
_PROTOCOL_COLOURS = {"paper": RED, "halving": BLUE}
_LOSS_LOOKS: dict[str, Look] = {
    "exact": {"color": BLUE, "marker": "o", "label": "as it is"},
    "floored": {"color": GREY, "marker": "", "label": "with a floor", "linestyle": "--"},
    "calibrated": {"color": GREEN, "marker": "s", "label": "calibrated"},
}


def two_fits(numbers: Numbers) -> Drawn:
    """Draw the unweighted and the weighted sigmoid through one network's losses."""
    curves = numbers.curves("mnist-printed", protocol="paper")[:1]
    figure, ((loss_axes, capacity_axes),) = lettered_panels(1, 2)
    if not curves:
        for axes in (loss_axes, capacity_axes):
            mark_missing(axes, ["FC-1-100 on MNIST"])
        return Drawn(figure, joined([]), numbers.describe(curves))
    (curve,) = curves

    marks = {"color": "0.1", "marker": "o", "markersize": 3.5, "zorder": 3}
    draw_points(loss_axes, curve.table, "energy", "N", label="measured", **marks)
    draw_points(capacity_axes, curve.chords, "capacity", "N", label="measured slopes", **marks)
    tables = [labelled(curve, curve.table, "measured"), labelled(curve, curve.chords, "chords")]
    for reading in (curve.read_by("sigmoid"), curve.read_by("weighted sigmoid")):
        if reading.fit:
            line = reading.line_of(reading.fit)
            look = _FIT_LOOKS[reading.estimator]
            loss_axes.plot(line["N"], line["energy"], **look)
            draw_line_with_band(capacity_axes, line, "capacity", look)
            add_to_legend(capacity_axes, look)
            tables.append(labelled(curve, line, reading.estimator))
    if numbers.scale != "quick":
        theirs = published.CAPACITIES["mnist", "fc-1-100"]
        draw_stars(capacity_axes, [published.LARGEST_SIZE], [theirs], "white")
        add_stars_to_legend(capacity_axes)

    table = joined(tables)
    loss_axes.set(yscale="log", ylabel=LOSS_LABEL)
    plain_ticks(loss_axes.yaxis, table["energy"].max() / table["energy"].min())
    linear_y(capacity_axes, CAPACITY_LABEL, table["capacity"].clip(lower=0))
    for axes, corner in ((loss_axes, "upper right"), (capacity_axes, "upper left")):
        axes.set_title(plain(f"{curve.learner_label} on {curve.data_label}"))
        log_x(axes, SIZE_LABEL)
        axes.legend(loc=corner)
    footnote = "The measured slopes are the chords of U against 1/N, which assume no shape."
    return Drawn(figure, table, f"{footnote} {numbers.describe(curves)}")


def leak(numbers: Numbers) -> Drawn:
    """Draw a forest on near coin flips, by both methods."""
    figure, (row,) = lettered_panels(1, 2)
    panels = CurvePanels(*row)
    for method in METHODS.values():
        for curve in View(numbers, method).curves("coin-flips"):
            label = PROTOCOL_TITLES[curve.protocol]
            panels.add(
                curve, {"color": _PROTOCOL_COLOURS[curve.protocol], "marker": "o", "label": label}
            )
    if panels.tables:
        panels.loss_axes.axhline(math.log(2), color="0.3", linestyle=":", label="guessing")
    panels.finish("A forest on near coin flips")
    if panels.tables:
        panels.loss_axes.legend(loc="lower left")
    footnote = (
        "C is from the paper's sigmoid under its protocol, and from the chords without the leak."
    )
    return Drawn(figure, joined(panels.tables), f"{footnote} {numbers.footnote('coin-flips')}")


def by_kind_of_loss(curve: Curve) -> dict[str, Curve]:
    """Return a curve with its "exact", "floored" and "calibrated" loss, as far as it has them.

    The floor is a least probability, which caps a row's loss. Calibration rescales the
    probabilities.
    """
    other_losses = curve.record.other_losses
    # An experiment keeps a floored loss beside its own only if that has no floor.
    leading = "exact" if "floored" in other_losses else "floored"
    return {
        kind: replace(curve, record=replace(curve.record, measurement=loss), estimator="chords")
        for kind, loss in {leading: curve.measurement, **other_losses}.items()
    }


def overconfidence(numbers: Numbers) -> Drawn:
    """Draw a column for each network, with U above and C below."""
    curves = numbers.curves("mnist-printed", "mnist", protocol="halving")
    figure, grid = lettered_panels(2, max(len(curves), 1))
    tables = []
    for curve, (loss_axes, capacity_axes) in zip(curves, grid.T, strict=False):
        losses = by_kind_of_loss(curve)
        for kind, reading in losses.items():
            look = _LOSS_LOOKS[kind]
            draw_line_with_band(loss_axes, reading.table, "energy", look)
            draw_line_with_band(capacity_axes, reading.table, "capacity", look)
            add_to_legend(loss_axes, look | {"marker": ""})
            tables.append(labelled(reading, reading.table, "measured", loss=kind))
        plotted = joined(reading.table for reading in losses.values())
        fit_scale(loss_axes, plotted["energy"], log_from=4)
        loss_axes.set(ylabel=LOSS_LABEL, title=plain(short_name(curve)))
        loss_axes.legend()
        linear_y(capacity_axes, CAPACITY_LABEL, plotted["capacity"])
        for axes in (loss_axes, capacity_axes):
            log_x(axes, SIZE_LABEL)
    if not curves:
        for axes in grid.flat:
            mark_missing(axes, ["the MNIST networks"])
    footnote = (
        "The floor caps a row's loss at 34.5 nats. Calibration fits a temperature and offsets on "
        "other held-out rows. C is read off the chords, without the leak."
    )
    return Drawn(figure, joined(tables), f"{footnote} {numbers.describe(curves)}")
