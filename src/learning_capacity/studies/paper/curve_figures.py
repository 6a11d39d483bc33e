"""The figures of U(N) and C(N) under both protocols: 2, 3, 6, 8 and 10."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...plots.curves import CAPACITY_LABEL, ENERGY_LABEL, draw_band, draw_points, fit_scale, log_x
from ...plots.style import Look, Picture, mark_missing, plain
from ...protocols import PROTOCOLS
from ..numbers import PROTOCOL_TITLES, TRAINING_SHARE, Curve, Numbers
from .looks import dataset_look, network_look
from .published import PLOTTED, PLOTTED_SIZES, PUBLISHED, published_key

Drawn = tuple[Figure, pd.DataFrame, str]
Styler = Callable[[Curve], Look]
_HOW = {
    "sigmoid": "C as printed is the sigmoid of Eq. 16; without the leak it is read off the chords "
    "(open marks), which are slopes of U against 1/N.",
    "polynomial": "Lines are the constrained polynomial; marks are the measured U and the chords.",
}
_CHORDS = "C is read off the chords (open marks), which are slopes of U against 1/N."
_draw_stars = partial(Axes.plot, marker="*", ms=9, mec="0.1", mew=0.5, ls="", zorder=5)


class Row(NamedTuple):
    title: str
    experiments: tuple[str, ...]
    dataset: str | None = None


def size_label(protocol: str) -> str:
    return "nominal size N" if PROTOCOLS[protocol].AS_PRINTED else "training rows N"


def labelled(curve: Curve, table: pd.DataFrame, **more: Any) -> pd.DataFrame:
    """Plotted numbers, with the columns that say whose they are."""
    names = {
        "data": curve.data_label,
        "model": curve.learner_label,
        "recipe": curve.setup.recipe,
    }
    names |= {"protocol": curve.protocol, **more}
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
        own = [protocol for protocol in protocols if (row, protocol) in found]
        span = len(protocols) // len(
            own
        )  # a protocol that was not run leaves its room to the other
        line = [
            figure.add_subplot(grid[place, i * span : (i + 1) * span]) for i in range(2 * len(own))
        ]
        energies, capacities, drawn = line[: len(own)], line[len(own) :], []
        for protocol, energy, capacity in zip(own, energies, capacities, strict=True):
            for curve in found[row, protocol]:
                drawn += _draw_curve(energy, capacity, curve, law, style(curve))
        if beside_paper and numbers.scale != "quick":
            drawn += _draw_published(energies, capacities, found[row, own[-1]], own, style)
        table = gathered(drawn)
        for group, column, symbol, label in [
            (energies, "energy", "U", ENERGY_LABEL),
            (capacities, "capacity", "C", CAPACITY_LABEL),
        ]:
            for protocol, axes in zip(own, group, strict=True):
                fit_scale(axes, table.loc[table["series"] != "chords", column])
                log_x(axes, size_label(protocol))
                axes.set(
                    ylabel=label, title=plain(f"{row.title}: {symbol} {PROTOCOLS[protocol].TITLE}")
                )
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
    protocols: Sequence[str],
    style: Styler,
) -> list[pd.DataFrame]:
    """The authors' U at seven sizes and their C at the largest, in each model's colour."""
    tables = []
    for key, curve in {published_key(curve): curve for curve in curves}.items():
        if key in PLOTTED and key in PUBLISHED:
            table = pd.DataFrame({"N": PLOTTED_SIZES, "energy": PLOTTED[key]})
            table.loc[len(table) - 1, "capacity"] = PUBLISHED[key].capacity[0]
            for protocol, *pair in zip(protocols, energies, capacities, strict=True):
                share = 1 if PROTOCOLS[protocol].AS_PRINTED else TRAINING_SHARE
                for axes, values in zip(
                    pair, (table["energy"], share * table["capacity"]), strict=True
                ):
                    _draw_stars(axes, share * table["N"], values, color=style(curve)["color"])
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
    energy: Axes, capacity: Axes, curve: Curve, law: str, style: Look
) -> list[pd.DataFrame]:
    line: Look = {"color": style["color"], "linestyle": style.get("linestyle", "-")}
    marks: Look = {"color": style["color"], "marker": style["marker"]}
    series = {"measured": curve.table}
    fitted = law == "polynomial" or curve.as_printed
    if fitted and len(fit := curve.law(law)):
        series[law] = fit
        draw_points(energy, curve.table, "energy", "N", **marks)
        energy.plot(fit["N"], fit["energy"], **line)
        energy.plot([], [], label=plain(style["label"]), **line | marks)
        draw_band(capacity, fit, "capacity", "N", **line)
    else:
        draw_band(energy, curve.table, "energy", "N", label=plain(style["label"]), **line | marks)
        draw_band(capacity, curve.table, "capacity", "N", **line)
    if not curve.as_printed:
        series["chords"] = curve.chords
        draw_points(capacity, curve.chords, "capacity", "N", markerfacecolor="white", **marks)
    return [labelled(curve, table, series=name) for name, table in series.items()]


def _by_network(curve: Curve) -> Look:
    printed: Look = (
        {"linestyle": "--", "marker": "X"} if curve.experiment == "mnist-printed" else {}
    )
    label = f"{curve.learner_label}, {curve.setup.recipe}"
    return network_look(curve.spec) | printed | {"label": label}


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
    return curve_grid(numbers, [Row("FC-1-100", ("synthetic",))], _by_dataset, beside_paper=True)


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
