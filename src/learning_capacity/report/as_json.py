"""The report as one strict JSON object, which only ever gains keys."""

import json

from ..estimate.advice.sentences import GOAL_FACTORS
from ..results.result import Result
from ..settings import Json
from ..stats.interval import COLUMNS
from .content import Report


def report_json(report: Report) -> str:
    content: Json = {
        "results": [_result(report, result) for result in report.results],
        "warnings": list(report.warnings),
    }
    if report.task:
        content |= {"rows": report.results[0].record.rows, "task": report.task}
    content["verdict"] = report.verdict
    if report.task:
        content["guards"] = list(report.guards)
    if plan := report.plan:
        content["plan"] = {"model": plan.name, "next_rows": plan.next_rows, "summary": plan.summary}
        content["plan"]["steps"] = plan.steps.to_dict("records")
    if report.segments:
        own = next(iter(report.segments.values()))
        content["segments"] = {"model": report.best.name, "metric": own.name}
        content["segments"]["curves"] = [
            {"segment": str(name), "rows": report.segments.rows[name]}
            | {"curve": curve.curve.to_dict("records")}
            | {
                "forecast": [
                    {"n": n, **curve.forecast(n)._asdict()} for n in report.sizes_shown(report.best)
                ]
            }
            for name, curve in report.segments.items()
        ]
    # JSON has no infinity, which the end of an interval can be.
    return json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=1)


def _result(report: Report, result: Result) -> Json:
    own, goal, sizes = result.metric(), result.goal, report.sizes_ahead(result)
    metric: Json = {
        "name": own.name,
        "pos_label": own.pos_label,
        "curve": own.curve.to_dict("records"),
        "gain": own.gain._asdict(),
        "present": {"n": own.present, **own.forecast(own.present)._asdict()},
        "present_gain": own.present_gain._asdict(),
        "threshold": None if result.record.in_time else result.decision.threshold,
        "forecast": [{"n": n, **own.forecast(n)._asdict()} for n in sizes],
    }
    if goal is not None:
        rows = [factor * result.record.rows for factor in GOAL_FACTORS]
        chances = [{"n": n, "chance": own.chance(goal, n)} for n in rows]
        metric["goal"] = {"value": goal, **own.rows_for(goal)._asdict(), "chances": chances}
    check = report.checks.get(result.name)
    return {
        "model": result.name,
        "curve": result.curve[COLUMNS].to_dict("records") if result.has_loss else [],
        "regime": result.regime,
        "advice": result.advice,
        "forecast": [{"n": n, **result.forecast(n)._asdict()} for n in sizes if result.has_loss],
        "smoothed": bool(result.smoothed),
        "metric": metric,
        "finding": None if result.record.in_time else result.decision.finding,
    } | ({"check": {"held": check.held, "summary": check.summary}} if check else {})
