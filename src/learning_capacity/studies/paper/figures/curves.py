"""The paper's figures of the loss U and the capacity C against N: 2, 3, 6, 8 and 10.

U is the held-out loss, and C = -N² dU/dN. A `View` reads the results by one method: the paper's, or
the best evidence.
"""

from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes

from ....plots.style import Look
from ....wording import listed
from ...curve import Curve
from ...drawing import Drawn, joined
from .. import published
from ..methods import View, data_name
from .looks import by_dataset, by_network
from .panels import (
    DOTS,
    CurvePanels,
    add_stars_to_legend,
    add_to_legend,
    describe_marks,
    lettered_panels,
)

# Of the sweep of widths, the authors show these beside Table 1's networks.
_NARROWER_NETWORKS = ("fc-1-10", "fc-1-50")


def figure2(view: View) -> Drawn:
    """Draw the networks' U and C beside the authors' values, in a row for each dataset."""
    narrower = [curve for curve in view.curves("widths") if curve.learner in _NARROWER_NETWORKS]
    groups = {"MNIST": narrower + view.mnist_networks(), "CIFAR-10": view.curves("cifar10")}
    figure, grid = lettered_panels(2, 2)
    tables = []
    for row, (name, curves) in zip(grid, groups.items(), strict=True):
        panels = CurvePanels(*row)
        for curve in curves:
            panels.add(curve, by_network(curve), with_scatter=curve not in narrower)
        _add_published(panels, view, {curve: by_network(curve) for curve in curves})
        panels.finish(_image_title(curves, name), missing=[name])
        tables += panels.tables
    curves = [curve for group in groups.values() for curve in group]
    notes = [describe_marks(view), view.numbers.describe(curves)]
    if narrower:
        names = listed([curve.learner_label for curve in narrower])
        notes.insert(1, f"{names} have few models, so their wide bands are only in the CSV file.")
    return Drawn(figure, joined(tables), " ".join(notes))


def figure3(view: View) -> Drawn:
    """Draw U and C on each synthetic dataset, beside the authors' values."""
    curves = view.curves("synthetic")
    figure, (row,) = lettered_panels(1, 2)
    panels = CurvePanels(*row)
    for curve in curves:
        panels.add(curve, by_dataset(curve))
    _add_published(panels, view, {curve: by_dataset(curve) for curve in curves})
    panels.finish("Synthetic data")
    footnote = f"{describe_marks(view)} {view.numbers.describe(curves)}"
    return Drawn(figure, joined(panels.tables), footnote)


def figure6(view: View) -> Drawn:
    """Draw U and C on the tables, in a row for the forest and one for k-NN."""
    groups = {
        "Random forest": _plotted_tables(view, "forests", stand_in="coin-flips"),
        "k-nearest neighbours": _plotted_tables(view, "knn", stand_in="coin-flips-knn"),
    }
    figure, grid = lettered_panels(2, 2)
    tables = []
    for row, (title, curves) in zip(grid, groups.items(), strict=True):
        panels = CurvePanels(*row)
        for curve in curves:
            panels.add(curve, by_dataset(curve))
        panels.finish(title, missing=view.numbers.missing("forests", "knn"))
        _move_legend_to_capacity(panels)
        tables += panels.tables
    _share_y_range(grid[:, 1])  # the paper sets a forest's C against k-NN's
    curves = [curve for group in groups.values() for curve in group]
    footnote = f"{describe_marks(view)} {_describe_tables(view, curves)}"
    return Drawn(figure, joined(tables), footnote)


def figure8(view: View) -> Drawn:
    """Draw Table 1's image networks with the polynomial in place of the sigmoid."""
    groups = {"MNIST": view.mnist_networks(), "CIFAR-10": view.curves("cifar10")}
    figure, grid = lettered_panels(2, 2)
    tables = []
    for row, (name, curves) in zip(grid, groups.items(), strict=True):
        panels = CurvePanels(*row, fit_of=lambda curve: curve.fits.polynomial)
        for curve in curves:
            panels.add_loss(curve, by_network(curve))
            panels.add_capacity(curve, by_network(curve), with_band=False)
        panels.finish(_image_title(curves, name), missing=[name])
        tables += panels.tables
    weighting = "all sizes alike" if view.is_papers_method else "the sizes by their covariance"
    footnote = (
        f"{DOTS} Lines are a polynomial in log N of order up to 7, with U falling and C rising. It "
        f"weighs {weighting}. Its band is that of the fit without those constraints. For C, that "
        "band would fill the panel at the largest sizes, so it is only in the CSV file. "
        f"{view.numbers.describe(view.image_networks())}"
    )
    return Drawn(figure, joined(tables), footnote)


def figure10(view: View) -> Drawn:
    """Draw the U of forests with and without a limit on their leaves, and C with the limit."""
    unlimited = view.large_tables("forests")
    limited = view.large_tables("small-forests")
    figure, (row,) = lettered_panels(1, 2)
    panels = CurvePanels(*row)
    for curve in unlimited:
        panels.add_loss(curve, by_dataset(curve) | {"linestyle": "--"}, with_scatter=False)
    for curve in limited:
        panels.add(curve, by_dataset(curve) | {"marker": "D"}, with_scatter=False)
    panels.finish(missing=view.numbers.missing("forests", "small-forests"))

    if limited:
        loss_axes, capacity_axes = row
        leaves = limited[0].learner_settings["max_leaves"]
        loss_axes.set_title("Random forest")
        capacity_axes.set_title(f"At most {leaves:,} leaves per tree")
        for curve in limited:
            add_to_legend(capacity_axes, by_dataset(curve) | {"marker": "" if curve.fit else "D"})
        capacity_axes.legend(loc="upper left")
        keys = [
            *loss_axes.plot([], [], "o--", color="0.3", label="no limit"),
            *loss_axes.plot([], [], "D-", color="0.3", label=f"at most {leaves:,} leaves"),
        ]
        loss_axes.legend(handles=keys, loc="lower left")
    footnote = (
        "These are the tables that reach large N. The supplement has all of them, with their "
        f"intervals. {view.method.description} {view.numbers.describe(unlimited + limited)}"
    )
    return Drawn(figure, joined(panels.tables), footnote)


def _plotted_tables(view: View, experiment: str, stand_in: str) -> list[Curve]:
    """Return the curves on the paper's three tables, with simulated data if Numerai is missing.

    Where none of the three was run, all of the experiment's tables take their place.
    """
    curves = view.curves(experiment)
    plotted = [curve for curve in curves if curve.dataset in published.PLOTTED_TABLES]
    if not plotted:
        return curves
    if all(curve.dataset != "numerai" for curve in plotted):
        plotted += view.curves(stand_in)
    return plotted


def _describe_tables(view: View, curves: Sequence[Curve]) -> str:
    """Describe the runs behind `_plotted_tables`."""
    description = view.numbers.describe(curves)
    if all(curve.dataset != "coin-flips" for curve in curves):
        return description
    return (
        "Numerai was not at hand. In its place is a simulated table of its shape, whose labels are "
        f"nearly coin flips, as Numerai's are. {description}"
    )


def _image_title(curves: Sequence[Curve], default: str) -> str:
    """Return the dataset's name, with a remark if any curve is only an estimate."""
    if not curves:
        return default
    title = data_name(curves[0]).removeprefix("scikit-learn ")
    if any(curve.is_estimate for curve in curves):
        return f"{title} (estimated)"
    return title


def _add_published(panels: CurvePanels, view: View, looks: dict[Curve, Look]) -> None:
    """Mark the authors' values, except beside the quick scale's stand-ins."""
    if view.numbers.scale == "quick" or not looks:
        return
    for curve, look in looks.items():
        panels.add_published(curve, look["color"])
    add_stars_to_legend(panels.loss_axes)


def _share_y_range(panels: Iterable[Axes]) -> None:
    """Give the panels that have curves the widest of their ranges."""
    drawn = [axes for axes in panels if axes.has_data()]
    limits = [limit for axes in drawn for limit in axes.get_ylim()]
    for axes in drawn:
        axes.set_ylim(min(limits), max(limits))


def _move_legend_to_capacity(panels: CurvePanels) -> None:
    """Move the legend to the panel of C, as flat curves of U leave no corner free."""
    legend = panels.loss_axes.get_legend()
    if legend:
        legend.remove()
        panels.capacity_axes.legend(*panels.loss_axes.get_legend_handles_labels(), loc="upper left")
