"""The one decision about a model. Every sentence of the advice follows from it.

A curve's `rows` are those in hand, and its `top` is the largest training set. `present` is `rows`,
unless a limit on the cost kept `top` far under them. An *obstacle*, such as failed training or no
signal, keeps a curve from saying anything about more rows.
"""

from collections.abc import Callable

from ..wording import figure
from .case import Case, Decision
from .findings import find_obstacle
from .for_goal import decide_if_met, decide_on_purchase
from .history import judge_history
from .labels import check_labels_first
from .obstacles import decide_on_obstacle, use_your_rows_first
from .phrases import more_rows, standing, standing_now
from .without_goal import decide_on_doubling


def decide(case: Case) -> Decision:
    """Decide whether to buy more rows, and how many."""
    return _DECIDERS[case.curve.pilot.more_rows](case)


def _decide_on_new_rows(case: Case) -> Decision:
    """For shuffled rows. An obstacle comes first, and wrong labels come before a purchase."""
    blocked = decide_on_obstacle(case)
    if blocked:
        return blocked
    score_sentence = standing_now(case)
    return check_labels_first(case, _weigh_new_rows(case, score_sentence), score_sentence)


def _weigh_new_rows(case: Case, score_sentence: str) -> Decision:
    """Decide as if the labels were right. `score_sentence` says what the model scores now."""
    met = None if case.goal is None else decide_if_met(case, score_sentence)
    if met:
        return met
    if case.curve.present < case.curve.rows:
        return use_your_rows_first(case)
    if case.goal is None:
        return decide_on_doubling(case, score_sentence)
    return decide_on_purchase(case, score_sentence)


def _decide_on_older_rows(case: Case) -> Decision:
    """For rows in time order, where more rows means a longer history."""
    curve = case.curve
    history = judge_history(curve)
    # Under a drift, the longest history may show no signal although a shorter one has much.
    if find_obstacle(curve) == "did not train" or history.effect != "hurts":
        blocked = decide_on_obstacle(case)
        if blocked:
            return blocked
    score_sentence = standing(case, curve.top, f"the most recent {curve.top:,.0f} rows")
    met = None if case.goal is None else decide_if_met(case, score_sentence)
    if met:
        return met

    change = f"the {curve.title} by about {figure(abs(history.gain.value), 2)}"
    longer = f"the most recent {curve.top:,.0f} rows in place of {history.shorter:,}"
    if history.effect == "hurts":
        return case.decided(
            "do not buy",
            "Older data hurts, so don't buy more: train on the most recent "
            f"{history.shorter:,} rows.",
            f"Training on {longer} worsens {change}.",
            standing(case, history.shorter, "those recent rows"),
        )
    if history.effect == "does not clearly help":
        return case.decided(
            "do not buy",
            f"Older data does not clearly help, so don't buy more: the most recent "
            f"{history.shorter:,} rows do about as well as {curve.top:,.0f}.",
            score_sentence,
        )
    if curve.present < curve.rows:
        return use_your_rows_first(case)
    if case.goal is not None:
        decision = decide_on_purchase(case, score_sentence)
        return decision.with_reasons("More rows here means older ones, if they are like these.")
    rows = case.in_whole_groups(curve.rows)  # as many again, within the money
    if not rows:
        return case.decided(
            "do not buy", "Older data helps, but your limit buys none.", score_sentence
        )
    return case.decided(
        "buy",
        f"Older data helps: get {more_rows(case, rows)} from further back, if they are like these.",
        f"Training on {longer} improves {change}.",
        score_sentence,
        rows=rows,
    )


# By what a larger training set is made of.
_DECIDERS: dict[str, Callable[[Case], Decision]] = {
    "new": _decide_on_new_rows,
    "older": _decide_on_older_rows,
}
