"""The decision on a goal: it is met, or worth buying rows for, or not.

A case's `steps` have a row for each possible purchase, with the `rows` in all and the goal's
`chance`. Step 0 buys nothing. A *shortfall* is a distance from the metric's best value, and `reach`
is the largest size at which the forecast is tested. `score_sentence` says what the model scores
now.
"""

from dataclasses import replace

import pandas as pd

from ..wording import figure, money, percent, roughly
from .case import Case, Decision
from .phrases import OTHER_WAYS, a_metric_of, about, free_remedy, more_rows, the_goal

# From this chance on the whole 95% interval meets the goal, and nothing is bought for it.
MET = 0.975
# From this chance on it is probably met, although making sure may be worth a purchase.
PROBABLY_MET = 0.75
# Under this chance a goal is out of reach, and not merely a long shot.
_OUT_OF_REACH = 0.1
# The outlook names the smallest purchase that makes the goal so likely,
_LIKELY = 0.9
# or that comes so near to the best chance.
_NEARLY = 0.03


def decide_if_met(case: Case, score_sentence: str) -> Decision | None:
    """Return the decision if the goal is met with the rows that were measured."""
    assert case.goal is not None
    curve = case.curve
    chance = case.chance(curve.present)
    shortfall = curve.metric.shortfall
    if curve.baseline is not None and shortfall(case.goal) >= shortfall(curve.baseline):
        return case.decided(
            "goal met",
            f"The goal, {the_goal(case)}, is no better than ignoring the features, which gives "
            f"{figure(curve.baseline)}.",
            "If the goal is in another metric, name that metric.",
            score_sentence,
        )
    if chance < MET:
        return None
    return case.decided(
        "goal met",
        f"The goal is met: you need no more rows for {the_goal(case)}.",
        score_sentence,
        f"The chance that it reaches the goal on new data is {percent(chance)}.",
    )


def decide_on_purchase(case: Case, score_sentence: str) -> Decision:
    """Decide on a goal that is not surely met."""
    if case.purchase.step:
        return _buy(case, score_sentence)
    chance = case.steps["chance"].iloc[0]
    if chance >= PROBABLY_MET:
        return case.decided(
            "goal met",
            f"The goal is probably met: the chance of {the_goal(case)} is {percent(chance)}.",
            score_sentence,
            "More rows would raise that chance by too little to pay.",
        )
    unlimited = replace(case, prices=replace(case.prices, max_cost=None))
    if unlimited.purchase.step:
        return _over_the_limit(case, unlimited, score_sentence)
    if unlimited.is_long_shot:
        return _long_shot(unlimited, score_sentence)
    return _too_costly(unlimited, score_sentence)


def _buy(case: Case, score_sentence: str) -> Decision:
    """Word the purchase that the case has chosen, with what it does for the goal's chance."""
    now = case.steps.iloc[0]
    then = case.steps.iloc[case.purchase.step]
    best = _ample_step(case)
    rows = int(then["rows"] - now["rows"])
    if then["chance"] >= 0.5:
        outlook = (
            f"This purchase takes the chance of the goal from {percent(now['chance'])} to "
            f"{percent(then['chance'])}."
        )
    else:
        outlook = (
            "This purchase is a first step, which should show whether to go on. With "
            f"{best['rows']:,.0f} rows in all, the chance of the goal is {percent(best['chance'])}."
        )
    return case.decided(
        "buy",
        f"Buy {more_rows(case, rows)} and measure again, on the way to {the_goal(case)}.",
        score_sentence,
        _rows_needed(case),
        outlook,
        _expected_gain(case),
        free_remedy(case),
        rows=rows,
    )


def _ample_step(case: Case) -> pd.Series:
    """Return the smallest of the `steps` that leaves little to gain from buying more."""
    chances = case.steps["chance"]
    enough = min(_LIKELY, chances.max() - _NEARLY)
    return case.steps[chances >= enough].iloc[0]


def _rows_needed(case: Case) -> str:
    """Say how many rows give the goal an even chance, if that is more than there are."""
    needed = case.rows_needed.rows
    # A number within 5% of the rows in hand would read as no more than there are.
    if not 1.05 * case.curve.rows < needed <= case.curve.reach:
        return ""
    return f"The goal should take about {roughly(needed)} rows in all."


def _expected_gain(case: Case) -> str:
    """Say what buying is expected to gain, if the goal has a stated value."""
    gain = case.prices.cost_of(case.purchase.expected_gain)
    if case.prices.goal_value is None or gain is None:
        return ""
    rounded_gain = float(f"{gain:.2g}")
    return (
        f"With the goal worth {money(case.prices.goal_value)}, trying gains about "
        f"{money(rounded_gain)} on average, after all costs."
    )


def _over_the_limit(case: Case, unlimited: Case, score_sentence: str) -> Decision:
    """Decide on a goal that pays only in `unlimited`, the same case with no limit on the cost."""
    assert case.prices.max_cost is not None
    last = case.steps.iloc[-1]
    return case.decided(
        "do not buy",
        f"Don't buy more rows: your limit of {money(case.prices.max_cost)} allows "
        f"{int(last['rows']):,} in all, where the chance of {the_goal(case)} is "
        f"{percent(last['chance'])}.",
        score_sentence,
        _rows_needed(unlimited),
        "Raise the limit, or lower the goal.",
    )


def _too_costly(case: Case, score_sentence: str) -> Decision:
    """Decide on a goal that is within reach, but not at a price that pays."""
    now = case.steps.iloc[0]
    best = _ample_step(case)
    odds = f"The chance of {the_goal(case)} is {percent(now['chance'])} now"
    if best["rows"] > now["rows"]:
        purchase = more_rows(case, int(best["rows"] - now["rows"]))
        odds += f", and {percent(best['chance'])} after {purchase}"
    remedy = free_remedy(case) or OTHER_WAYS
    if case.prices.goal_value is None:
        why_not = "they would raise the chance of the goal too slowly"
        remedy += " If the goal is worth a great deal, state its value, and the plan weighs that."
    else:
        why_not = f"they would likely cost more than the goal's {money(case.prices.goal_value)}"
    if now["chance"] >= 0.5:
        headline = f"The goal may be met already, but don't buy rows to make sure: {why_not}."
        return case.decided("cannot tell", headline, score_sentence, f"{odds}.", remedy)
    headline = f"Don't buy more rows: {why_not}."
    return case.decided("do not buy", headline, score_sentence, f"{odds}.", remedy)


def _long_shot(case: Case, score_sentence: str) -> Decision:
    """Decide on a goal that stays unlikely as far ahead as the forecast is tested."""
    assert case.goal is not None
    curve = case.curve
    at_best = case.steps["chance"].max()
    furthest = curve.forecast(curve.reach).value
    most_data = f"even {curve.reach / curve.rows:.0f} times the data"
    falls_short = curve.metric.shortfall(furthest) > curve.metric.shortfall(case.goal)
    if falls_short and figure(furthest) != figure(case.goal):
        value = about(curve, curve.reach)
        outcome = f"would reach {a_metric_of(curve, f'only {value}')}"
        if not curve.metric.is_rising:
            outcome = f"would still leave {a_metric_of(curve, value)}"
    else:
        outcome = f"would at best just reach {the_goal(case)}"
    odds = f"a long shot: its chance is {percent(at_best)} at best"
    if at_best < _OUT_OF_REACH:
        odds = f"out of reach: its chance stays under {_OUT_OF_REACH:.0%}"
    return case.decided(
        "do not buy",
        f"Don't buy more rows: {most_data} {outcome}.",
        f"The goal of {case.goal:,g} is {odds}.",
        score_sentence,
        free_remedy(case) or OTHER_WAYS,
    )
