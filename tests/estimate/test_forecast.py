import math
import pickle

import numpy as np
import pytest
from scipy import stats

from benchmarks import published_curves, simple_laws
from benchmarks.forecast import blind_forecasts
from benchmarks.pilots.measured import read_series
from benchmarks.pilots.tables import data_folder
from learning_capacity.errors import InputError
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.mixture import mixture_quantiles

N = 64.0 * 2 ** np.arange(7)
LAWS = {
    "least squares": lambda n: 0.5 + 10 / (n - 21),
    "normal means": lambda n: 0.5 + 25 * np.log1p(1 / (n + 500)),
    "power law": lambda n: 3 * n**-0.3,
    "power law with a floor": lambda n: 0.2 + 2 * n**-0.5,
    "flat": lambda n: 0 * n + 0.7,
}
AWKWARD = {
    "zero": (N, 0 * N),
    "reaches zero": (N, np.maximum(1 - N / 2000, 0)),
    "negative": (N, 5 / N - 2),
    "rising": (N, np.log(N)),
    "peak": (N, N**-0.5 + (N == 1024)),
    "collapse": (N, np.exp(-N / 50)),
    "three points": (N[:3], np.array([0.9, 0.7, 0.6])),
    "adjacent sizes": (np.array([1000.0, 1001, 1002]), np.array([0.9, 0.5, 0.7])),
    "far apart": (np.array([1.0, 1e6, 1e12]), np.array([2.0, 1, 0.5])),
    "fine grid": (np.arange(10.0, 800), np.arange(10.0, 800) ** -0.5),
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
@pytest.mark.parametrize("n", [N, N[:5], np.linspace(200, 4000, 20)], ids=["7", "5", "linear"])
def test_covers_exact_curves(law, n):
    forecaster = Forecaster(n, law(n))
    for factor in (2, 4, 16):
        forecast, gain = forecaster.forecast(factor * n[-1]), forecaster.gain(factor)
        assert forecast.low < law(factor * n[-1]) < forecast.high
        assert gain.low < law(n[-1]) - law(factor * n[-1]) < gain.high
        assert forecast.energy == pytest.approx(law(n[-1]) - gain.value, rel=0.003)
    assert forecaster.forecast(2 * n[-1]).energy == pytest.approx(law(2 * n[-1]), rel=0.02)


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_follows_the_measured_curve_and_widens_beyond_it(law):
    forecaster = Forecaster(N, law(N), np.diag((0.002 * law(N)) ** 2))
    assert [forecaster.forecast(n).energy for n in N] == pytest.approx(law(N))
    assert forecaster.forecast(700).energy == pytest.approx(law(700), rel=0.002)
    last = forecaster.forecast(N[-1])
    assert last.high - last.low == pytest.approx(2 * 1.96 * 0.002 * last.energy, rel=1e-3)
    assert forecaster.forecast(N[-1] + 0.01) == pytest.approx(last, rel=1e-5)
    ahead = np.array([forecaster.forecast(N[-1] * 2**j) for j in range(8)])
    assert np.all(np.diff(ahead[:, 2] / ahead[:, 1]) > 0)


def test_an_error_that_is_within_its_noise_of_zero_falls_no_faster_than_one_over_n():
    errors = np.array([0.117, 0.04, 0.014, 0.0047, 0.0018])
    forecaster = Forecaster(N[:5], errors, 0.003**2 + np.diag((0.1 * errors) ** 2))
    assert forecaster.forecast(4 * N[4]).energy == pytest.approx(0.0018 / 4)
    assert forecaster.gain(4).value == pytest.approx(0.0018 * 3 / 4)


def test_shared_noise_cancels_in_the_gain():
    energy = LAWS["least squares"](N)
    covariance = 0.01**2 + np.diag(1e-4**2 * N[-1] / N)
    shared = Forecaster(N, energy, covariance).gain()
    independent = Forecaster(N, energy, np.diag(np.diag(covariance))).gain()
    assert shared.high < 0.01 * energy[-1] < independent.high


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
@pytest.mark.parametrize("shared", [0.0, 0.01])
def test_covers_noisy_curves_with_an_estimated_covariance(law, shared):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(60):
        # Five replicates of seven sizes: the sample covariance is singular.
        own = 0.002 * np.sqrt(N[-1] / N) * rng.normal(size=(5, len(N)))
        replicates = law(N) + own + shared * rng.normal(size=(5, 1))
        forecaster = Forecaster(N, replicates.mean(axis=0), np.cov(replicates.T) / 5)
        gain, forecast = forecaster.gain(), forecaster.forecast(4 * N[-1])
        gain_covered = gain.low < law(N[-1]) - law(2 * N[-1]) < gain.high
        covered.append([gain_covered, forecast.low < law(4 * N[-1]) < forecast.high])
    assert np.all(np.mean(covered, axis=0) >= 0.85)


@pytest.mark.parametrize("n", [100, 4096, 10_000, 300_000])
def test_rows_for_inverts_the_forecast(n):
    forecaster = Forecaster(N, LAWS["power law"](N))
    u = forecaster.forecast(n).energy
    rows = forecaster.rows_for(u)
    assert rows.low < rows.rows < rows.high
    assert rows.rows == pytest.approx(n)
    assert forecaster.forecast(rows.low).low == pytest.approx(u)
    assert rows.high == math.inf or forecaster.forecast(rows.high).high == pytest.approx(u)


def test_rows_to_gain_inverts_the_gain_and_ignores_the_shared_noise():
    energy = LAWS["power law with a floor"](N)
    forecaster = Forecaster(N, energy, 0.01**2 + np.diag(1e-4**2 * N[-1] / N))
    fall = forecaster.gain(3).value
    rows = forecaster.rows_to_gain(fall)
    assert rows.rows == pytest.approx(3 * N[-1])
    assert forecaster.gain(rows.low / N[-1]).high == pytest.approx(fall)
    assert forecaster.gain(rows.high / N[-1]).low == pytest.approx(fall)
    assert rows.high < forecaster.rows_for(energy[-1] - fall).high


def test_a_clean_curve_gets_a_narrower_interval_than_a_rough_one():
    clean, covariance = 0.5 + 40 / N, 0.01**2 + np.diag(5e-5**2 * N[-1] / N)
    rough = 0.5 + 40 / N * np.array([1, 0.7, 1.2, 0.8, 1.3, 1, 1])
    narrow, wide = (Forecaster(N, energy, covariance).gain() for energy in (clean, rough))
    assert narrow.low < 20 / N[-1] < narrow.high
    assert narrow.high - narrow.low < 0.6 * (wide.high - wide.low)


def test_dense_curves_with_lasting_noise_are_covered():
    rng, n = np.random.default_rng(0), np.geomspace(100, 30_000, 150)
    root = np.linalg.cholesky(np.exp(-np.abs(np.log(n / n[:, None])) / 0.2))
    law, covered = LAWS["power law with a floor"], []
    for errors in 0.02 * rng.normal(size=(60, len(n))) @ root.T:
        forecast = Forecaster(n, law(n) * np.exp(errors)).forecast(4 * n[-1])
        covered.append(forecast.low < law(4 * n[-1]) < forecast.high)
    assert np.mean(covered) >= 0.9


def test_the_quantiles_of_a_mixture_equal_scipys():
    rng = np.random.default_rng(0)
    weights, centres, scales = rng.dirichlet(np.ones(9)), *rng.lognormal(size=(2, 9, 4))
    found = mixture_quantiles(weights, centres, scales)
    shares = weights @ stats.t.cdf(found[:, None], 3, centres, scales)
    np.testing.assert_allclose(shares.T, [[0.5, 0.025, 0.975]] * 4, atol=1e-8)


def test_a_loss_may_be_out_of_reach_or_reached_already():
    forecaster = Forecaster(N, LAWS["least squares"](N))
    assert forecaster.rows_for(0.45).rows == math.inf
    assert forecaster.rows_for(-1) == (math.inf,) * 3
    assert forecaster.rows_for(5) == (64, 1, 64)


@pytest.mark.parametrize("offset", [0.0, -1.0])
@pytest.mark.parametrize("errors", [None, np.eye(7), 0.1 * np.eye(7) + 1])
def test_units_do_not_matter(offset, errors):
    energy = LAWS["power law with a floor"](N) + offset

    def answers(unit, rows):
        covariance = None if errors is None else errors * (0.003 * unit) ** 2
        forecaster = Forecaster(rows * N, unit * energy, covariance)
        return np.array([*forecaster.forecast(rows * 20_000), *forecaster.gain()]) / unit

    np.testing.assert_allclose(answers(1e-9, 7), answers(1, 1), rtol=1e-6)


@pytest.mark.parametrize(("n", "energy"), AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("errors", ["unknown", "zero", "partly zero", "rank one", "huge"])
def test_awkward_curves_get_finite_intervals_of_some_width(n, energy, errors):
    covariance = {
        "zero": np.zeros((len(n), len(n))),
        "partly zero": np.diag(1e-4 * (n < n[-1])),
        "rank one": np.full((len(n), len(n)), 1e-4),
        "huge": 100 * np.eye(len(n)),
    }.get(errors)
    forecaster = pickle.loads(pickle.dumps(Forecaster(n, energy, covariance)))
    forecasts = [forecaster.forecast(size) for size in (1, n[1], n[-1], 4 * n[-1], 1e15)]
    for value, low, high in [forecaster.gain(), *forecasts]:
        assert -math.inf < low <= value <= high < math.inf
        assert low < high
    assert energy.min() < 0 or min(forecast.low for forecast in forecasts) >= 0
    for u in (energy[-1], energy[-1] - 0.01):
        rows = forecaster.rows_for(u)
        assert rows.low <= rows.rows * (1 + 1e-9) <= rows.high * (1 + 2e-9)


@pytest.mark.parametrize(
    ("method", "argument"),
    [
        ("forecast", 0),
        ("forecast", math.inf),
        ("gain", 1),
        ("rows_for", math.nan),
        ("rows_to_gain", 0),
    ],
)
def test_bad_questions_are_refused(method, argument):
    with pytest.raises(InputError, match="Give"):
        getattr(Forecaster(N, 1 / N), method)(argument)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("read", "horizon", "rivals"),
    [
        (published_curves.lcdb_losses, 4, ["last_value", "log_log_line", "power_law"]),
        (published_curves.fine_tuning, 16, ["last_value", "power_law"]),
    ],
    ids=["LCDB", "fine-tuning"],
)
def test_beats_the_simple_laws_on_curves_that_it_has_not_seen(read, horizon, rivals):
    if not (data_folder() / "curves").exists():
        pytest.skip("needs curves/ under LEARNING_CAPACITY_DATA")
    curves = read()
    tasks = published_curves.cut(curves, horizon, fewest_points=6)
    ours = published_curves.score(tasks, blind_forecasts(curves, tasks))
    assert ours["coverage"] >= 0.88
    for rival in rivals:
        errors = [abs(math.log(getattr(simple_laws, rival)(t) / t.target_loss)) for t in tasks]
        assert ours["mean error"] < np.mean(errors), rival
        assert ours["median error"] < np.median(errors), rival


@pytest.mark.slow
def test_beats_its_trend_on_real_pilots_of_datasets_that_it_has_not_seen():
    errors = []
    covered = []
    for series in read_series():
        curve = series.pilots[0]
        n = 4 * curve.rows
        true = series.truth(n)
        value, low, high = curve.forecaster.forecast(n)
        of_trend = curve.uncorrected().forecaster.forecast(n).energy
        errors.append(np.abs(np.log([value / true, of_trend / true])))
        covered.append(low <= true <= high)
    corrected, alone = np.mean(errors, axis=0)
    assert corrected < 0.93 * alone
    assert np.mean(covered) > 0.88
