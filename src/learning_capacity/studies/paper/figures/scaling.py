"""The law in model size and data, applied to the sweep of networks behind Figures 1 and 4.

A table of `runs` has a row for each network and number of training rows `n`, with its held-out loss
`energy`.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ....errors import InputError
from ....estimate.metrics import METRICS
from ....plots.curves import log_x
from ....plots.scaling import plot_law
from ....plots.style import mark_missing
from ....scaling.runs import tidy_runs
from ....scaling.surface import FORMS, Surface
from ....wording import counted
from ...drawing import Drawn, joined
from ...numbers import Numbers
from ..sweep import depth_of
from .looks import BLUE, ORANGE
from .panels import lettered_panels

# The law is also fitted to the runs with up to this share of the top compute,
_FITTED_SHARE = 1 / 9
# and then scored on those with over this share.
_SCORED_SHARE = 1 / 3
_DEPTH_COLOURS = {1: BLUE, 2: ORANGE}


def scaling(numbers: Numbers) -> Drawn:
    """Draw the losses with the law, and by how much it misses each network at the largest size."""
    curves = numbers.curves("widths", protocol="halving")
    figure, ((law_axes, miss_axes),) = lettered_panels(1, 2)
    runs = joined(
        curve.table[["n", "energy"]].assign(
            model=curve.learner_label, hidden_layers=depth_of(curve), weights=curve.weights
        )
        for curve in curves
    )
    law = _law_of(runs)
    if law is None:
        for axes in (law_axes, miss_axes):
            mark_missing(axes, ["networks of three widths on MNIST"])
        return Drawn(figure, joined([]), numbers.describe(curves))

    runs["law"] = law.forecast(runs["weights"], runs["n"]).value
    plot_law(law, law_axes)
    law_axes.set(yscale="log", xlabel="training rows", ylabel="test loss")
    at_top = runs[runs["n"] == runs["n"].max()]
    _draw_misses(miss_axes, at_top)
    worst = (at_top["energy"] / at_top["law"] - 1).abs().max()
    sentences = [
        f"The law is {law.formula}, where size is the number of weights. It misses the losses by "
        f"{law.misfit:.1%} on average, and at the largest size by up to {worst:.0%}.",
        _describe_forecast(runs),
        numbers.describe(curves),
    ]
    return Drawn(figure, runs, " ".join(filter(None, sentences)))


def _law_of(runs: pd.DataFrame) -> Surface | None:
    """Fit the default form, or return None if the runs are too few."""
    metric = METRICS["log_loss"]
    if "weights" not in runs:
        return None
    try:
        checked, _ = tidy_runs(runs["weights"], runs["n"], runs["energy"], None, metric)
    except InputError:
        return None
    return Surface(checked, FORMS[0], metric)


def _draw_misses(axes: Axes, runs: pd.DataFrame) -> None:
    """Draw how far each network's loss lies above the column `law`, in percent."""
    for depth, of_depth in runs.sort_values("weights").groupby("hidden_layers"):
        label = counted(depth, "hidden layer")
        percent = 100 * (of_depth["energy"] / of_depth["law"] - 1)
        axes.plot(of_depth["weights"], percent, "o-", color=_DEPTH_COLOURS.get(depth), label=label)
    axes.axhline(0, color="0.5", linewidth=0.8)
    log_x(axes, "weights")
    axes.set_ylabel("loss above the law, %")
    axes.legend()


def _describe_forecast(runs: pd.DataFrame) -> str:
    """Say how well the smaller runs foresee the largest ones."""
    compute = runs["weights"] * runs["n"]
    early = _law_of(runs[compute <= _FITTED_SHARE * compute.max()])
    if early is None:
        return ""
    late = runs[compute > _SCORED_SHARE * compute.max()]
    value, low, high = early.forecast(late["weights"], late["n"])
    return (
        f"Fitted to the runs with up to a ninth of the top compute, it misses the {len(late)} "
        f"largest by {np.abs(np.log(value / late['energy'])).mean():.0%}, and its intervals hold "
        f"{late['energy'].between(low, high).sum()} of them."
    )
