"""The figures of U(N) and C(N) under both protocols: 2, 3, 6, 8 and 10."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from ...plots.style import Look, Picture, look_at, mark_missing, panels, plain
from ...protocols import PROTOCOLS
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from .looks import dataset_look, network_look
from .published import PLOTTED, PLOTTED_SIZES, PUBLISHED, published_key
from .recipe import nearest_the_paper

Drawn = tuple[Figure, pd.DataFrame, str]
Styler = Callable[[Curve], Look]
_HOW = {
    "sigmoid": "Lines are the paper's sigmoid (Eq. 16), full marks the measured U, and open marks "
    "the chords, which are slopes of U against 1/N and assume no shape. As printed, only those "
    "clear of 0 are drawn.",
    "polynomial": "Lines are the constrained polynomial; marks are the measured U and the chords.",
}
_CHORDS = "C is read off the chords (open marks), which are slopes of U against 1/N."
_draw_stars = partial(Axes.plot, marker="*", ms=9, mec="0.1", mew=0.5, ls="", zorder=5)


class Row(NamedTuple):
    title: str
    experiments: tuple[str, ...]
    dataset: str | None = None


NOMINAL = "nominal size N"


def size_label(curve: Curve) -> str:
    return "training rows N" if curve.own_axis else NOMINAL


def labelled(curve: Curve, table: pd.DataFrame, **more: Any) -> pd.DataFrame:
    """Plotted numbers, with the columns that say whose they are."""
    names = {
        "data": curve.data_label,
        "model": curve.learner_label,
        "recipe": curve.setup.recipe,
    }
    names |= {"protocol": curve.protocol, **more}
    if "capacity" in table and more.get("series") in (None, "measured"):
        names.setdefault("estimator", "sigmoid" if curve.by_sigmoid else "chords")
    return pd.concat([pd.DataFrame(names, index=table.index), table], axis=1)


def gathered(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"status": ["missing"]})


def curve_grid(
    numbers: Numbers,
    rows: Sequence[Row],
    style: Styler,
    law: str = "sigmoid",
    protocols: Sequence[str] = tuple(PROTOCOL_TITLES),
    beside_paper: bool = False,
) -> Drawn:
    """A row of panels per group of curves: U under each protocol, then C under each."""
    figure = Picture(layout="constrained")
    found = {
        (row, protocol): curves
        for row, protocol in product(rows, protocols)
        if (
            curves := [
                c
                for c in numbers.curves(*row.experiments, protocol=protocol)
                if row.dataset in (None, c.dataset)
            ]
        )
    }
    shown = list(dict.fromkeys(row for row, _ in found))
    figure.set_size_inches(max(7 * len(protocols), 9), 3.9 * max(len(shown), 1) + 0.6)
    grid, tables = figure.add_gridspec(max(len(shown), 1), 2 * len(protocols)), []
    for place, row in enumerate(shown):
        run = [protocol for protocol in protocols if (row, protocol) in found]
        own = [p for p in run if not all(curve.is_borrowed for curve in found[row, p])] or run
        span = len(protocols) // len(own)  # a protocol with no models leaves its room to the other
        line = [
            figure.add_subplot(grid[place, i * span : (i + 1) * span]) for i in range(2 * len(own))
        ]
        energies, capacities, drawn = line[: len(own)], line[len(own) :], []
        for protocol, energy, capacity in zip(own, energies, capacities, strict=True):
            for curve in found[row, protocol]:
                drawn += _draw_curve(energy, capacity, curve, law, style(curve))
        if beside_paper and numbers.scale != "quick":
            drawn += _draw_published(energies, capacities, found[row, own[-1]], style)
        table = gathered(drawn)
        for group, column, symbol, label in [
            (energies, "energy", "U", ENERGY_LABEL),
            (capacities, "capacity", "C", CAPACITY_LABEL),
        ]:
            for protocol, axes in zip(own, group, strict=True):
                is_clear = table.get("capacity_low", 0) > 0
                fit_scale(axes, table.loc[(table["series"] != "chords") | is_clear, column])
                log_x(axes, size_label(found[row, protocol][0]))
                split = PROTOCOLS[protocol].TITLE if own == run else "under both splits"
                axes.set(ylabel=label, title=plain(f"{row.title}: {symbol} {split}"))
            _share_linear_range(group)
        energies[-1].legend(loc="upper center", bbox_to_anchor=(0.5, -0.17))
        tables += drawn
    absent = [
        f"{row.title} {PROTOCOLS[protocol].TITLE}: {', '.join(missing)}."
        for row, protocol in product(rows, protocols)
        if (missing := numbers.missing(*row.experiments, protocol=protocol))
        and ((row, protocol) not in found or any("(failed)" in each for each in missing))
    ]
    if not shown:
        mark_missing(figure.add_subplot(grid[:]), absent)
    how = _HOW[law] if any(PROTOCOLS[protocol].AS_PRINTED for protocol in protocols) else _CHORDS
    notes = [numbers.footnote(*(name for row in rows for name in row.experiments)), how]
    return figure, gathered(tables), " ".join([*notes, "Missing:", *absent] if absent else notes)


def _draw_published(
    energies: Sequence[Axes],
    capacities: Sequence[Axes],
    curves: Sequence[Curve],
    style: Styler,
) -> list[pd.DataFrame]:
    """The authors' U at seven sizes and their C at the largest, in each model's colour."""
    tables = []
    for key, curve in {published_key(curve): curve for curve in nearest_the_paper(curves)}.items():
        if key in PLOTTED and key in PUBLISHED:
            table = pd.DataFrame({"N": PLOTTED_SIZES, "energy": PLOTTED[key]})
            table.loc[len(table) - 1, "capacity"] = PUBLISHED[key].capacity[0]
            for group, column in [(energies, "energy"), (capacities, "capacity")]:
                for axes in group:
                    _draw_stars(axes, table["N"], table[column], color=style(curve)["color"])
            tables.append(labelled(curve, table, series="the authors'", protocol="paper"))
    if tables:
        _draw_stars(energies[-1], [], [], color="white", label="the authors' values")
    return tables


def _share_linear_range(group: Sequence[Axes]) -> None:
    """The two protocols are compared by eye, so their axes must agree."""
    limits = [end for axes in group for end in axes.get_ylim()]
    for axes in group:
        if axes.get_yscale() == "linear":
            axes.set_ylim(min(limits), max(limits))


def _draw_curve(
    energy: Axes, capacity: Axes, curve: Curve, law: str, style: Look, only_clear: bool = False
) -> list[pd.DataFrame]:
    line: Look = {"color": style["color"], "linestyle": style.get("linestyle", "-")}
    marks: Look = {"color": style["color"], "marker": style["marker"]}
    series = {"measured": curve.table}
    fitted = law == "polynomial" or curve.by_sigmoid
    if fitted and len(fit := curve.law(law)):
        series[law] = fit
        draw_points(energy, curve.table, "energy", "N", **marks)
        energy.plot(fit["N"], fit["energy"], **line)
        energy.plot([], [], label=plain(style["label"]), **line | marks)
        draw_band(capacity, fit, "capacity", "N", **line)
    else:
        draw_band(energy, curve.table, "energy", "N", label=plain(style["label"]), **line | marks)
        draw_band(capacity, curve.table, "capacity", "N", **line)
    series["chords"] = chords = curve.chords
    if only_clear or curve.record.as_printed:  # unpaired chords of close sizes are mostly noise
        chords = chords[chords["capacity_low"] > 0]
    draw_points(capacity, chords, "capacity", "N", markerfacecolor="white", **marks)
    return [labelled(curve, table, series=name) for name, table in series.items()]


def _by_network(curve: Curve) -> Look:
    is_rival = curve.experiment == "mnist" and curve.spec["kind"] == "fc"  # not at the printed rate
    look = look_at(5) if is_rival else network_look(curve.spec)
    return look | {"label": f"{curve.learner_label}, {curve.setup.recipe}"}


def _by_dataset(curve: Curve) -> Look:
    return dataset_look(curve) | {"label": curve.data_label}


def _image_rows(numbers: Numbers) -> list[Row]:
    def title(*experiments: str) -> str:
        labels = (c.data_label for c in numbers.all_curves if c.experiment in experiments)
        return next(labels, experiments[-1]).partition(" (")[0].removeprefix("scikit-learn ")

    return [Row(title(*names), names) for names in [("mnist-printed", "mnist"), ("cifar10",)]]


def figure2(numbers: Numbers) -> Drawn:
    return curve_grid(numbers, _image_rows(numbers), _by_network, beside_paper=True)


def figure3(numbers: Numbers) -> Drawn:
    """A column for each κ, with both splits in each panel."""
    curves, tables = numbers.curves("synthetic"), []
    names = {curve.dataset: curve.data_label for curve in curves}
    figure, grid = panels(2, len(names) or 1, sharex=True, sharey="row")
    figure.set_size_inches(max(3.4 * len(names), 7), 7.2)
    for (dataset, title), (energy, capacity) in zip(names.items(), grid.T, strict=False):
        own = [curve for curve in curves if curve.dataset == dataset]
        for curve in own:
            style = look_at(int(not curve.as_printed)) | {"label": PROTOCOL_TITLES[curve.protocol]}
            tables += _draw_curve(energy, capacity, curve, "sigmoid", style, only_clear=True)
        if numbers.scale != "quick":
            tables += _draw_published([energy], [capacity], own, lambda curve: look_at(7))
        energy.set_title(plain(title))
        log_x(capacity, NOMINAL)
    table = gathered(tables)
    if curves:
        fit_scale(grid[0, 0], table["energy"])
        fit_scale(grid[1, 0], table.query("N >= 200 and capacity_low > 0")["capacity"])
        grid[0, 0].set_ylabel(ENERGY_LABEL)
        grid[1, 0].set_ylabel(CAPACITY_LABEL)
        grid[0, -1].legend()
    mark_missing(grid[0, 0], [] if curves else numbers.missing("synthetic", protocol="paper"))
    how = _HOW["sigmoid"].replace("As printed, only", "Only")
    return figure, table, f"{numbers.footnote('synthetic')} {how}"


def figure6(numbers: Numbers) -> Drawn:
    return curve_grid(numbers, [Row("Forest", ("forests",)), Row("k-NN", ("knn",))], _by_dataset)


def figure8(numbers: Numbers) -> Drawn:
    return curve_grid(numbers, _image_rows(numbers), _by_network, law="polynomial")


def figure10(numbers: Numbers) -> Drawn:
    """A row per table, as eight curves in one panel cannot be told apart."""
    limited: Look = {"linestyle": "--", "marker": "D", "color": "0.25"}

    def style(curve: Curve) -> Look:
        own = limited if curve.spec.get("max_leaves") else dataset_look(curve) | {"marker": "o"}
        return own | {"label": f"{curve.learner_label} on {curve.data_label}"}

    experiments = ("forests", "small-forests")
    titles = {c.dataset: c.data_label.partition(" (")[0] for c in numbers.curves(*experiments)}
    rows = [
        Row(title.removeprefix("scikit-learn "), experiments, name)
        for name, title in titles.items()
    ]
    return curve_grid(numbers, rows or [Row("Forests", experiments)], style)
