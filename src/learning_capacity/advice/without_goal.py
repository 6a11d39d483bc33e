"""The decision where there is no goal: is doubling the data worth it?

The *threshold* is the least gain that is worth a doubling, and `present` is the size that is
doubled. A case's `familiar` curve is in a metric such as the accuracy, and is set only where the
curve itself is a loss in nats. `score_sentence` says what the model scores now.
"""

from ..wording import figure, money
from .case import Case, Decision
from .findings import WORTHWHILE_SHARE, finding_of, repeats_that_settle
from .phrases import OTHER_WAYS, about, free_remedy, from_now_to, improve, more_rows

_USUAL_REPLICATES = 10


def decide_on_doubling(case: Case, score_sentence: str) -> Decision:
    """Hold the gain from twice the rows against the threshold."""
    finding = finding_of(case.curve, case.threshold)
    if finding == "no loss":
        return case.decided(
            "do not buy",
            "Don't buy more rows: the model makes no mistakes on the rows that it has not seen.",
            "If that is a surprise, look for a column that gives the target away.",
        )
    if finding == "more data pays":
        return _pays(case, score_sentence)
    if finding == "more data buys little":
        return _buys_little(case, score_sentence)
    return _cannot_tell(case, score_sentence)


def _pays(case: Case, score_sentence: str) -> Decision:
    """Buy as many rows again as there are, or as many of those as the money allows."""
    rows = case.in_whole_groups(case.curve.rows)
    if not rows:
        return case.decided(
            "do not buy",
            f"More rows would pay, but your limit of {money(case.prices.max_cost or 0)} buys none.",
            score_sentence,
        )
    return case.decided(
        "buy",
        f"Buy {more_rows(case, rows)}: that should {_effect(case, case.curve.rows + rows)}.",
        score_sentence,
        free_remedy(case),
        rows=rows,
    )


def _buys_little(case: Case, score_sentence: str) -> Decision:
    curve = case.curve
    shown = case.familiar or curve
    effect = f"would only {_effect(case, 2 * curve.present)}"
    if curve.present_gain.value <= 0:
        effect = f"would not improve the {shown.title} of {about(shown, curve.present)}"
    return case.decided(
        "do not buy",
        f"Don't buy more rows: twice the data {effect}.",
        score_sentence,
        _what_counts(case),
        free_remedy(case) or OTHER_WAYS,
    )


def _cannot_tell(case: Case, score_sentence: str) -> Decision:
    """Give the range of the gain. That of a loss in nats is given as a share of the loss."""
    curve = case.curve
    _, least, most = curve.present_gain
    if case.familiar:
        level = abs(curve.forecast(curve.present).value)
        span = f"{max(least, 0) / level:.0%} and {most / level:.0%}"
    else:
        span = f"{figure(least, 2) if least > 0 else 'nothing'} and {figure(most, 2)}"
    return case.decided(
        "cannot tell",
        f"Cannot tell whether more rows would pay: twice the data would {improve(curve)} the "
        f"{curve.title} by between {span}.",
        score_sentence,
        _what_counts(case),
        _what_settles_it(case),
        free_remedy(case),
    )


def _effect(case: Case, n: float) -> str:
    """Word what n rows would do, as "raise the AUC from about 0.845 to 0.852"."""
    curve = case.curve
    if case.familiar is None:
        return f"{improve(curve)} the {curve.title} {from_now_to(curve, n)}"
    share = 1 - curve.forecast(n).value / curve.forecast(curve.present).value
    effect = f"cut the {curve.title} by about {100 * share:.2g}%"
    if case.familiar.present_gain.value <= 0:
        return effect
    familiar = case.familiar
    return f"{improve(familiar)} the {familiar.title} {from_now_to(familiar, n)}, and {effect}"


def _what_counts(case: Case) -> str:
    """Say from what gain on more rows count as worth buying."""
    if case.stated_threshold:
        return f"Your threshold is a gain of {figure(case.stated_threshold, 2)}."
    if case.familiar:
        return f"More rows count as worth it if they cut the loss by {WORTHWHILE_SHARE:.0%}."
    return (
        f"More rows count as worth it from a gain of {figure(case.threshold, 2)}, which is "
        f"{WORTHWHILE_SHARE:.0%} of the remaining error."
    )


def _what_settles_it(case: Case) -> str:
    """Say whether more repeats on the same rows would give an answer, or only more rows."""
    curve = case.curve
    diagnosis = curve.pilot.diagnosis
    times = repeats_that_settle(curve, case.threshold)
    if diagnosis is None:  # someone else measured the curve
        larger = f"A measurement at {2 * curve.top:,.0f} rows would show the gain itself."
        if times:
            return f"About {times} times the runs at each size should settle it. {larger}"
        return larger
    if times:
        count = max(times * diagnosis.replicates, _USUAL_REPLICATES)
        repeats = "splits in cv" if diagnosis.own_splits else "replicates"
        return f"Measuring again with {count} {repeats} should settle it, and takes no new data."
    return f"Only new rows would settle it: {curve.present:,.0f} more would show the gain."
