"""One answer for all of a report's models: which to use, and whether to get more data."""

from collections.abc import Sequence
from contextlib import suppress

from ..errors import InputError
from ..estimate.advice.sentences import at_present, doubling, figure
from ..estimate.metric_curve import AHEAD, MetricCurve
from ..protocols.base import FOLDS
from ..results.comparison import compare
from ..results.plan import Plan, Prices, money
from ..results.result import Result

ENCODER = "encoder"


def contenders(results: Sequence[Result]) -> list[Result]:
    """A model that left a race early was scored on fewer rows, whose luck could put it ahead."""
    counts = [own.replicates if (own := r.record.diagnosis) else FOLDS for r in results]
    return [r for r, count in zip(results, counts, strict=True) if count >= min(max(counts), FOLDS)]


def best_of(results: Sequence[Result], rows: float | None = None) -> Result:
    """With so many rows; by default, at the largest size that all have."""
    n = rows or _common_size(results)

    def shortfall(result: Result) -> float:
        is_scaled = result.record.metric == "log_loss" and result.noise_std  # each has its own σ
        own = result.metric("rmse") if is_scaled else result.metric()
        return float(own.metric.shortfall(own.forecast(n).value))

    return min(contenders(results), key=shortfall)


def verdict(results: Sequence[Result], prices: Prices, plan: Plan | None) -> str:
    """All but the plan for a goal."""
    best, n = best_of(results), _common_size(results)
    own, rivals = best.metric(), {}
    others = [result for result in results if result is not best]
    for other in others:
        with suppress(InputError):  # curves that someone else measured may share no size
            rivals[other.name] = compare(best, other, metric=own.name)
    rows, verb, _ = at_present(own)
    size = own.top if best.record.in_time else own.present
    if n < own.top:
        rows, verb, size = f"With {n:,.0f} rows", "is", n
    lead = best.beside or own
    value = _value(lead, size) + (
        f", at a {own.title} of {_value(own, size)}" if best.beside else ""
    )
    tied = [name for name, comparison in rivals.items() if comparison.is_tie]
    if others:
        doubt = f", though not clearly ahead of {' or '.join(tied)}" if tied else ""
        parts = [f"{rows}, {best.name} is the best{doubt}: its {lead.title} {verb} {value}."]
    else:
        parts = [f"{rows}, the {lead.title} of {best.name} {verb} {value}."]
    if best.decision.is_about_older_data:
        return f"{parts[0]} {best.decision.headline}"
    whose = ""
    if best.name == ENCODER and others and others[0].name not in tied:
        parts.append(_before_labels(own, others[0]))
    for other in others:  # curves may end at different sizes
        further, reached = other.metric().top, other.metric().measured.value
        if further > n and own.metric.shortfall(reached) < own.shortfall.energy[-1]:
            parts.append(f"With {further:,.0f} rows, {other.name} does better: {figure(reached)}.")
            whose = f"For {best.name}: "
    parts.append(f"{whose}{best.decision.headline}")
    if best.decision.finding == "more data pays":
        parts.append(doubling(own, best.beside))
    if best.goal is None:
        parts += _costs(lead, prices)
    if others and best.record.protocol:
        planned = plan.next_rows if plan and plan.next_rows > own.rows else AHEAD * own.present
        later = best_of(results, planned)
        still = "should still be" if later is best else "should be"
        parts.append(f"With {planned:,.0f} rows, {later.name} {still} the best.")
    parts += [comparison.outlook for comparison in rivals.values() if not comparison.is_tie]
    return " ".join(filter(None, parts))


def _before_labels(encoder: MetricCurve, plain: Result) -> str:
    needed, reach = (
        plain.metric().rows_for(encoder.forecast(encoder.present).value).rows,
        plain.metric().reach,
    )
    rows = f"about {needed:,.0f}" if needed <= reach else f"over {reach:,}"
    why = f"{plain.name} would need {rows} rows to match it"
    return f"Use the encoder before you buy more labels: {why}."


def _common_size(results: Sequence[Result]) -> float:
    return min(result.metric().top for result in results)


def _value(curve: MetricCurve, n: float) -> str:
    return f"{figure(curve.forecast(n).value)} {curve.metric.unit}".strip()


def _costs(curve: MetricCurve, prices: Prices) -> list[str]:
    if prices.cost_per_row is None or curve.present < curve.rows:
        return []
    parts = [
        f"Another {curve.rows:,.0f} rows would cost {money(curve.rows * prices.cost_per_row)}."
    ]
    if prices.max_cost is not None:
        n = min(curve.rows + prices.affordable_rows, curve.reach)
        parts.append(
            f"For {money((n - curve.rows) * prices.cost_per_row)} you would have {n:,.0f} rows, "
            f"and the {curve.title} should be {_value(curve, n)}."
        )
    return parts
