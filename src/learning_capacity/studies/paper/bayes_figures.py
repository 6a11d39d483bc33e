"""Figure 5 (PAC-Bayes) and Figure 9 (SGLD)."""

import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from ...plots.curves import CAPACITY_LABEL, draw_band, draw_points, fit_scale, log_x
from ...plots.style import mark_missing, panels, plain
from ..numbers import PROTOCOL_TITLES, TRAINING_SHARE, Numbers, Run
from ..sgld.curve import sgld_curve
from .curve_figures import NOMINAL, Drawn, gathered, labelled
from .looks import network_look

_BOUNDS = {
    "bound": ("optimised bound", "-"),
    "analytic_bound": ("Eq. 9 (not a certificate)", "--"),
    "posterior_test_error": ("the posterior's test error", ":"),
}
_SGLD_NETWORKS = {
    "fc": "FC-1-100",
    "lenet": "LeNet",
    "allcnn": "ALLCNN",
    "wide_resnet": "Wide-ResNet",
}
_SPANS_PER_CURVE = 10  # neighbouring sizes differ by little more than noise


def certificates(run: Run) -> pd.DataFrame:
    """Per size: the mean over repeats, and their range as `_low` and `_high`."""
    by_size = run.table[run.table["status"] == "ok"].groupby("n")
    table = by_size[["epsilon", "epsilon_on_edge"]].mean()
    for name in ("dimension", *_BOUNDS):
        for end, reduce in [("", "mean"), ("_low", "min"), ("_high", "max")]:
            table[name + end] = by_size[name].agg(reduce)
    return table.reset_index()


def figure5(numbers: Numbers) -> Drawn:
    figure, ((*row, bounds),) = panels(1, 3)
    figure.set_figheight(5.2)
    runs = [run for run in numbers.analyses("pac_bayes") if run.ok]
    tables = [certificates(run).assign(model=run.setup.learner_label) for run in runs]
    for (protocol, title), axes in zip(PROTOCOL_TITLES.items(), row, strict=True):
        shown = []
        for curve in numbers.curves("certified", "mnist", protocol=protocol):
            label = plain(f"{curve.learner_label}, {curve.spec['epochs']} epochs: C")
            line = {"linestyle": "-" if curve.experiment == "certified" else "--", "label": label}
            draw_band(
                axes, curve.table, "capacity", "N", color=network_look(curve.spec)["color"], **line
            )
            tables.append(labelled(curve, curve.table))
            shown += list(curve.table["capacity"])
        for run in runs:
            table = certificates(run)
            table["N"] = table["n"] / TRAINING_SHARE
            label = plain(f"{run.setup.learner_label}: dimension of Eq. 8")
            style = network_look(run.setup.learner) | {"linestyle": ":", "label": label}
            draw_points(axes, table, "dimension", "N", **style)
            shown += list(table["dimension"])
        _finish(axes, shown, NOMINAL, "C, and effective dimensionality", title)
        mark_missing(axes, numbers.missing("certified", protocol=protocol))
    for run in runs:
        for name, (_, dashes) in _BOUNDS.items():
            style = network_look(run.setup.learner) | {"linestyle": dashes}
            draw_points(bounds, certificates(run), name, **style)
    for label, dashes in _BOUNDS.values() if runs else ():
        bounds.plot([], [], dashes, color="0.3", label=label)
    errors = [value for run in runs for name in _BOUNDS for value in certificates(run)[name]]
    _finish(bounds, errors, "training rows N", "error rate", "PAC-Bayes bounds")
    mark_missing(bounds, [] if runs else ["no PAC-Bayes run"])
    notes = [numbers.footnote("certified", "mnist"), "C is the paper's sigmoid."]
    for run in runs:
        settings, edge = run.settings, int(run.table["epsilon_on_edge"].sum())
        notes.append(
            f"PAC-Bayes, {run.setup.learner_label}: {len(settings['sizes'])} sizes, "
            f"{settings['repeats']} network(s) each (bars: their range), ε on the edge of its grid "
            f"in {edge}, {(run.table['status'] != 'ok').sum()} diverged."
        )
    return figure, gathered(tables), " ".join(notes)


def chain_averages(run: Run, form: str) -> pd.DataFrame:
    """U and C with 95% intervals over chains; `form` is "_printed" for Eq. 17, or ""."""
    axis = "nominal_n" if form else "n"
    span = max(1, run.table["nominal_n"].nunique() // _SPANS_PER_CURVE)
    curve = sgld_curve(run.table, axis=axis, span=span)
    table = curve[["n", "chains", "diverged", "capacity_n"]].assign(N=curve[axis])
    quantile = stats.t.ppf(0.975, (curve["chains"] - 1).clip(lower=1))
    for name in ("energy", "capacity"):
        value, half = curve[name + form], quantile * curve[f"{name}{form}_stderr"]
        table[name], table[f"{name}_low"], table[f"{name}_high"] = value, value - half, value + half
    return table


def figure9(numbers: Numbers) -> Drawn:
    runs = numbers.analyses("sgld")
    data = list(dict.fromkeys(run.setup.data for run in runs if run.ok))
    figure, grid = panels(max(len(data), 1), 4)
    figure.set_size_inches(14, 3.9 * len(grid) + 0.6)
    forms = [
        ("_printed", "Eq. 17 as printed", "mean(1 - p)"),
        ("", "by the log-loss", "-log mean(p)"),
    ]
    tables = []
    for label, line in zip(data, grid, strict=False):
        own = [run for run in runs if run.ok and run.setup.data == label]
        for place, (form, title, loss) in enumerate(forms):
            energy, capacity = line[place], line[2 + place]
            drawn = []
            for run in own:
                table, name = chain_averages(run, form), run.setup.learner_label
                colour = network_look(run.setup.learner)["color"]
                draw_band(
                    energy, table, "energy", "N", color=colour, label=plain(f"{name} on {label}")
                )
                draw_band(capacity, table, "capacity", "capacity_n", color=colour)
                drawn.append(table.assign(model=name, data=label, form=title))
            shown, size = pd.concat(drawn), NOMINAL if form else "training rows N"
            _finish(energy, shown["energy"], size, f"U = {loss}", f"U, {title}")
            _finish(capacity, shown["capacity"], size, CAPACITY_LABEL, f"C, {title}")
            tables += drawn
    notes = [f"Scale {numbers.scale}. SGLD; bands are 95% over chains."]
    if numbers.scale == "quick":
        notes.append("The data are stand-ins, not the paper's.")
    for run in (run for run in runs if run.ok):
        settings = run.settings
        notes.append(
            f"{run.setup.learner_label} on {run.setup.data}: {settings['chains']} chains, "
            f"{run.table['nominal_n'].nunique()} sizes, {settings['epochs']} epochs per size "
            f"(paper: 20), batch {settings['batch_size']} (paper: 64), "
            f"{(run.table['status'] != 'ok').sum()} diverged."
        )
    tried = [run for run in runs if run.setup.status == "ok"]
    lost = [f"{run.setup.learner_label} on {run.setup.data}" for run in tried if not run.ok]
    notes += [f"{name}: every chain diverged." for name in lost]
    done = {run.setup.learner["kind"] for run in tried}
    if absent := [name for kind, name in _SGLD_NETWORKS.items() if kind not in done]:
        notes.append(f"Not run, or without data, at this scale: {', '.join(absent)}.")
    for axes in grid[0] if not data else ():
        mark_missing(axes, [f"{name} diverged" for name in lost] or ["no SGLD run"])
    notes.append("C is Eq. 18 across a tenth of the range of sizes, at their geometric mean.")
    return figure, gathered(tables), " ".join(notes)


def _finish(axes: Axes, values: object, x_label: str, y_label: str, title: str) -> None:
    axes.set_title(title[0].upper() + title[1:])
    if axes.has_data():
        fit_scale(axes, values)
        log_x(axes, x_label)
        axes.set_ylabel(y_label)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17))
