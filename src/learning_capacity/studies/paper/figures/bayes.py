"""The paper's Figure 5 (PAC-Bayes) and Figure 9 (Langevin chains, or SGLD).

U is the held-out loss at the sample size N, which tables call `energy`, and C = -N² dU/dN is the
learning capacity. A `View` reads the results by one method: the paper's, or the best evidence.
"""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from ....plots.curves import draw_points, log_x, plain_ticks
from ....plots.style import Look, mark_missing, plain
from ....wording import counted, listed
from ...drawing import Drawn, joined, labelled
from ...numbers import AnalysisResult
from ..bayes_tables import pac_bayes_table, sgld_table
from ..methods import View
from .looks import colours_of, network_colour
from .panels import (
    CAPACITY_LABEL,
    SIZE_LABEL,
    add_to_legend,
    draw_chords,
    draw_line_with_band,
    lettered_panels,
    linear_y,
)

_LEAST_DIMENSION_SHOWN = 5
_PAPERS_SGLD_NETWORKS = {
    "fc": "FC-1-100",
    "lenet": "LeNet",
    "allcnn": "ALLCNN",
    "wide_resnet": "Wide-ResNet",
}


def figure5(view: View) -> Drawn:
    """Draw each briefly trained network's C beside its PAC-Bayes dimension, against N."""
    curves = view.curves("certified")
    results = view.analyses("pac_bayes")
    figure, ((axes,),) = lettered_panels(1, 1)
    tables = []
    values = []
    for curve in curves:
        look: Look = {"color": network_colour(curve.learner_settings), "marker": "o"}
        if curve.fit:
            table = curve.line_of(curve.fit)
            draw_line_with_band(axes, table, "capacity", look)
            values += list(table["capacity"])
        else:
            table = curve.table
            values += draw_chords(axes, curve, look)
        add_to_legend(axes, {"color": look["color"], "label": f"{curve.learner_label}: capacity"})
        tables.append(labelled(curve, table, curve.estimator))
    for result, colour in zip(results, colours_of(results), strict=True):
        table = pac_bayes_table(result)
        dotted: Look = {"color": colour, "marker": "s", "linestyle": ":"}
        draw_points(axes, table, "dimension", "N", **dotted)
        add_to_legend(axes, dotted | {"label": f"{result.setup.learner_label}: PAC-Bayes"})
        values += list(table["dimension"])
        tables.append(table.assign(model=result.setup.learner_label, series="PAC-Bayes"))

    if tables:
        log_x(axes, SIZE_LABEL)
        # On a log axis, values of the same order lie close together.
        highest = max(*values, 10 * _LEAST_DIMENSION_SHOWN)
        axes.set(yscale="log", ylim=(_LEAST_DIMENSION_SHOWN, 3 * highest))
        axes.set_ylabel("Effective dimensionality")
        plain_ticks(axes.yaxis, highest / _LEAST_DIMENSION_SHOWN)
        axes.legend(loc="upper left")
    else:
        mark_missing(axes, ["the PAC-Bayes networks"])
    notes = [
        view.method.description,
        *map(describe_pac_bayes, results),
        view.numbers.describe(curves),
    ]
    return Drawn(figure, joined(tables), " ".join(notes))


def describe_pac_bayes(result: AnalysisResult) -> str:
    """Say how many networks a PAC-Bayes result has, and what went wrong with any."""
    sizes = counted(len(result.settings["sizes"]), "size")
    repeats = counted(result.settings["repeats"], "network")
    name = f"{result.setup.learner_label} on {result.setup.data}"
    text = f"PAC-Bayes for {name}: {sizes}, {repeats} each"
    if result.settings["repeats"] > 1:
        text += ", whose range the bars show"
    on_edge = int(result.table["epsilon_on_edge"].sum())
    if on_edge:
        text += f"; in {on_edge}, the best ε is on the edge of its grid"
    diverged = int((result.table["status"] != "ok").sum())
    if diverged:
        text += f"; {diverged} diverged"
    return f"{text}."


def figure9(view: View) -> Drawn:
    """Draw a row for each dataset. The chains' folds never leak, so only the form of U differs."""
    by_dataset: dict[str, list[AnalysisResult]] = {}
    for result in view.analyses("sgld"):
        by_dataset.setdefault(result.setup.data, []).append(result)
    figure, grid = lettered_panels(max(len(by_dataset), 1), 2)
    tables = []
    for (loss_axes, capacity_axes), results in zip(grid, by_dataset.values(), strict=False):
        tables += _draw_chains(loss_axes, capacity_axes, results, view.is_papers_method)
    if not by_dataset:
        for axes in grid.flat:
            mark_missing(axes, ["sound SGLD chains"])
    return Drawn(figure, joined(tables), _describe_sgld(view))


def _draw_chains(
    loss_axes: Axes, capacity_axes: Axes, results: Sequence[AnalysisResult], as_printed: bool
) -> list[pd.DataFrame]:
    """Draw the networks of one dataset, and return what is plotted.

    With `as_printed`, U is the paper's mean of 1 - p, and else the log-loss.
    """
    form = "Eq. 17 as printed" if as_printed else "by the log-loss"
    tables = []
    for result, colour in zip(results, colours_of(results), strict=True):
        table = sgld_table(result, as_printed)
        look: Look = {"color": colour, "label": result.setup.learner_label}
        draw_line_with_band(loss_axes, table, "energy", look)
        draw_line_with_band(capacity_axes, table, "capacity", look, x="capacity_n")
        add_to_legend(loss_axes, look)
        tables.append(table.assign(model=look["label"], data=result.setup.data, form=form))

    plotted = pd.concat(tables)
    loss_label = r"Average energy $\bar{U}$" if as_printed else r"Test loss $\bar{U}$"
    linear_y(loss_axes, loss_label, plotted["energy"])
    linear_y(capacity_axes, CAPACITY_LABEL, plotted["capacity"])
    title, _, _ = results[0].setup.data.removeprefix("scikit-learn ").partition(" (")
    for axes in (loss_axes, capacity_axes):
        axes.set_title(plain(f"{title}, SGLD"))
        log_x(axes, SIZE_LABEL)
    capacity_axes.set_xlim(loss_axes.get_xlim())
    loss_axes.legend(loc="best")
    return tables


def _describe_sgld(view: View) -> str:
    """Return Figure 9's footnote: the forms of U and C, the chains, and what was not run."""
    if view.is_papers_method:
        notes = [
            "U is the mean of 1 − p, as Eq. 17 is printed, where p is the label's probability."
        ]
    else:
        notes = [
            "The chains never leak. This twin takes U as the log-loss of their mean prediction."
        ]
    notes += [
        "C is Eq. 18, across a tenth of the range of sizes. Bands are 95% intervals over chains.",
        "The paper gives neither the step size nor the prior, so those are ours.",
        f"Scale {view.numbers.scale}.",
    ]
    if view.numbers.scale == "quick":
        notes.append("The data are stand-ins, not the paper's.")
    tried = [result for result in view.numbers.analyses("sgld") if result.setup.status == "ok"]
    notes += map(_describe_chains, tried)
    tried_kinds = {result.setup.learner["kind"] for result in tried}
    absent = [name for kind, name in _PAPERS_SGLD_NETWORKS.items() if kind not in tried_kinds]
    if absent:
        notes.append(f"Of the paper's networks, this run leaves out {listed(absent)}.")
    return " ".join(notes)


def _describe_chains(result: AnalysisResult) -> str:
    name = f"{result.setup.learner_label} on {result.setup.data}"
    if not result.ok:
        return f"{name}: every chain diverged."
    settings = result.settings
    diverged = result.table.loc[result.table["status"] != "ok", "chain"].nunique()
    return (
        f"{name}: {settings['chains']} chains, of which {diverged} diverged; "
        f"{result.table['nominal_n'].nunique()} sizes up to N = "
        f"{result.table['nominal_n'].max():,}, of {settings['epochs']} epochs each, "
        f"in batches of {settings['batch_size']}."
    )
