import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from learning_capacity import compare, estimate_capacity, fit_curve
from learning_capacity.advice.purchase import LONGEST_STEP, ROUND_COST, best_purchase
from learning_capacity.errors import InputError
from learning_capacity.results.ranking import best_of

N = 125 * 2 ** np.arange(4)
QUIET = {"n_jobs": 1, "progress": False}


def power_law(scale=3.0, power=0.3, name="curve"):
    error = scale * N**-power
    return fit_curve(N, 1 - error, 0.002 * error, metric="accuracy", name=name)


def accuracy_at(n):
    return 1 - 3 * n**-0.3


def least_squares(rows, features=30, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    return x, x.sum(1) + rng.normal(size=rows)


def test_the_table_is_the_forecast_with_the_price_of_the_new_rows():
    curve, goal = power_law().metric(), accuracy_at(3500)
    plan = curve.plan(goal, cost_per_row=0.5)
    assert list(plan.steps) == ["rows", "cost", "value", "low", "high", "chance"]
    assert plan.steps["rows"].iloc[[0, -1]].tolist() == [1000, 16_000]
    for rows, cost, *value, chance in plan.steps.itertuples(index=False):
        assert (cost, chance) == (0.5 * (rows - 1000), curve.chance(goal, rows))
        assert tuple(value) == curve.forecast(rows)
    assert plan.next_rows in (2000, 3000)
    new_rows = plan.next_rows - 1000
    assert f"{new_rows:,} more rows (cost: {new_rows // 2:,})" in plan.summary
    assert curve.plan(goal).steps["cost"].isna().all()


@pytest.mark.parametrize("goal_value", [2, 16, 1000])
@pytest.mark.parametrize("seed", range(5))
def test_the_first_purchase_is_that_of_the_best_of_all_schedules(seed, goal_value):
    sizes = np.array([1, 1.5, 2, 3, 4, 6, 8, 12, 16])
    chances = np.sort(np.random.default_rng(seed).beta(0.6, 0.6, len(sizes)))

    def gain(stops):
        total = goal_value * (chances[max(stops, default=0)] - chances[0])
        for start, end in itertools.pairwise([0, *stops]):
            if sizes[end] > LONGEST_STEP * sizes[start]:
                return -math.inf
            cost = sizes[end] - sizes[start]
            total -= (1 - chances[start]) * (cost + ROUND_COST) if start else cost
        return total

    schedules = [stops for k in range(9) for stops in itertools.combinations(range(1, 9), k)]
    best = max(schedules, key=gain)
    purchase = best_purchase(sizes, chances, goal_value)
    assert purchase.step == min(best, default=0)
    assert purchase.expected_gain == pytest.approx(gain(best))


@pytest.mark.parametrize(
    ("goal", "most", "action", "words"),
    [
        (0.5, None, "goal met", "on new data is over 99%"),
        (0.999, None, "do not buy", "even 16 times the data would reach an accuracy of only"),
        (0.999, 100, "do not buy", "another kind of model"),
        (accuracy_at(4000), 100, "do not buy", "your limit of 100 allows 1,100 in all"),
        (accuracy_at(4000), 0, "do not buy", "Raise the limit"),
    ],
)
def test_it_says_when_buying_makes_no_sense(goal, most, action, words):
    plan = power_law().metric().plan(goal, 1, most)
    assert (plan.next_rows, plan.decision.action, plan.decision.cost) == (1000, action, 0)
    assert words in plan.summary


def test_a_long_shot_is_bought_only_for_a_goal_that_is_worth_it():
    curve = power_law().metric()
    goal = curve.forecast(16_000).value + 0.012
    assert 0.1 < curve.chance(goal, 16_000) < 0.25
    assert "is a long shot" in curve.plan(goal, 1).summary
    actions = [curve.plan(goal, 1, goal_value=value).decision.action for value in (1e4, 1e6)]
    assert actions == ["do not buy", "buy"]


def test_a_likely_goal_is_not_bought_for_more_than_it_is_worth():
    curve = power_law().metric()
    plan = curve.plan(accuracy_at(3500), cost_per_row=1, goal_value=2000)
    assert plan.decision.action == "do not buy" and "more than the goal's 2,000" in plan.summary


def test_no_step_costs_more_than_the_limit():
    plan = power_law().metric().plan(accuracy_at(1500), cost_per_row=0.1, max_cost=70.3)
    assert plan.steps["rows"].tolist() == [1000, 1500, 1703] and plan.next_rows > 1000


@pytest.mark.parametrize("goal", [0.7, 0.8, 0.9, 0.99, 1])
def test_nothing_is_said_of_sizes_beyond_the_tested_ones(goal):
    error = 3 * N**-0.3
    result = fit_curve(N, 1 - error, 0.02, metric="accuracy", goal=goal)
    for text in (result.advice, result.metric().plan(goal).summary):
        assert not re.search("never|however much|inf", text)
        assert max(int(n.replace(",", "")) for n in re.findall(r"\d+,[\d,]*\d", text)) <= 16_000


@pytest.mark.parametrize(
    "arguments", [(1.5,), (0.9, 0), (0.9, "1"), (0.9, math.nan), (0.9, None, 10), (0.9, 1, -1)]
)
def test_bad_goals_and_prices_are_refused(arguments):
    with pytest.raises(InputError):
        power_law().metric().plan(*arguments)


def test_a_model_that_is_behind_may_get_there_for_less():
    slow, fast = power_law(0.4, 0.05, "slow"), power_law(10, 0.5, "fast")
    assert slow.metric().measured.value > fast.metric().measured.value
    plan = compare(slow, fast).plan(0.75, cost_per_row=1)
    assert plan.name == "fast" and "Use fast: slow is ahead now" in plan.summary
    assert compare(slow, fast).plan(0.6).name == "slow"


def test_it_counts_from_all_the_rows_in_hand():
    result = estimate_capacity(LinearRegression(), *least_squares(303), goal=1.02, **QUIET)
    assert result.metric().top == 242 and "242" not in result.advice
    assert "With your 303 rows" in result.advice
    own = result.metric()
    assert own.plan(1.02).steps["rows"][0] == 303
    fall = own.forecast(303).value - own.forecast(606).value
    assert own.present_gain.value == pytest.approx(fall, rel=0.01)


def test_a_run_that_was_cut_short_is_no_ground_for_buying():
    result = estimate_capacity(LinearRegression(), *least_squares(4000), max_rows=240, **QUIET)
    plan = result.metric().plan(0.9)
    assert plan.next_rows == 4000 and "Measure with more of them first" in plan.summary
    assert "With 240 of your 4,000 rows" in result.advice


@pytest.mark.filterwarnings("ignore")
def test_groups_are_counted_and_priced_and_copies_are_not():
    x, y = least_squares(300, 50)
    own = estimate_capacity(LinearRegression(), x, y, groups=np.arange(300) // 5, **QUIET).metric()
    plan = own.plan(own.forecast(600).value, cost_per_row=2, max_cost=1009)
    assert (plan.steps["groups"] * 5 == plan.steps["rows"]).all()
    assert plan.steps["cost"].max() == 1000
    assert f"{(plan.next_rows - 300) // 5} more groups" in plan.summary
    twice = estimate_capacity(LinearRegression(), np.r_[x, x], np.r_[y, y], **QUIET)
    assert "groups" not in twice.metric().plan(1).steps


@pytest.mark.parametrize("drift", [0, 8])
def test_in_time_order_it_says_whether_a_longer_history_pays(drift):
    x, y = least_squares(900, 4 if drift else 120)
    y += drift * np.linspace(0, 1, 900) * x[:, 0]
    own = estimate_capacity(LinearRegression(), x, y, order=np.arange(900), **QUIET).metric()
    plan = own.plan(0.99 * own.forecast(900).value if not drift else 0.9)
    assert (plan.next_rows > 900) == (not drift)
    assert ("Older data hurts" if drift else "means older ones") in plan.summary


def test_the_picture_shows_the_chances_and_the_next_purchase():
    plan = power_law().metric().plan(accuracy_at(3500), cost_per_row=1)
    metric, chance = plan.plot().axes
    assert chance.lines[0].get_ydata().tolist() == (100 * plan.steps["chance"]).tolist()
    assert f"next: {plan.next_rows:,}" in [text.get_text() for text in metric.texts]


def test_a_model_that_was_scored_on_fewer_rows_does_not_win_by_their_luck():
    x, y = least_squares(200, 3)
    whole = estimate_capacity(LinearRegression(), x, y, replicates=5, **QUIET)
    lucky = estimate_capacity(LinearRegression(), x, y / 2, replicates=3, **QUIET)
    assert best_of([lucky, whole]) is whole


def test_the_luck_of_the_choice_is_a_share_of_the_error_at_every_size():
    case = power_law().metric().plan(accuracy_at(4000)).case
    flattered = replace(case, luck=0.1 * (1 - accuracy_at(1000)))
    # The true error is 1.1 times the measured one, and falls with the power 0.3.
    factor = flattered.rows_needed.rows / case.rows_needed.rows
    assert factor == pytest.approx(1.1 ** (1 / 0.3), rel=0.05)
