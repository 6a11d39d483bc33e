"""The decision on a goal: it is met, or worth buying rows for, or not."""

from dataclasses import replace

from ..wording import figure, money, percent, roughly
from .case import Case, Decision
from .phrases import OTHER_WAYS, a_metric_of, about, free_remedy, more_rows, the_goal

# From this chance on the whole 95% interval meets the goal, and nothing is bought for it.
MET = 0.975
# From this chance on it is probably met, although making sure may be worth a purchase.
PROBABLY_MET = 0.75
# Under this chance a goal is out of reach, and not merely a long shot.
_OUT_OF_REACH = 0.1


def decide_if_met(case: Case, standing: str) -> Decision | None:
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
            standing,
        )
    if chance < MET:
        return None
    return case.decided(
        "goal met",
        f"The goal is met: you need no more rows for {the_goal(case)}.",
        standing,
        f"The chance that it reaches the goal on new data is {percent(chance)}.",
    )


def decide_on_purchase(case: Case, standing: str) -> Decision:
    """Decide on a goal that is not surely met."""
    if case.purchase.step:
        return _buy(case, standing)
    chance = case.steps["chance"].iloc[0]
    if chance >= PROBABLY_MET:
        return case.decided(
            "goal met",
            f"The goal is probably met: the chance of {the_goal(case)} is {percent(chance)}.",
            standing,
            "More rows would raise that chance by too little to pay.",
        )
    unlimited = replace(case, prices=replace(case.prices, max_cost=None))
    if unlimited.purchase.step:
        return _over_the_limit(case, unlimited, standing)
    if unlimited.is_long_shot:
        return _long_shot(unlimited, standing)
    return _too_costly(unlimited, standing)


def _buy(case: Case, standing: str) -> Decision:
    now = case.steps.iloc[0]
    then = case.steps.iloc[case.purchase.step]
    best = case.steps.loc[case.steps["chance"].idxmax()]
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
        standing,
        _rows_needed(case),
        outlook,
        _expected_gain(case),
        free_remedy(case),
        rows=rows,
    )


def _rows_needed(case: Case) -> str:
    """Say how many rows give the goal an even chance, if that is more than there are."""
    needed = case.rows_needed.rows
    if not 1.05 * case.curve.rows < needed <= case.curve.reach:
        return ""
    return f"The goal should take about {roughly(needed)} rows in all."


def _expected_gain(case: Case) -> str:
    """Say what buying is expected to gain, if the goal has a stated value."""
    gain = case.prices.cost_of(case.purchase.expected_gain)
    if case.prices.goal_value is None or gain is None:
        return ""
    return (
        f"With the goal worth {money(case.prices.goal_value)}, trying gains about "
        f"{money(float(f'{gain:.2g}'))} on average, after all costs."
    )


def _over_the_limit(case: Case, unlimited: Case, standing: str) -> Decision:
    assert case.prices.max_cost is not None
    last = case.steps.iloc[-1]
    return case.decided(
        "do not buy",
        f"Don't buy more rows: your limit of {money(case.prices.max_cost)} allows "
        f"{int(last['rows']):,} in all, where the chance of {the_goal(case)} is "
        f"{percent(last['chance'])}.",
        standing,
        _rows_needed(unlimited),
        "Raise the limit, or lower the goal.",
    )


def _too_costly(case: Case, standing: str) -> Decision:
    """Decide on a goal that is within reach, but not at a price that pays."""
    now = case.steps.iloc[0]
    best = case.steps.loc[case.steps["chance"].idxmax()]
    odds = f"The chance of {the_goal(case)} is {percent(now['chance'])} now"
    if best["rows"] > now["rows"]:
        purchase = more_rows(case, int(best["rows"] - now["rows"]))
        odds += f", and {percent(best['chance'])} after {purchase}"
    remedy = free_remedy(case) or OTHER_WAYS
    if now["chance"] >= 0.5:
        headline = "Cannot tell whether the goal is met, and making sure would cost too many rows."
        return case.decided("cannot tell", headline, standing, f"{odds}.", remedy)
    if case.prices.goal_value is None:
        headline = "Don't buy more rows: they would raise the chance of the goal too slowly."
        remedy += " If the goal is worth a great deal, state its value, and the plan weighs that."
    else:
        worth = money(case.prices.goal_value)
        headline = f"Don't buy more rows: they would likely cost more than the goal's {worth}."
    return case.decided("do not buy", headline, standing, f"{odds}.", remedy)


def _long_shot(case: Case, standing: str) -> Decision:
    """Decide on a goal that stays unlikely as far ahead as the forecast is tested."""
    assert case.goal is not None
    curve = case.curve
    at_best = case.steps["chance"].max()
    furthest = curve.forecast(curve.reach).value
    most_data = f"even {curve.reach / curve.rows:.0f} times the data"
    falls_short = curve.metric.shortfall(furthest) > curve.metric.shortfall(case.goal)
    if falls_short and figure(furthest) != figure(case.goal):
        only = "only " if curve.metric.is_rising else ""
        outcome = f"would reach {a_metric_of(curve, only + about(curve, curve.reach))}"
    else:
        outcome = f"would at best just reach {the_goal(case)}"
    odds = f"a long shot: its chance is {percent(at_best)} at best"
    if at_best < _OUT_OF_REACH:
        odds = f"out of reach: its chance stays under {_OUT_OF_REACH:.0%}"
    return case.decided(
        "do not buy",
        f"Don't buy more rows: {most_data} {outcome}.",
        f"The goal of {case.goal:,g} is {odds}.",
        standing,
        free_remedy(case) or OTHER_WAYS,
    )
