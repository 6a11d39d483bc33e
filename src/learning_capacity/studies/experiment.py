"""Any one experiment's own figure, and its summary in words."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from ..plots.curves import draw_band, log_x
from ..plots.style import COLOURS, Look, Picture, look_at, mark_missing, plain
from ..plots.tables import markdown, markdown_text
from ..protocols import PROTOCOLS
from ..stats.interval import Interval
from .comparisons import scaled
from .curve import Curve
from .drawing import Drawn, describe_detail, draw_in_detail, joined, labelled
from .formatting import ranged, ranged_percent
from .numbers import Numbers
from .setups import CurveSetup

_LINE_STYLES = ("-", "--", ":")
# In inches.
_PANEL_WIDTH = 4.5
_PANEL_HEIGHT = 3.6
_LEGEND_LINE_HEIGHT = 0.18


def experiment_figure(numbers: Numbers, name: str) -> Drawn:
    """Draw a row of panels for each protocol: the experiment's metric if it has one, U, and C.

    U is the held-out loss and C the capacity, both against the training rows.
    """
    curves = numbers.curves(name)
    figure = Picture(layout="constrained")
    if not curves:
        mark_missing(figure.add_subplot(), numbers.missing(name))
        nothing_plotted = joined([])
        return Drawn(figure, nothing_plotted, numbers.footnote(name))

    setups = numbers.setups[name]
    pairs = list(dict.fromkeys((curve.dataset, curve.learner) for curve in curves))

    def look_of(curve: Curve) -> Look:
        """Give a dataset and learner one look under every protocol."""
        index = pairs.index((curve.dataset, curve.learner))
        round_of_colours = index // len(COLOURS)
        line_style = _LINE_STYLES[round_of_colours % len(_LINE_STYLES)]
        return look_at(index) | {"label": _title(curve.setup, setups), "linestyle": line_style}

    protocols = list(dict.fromkeys(curve.protocol for curve in curves))
    # A record has a shortfall only where its leading metric is not the loss.
    has_metric = any(curve.record.shortfall for curve in curves)
    grid = figure.subplots(len(protocols), 3 if has_metric else 2, squeeze=False)
    tables = []
    for protocol, row in zip(protocols, grid, strict=True):
        of_protocol = numbers.curves(name, protocol=protocol)
        loss_axes, capacity_axes = row[-2:]
        tables += draw_in_detail(loss_axes, capacity_axes, of_protocol, look_of)
        if has_metric:
            tables += [_draw_metric(row[0], curve, look_of(curve)) for curve in of_protocol]
        for axes in row:
            axes.set_title(PROTOCOLS[protocol].TITLE)

    last_loss_axes = grid[-1, -2]
    handles, labels = last_loss_axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center")
    height = _PANEL_HEIGHT * len(protocols) + _LEGEND_LINE_HEIGHT * len(labels)
    figure.set_size_inches(_PANEL_WIDTH * grid.shape[1], height)
    return Drawn(figure, joined(tables), f"{numbers.footnote(name)} {describe_detail(curves)}")


def experiment_summary(numbers: Numbers, name: str, footnote: str) -> str:
    """Return a Markdown page with the figure's footnote, and each curve's table and advice."""
    curves = {curve.setup.names: curve for curve in numbers.curves(name)}
    setups = numbers.setups[name]
    parts = [f"# {markdown_text(name)}", f"![The curves]({name}.png)", markdown_text(footnote)]
    for setup in setups:
        parts.append(f"## {markdown_text(_title(setup, setups))}, {setup.protocol}")
        curve = curves.get(setup.names)
        if curve is None:
            parts.append(f"Missing: {setup.status}.")
        else:
            parts.append(markdown(_table(curve)).rstrip())
            if not curve.as_printed:  # the paper's own protocol gets no advice
                parts.append(f"Regime: {curve.fits.regime}. {curve.fits.advice}")
            parts.append(curve.fits.sigmoid.message)
        parts += [f"Warning: {markdown_text(warning)}" for warning in setup.warnings]
    return "\n\n".join(parts) + "\n"


def _title(setup: CurveSetup, setups: Sequence[CurveSetup]) -> str:
    """Name a curve by its labels, and by its names in the config where a label is not unique."""
    learner = setup.learner_label
    if any(s.learner_label == learner and s.learner != setup.learner for s in setups):
        learner += f" ({setup.learner})"
    data = setup.data_label
    if any(s.data_label == data and s.dataset != setup.dataset for s in setups):
        data += f" ({setup.dataset})"
    return f"{learner} on {data}"


def _draw_metric(axes: Axes, curve: Curve, look: Look) -> pd.DataFrame:
    """Draw the curve of the experiment's leading metric, and return what is plotted."""
    metric = curve.record.lead
    columns = ["n", metric.name, f"{metric.name}_low", f"{metric.name}_high"]
    values = metric.curve.set_axis(columns, axis=1)
    plain_look = look | {"label": plain(look["label"])}
    draw_band(axes, values, metric.name, **plain_look)
    log_x(axes, "training rows N")
    axes.set_ylabel(plain(f"held-out {metric.title}"))
    return labelled(curve, values, series=metric.name)


def _table(curve: Curve) -> pd.DataFrame:
    """Return a curve's numbers at each size, as text."""
    table = curve.table
    shown = pd.DataFrame({"N": table["N"].map("{:,.0f}".format)})
    metric = curve.record.lead
    if metric.name != "log_loss":
        values = metric.curve[["value", "low", "high"]].to_numpy()
        shown[metric.name] = [ranged(Interval(*ends), ".4g") for ends in values]
    capacities = _intervals(table, "capacity")
    losses = _intervals(table, "energy")  # the paper's name for the loss U
    shown["U"] = [ranged(loss) for loss in losses]
    shown["C"] = [ranged(capacity) for capacity in capacities]
    # The weights are the model's parameters, so C/p is the capacity per parameter.
    if "weights" in table and (table["weights"] > 0).all():
        shown["weights p"] = table["weights"].map("{:,.0f}".format)
        shown["C/p"] = [
            ranged_percent(scaled(capacity, 1 / weights))
            for capacity, weights in zip(capacities, table["weights"], strict=True)
        ]
    familiar_metric = "accuracy" if "accuracy" in table else "rmse"
    if familiar_metric not in shown:  # it may be the leading metric
        shown[familiar_metric] = table[familiar_metric].map("{:.4g}".format)
    return shown.assign(models=table["models"], failed=table["failed"])


def _intervals(table: pd.DataFrame, column: str) -> list[Interval]:
    """Return each row's value in a column, with the ends of its interval."""
    ends = table[[column, f"{column}_low", f"{column}_high"]].to_numpy()
    return [Interval(*row) for row in ends]
