"""A report's numbers as rows of text, which the terminal and the page both show.

Each table's first row is its header.

`energy` is the held-out log-loss, and the *baseline* a model that ignores the features. A curve's
`present` is the size that the advice counts from. `most` limits a table's rows.
"""

import math
from collections.abc import Mapping

import pandas as pd

from ..estimate.metric_curve import AHEAD, MetricCurve
from ..estimate.training import seconds_at
from ..results.plan import Plan
from ..results.result import Result
from ..results.segments import Segments
from ..tasks import TASKS
from ..wording import figure, money, percent
from .content import ReportContent

TextTable = list[list[str]]
_MOST_DIGITS = 6


def interval(value: float, low: float, high: float) -> str:
    """Write three digits, or more where the ends would otherwise look the same."""
    digits = 3
    if 0 < 100 * (high - low) < abs(value):
        digits = min(_MOST_DIGITS, 2 + math.ceil(math.log10(abs(value) / (high - low))))
    return f"{figure(value, digits)} [{figure(low, digits)}, {figure(high, digits)}]"


def overview_table(report: ReportContent, most: int | None = None) -> TextTable:
    """Give each model a row, the chosen one first: its value now, and with more rows."""
    chosen = report.chosen.metric(report.shown_metric)
    sizes = [chosen.present, *(report.forecast_sizes or [AHEAD * chosen.present])]
    curves = {name: result.metric(chosen.name) for name, result in report.results.items()}

    def rank(name: str) -> tuple[bool, float]:
        """Sort the chosen model first, and the others from the best down."""
        value = curves[name].forecast(chosen.present).value
        return name != report.chosen.name, chosen.metric.shortfall(value)

    header = ["model", *(f"with {n:,.0f} rows" for n in sizes)]
    header[1] = f"{chosen.title} {header[1]}"
    rows = [
        [name, *(interval(*curves[name].forecast(n)) for n in sizes)]
        for name in sorted(curves, key=rank)[:most]
    ]
    return [header, *rows]


def result_table(report: ReportContent, result: Result, most: int | None = None) -> TextTable:
    """Tabulate one model: the baseline, at most `most` sizes up to the largest, and forecasts."""
    measured = report.curve(result)
    if most:
        step = math.ceil(len(measured) / most)
        first = (len(measured) - 1) % step  # so that the steps end on the largest size
        measured = measured.iloc[first::step]
    titles = _column_titles(report, result)
    curves = {name: result.metric(name) for name in titles if name not in ("energy", "capacity")}
    if report.has_loss:
        curves["energy"] = result.metric("log_loss")
    training = report.training(result)

    # Each line has a label, and the text of some columns.
    lines: list[tuple[str, dict[str, str]]] = []
    baselines = _baselines(curves)
    if baselines:
        lines.append(("baseline", baselines))
    for row in measured.to_dict("records"):
        cells = {
            name: interval(row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in titles
        }
        lines.append((f"{row['n']:,}", cells | _training_cells(training, row["n"])))
    for n in report.sizes_from_present(result):
        cells = {name: interval(*curve.forecast(n)) for name, curve in curves.items()}
        if training is not None:
            cells["seconds"] = figure(seconds_at(training, n), 2)
        lines.append((f"forecast {n:,}", cells))

    if training is not None:
        if training["value"].notna().any():
            titles["training"] = "on training rows"
        titles["seconds"] = "seconds to train"
    header = ["training rows", *titles.values()]
    return [header, *([label, *(cells.get(name, "") for name in titles)] for label, cells in lines)]


def plan_table(plan: Plan) -> TextTable:
    """Give each possible purchase a row."""
    steps = plan.steps
    columns = {"rows": [f"{n:,}" for n in steps["rows"]]}
    if "groups" in steps:
        columns["groups"] = [f"{count:,}" for count in steps["groups"]]
    if plan.case.prices.cost_per_row:
        columns["cost"] = [money(cost) for cost in steps["cost"]]
    forecasts = steps[["value", "low", "high"]].to_numpy()
    columns[plan.case.curve.title] = [interval(*forecast) for forecast in forecasts]
    columns["chance of the goal"] = [percent(chance) for chance in steps["chance"]]
    marks = {plan.next_rows: "buy next", steps["rows"].iloc[0]: "now"}
    columns[""] = [marks.get(n, "") for n in steps["rows"]]
    return [list(columns), *(list(row) for row in zip(*columns.values(), strict=True))]


def segment_table(segments: Segments, most: int | None = None) -> TextTable:
    """Give each segment a row, from the worst to the best."""
    curve = next(iter(segments.values()))
    table = segments.table.sort_values("value", ascending=curve.metric.is_rising)[:most]
    ahead = f"with {AHEAD * curve.present:,.0f} rows in all"
    rows = [
        [
            str(row.segment),
            f"{row.rows:,}",
            interval(row.value, row.low, row.high),
            interval(row.ahead, row.ahead_low, row.ahead_high),
        ]
        for row in table.itertuples()
    ]
    return [["segment", "rows", f"{curve.title} now", ahead], *rows]


def table_note(report: ReportContent) -> str:
    """Explain the brackets and the baseline of `result_table`."""
    note = "Brackets are 95% intervals."
    return note if report.task is None else f"{note} {TASKS[report.task].table_note}"


def _column_titles(report: ReportContent, result: Result) -> dict[str, str]:
    """Title those columns of `report.curve` that have intervals, the leading metric first."""
    titles = {"energy": "loss U (nats)", "capacity": "capacity C"} if report.has_loss else {}
    if report.score is None:
        return titles
    score = {report.score: result.metric(report.score).title}
    return score | titles if report.score == report.lead else titles | score


def _baselines(curves: Mapping[str, MetricCurve]) -> dict[str, str]:
    """Return the baseline's text for each column whose curve has one."""
    cells = {}
    for name, curve in curves.items():
        if curve.baseline is not None:
            is_size_of_error = curve.metric.family == "root"  # as RMSE and MAE are
            cells[name] = figure(curve.baseline, 4 if is_size_of_error else 3)
    return cells


def _training_cells(training: pd.DataFrame | None, n: float) -> dict[str, str]:
    """Return the score on the training rows, and the time to train, at one size."""
    if training is None:
        return {}
    row = training.set_index("n").loc[n]
    cells = {"seconds": figure(row["seconds"], 2)}
    if not math.isnan(row["value"]):
        cells["training"] = figure(row["value"])
    return cells
