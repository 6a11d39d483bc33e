"""The paper's figures that set the capacity against a model's size: 1, 4 and 7.

U is the held-out loss at the sample size N, which tables call `energy`, and C = -N² dU/dN is the
learning capacity. A `View` reads the results by one method: the paper's, or the best evidence. A
`sweep_table` has a row for each network, at one N.
"""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from ....plots.curves import draw_points, log_x, plain_number, plain_ticks
from ....plots.style import Look, mark_missing, plain
from ....wording import counted
from ...curve import Curve, largest_common_size
from ...drawing import Drawn, joined, labelled
from ...formatting import number, plus_minus
from .. import published
from ..methods import View
from ..recipe import leaves_at_full_size
from ..sweep import (
    capacity_on_weights,
    compare_widths,
    figure4_sizes,
    loss_on_capacity,
    sweep_table,
)
from .looks import BLUE, BROWN, GREEN, ORANGE, PURPLE, RED, by_dataset
from .panels import CAPACITY_LABEL, LOSS_LABEL, from_smallest_size, lettered_panels, linear_y

_LOOK_BY_DEPTH: dict[int, Look] = {
    1: {"color": BLUE, "marker": "o"},
    2: {"color": RED, "marker": "s"},
}
# As the caption of the paper's Figure 4 names them.
_COLOUR_BY_SIZE = (BLUE, ORANGE, GREEN, RED, PURPLE, BROWN)


def figure1(view: View) -> Drawn:
    """Draw C against the number of weights, for the networks of many widths."""
    curves = view.curves("widths")
    figure, ((axes,),) = lettered_panels(1, 1)
    table = draw_capacity_against_weights(axes, curves)
    if curves:  # the bars leave no corner free
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    notes = [
        "Each dot is a network at the largest size. As in the paper, the bars are of about one "
        "standard deviation: they reach half-way to the ends of the 95% intervals."
    ]
    if curves and curves[0].models < published.MODELS:
        notes.append("Each has few models, so its C may differ from that in Table 1.")
    notes += [view.method.description, view.numbers.describe(curves)]
    return Drawn(figure, table, " ".join(notes))


def draw_capacity_against_weights(axes: Axes, curves: Sequence[Curve]) -> pd.DataFrame:
    """Draw Figure 1's panel, and return what is plotted."""
    if not curves:
        mark_missing(axes, ["the sweep of widths"])
        return joined([])
    table = sweep_table(curves, largest_common_size(curves))
    with_half_bars = table.assign(
        capacity_low=(table["capacity"] + table["capacity_low"]) / 2,
        capacity_high=(table["capacity"] + table["capacity_high"]) / 2,
    )
    _draw_against_weights(axes, with_half_bars, "capacity")
    line = capacity_on_weights(table)
    if line:
        fitted = line.intercept + line.slope.value * table["weights"]
        label = f"slope {plus_minus(line.slope, '.3f')}".replace("-", "−")
        axes.plot(table["weights"], fitted, color="0.2", linewidth=1.2, label=label)
        _draw_papers_slope(axes, table)
        slope, low, high = line.slope
        table = table.assign(slope=slope, slope_low=low, slope_high=high)
    # A bar that is far longer than the rest would flatten the dots.
    bar_ends = with_half_bars["capacity_high"].clip(upper=2 * table["capacity"].max())
    linear_y(axes, CAPACITY_LABEL, [*table["capacity"], *bar_ends])
    return table


def _draw_papers_slope(axes: Axes, table: pd.DataFrame) -> None:
    """Draw a line with the paper's slope through the middle of our dots."""
    slope = published.FIGURE1_SLOPE.value
    weights = table["weights"]
    capacities = table["capacity"].mean() + slope * (weights - weights.mean())
    label = f"the paper's slope, {number(slope)}"
    axes.plot(weights, capacities, "--", color="0.5", linewidth=1.2, label=label)


def figure4(view: View) -> Drawn:
    """Draw U against the number of weights, and beside it U against C at six sizes."""
    curves = view.curves("widths")
    figure, ((left, right),) = lettered_panels(1, 2)
    if not curves:
        for axes in (left, right):
            mark_missing(axes, ["the sweep of widths"])
        return Drawn(figure, joined([]), view.numbers.describe(curves))
    figure.set_size_inches(8.8, 3.3)

    largest = largest_common_size(curves)
    losses = sweep_table(curves, largest)
    # Two bars of half the margin just touch where their networks differ by all of it.
    half_margins = {depth: widths.margin / 2 for depth, widths in compare_widths(curves).items()}
    losses["energy_bar"] = losses["hidden_layers"].map(half_margins).astype(float)
    losses["energy_low"] = losses["energy"] - losses["energy_bar"]
    losses["energy_high"] = losses["energy"] + losses["energy_bar"]
    _draw_against_weights(left, losses, "energy", linestyle="-")
    left.set(ylabel=LOSS_LABEL, title=f"$N$ = {largest:,.0f}")
    left.legend(loc="upper right")

    sizes = figure4_sizes(curves)
    table = joined(
        _draw_loss_against_capacity(right, sweep_table(curves, size), colour)
        for size, colour in zip(sizes, _COLOUR_BY_SIZE, strict=True)
    )
    linear_y(right, LOSS_LABEL, table["energy"])
    right.set_xlabel(CAPACITY_LABEL)
    right.xaxis.set_major_formatter(plain_number)
    right.locator_params("x", nbins=5)
    right.legend(loc="upper right", title="$N$", handletextpad=0.2, labelspacing=0.25)

    footnote = (
        "In (a), the networks share their test rows, and the bars are for comparing them: two "
        "networks of one depth differ at the 95% level if their bars do not overlap (Tukey's "
        "test). In (b), each dot is a network, and the lines are linear regressions. "
        f"{view.method.description} {view.numbers.describe(curves)}"
    )
    bars = losses[["model", "nominal_n", "energy_bar"]]
    return Drawn(figure, table.merge(bars, how="left"), footnote)


def figure7(view: View) -> Drawn:
    """Draw each forest's C against its leaves as N grows, with the paper's 0.1% as a line."""
    curves = [curve for curve in view.curves("forests") if "leaves" in curve.table]
    papers_tables = [curve for curve in curves if curve.dataset in published.PLOTTED_TABLES]
    if len(papers_tables) == len(published.PLOTTED_TABLES):  # or else the others fill in
        curves = papers_tables
    figure, ((axes,),) = lettered_panels(1, 1)
    tables = []
    for curve in curves:
        table = curve.table.assign(leaves_of_1000_trees=leaves_at_full_size(curve))
        table = from_smallest_size(table, curve)
        look = by_dataset(curve)
        style = {"linestyle": "-", **look, "label": plain(look["label"])}
        draw_points(axes, table, "capacity", "leaves_of_1000_trees", **style)
        tables.append(labelled(curve, table, "measured"))

    plotted = joined(tables)
    if curves:
        ends = plotted["leaves_of_1000_trees"].agg(["min", "max"])
        axes.plot(ends, ends / 1000, ":", color="0.3", label="0.1% of the leaves")
        highest = max(plotted["capacity"].max(), ends["max"] / 1000)
        axes.set(yscale="log", ylim=(0.7, 2 * max(highest, 1)), ylabel=CAPACITY_LABEL)
        plain_ticks(axes.yaxis, highest)
        log_x(axes, f"Leaves in a forest of {published.TREES:,} trees")
        axes.legend(loc="upper left")
    else:
        mark_missing(axes, view.numbers.missing("forests"))
    footnote = (
        "Each dot is a sample size, with the C that is read there. C hardly depends on the number "
        f"of trees, so a smaller forest's leaves are counted as for {published.TREES:,} trees. "
        f"{view.method.description}"
    )
    return Drawn(
        figure,
        plotted,
        f"{footnote} {view.numbers.describe(curves, view.numbers.missing('forests'))}",
    )


def _draw_against_weights(
    axes: Axes, table: pd.DataFrame, column: str, linestyle: str = ""
) -> None:
    """Draw a column of a `sweep_table`, with a colour for each depth."""
    for depth in table["hidden_layers"].unique():
        look = _LOOK_BY_DEPTH.get(depth, {"color": "0.3", "marker": "^"})
        networks = table[table["hidden_layers"] == depth]
        low = networks[f"{column}_low"]
        high = networks[f"{column}_high"]
        axes.vlines(networks["weights"], low, high, color=look["color"], linewidth=0.8, alpha=0.3)
        label = counted(depth, "hidden layer")
        axes.plot(
            networks["weights"], networks[column], **look | {"linestyle": linestyle, "label": label}
        )
    axes.set_xlabel("Number of weights $p$")
    axes.xaxis.set_major_formatter(plain_number)
    axes.locator_params("x", nbins=5)


def _draw_loss_against_capacity(axes: Axes, table: pd.DataFrame, colour: str) -> pd.DataFrame:
    """Draw the networks of a `sweep_table` with their regression, and return what is plotted."""
    label = number(table["nominal_n"].iloc[0], ".0f")
    axes.plot(table["capacity"], table["energy"], "o", color=colour, alpha=0.75, label=label)
    line = loss_on_capacity(table)
    if line is None:
        return table
    capacities = table["capacity"].agg(["min", "max"])
    axes.plot(capacities, line.intercept + line.slope.value * capacities, color=colour)
    return table.assign(slope=line.slope.value, p_value=line.p_value)
