"""Learners whose capacity is known exactly, measured by the halving protocol."""

import numpy as np
import pytest
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import accuracy
from learning_capacity import estimate_capacity
from learning_capacity.protocols.estimators.chords import measure_halving
from learning_capacity.protocols.halving import Halving
from learning_capacity.stats.regime import find_regime


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def measured(rows, losses_of, **options):
    layout = {key: options.pop(key) for key in {"seed", "groups"} & {*options}}
    protocol = Halving(**options).on(rows, **layout)
    splits = protocol.splits()
    return measure_halving(protocol.cells, losses_of(splits), [split.test for split in splits])


def each(loss):
    return lambda splits: [loss(split.train, split.test) for split in splits]


def assert_recovers(interval, truth, precision):
    """The interval is narrow, and the truth lies within three standard errors."""
    value, low, high = interval
    assert (high - low) / 2 < precision * truth
    assert abs(value - truth) < 1.5 * (high - low) / 2


def test_least_squares(rng):
    p, x = 20, rng.standard_normal((5120, 20))
    y = x.sum(1) + rng.standard_normal(5120)
    result = estimate_capacity(LinearRegression(fit_intercept=False), x, y, noise_std=1, n_jobs=1)
    for row in result.curve[1:].itertuples():
        exact = p * row.n**2 / (2 * (row.n - p - 1) ** 2)
        assert_recovers((row.capacity, row.capacity_low, row.capacity_high), exact, 0.4)
        exact = 0.5 + p / (2 * (row.n - p - 1))
        assert_recovers((row.energy, row.energy_low, row.energy_high), exact, 0.06)


def test_bayesian_linear_regression_with_a_flat_prior(rng):
    p, x = 10, rng.standard_normal((10_000, 10))
    y = x.sum(1) + rng.standard_normal(len(x))

    def loss(train, test):
        inverse = np.linalg.inv(x[train].T @ x[train])
        variance = 1 + np.sum(x[test] @ inverse * x[test], axis=1)
        residual = y[test] - x[test] @ inverse @ x[train].T @ y[train]
        return (np.log(variance) + residual**2 / variance) / 2

    found = measured(len(x), each(loss), replicates=20, max_rows=1024, min_rows=32)
    for n in (64, 256):
        slope = special.polygamma(1, (n + 1 - p) / 2) - special.polygamma(1, (n + 1) / 2)
        assert_recovers(found.capacity(n), n**2 * slope / 4, 0.15)


def test_bayesian_normal_means_has_a_growing_capacity(rng):
    p, alpha = 400, 200.0
    teacher = rng.standard_normal(p)
    teacher *= np.sqrt(p / alpha) / np.linalg.norm(teacher)  # a typical draw from the prior
    y = teacher + rng.standard_normal((1500, p))

    def loss(train, test):
        precision = len(train) + alpha
        squares = np.sum((y[test] - y[train].sum(0) / precision) ** 2, axis=1)
        return p / 2 * np.log1p(1 / precision) + squares / (2 + 2 / precision)

    found = measured(len(y), each(loss), replicates=10, max_rows=1024, min_rows=64)
    for n in (128, 512):
        exact = p * n**2 / (2 * (n + alpha) * (n + alpha + 1))
        assert found.capacity(n).value == pytest.approx(exact, rel=0.08)
        assert_recovers(found.capacity(n), exact, 0.35)  # a steep C may bend between the chords
    assert find_regime(found) == "growing"


class AddHalf:
    def fit(self, x, y):
        self.classes_, self.p = np.arange(5), (np.bincount(y, minlength=5) + 0.5) / (len(y) + 2.5)

    def predict_proba(self, x):
        return np.tile(self.p, (len(x), 1))


def test_the_add_half_rule(rng):
    y = rng.integers(5, size=10_000)
    curve = estimate_capacity(AddHalf(), np.zeros((len(y), 1)), y, replicates=30, n_jobs=1).curve
    assert_recovers(curve.set_index("n").loc[1000, "capacity":], 1.998, 0.2)


@pytest.mark.slow
def test_well_specified_logistic_regression(rng):
    x = rng.standard_normal((15_000, 5))
    y = rng.random(len(x)) < special.expit(x[:, 0])
    model = LogisticRegression(C=1e6, fit_intercept=False, solver="newton-cholesky")
    curve = estimate_capacity(model, x, y, replicates=15, n_jobs=1).curve
    assert_recovers(curve.set_index("n").loc[1500, "capacity":], 2.5, 0.25)


def reduced_rank_data(rng):
    return rng.standard_normal((2, 5120, 4))


def test_reduced_rank_regression_as_a_point_estimate(rng):
    x, y = reduced_rank_data(rng)

    def loss(train, test):
        full = np.linalg.lstsq(x[train], y[train])[0]
        top = np.linalg.svd(x[train] @ full, full_matrices=False)[2][:2]
        return np.sum((y[test] - x[test] @ full @ top.T @ top) ** 2, axis=1) / 2

    found = measured(len(x), each(loss), replicates=20, max_rows=1024, min_rows=128)
    assert_recovers(found.capacity(512), 7.3, 0.15)


def test_reduced_rank_regression_as_a_bayes_predictive_gives_the_log_canonical_threshold(rng):
    x, y = reduced_rank_data(rng)

    def gaussian(precision, linear):
        noise = np.linalg.cholesky(precision) @ rng.standard_normal(linear.shape)
        return np.linalg.solve(precision, linear + noise)

    def losses(splits):
        """Gibbs sampling of y = x A B under unit Gaussian priors, all cells at once."""
        gram, cross = (np.array([x[s.train].T @ z[s.train] for s in splits]) for z in (x, y))
        a, samples = 0.1 * rng.standard_normal((len(splits), 4, 2)), []
        for _ in range(600):
            b = gaussian(a.mT @ gram @ a + np.eye(2), a.mT @ cross)
            precision = np.einsum("cij,ckl->cikjl", gram, b @ b.mT).reshape(-1, 8, 8) + np.eye(8)
            a = gaussian(precision, (cross @ b.mT).reshape(-1, 8, 1)).reshape(-1, 4, 2)
            samples.append(a @ b)
        found = []
        for split, w in zip(splits, np.stack(samples[200::5], axis=1), strict=True):
            squares = np.sum((y[split.test] - x[split.test] @ w) ** 2, axis=2)
            found.append(-np.log(np.exp(-squares / 2).mean(0)))
        return found

    found = measured(len(x), losses, replicates=15, max_rows=1024, min_rows=256)
    assert_recovers(found.capacity(512), 3.5, 0.25)


@pytest.fixture
def coin_flips(rng):
    return rng.standard_normal((2000, 6)), rng.integers(2, size=2000)


@pytest.mark.parametrize("model", [KNeighborsClassifier(10), RandomForestClassifier(8)], ids=str)
def test_coin_flips_never_beat_ln_2_without_the_leak(model, coin_flips):
    result = estimate_capacity(model, *coin_flips, replicates=5, n_jobs=1)
    assert (result.curve["energy_high"] > np.log(2)).all()
    assert result.regime != "growing"
    top = result.curve.iloc[-1]
    assert top.capacity_low < 0 < top.capacity_high


def test_logistic_regression_on_coin_flips_has_half_its_weights(coin_flips):
    model = LogisticRegression(C=1e6, fit_intercept=False, solver="newton-cholesky")
    curve = estimate_capacity(model, *coin_flips, replicates=15, n_jobs=1).curve
    assert_recovers(curve.set_index("n").loc[400, "capacity":], 3.0, 0.3)


@pytest.mark.filterwarnings("ignore:The paper protocol leaks")
def test_the_paper_protocol_lets_a_forest_learn_coin_flips(coin_flips):
    result = estimate_capacity(
        RandomForestClassifier(8), *coin_flips, protocol="paper", replicates=5, n_jobs=1
    )
    assert result.curve["energy_high"].iloc[-1] < np.log(2) - 0.1
    assert result.curve["n"].iloc[-1] == 1600


@pytest.mark.parametrize(
    ("problem", "most_error", "least_found"),
    list(zip(accuracy.EXACT, [0.22, 0.3, 0.4], [14, 10, 13], strict=True)),
    ids=lambda value: getattr(value, "name", ""),
)
@pytest.mark.slow
def test_a_small_version_of_the_accuracy_benchmark(problem, most_error, least_found):
    found = [accuracy.measure(problem, seed).loss for seed in range(20)]
    intervals = [measurement.capacity(accuracy.TOP) for measurement in found]
    error, coverage, width = accuracy.summarise(intervals, problem.capacity(accuracy.TOP))
    assert error < most_error
    assert coverage >= 0.85
    assert width < 4
    regimes = [find_regime(measurement) for measurement in found]
    assert regimes.count(problem.regime) >= least_found
    assert set(regimes) <= {problem.regime, "undetermined"}
