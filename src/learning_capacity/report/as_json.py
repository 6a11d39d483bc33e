"""The report as one strict JSON object, which only ever gains keys.

A curve's `top` is its largest training set, and `present` the size that the advice counts from.
"""

import json

from ..advice.description import describe_curve
from ..advice.findings import finding_of
from ..results.result import Result
from ..settings import Json
from ..stats.interval import COLUMNS
from .content import ReportContent

# The chance of the goal is given at these multiples of the rows in hand.
_GOAL_FACTORS = (2, 4, 10)


def report_json(report: ReportContent) -> str:
    """Return what `--json` prints."""
    decision = report.decision
    content: Json = {
        "results": [_model_entry(report, result) for result in report.results.values()],
        "warnings": list(report.warnings),
    }
    if report.task:
        content["rows"] = report.first.record.rows
        content["task"] = report.task
    content["verdict"] = decision.text
    if report.task:
        content["guards"] = list(report.guards)
    content["decision"] = {
        "action": decision.action,
        "model": decision.model,
        "rows": decision.rows,
        "cost": decision.cost,
        "text": decision.text,
    }
    if report.plan:
        content["plan"] = {
            "model": report.plan.name,
            "next_rows": report.plan.next_rows,
            "summary": report.plan.summary,
            "steps": report.plan.steps.to_dict("records"),
        }
    if report.segments:
        content["segments"] = _segments_entry(report)
    return strict_json(content)


def strict_json(content: Json) -> str:
    """Write null for infinity, which the end of an interval can be and JSON cannot hold."""
    with_nulls = json.loads(json.dumps(content), parse_constant=lambda _: None)
    return json.dumps(with_nulls, indent=1)


def _model_entry(report: ReportContent, result: Result) -> Json:
    """Return one model's entry. Its "curve" and "forecast" are always of the log-loss."""
    curve = result.metric()
    is_chosen = result is report.chosen
    entry: Json = {
        "model": result.name,
        "curve": [],
        "regime": result.regime,
        # There is one decision, so the other models are only described.
        "advice": report.decision.text if is_chosen else describe_curve(curve),
        "forecast": [],
        "smoothed": bool(result.smoothed),
        "metric": _metric_entry(report, result),
        "finding": None,
    }
    if result.has_loss:
        loss = result.metric("log_loss").forecaster
        entry["curve"] = result.curve[COLUMNS].to_dict("records")
        entry["forecast"] = [
            {"n": n, **loss.forecast(n)._asdict()} for n in report.sizes_from_top(result)
        ]
    if result.record.protocol_class.TAKES_THRESHOLD:
        entry["finding"] = finding_of(curve, result.case.threshold)
    if result.name in report.checks:
        check = report.checks[result.name]
        entry["check"] = {"held": check.held, "summary": check.summary}
    return entry


def _metric_entry(report: ReportContent, result: Result) -> Json:
    """Return a model's curve, gains and forecasts in the metric that the advice is in.

    "gain" is that from doubling the largest training set, and "present_gain" that from doubling
    `present`.
    """
    curve = result.metric()
    case = report.ranking.case_of(result)
    entry: Json = {
        "name": curve.name,
        "pos_label": curve.pos_label,
        "curve": curve.curve.to_dict("records"),
        "gain": curve.gain._asdict(),
        "present": {"n": curve.present, **curve.forecast(curve.present)._asdict()},
        "present_gain": curve.present_gain._asdict(),
        "threshold": case.threshold if result.record.protocol_class.TAKES_THRESHOLD else None,
        "forecast": [
            {"n": n, **curve.forecast(n)._asdict()} for n in report.sizes_from_top(result)
        ],
    }
    if case.goal is not None:
        sizes = [factor * curve.rows for factor in _GOAL_FACTORS]
        entry["goal"] = {
            "value": case.goal,
            **case.rows_needed._asdict(),
            "chances": [{"n": n, "chance": case.chance(n)} for n in sizes],
        }
    return entry


def _segments_entry(report: ReportContent) -> Json:
    """Return the best model's curve and forecasts in each segment of the rows."""
    assert report.segments
    best = report.ranking.best
    sizes = report.sizes_from_present(best)
    curves = [
        {
            "segment": str(name),
            "rows": report.segments.rows[name],
            "curve": curve.curve.to_dict("records"),
            "forecast": [{"n": n, **curve.forecast(n)._asdict()} for n in sizes],
        }
        for name, curve in report.segments.items()
    ]
    metric = next(iter(report.segments.values())).name
    return {"model": best.name, "metric": metric, "curves": curves}
