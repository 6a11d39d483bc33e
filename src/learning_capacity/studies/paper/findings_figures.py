"""Two figures that the paper lacks: what the leak does to noise, and what overconfidence adds."""

import math
from dataclasses import replace

import pandas as pd

from ...plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, fit_scale, log_x
from ...plots.style import look_at, mark_missing, panels, plain
from ..numbers import Curve, Numbers
from ..setups import precision_of
from .curve_figures import NOMINAL, Drawn, Row, curve_grid, gathered, labelled
from .looks import dataset_look
from .published import PAPER_EPOCHS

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


def each_loss(curve: Curve) -> dict[str, Curve]:
    """Those of `LOSSES` that the curve has. Without a floored one beside it, U has the floor."""
    others = {name: curve.record.other_losses.get(name) for name in ("floored", "calibrated")}
    found = {"exact" if others["floored"] else "floored": curve.measurement}
    return {
        name: replace(curve, record=replace(curve.record, measurement=loss), estimator="chords")
        for name, loss in [*found.items(), *others.items()]
        if loss
    }


def overconfidence(numbers: Numbers) -> Drawn:
    curves, tables = numbers.curves(*_EXPERIMENTS, protocol="halving"), []
    figure, grid = panels(2 if curves else 1, len(curves) or 1)
    for curve, pair in zip(curves, grid.T, strict=False):
        own = {name: one.table for name, one in each_loss(curve).items()}
        for axes, column, label in zip(
            pair, ("energy", "capacity"), (ENERGY_LABEL, CAPACITY_LABEL), strict=True
        ):
            for name, table in own.items():
                place = list(LOSSES).index(name)
                style = look_at(4 + place) | {"linestyle": "--" if name == "floored" else "-"}
                draw_band(axes, table, column, "N", label=LOSSES[name], **style)
            fit_scale(axes, pd.concat(own.values())[column], log_from=4)
            log_x(axes, NOMINAL)
            axes.set_ylabel(label)
        pair[0].set_title(plain(f"{curve.learner_label}, {curve.setup.recipe}"))
        pair[0].legend()
        tables += [
            labelled(curve, table, loss=name, estimator="chords") for name, table in own.items()
        ]
    mark_missing(grid[0, 0], [] if curves else numbers.missing(*_EXPERIMENTS, protocol="halving"))
    note = (
        "The floor caps a row's loss at 34.5 nats. Calibration fits a temperature and offsets on "
        "other held-out rows. C is read off the chords."
    )
    return figure, gathered(tables), f"{numbers.footnote(*_EXPERIMENTS, protocol='halving')} {note}"


def memorisation(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    runs = [run for run in numbers.analyses("memorisation") if run.ok]
    table = gathered([run.table.assign(model=run.setup.learner_label) for run in runs])
    parts = {
        "all": "the whole test fold, as printed",
        "seen": "test rows that it trained on",
        "unseen": "test rows that it did not",
    }
    shown = [
        {
            "Model": f"{row.model}, {row.epochs} epochs",
            "Scored on": parts[row.part],
            "Rows": f"{row.rows:,}",
            "Accuracy (%)": f"{100 * row.accuracy:.1f} ± {196 * row.accuracy_stderr:.1f}",
            "U": f"{row.energy:.3f} ± {1.96 * row.energy_stderr:.3f}",
        }
        for row in (table.itertuples() if runs else ())
    ]
    notes = [
        f"One {run.setup.learner_label} on {run.setup.data}, as printed at N = "
        f"{run.settings['size']:,}, in {precision_of(run.setup.learner)}, "
        f"and shortened to {run.settings['epochs']} epochs."
        for run in runs
        if run.settings["epochs"] < PAPER_EPOCHS
    ]
    note = " ".join([f"Scale {numbers.scale}.", *notes, "The 95% intervals are over rows alone."])
    return pd.DataFrame(shown or [{"Model": "missing"}]), table, note
