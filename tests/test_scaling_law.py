"""The law in model size and data, against laws that are known exactly."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from benchmarks.pilots.tables import data_folder
from learning_capacity import CapacityWarning, InputError, fit_scaling_law
from learning_capacity.scaling.formula import Terms

SIZE, N = (
    grid.ravel() for grid in np.meshgrid(1e7 * 3.0 ** np.arange(5), 1e9 * 2.0 ** np.arange(6))
)
FLOP = 1e-18


def additive(size, n):
    return 1.69 + 406.4 / size**0.34 + 410.7 / n**0.28


def coupled(size, n):
    return 1.5 + (6000 / size**0.45 + 9000 / n**0.4) ** 0.6


@pytest.fixture(scope="module")
def law():
    return fit_scaling_law(SIZE, N, additive(SIZE, N), form="additive")


def test_recovers_an_additive_law(law):
    assert law.parameters["name"].tolist() == ["E", "A", "B", "alpha", "beta"]
    assert law.parameters["value"].tolist() == pytest.approx([1.69, 406.4, 410.7, 0.34, 0.28], 1e-4)
    assert law.warnings == []


@pytest.mark.parametrize("truth", [additive, coupled])
def test_the_default_extrapolates_either_form_exactly(truth):
    value, low, high = fit_scaling_law(SIZE, N, truth(SIZE, N)).forecast(1e10, 1e12)
    assert value == pytest.approx(truth(1e10, 1e12), rel=1e-3)
    assert low < truth(1e10, 1e12) < high


def test_the_gradient_is_that_of_finite_differences():
    terms = np.array([1.2, -0.5, -0.8, 0.3, 0.2, 0.6])
    p, n = np.array([-1.0, 0.5]), np.array([0.3, 2.0])
    _, gradient = Terms(*terms).log_loss_and_gradient(p, n)
    expected = optimize.approx_fprime(terms, lambda values: np.log(Terms(*values).loss(p, n)))
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_neither_order_nor_units_matter():
    loss = coupled(SIZE, N) * np.random.default_rng(0).lognormal(0, 0.01, len(N))
    plain = fit_scaling_law(SIZE, N, loss).forecast(1e10, 1e12)
    other = fit_scaling_law(SIZE[::-1] / 1e6, N[::-1] / 1e9, loss[::-1]).forecast(1e4, 1e3)
    assert other == pytest.approx(plain, rel=1e-3)


def test_the_capacity_is_minus_n_squared_times_the_slope(law):
    value, low, high = law.capacity(1e8, 1e10)
    assert value == pytest.approx(0.28 * 410.7 * 1e10**0.72, rel=1e-3)
    assert low < value < high
    assert law.capacities["n"].tolist() == [N.max()] * 5


def test_more_checkpoints_of_the_same_runs_do_not_narrow_the_interval():
    luck = dict(zip(np.unique(SIZE), np.random.default_rng(1).lognormal(0, 0.01, 5), strict=True))

    def width(checkpoints):
        size, n = map(np.ravel, np.meshgrid(list(luck), np.geomspace(1e9, 3e10, checkpoints)))
        loss = additive(size, n) * [luck[value] for value in size]
        floor = fit_scaling_law(size, n, loss, form="additive").parameters.iloc[0]
        return floor["high"] - floor["low"]

    assert width(60) > 0.7 * width(6)


def test_a_ladder_cannot_tell_size_from_data():
    size = 1e7 * 2.0 ** np.arange(7)
    with pytest.warns(CapacityWarning, match="cannot tell model size from data"):
        ladder = fit_scaling_law(size, 20 * size, additive(size, 20 * size))
    assert ladder.forecast(2e9, 4e10).value == pytest.approx(additive(2e9, 4e10), rel=0.005)
    _, low, high = ladder.forecast(size[-1], 200 * size[-1])
    assert low < additive(size[-1], 200 * size[-1]) < high
    assert ladder.summary.startswith("Cannot tell")
    with pytest.raises(InputError, match="No plan"):
        ladder.plan(max_cost=10, cost_per_flop=FLOP)


def test_the_best_use_of_compute_is_hoffmanns_closed_form(law):
    plan = law.plan(max_cost=1000, cost_per_flop=FLOP)
    balance = (0.34 * 406.4 / (0.28 * 410.7)) ** (1 / 0.62)
    assert plan.size == pytest.approx(balance * (1000 / FLOP / 6) ** (0.28 / 0.62), rel=0.01)
    assert plan.cost == pytest.approx(1000)


def test_the_cheapest_plan_for_a_goal_is_that_of_a_plain_search(law):
    plan = law.plan(2.4, cost_per_flop=FLOP, cost_per_row=1e-8, rows_in_hand=1e10)
    size, n = np.meshgrid(np.geomspace(1e8, 1e11, 1200), np.geomspace(1e9, 1e13, 1200))
    costs = 6 * FLOP * size * n + 1e-8 * np.maximum(n - 1e10, 0)
    assert plan.meets_goal
    assert plan.cost == pytest.approx(costs[additive(size, n) <= 2.4].min(), rel=0.01)
    assert plan.forecast.value == pytest.approx(2.4)


def test_nothing_is_spent_where_a_run_in_hand_does_as_well(law):
    best = additive(SIZE, N).min()
    met = law.plan(goal=best + 0.1, cost_per_flop=FLOP)
    assert met.summary.startswith(f"Spend nothing: the goal of {best + 0.1:g} is met")
    assert law.plan(max_cost=1, cost_per_flop=FLOP).summary.startswith("Spend nothing: no model")
    assert law.plan(goal=best - 0.1, cost_per_flop=FLOP).summary.startswith("Train a model")


def test_a_plan_keeps_to_the_data_that_exists(law):
    assert law.plan(max_cost=1000, cost_per_flop=FLOP, max_rows=5e9).n == pytest.approx(5e9)
    hopeless = law.plan(2.0, cost_per_flop=FLOP, max_rows=5e9)
    assert not hopeless.meets_goal
    assert "out of reach" in hopeless.summary


def test_a_score_is_fitted_by_its_distance_from_the_best():
    accuracy = 1 - additive(SIZE, N) / 10
    forecast = fit_scaling_law(SIZE, N, accuracy, metric="accuracy").forecast(1e10, 1e12)
    assert forecast.value == pytest.approx(1 - additive(1e10, 1e12) / 10, rel=1e-3)
    with pytest.raises(InputError, match="name their metric"):
        fit_scaling_law(SIZE, N, accuracy)


@pytest.mark.parametrize(
    ("size", "n", "message"),
    [
        (SIZE[:5], N, "one value per run"),
        (np.minimum(SIZE, 3e7), N, "takes only 2"),
        (-SIZE, N, "above 0"),
        (["big"] * len(N), N, "must hold numbers"),
    ],
)
def test_bad_runs_are_refused(size, n, message):
    with pytest.raises(InputError, match=message):
        fit_scaling_law(size, n, additive(SIZE, N))


def test_gives_the_published_fit_of_the_chinchilla_runs():
    path = data_folder() / "scaling" / "chinchilla_epoch.csv"
    if not path.exists():
        pytest.skip("needs scaling/chinchilla_epoch.csv under LEARNING_CAPACITY_DATA")
    runs = pd.read_csv(path).query("not excluded_by_epoch")
    with warnings.catch_warnings(action="error"):
        law = fit_scaling_law(runs["parameters"], runs["tokens"], runs["loss"], form="additive")
    fitted = law.parameters.set_index("name")
    assert fitted["value"].tolist() == pytest.approx([1.817, 477.8, 2143, 0.3473, 0.3672], 1e-3)
    errors = (fitted["high"] - fitted["low"])[["E", "alpha", "beta"]] / 3.92
    assert errors.tolist() == pytest.approx([0.026, 0.015, 0.021], rel=0.2)
