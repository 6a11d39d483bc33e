"""Rows in time order, and runs that must stay within a size or a time."""

import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from learning_capacity import compare, estimate_capacity
from learning_capacity.data.user_files import Npz
from learning_capacity.errors import InputError
from learning_capacity.measure import schedule
from learning_capacity.protocols.forward import Forward
from learning_capacity.stats.pooling import Replicate, pool_windows

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")


def rows(count, turns=0.0, features=20):
    """The first coefficient drifts by `turns` over the rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, features))
    return x, x[:, 0] * (1 + turns * np.linspace(0, 1, count)) + rng.normal(size=count)


def estimate(x, y, model=None, **options):
    return estimate_capacity(model or LinearRegression(), x, y, **{"n_jobs": 1} | options)


def test_a_model_trains_on_the_rows_just_before_its_window_and_never_on_its_time():
    times = np.random.default_rng(0).integers(60, size=900)
    for split in Forward().on(900, order=times).splits():
        start, train = times[split.test].min(), times[split.train]
        assert len(set(split.train)) == split.cell.n and train.max() < start
        assert ((times > train.min()) & (times < start)).sum() == (train > train.min()).sum()


def test_the_curve_is_that_of_a_forward_test_by_hand_in_whatever_order_the_rows_come():
    (x, y), shuffled = rows(900, 3, 3), np.random.default_rng(1).permutation(900)
    days = pd.Series(pd.date_range("2020-01-01", periods=900))
    curve = estimate(x[shuffled], y[shuffled], order=days[shuffled]).metric("mae").curve
    for n, value in zip(curve["n"], curve["value"], strict=True):
        errors = [
            y[at : at + 30]
            - LinearRegression().fit(x[at - n : at], y[at - n : at]).predict(x[at : at + 30])
            for at in range(600, 900, 30)
        ]
        assert value == pytest.approx(np.abs(errors).mean())


@pytest.mark.parametrize(("turns", "advice"), [(0, "Older data helps"), (8, "Older data hurts")])
def test_the_advice_on_older_data(turns, advice):
    x, y = rows(1500, turns, 30 if turns else 100)
    assert estimate(x, y, order=np.arange(1500)).advice.startswith(advice)


@pytest.mark.parametrize(("resemblance", "least"), [(0, 0.93), (0.3, 0.9), (0.5, 0.87)])
def test_intervals_cover_where_neighbouring_windows_are_alike(resemblance, least):
    from scipy import signal, stats

    noise = np.random.default_rng(0).normal(size=(1000, 30))
    covered = []
    for means in signal.lfilter([1], [1, -resemblance], noise)[:, 20:]:
        pooled = pool_windows([Replicate(np.zeros(1), np.array([[m]])) for m in means])
        half_width = stats.t.ppf(0.975, pooled.freedom) * pooled.between[0, 0] ** 0.5
        covered.append(abs(pooled.values[0]) < half_width)
    assert least <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": np.arange(300), "protocol": "halving"}, "would shuffle them"),
        ({"order": np.arange(300) // 100}, "only 1 distinct time"),
        ({"order": ["1/2/2020"] * 300}, "order holds text"),
        ({"protocol": "paper", "max_rows": 100}, "takes no max_rows"),
        ({"trainings": 3}, "trainings must be a whole number from 4"),
        ({"trainings": 10, "rtol": 0.1}, "Leave one out"),
        ({"trainings": 10, "protocol": "paper"}, "takes no limit on the trainings"),
        ({"budget": 0}, "budget must be a number above 0"),
        ({"metric": "rsme"}, "Did you mean 'rmse'"),
        ({"metric": "r2", "goal": 2}, "cannot be a goal"),
        ({"sample_weight": -np.ones(300)}, "from 0 up"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        estimate(*rows(300), **options)


def test_max_rows_limits_the_training_and_the_scoring(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_TEST_ROWS", 500)
    result = estimate(*rows(5000), max_rows=1000, replicates=2)
    assert result.curve["n"].tolist() == [62, 125, 250, 500, 1000]
    assert {len(outcome.rows) for outcome in result.models.outcomes.values()} == {500}
    assert "max_rows = 1,000 of the 5,000 rows" in result.warnings[0]


@pytest.fixture
def slow_model(monkeypatch):
    """Makes a model that takes `seconds(n)`, on a clock that nothing else moves."""
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def make(seconds):
        def fit_predict(x, y, x_test, seed):
            clock[0] += seconds(len(y))
            return LinearRegression().fit(x, y).predict(x_test)

        return fit_predict

    return make


@pytest.mark.parametrize(
    ("seconds", "budget", "largest"),
    [
        (lambda n: n / 1000, 100, 16_000),
        (lambda n: n / 1000, 20, 4000),
        (lambda n: 2, 24, 16_000),
        (lambda n: 10 + n / 1000, 100, 2000),
        (lambda n: (n / 1000) ** 2, 100, 4000),
    ],
)
def test_a_budget_ends_in_time_with_the_largest_size_that_it_affords(
    slow_model, seconds, budget, largest
):
    result = estimate(*rows(20_000), slow_model(seconds), budget=budget)
    assert 0.6 * budget < time.monotonic() <= budget
    assert result.curve["n"].iloc[-1] == largest
    assert f"reached n = {largest:,}, with {len(result.cells)} of the" in result.warnings[0]


def test_a_budget_trains_cells_of_the_whole_run(slow_model):
    model, (x, y) = slow_model(lambda n: n / 1000), rows(2500)
    limited = estimate(x, y, model, budget=12)
    whole, ample = estimate(x, y, model), estimate(x, y, model, budget=1e6)
    assert ample.warnings == [] and ample.curve.equals(whole.curve)
    both = limited.cells.merge(whole.cells, on=["n", "bootstrap", "fold", "block"])
    assert len(both) == len(limited.cells) and (both["rmse_x"] == both["rmse_y"]).all()
    assert compare(limited, whole).paired


def test_a_budget_for_under_four_models_says_what_one_costs(slow_model):
    with pytest.raises(InputError, match="One model takes 5 s"):
        estimate(*rows(2000), slow_model(lambda n: 5), budget=12)


def counting(sizes):
    def fit_predict(x, y, x_test, seed):
        sizes.append(len(y))
        return LinearRegression().fit(x, y).predict(x_test)

    return fit_predict


@pytest.mark.parametrize("trainings", [4, 5, 7, 10, 11, 26, 60])
@pytest.mark.parametrize("split", ["folds", "test set", "three splits"])
def test_trainings_is_the_number_of_models(trainings, split):
    x, y = rows(1000)
    options = {"folds": {}, "test set": {"test": (x[:200] + 1, y[:200])}, "three splits": {"cv": 3}}
    sizes = []
    result = estimate(x, y, counting(sizes), trainings=trainings, **options[split])
    assert len(sizes) == len(result.cells) == trainings
    value, low, high = result.metric().forecast(4000)
    assert 0 < low < value < high < np.inf


def test_ten_trainings_score_every_row_at_the_largest_size():
    sizes = []
    result = estimate(*rows(1000), counting(sizes), trainings=10)
    assert sorted(sizes) == [100, 200, 200, 400, 400, 800, 800, 800, 800, 800]
    assert len(result.models.scored_rows) == 1000


def test_more_trainings_reuse_the_stored_ones(tmp_path):
    estimate(*rows(1000), trainings=6, cache=tmp_path)
    estimate(*rows(1000), trainings=10, cache=tmp_path)
    stored = pd.concat(map(pd.read_parquet, tmp_path.glob("*/*.parquet")))
    assert len(stored) == stored["key"].nunique() == 10


def test_in_time_order_trainings_go_to_whole_windows():
    order = {"order": np.arange(600)}
    assert estimate(*rows(600), trainings=17, **order).scores["models"].tolist() == [5, 5, 5]
    with pytest.raises(InputError, match="takes 12 trainings"):
        estimate(*rows(600), trainings=10, **order)


def test_few_trainings_allow_for_the_luck_of_a_seed():
    def shaky(x, y, x_test, seed):
        offset = np.random.default_rng(seed).normal()
        return LinearRegression().fit(x, y).predict(x_test) + offset

    covered = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(4000, 2))
        y = x[:, 0] + rng.normal(size=4000)
        _, low, high = estimate(x, y, shaky, trainings=10, seed=seed).metric().measured
        covered.append(low < np.sqrt(2) < high)
    assert np.mean(covered) >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "replicates"), [(2500, 10), (2501, 5), (30_000, 3), (210_000, 1)]
)
def test_more_rows_get_fewer_replicates(count, replicates):
    result = estimate(*rows(count, features=2))
    assert result.scores["models"].iloc[-1] == replicates


def test_the_users_joblib_backend_is_honoured():
    class Counting(joblib.parallel.ThreadingBackend):
        def submit(self, *arguments, **options):
            sent.append(1)
            return super().submit(*arguments, **options)

    sent = []
    with joblib.parallel_config(Counting()):
        result = estimate(*rows(300), n_jobs=2, replicates=2)
    assert sent and result.curve.equals(estimate(*rows(300), replicates=2).curve)


def test_in_time_order_a_forecast_is_no_surer_than_the_measurement():
    rmse = estimate(*rows(600, turns=3, features=3), order=np.arange(600)).metric()
    n, _, low, high = rmse.curve.iloc[-1]
    ahead = rmse.forecast(n)
    assert ahead.high - ahead.low == pytest.approx(high - low, rel=0.05)


def test_arrays_with_an_order_are_split_forward_in_a_config(tmp_path):
    x, y = rows(300)
    np.savez(tmp_path / "own.npz", x=x, y=y, order=np.arange(300))
    np.savez(tmp_path / "plain.npz", x=x, y=y)
    names = ("own", "plain", "absent")
    ordered = [Npz(path=str(tmp_path / f"{name}.npz")).is_ordered() for name in names]
    assert ordered == [True, False, False]
