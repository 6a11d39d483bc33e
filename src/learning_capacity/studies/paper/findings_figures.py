"""Two figures that the paper lacks: what the leak does to noise, and what overconfidence adds."""

import math

import pandas as pd

from ...estimate.measurement import Measurement
from ...plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, fit_scale, log_x
from ...plots.style import look_at, mark_missing, panels, plain
from ..numbers import Curve, Numbers
from .curve_figures import Drawn, Row, curve_grid, gathered, labelled
from .looks import dataset_look

LOSSES = {"exact": "as it is", "floored": "with the floor", "calibrated": "calibrated"}
_EXPERIMENTS = ("mnist-printed", "mnist")


def leak(numbers: Numbers) -> Drawn:
    figure, table, note = curve_grid(
        numbers,
        [Row("Forest", ("coin-flips",))],
        lambda curve: dataset_look(curve) | {"label": curve.data_label},
    )
    for axes in figure.axes:
        if axes.get_ylabel() == ENERGY_LABEL:
            axes.axhline(math.log(2), color="0.3", linestyle=":")
    return figure, table, f"{note} The dotted line is the loss of guessing."


def each_loss(curve: Curve) -> dict[str, Measurement]:
    """Those of `LOSSES` that the curve has. Without a floored one beside it, U has the floor."""
    others = {name: curve.record.other_losses.get(name) for name in ("floored", "calibrated")}
    found = {"exact" if others["floored"] else "floored": curve.measurement}
    return found | {name: loss for name, loss in others.items() if loss}


def overconfidence(numbers: Numbers) -> Drawn:
    curves, tables = numbers.curves(*_EXPERIMENTS, protocol="halving"), []
    figure, grid = panels(2 if curves else 1, len(curves) or 1)
    for curve, pair in zip(curves, grid.T, strict=False):
        own = {name: loss.curve() for name, loss in each_loss(curve).items()}
        for axes, column, label in zip(
            pair, ("energy", "capacity"), (ENERGY_LABEL, CAPACITY_LABEL), strict=True
        ):
            for name, table in own.items():
                place = list(LOSSES).index(name)
                style = look_at(4 + place) | {"linestyle": "--" if name == "floored" else "-"}
                draw_band(axes, table, column, label=LOSSES[name], **style)
            fit_scale(axes, pd.concat(own.values())[column], log_from=4)
            log_x(axes, "training rows N")
            axes.set_ylabel(label)
        pair[0].set_title(plain(f"{curve.learner_label}, {curve.setup.recipe}"))
        pair[0].legend()
        tables += [labelled(curve, table, loss=name) for name, table in own.items()]
    mark_missing(grid[0, 0], [] if curves else numbers.missing(*_EXPERIMENTS, protocol="halving"))
    note = (
        "The floor caps a row's loss at 34.5 nats. Calibration fits a temperature and offsets on "
        "other held-out rows."
    )
    return figure, gathered(tables), f"{numbers.footnote(*_EXPERIMENTS, protocol='halving')} {note}"
