import itertools
import pickle

import numpy as np
import pytest
from scipy import integrate, special

from learning_capacity.errors import InputError
from learning_capacity.estimate.laws.fit_result import Band
from learning_capacity.estimate.laws.sigmoid import (
    fit_sigmoid,
    sigmoid_capacity,
    sigmoid_energy,
)
from learning_capacity.estimate.laws.sigmoid_law import SigmoidLaw
from learning_capacity.estimate.noise import Noise
from learning_capacity.stats.interval import COLUMNS

N = 64.0 * 2 ** np.arange(10)
TRUTH = {"a": 50.0, "b": 7.0, "c": 1.5, "floor": 0.05}
SD = 2e-5 * np.sqrt(N[-1] / N)


@pytest.mark.parametrize("c", [0.05, 0.2, 1 / 3, 0.5, 0.5 + 1e-9, 1.0, 1.1, 2.0, 8.0])
@pytest.mark.parametrize("b", [-20.0, 0.0, 6.0, 25.0, 70.0])
def test_energy_is_the_integral_of_the_capacity(b, c):
    for n in (3.0, 500.0, 1e6):
        step = max(b / c, np.log(n))
        edges = np.unique([*np.linspace(np.log(n), step, 12), step + 1, step + 5, step + 60])
        expected = sum(
            integrate.quad(
                lambda x: special.expit(c * x - b) * np.exp(-x),
                low,
                high,
                epsabs=1e-60,
                epsrel=1e-12,
            )[0]
            for low, high in itertools.pairwise(edges)
        )
        assert sigmoid_energy(n, 1.0, b, c, 0.0) == pytest.approx(expected, rel=1e-10, abs=0)


def test_energy_is_elementary_at_c_equal_to_one():
    expected = 0.3 + 40 * np.log1p(np.exp(6) / N) / np.exp(6)
    np.testing.assert_allclose(sigmoid_energy(N, 40, 6, 1, 0.3), expected, rtol=1e-12)


@pytest.mark.parametrize("quantity", TRUTH)
def test_the_gradients_span_every_change_of_the_parameters(quantity):
    point = np.array(list(TRUTH.values()))

    def values_and_gradient(parameters):
        law = SigmoidLaw(*parameters, anchor=N[-1])
        return [np.concatenate(parts) for parts in zip(law.energy(N), law.capacity(N), strict=True)]

    _, gradient = values_and_gradient(point)
    step = 1e-5 * np.eye(4)[list(TRUTH).index(quantity)]
    numeric = (values_and_gradient(point + step)[0] - values_and_gradient(point - step)[0]) / 2e-5
    combination = np.linalg.lstsq(gradient, numeric)[0]
    np.testing.assert_allclose(gradient @ combination, numeric, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("exponent", [0.3, 0.78, 1.6])
def test_a_power_law_has_one_band_wherever_the_search_stops(exponent):
    """Any plateau far above the curve fits alike, so rounding decides which the search ends at."""
    widths = []
    for logit in (-12, -16, -21, -25):
        b = exponent * np.log(N[-1]) - logit
        law = SigmoidLaw(a=300 * np.exp(-logit), b=b, c=exponent, floor=0, anchor=N[-1])
        noise = Noise(N, 1 / N, np.diag(SD**2), weighted=True)
        band = Band(law, noise.spread(law.energy(N)[1], margin=2), resolution=0)
        table = band.table(N)
        widths.append(table["capacity_high"] - table["capacity"])
    np.testing.assert_allclose(widths, [widths[0]] * 4, rtol=1e-3)


def test_a_flat_fit_has_one_band_whatever_the_rounding():
    rng = np.random.default_rng(0)
    energy = 0.5 + 10 / (N - 21)  # C falls, so the best sigmoid is flat
    tables = [
        fit_sigmoid(N, energy * rng.normal(1, 1e-13, len(N)), np.diag(SD**2)).predict(N)
        for _ in range(4)
    ]
    np.testing.assert_allclose(tables, [tables[0]] * 4, rtol=1e-6)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("unit", [1.0, 1e-6])
def test_recovers_a_noiseless_sigmoid(weighted, unit):
    fit = fit_sigmoid(N, unit * sigmoid_energy(N, **TRUTH), weighted=weighted)
    assert fit.status == "ok"
    assert fit.parameters == pytest.approx(TRUTH | {"a": 50 * unit, "floor": 0.05 * unit}, rel=1e-4)
    assert fit.plateau.low < 50 * unit < fit.plateau.high


def test_intervals_cover_and_true_sigmoids_pass_the_test():
    rng = np.random.default_rng(0)
    covariance = np.diag(SD**2) + 0.01**2  # the shared part is far larger than the differences
    capacity = sigmoid_capacity(N[5], 50, 7, 1.5)
    hits = []
    for _ in range(30):
        energy = rng.multivariate_normal(sigmoid_energy(N, **TRUTH), covariance)
        fit = fit_sigmoid(N, energy, covariance)
        row = fit.predict(N[5]).iloc[0]
        plateau_covers = fit.plateau is not None and fit.plateau.low < 50 < fit.plateau.high
        hits.append([plateau_covers, row.capacity_low < capacity < row.capacity_high])
        assert row.capacity_high - row.capacity_low < 0.1 * capacity
    assert np.all(np.mean(hits, axis=0) >= 0.85)


@pytest.mark.parametrize("exponent", [0.3, 0.5, 0.7])
@pytest.mark.parametrize("errors_known", [True, False])
def test_no_false_plateau_on_a_growing_curve(exponent, errors_known):
    rng = np.random.default_rng(1)
    for sd in np.outer(np.geomspace(0.1, 300, 8), SD):
        energy = 0.2 + 3 * N**-exponent + sd * rng.normal(size=len(N))
        fit = fit_sigmoid(N, energy, np.diag(sd**2) if errors_known else None)
        assert fit.plateau is None
        assert "not identified" in fit.message


def test_the_papers_fit_ignores_the_covariance_except_to_test():
    energy = 0.5 + 10 / (N - 21)  # least squares: C falls, which no sigmoid does
    plain = fit_sigmoid(N, energy, weighted=False)
    tested = fit_sigmoid(N, energy, np.diag(SD**2), weighted=False)
    assert tested.parameters == plain.parameters
    assert plain.lack_of_fit_p is None
    assert tested.status == "lack of fit"
    assert tested.lack_of_fit_p < 1e-6


def test_a_rising_curve_does_not_fit_even_without_errors():
    assert fit_sigmoid(N, np.log(N) / 10).status == "lack of fit"


@pytest.mark.parametrize(
    "energy",
    [0 * N, 0 * N + 0.7, np.log(N), 5 / N - 2, 1 / np.sqrt(N) + (N == 1024)],
    ids=["zero", "flat", "rising", "negative", "peak"],
)
@pytest.mark.parametrize(
    "covariance",
    [None, np.zeros((10, 10)), np.diag(SD**2 * (N > 200)), np.full((10, 10), 1e-4)],
    ids=["unknown", "zero", "partly zero", "rank one"],
)
def test_awkward_curves_get_finite_bands_of_some_width(energy, covariance):
    fit = pickle.loads(pickle.dumps(fit_sigmoid(N, energy, covariance)))
    table = fit.predict([1, *N, 1e9])
    assert np.isfinite(table.to_numpy()).all()
    assert (table.energy_low < table.energy_high).all()
    assert (table.capacity_low < table.capacity_high).all()


def test_too_few_sizes_gives_an_empty_table():
    fit = fit_sigmoid(N[:4], 1 / N[:4])
    assert fit.status == "too few sizes"
    assert "not identified" in fit.message
    assert fit.predict(N).empty
    assert list(fit.predict(N).columns) == COLUMNS
    with pytest.raises(InputError, match="positive"):
        fit.predict([0])


@pytest.mark.parametrize(
    ("energy", "bound"),
    [
        (sigmoid_energy(N, **TRUTH), ""),
        (0.1 + 30 / N, "the same at every size"),
        (0.2 + 3 * N**-0.5, "a power of N"),
        (0.1 + 30 / np.maximum(N, 2000), "as steeply as is allowed"),
    ],
)
def test_a_fit_says_where_it_sits_on_a_bound(energy, bound):
    fit = fit_sigmoid(N, energy, weighted=False)
    assert bound in fit.bound and bool(fit.bound) is bool(bound) is ("bound" in fit.message)


@pytest.mark.slow
def test_the_papers_fit_covers_when_the_small_sizes_are_noisy():
    """As with five networks to a size, where the fit often ends on a bound."""
    rng, truth = np.random.default_rng(0), {"a": 800.0, "b": 6.0, "c": 0.8, "floor": 0.07}
    n, hits = 160 * 2.0 ** np.arange(9), []
    for _ in range(40):
        models = sigmoid_energy(n, **truth) * rng.normal(1, 2 / np.sqrt(n), (5, len(n)))
        fit = fit_sigmoid(n, models.mean(0), np.diag(models.var(0, ddof=1) / 5), weighted=False)
        top = fit.predict(n[-1]).iloc[0]
        hits.append(top.capacity_low < sigmoid_capacity(n[-1], 800, 6, 0.8) < top.capacity_high)
    assert np.mean(hits) >= 0.9
