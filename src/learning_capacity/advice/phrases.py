"""The parts of sentences that several decisions share. They are for a reader who knows no maths.

A curve's `rows` are those in hand. `present` is the same, unless a limit on the cost kept the
largest training set far under them. A case's `familiar` curve is in a metric such as the accuracy,
to speak of in place of a loss in nats.
"""

import re

from ..estimate.diagnosis import beats_baseline
from ..estimate.metric_curve import MetricCurve
from ..wording import figure, money
from .case import Case

OTHER_WAYS = "To do better, try new features, cleaner labels or another kind of model."
# A title takes "an" if it starts with a vowel, or with a letter whose name does, as in "an F1".
_TAKES_AN = re.compile(r"[aeiouAEIOU]|[FHLMNRSX][^a-z]")
# The second is the default name of a curve that someone else measured.
_NO_NAMES = ("", "curve")
_OF_PROBABILITIES = ("log_loss", "brier")


def a_metric_of(curve: MetricCurve, value: str) -> str:
    """Word a value as "an AUC of 0.86"."""
    article = "an" if _TAKES_AN.match(curve.metric.title) else "a"
    words = f"{article} {curve.metric.title} of {value}"
    if curve.pos_label is None:
        return words
    return f"{words} for the class {curve.pos_label!r}"


def the_goal(case: Case) -> str:
    """Word the goal as "an AUC of 0.86"."""
    return a_metric_of(case.curve, f"{case.goal:,g}")


def about(curve: MetricCurve, n: float) -> str:
    """Word the forecast for n rows as "about 0.845"."""
    return f"about {figure(curve.forecast(n).value)}"


def from_now_to(curve: MetricCurve, n: float) -> str:
    """Word a change as "from about 0.845 to 0.852", with enough digits to tell the two apart."""
    now = curve.forecast(curve.present).value
    then = curve.forecast(n).value
    digits = 3 if figure(now) != figure(then) else 4
    return f"from about {figure(now, digits)} to {figure(then, digits)}"


def improve(curve: MetricCurve) -> str:
    """Return the verb for making the metric better."""
    return "raise" if curve.metric.is_rising else "lower"


def more_rows(case: Case, rows: int) -> str:
    """Word a purchase as "1,500 more rows (cost: 750)"."""
    words = f"{rows:,} more rows"
    details = []
    if case.curve.pilot.groups:
        words = f"{round(rows / case.rows_per_group):,} more groups"
        details.append(f"about {rows:,} rows")
    cost = case.prices.cost_of(rows)
    if cost is not None:
        details.append(f"cost: {money(cost)}")
    return f"{words} ({'; '.join(details)})" if details else words


def standing(case: Case, n: float, rows_in_words: str) -> str:
    """Say what the model reaches with n rows, in a metric that people know."""
    curve = case.familiar or case.curve
    value, low, high = (figure(end) for end in curve.forecast(n))
    reached = a_metric_of(curve, f"about {value} (likely {low} to {high})")
    if case.chosen_from > 1:
        # The ranking is by the loss, and another model may be ahead in the familiar metric.
        by_what = f" by {case.curve.title}" if case.familiar else ""
        best = f"With {rows_in_words}, the best model{by_what}, {case.model}, has {reached}."
        return f"{best} {case.others}".strip()
    subject = "the model" if case.model in _NO_NAMES else case.model
    return f"With {rows_in_words}, {subject} has {reached}."


def standing_now(case: Case) -> str:
    """Say what the model reaches with the rows in hand, or with as many as were measured."""
    curve = case.curve
    if curve.present < curve.rows:
        return standing(case, curve.present, f"{curve.present:,.0f} of your {curve.rows:,.0f} rows")
    return standing(case, curve.rows, f"your {curve.rows:,.0f} rows")


def free_remedy(case: Case) -> str:
    """Name a fault of the model that can be mended with no new data, if it has one."""
    diagnosis = case.curve.pilot.diagnosis
    loss = case.curve.pilot.loss
    if not (loss and diagnosis and diagnosis.signal) or diagnosis.votes_only:
        return ""
    loss_at_largest_size = loss.levels[-1]
    # Calibration is worth a word if the metric reads probabilities, or the loss looks like a guess.
    matters = case.curve.name in _OF_PROBABILITIES or not beats_baseline(loss)
    if diagnosis.calibrated_loss is not None and matters:
        saved = 1 - diagnosis.calibrated_loss / loss_at_largest_size
        return (
            "The model is badly calibrated: its probabilities are too sure or too unsure. "
            f"Calibrating it would cut its loss by about {saved:.0%}, with no new data."
        )
    if loss.baseline is not None and loss_at_largest_size > loss.baseline:
        return "It loses more than ignoring the features would, so a simpler model may do better."
    return ""
