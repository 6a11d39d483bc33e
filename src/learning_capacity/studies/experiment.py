"""Any one experiment's figure, and its findings in words."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..plots.curves import draw_band, log_x
from ..plots.style import Look, look_at, plain
from ..plots.tables import markdown, markdown_text
from ..protocols import PROTOCOLS
from ..stats.interval import Interval
from .numbers import Curve, Numbers
from .paper.curve_figures import Drawn, Row, curve_grid, gathered, labelled
from .paper.table1 import ranged


def _title(curve: Curve, numbers: Numbers) -> str:
    """With its names in the config, where a label alone would fit another learner or data set."""
    learners = {c.learner for c in numbers.all_curves if c.learner_label == curve.learner_label}
    datasets = {c.dataset for c in numbers.all_curves if c.data_label == curve.data_label}
    learner = curve.learner_label + (f" ({curve.learner})" if len(learners) > 1 else "")
    return f"{learner} on {curve.data_label}" + (f" ({curve.dataset})" if len(datasets) > 1 else "")


def experiment_figure(numbers: Numbers, name: str) -> Drawn:
    pairs = list(dict.fromkeys((c.dataset, c.learner) for c in numbers.all_curves))

    def style(curve: Curve) -> Look:
        place = pairs.index((curve.dataset, curve.learner))
        label = _title(curve, numbers)
        return look_at(place) | {"label": label, "linestyle": ("-", "--", ":")[place // 8 % 3]}

    protocols = [p for p in PROTOCOLS if any(c.protocol == p for c in numbers.all_curves)]
    protocols.sort(key=lambda name: not PROTOCOLS[name].AS_PRINTED)
    drawn = curve_grid(numbers, [Row(name, (name,))], style, protocols=protocols)
    figure, table, footnote = drawn
    figure.set_figheight(figure.get_figheight() + 0.17 * len(pairs))
    if not (curves := [curve for curve in numbers.curves(name) if curve.record.shortfall]):
        return drawn
    row = _row_above(figure, list(dict.fromkeys(curve.protocol for curve in curves)))
    for curve in curves:
        own, axes = curve.record.lead, row[curve.protocol]
        values = own.curve.set_axis(["n", own.name, f"{own.name}_low", f"{own.name}_high"], axis=1)
        draw_band(axes, values, own.name, **style(curve))
        table = gathered([table, labelled(curve, values, series=own.name)])
        log_x(axes, "training rows N")
        axes.set(ylabel=plain(f"held-out {own.title}"), title=PROTOCOLS[curve.protocol].TITLE)
    return figure, table, footnote


def _row_above(figure: Figure, protocols: list[str]) -> dict[str, Axes]:
    grid = figure.add_gridspec(2, len(figure.axes))
    for place, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[1, place])
    figure.set_figheight(figure.get_figheight() + 3)
    top = grid[0, :].subgridspec(1, len(protocols))
    return {name: figure.add_subplot(top[place]) for place, name in enumerate(protocols)}


def experiment_summary(numbers: Numbers, name: str) -> str:
    parts = [f"# {markdown_text(name)}", markdown_text(numbers.footnote(name))]
    for curve in numbers.all_curves:
        parts.append(f"## {markdown_text(_title(curve, numbers))}, {curve.protocol}")
        if curve.ok:
            parts.append(markdown(_table(curve)).rstrip())
            if not curve.as_printed:
                parts.append(f"Regime: {curve.fits.regime}. {curve.fits.advice}")
            parts.append(curve.fits.sigmoid.message)
        else:
            parts.append(f"Missing: {curve.setup.status}.")
        parts += [f"Warning: {markdown_text(note)}" for note in curve.setup.warnings]
    return "\n\n".join(parts) + "\n"


def _table(curve: Curve) -> pd.DataFrame:
    table = curve.table
    shown = pd.DataFrame({"N": table["N"].map("{:,.0f}".format)})
    for title, name in [("U", "energy"), ("C", "capacity")]:
        ends = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[title] = [ranged(Interval(*row)) for row in ends]
    score = "accuracy" if "accuracy" in table else "rmse"
    shown[score] = table[score].map("{:.4g}".format)
    if (own := curve.record.lead).name != "log_loss":
        values = own.curve[["value", "low", "high"]].to_numpy()
        shown = shown.drop(columns=own.name, errors="ignore")
        shown.insert(1, own.name, [ranged(Interval(*row), ".4g") for row in values])
    return shown.assign(models=table["models"], failed=table["failed"])
