"""A result's numbers, rounded for reading. The terminal and the page show the same table."""

import math

from ..estimate.advice.sentences import percent
from ..estimate.metric_curve import AHEAD
from ..estimate.training import seconds_at
from ..results.plan import Plan, money
from ..results.result import Result
from ..results.segments import Segments
from .content import Report


def number(value: float, digits: int = 3) -> str:
    if 10 ** (digits - 1) - 0.05 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}"


def interval(value: float, low: float, high: float) -> str:
    """Three digits, or more where the ends would otherwise look the same."""
    ratio = abs(value) / (high - low) if high > low else 0.0
    digits = min(6, 2 + math.ceil(math.log10(ratio))) if ratio > 100 else 3
    return f"{number(value, digits)} [{number(low, digits)}, {number(high, digits)}]"


def result_table(report: Report, result: Result, most: int | None = None) -> list[list[str]]:
    """A header, the baseline, at most `most` sizes up to the largest, and the forecasts."""
    curve, score = report.curve(result), report.score
    step = math.ceil(len(curve) / most) if most else 1
    curve = curve.iloc[(len(curve) - 1) % step :: step]

    titles = {"energy": "loss U (nats)", "capacity": "capacity C"} if report.has_loss else {}
    if score:
        own = {score: result.metric(score).title}
        titles = own | titles if score == report.lead else titles | own
    metrics = {
        name: result.metric("log_loss" if name == "energy" else name)
        for name in titles
        if name != "capacity"
    }

    def line(label: str, cells: dict[str, str]) -> list[str]:
        return [label, *(cells.get(name, "") for name in titles)]

    training = report.training(result)
    more: dict[float, dict[str, str]] = {}
    if training is not None:
        if training["value"].notna().any():
            titles["own"] = "on training rows"
        titles["time"] = "seconds to train"
        for n, value, seconds in training.to_numpy():
            more[n] = {
                "own": "" if math.isnan(value) else number(value),
                "time": number(seconds, 2),
            }
    rows = [line("training rows", titles)]
    if baselines := {
        name: number(own.baseline, 3 + (name in ("rmse", "mae")))
        for name, own in metrics.items()
        if own.baseline is not None
    }:
        rows.append(line("baseline", baselines))
    for row in curve.to_dict("records"):
        bands = {
            name: interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
            for name in titles
            if name in row
        }
        rows.append(line(f"{row['n']:,}", bands | more.get(row["n"], {})))
    for n in report.sizes_shown(result):
        cells = {name: interval(*own.forecast(n)) for name, own in metrics.items()}
        cells |= {"time": number(seconds_at(training, n), 2)} if training is not None else {}
        rows.append(line(f"forecast {n:,}", cells))
    return rows


def plan_table(plan: Plan) -> list[list[str]]:
    """A header, and a line for each purchase."""
    columns = {"rows": [f"{n:,}" for n in plan.steps["rows"]]}
    if "groups" in plan.steps:
        columns["groups"] = [f"{count:,}" for count in plan.steps["groups"]]
    if plan.prices.cost_per_row:
        columns["cost"] = [*map(money, plan.steps["cost"])]
    columns[plan.curve.title] = [
        interval(*row) for row in plan.steps[["value", "low", "high"]].values
    ]
    columns["chance of the goal"] = [*map(percent, plan.steps["chance"])]
    marks = {plan.next_rows: "buy next", plan.steps["rows"][0]: "now"}
    columns[""] = [marks.get(n, "") for n in plan.steps["rows"]]
    return [[*columns], *map(list, zip(*columns.values(), strict=True))]


def segment_table(segments: Segments, most: int | None = None) -> list[list[str]]:
    """A header, and the segments from the worst to the best."""
    own = next(iter(segments.values()))
    table = segments.table.sort_values("value", ascending=own.metric.is_rising)[:most]
    header = ["segment", "rows", f"{own.title} now", f"with {AHEAD * own.present:,.0f} rows in all"]
    return [header] + [
        [str(segment), f"{rows:,}", interval(*values[:3]), interval(*values[3:6])]
        for segment, rows, *values in table.itertuples(index=False)
    ]


def table_note(report: Report) -> str:
    note = "Brackets are 95% intervals."
    if report.task is None:
        return note
    if report.task == "classification":
        return f"{note} The baseline ignores the features and predicts the class frequencies."
    return (
        f"{note} The baseline ignores the features and predicts the mean. U is the "
        "squared error over "
        "2σ², where σ is the model's own RMSE at the largest size, so every model ends at 0.5."
    )
