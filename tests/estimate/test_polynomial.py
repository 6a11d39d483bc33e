import pickle

import numpy as np
import pytest

from learning_capacity.estimate.laws.polynomial import fit_polynomial

N = np.geomspace(100, 20_000, 14)
SD = 1e-4 * np.sqrt(N[-1] / N)
CURVES = {
    "power law": 0.2 + 3 * N**-0.4,
    "falling capacity": 0.5 + 10 / (N - 21),
    "zero": 0 * N,
    "flat": 0 * N + 0.7,
    "rising": np.log(N) / 10,
    "negative": 5 / N - 2,
    "double descent": N**-0.3 + 0.3 * np.exp(-(np.log(N / 1500) ** 2)),
    "noise": np.random.default_rng(0).normal(size=len(N)),
}


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("covariance", [None, np.diag(SD**2), np.full((14, 14), 1e-4)])
@pytest.mark.parametrize("weighted", [True, False])
def test_keeps_its_constraints_and_a_band_of_some_width(name, covariance, weighted):
    fit = fit_polynomial(N, CURVES[name], covariance, weighted=weighted)
    table = pickle.loads(pickle.dumps(fit)).predict(np.geomspace(10, 1e6, 2000))
    assert np.isfinite(table.to_numpy()).all()
    assert np.diff(table.energy).max() <= 1e-9
    assert np.diff(table.capacity).min() >= -1e-7 * max(table.capacity.max(), 1)
    assert (table.energy_low < table.energy_high).all()
    assert (table.capacity_low < table.capacity_high).all()


def test_equals_plain_least_squares_where_no_constraint_binds():
    energy = CURVES["power law"]
    plain = np.polynomial.Polynomial.fit(np.log(N), energy, 7)
    table = fit_polynomial(N, energy, weighted=False).predict(N)
    np.testing.assert_allclose(table.energy, plain(np.log(N)), rtol=1e-9)
    np.testing.assert_allclose(table.capacity, 1.2 * N**0.6, rtol=1e-3)


def test_a_rising_curve_is_fitted_by_its_mean():
    fit = fit_polynomial(N, CURVES["rising"], weighted=False)
    np.testing.assert_allclose(fit.predict(N).energy, CURVES["rising"].mean(), rtol=1e-8)
    assert fit.status == "lack of fit"


def test_covers_a_growing_capacity_and_claims_no_plateau():
    rng = np.random.default_rng(0)
    covered, passed = [], []
    for _ in range(100):
        energy = CURVES["power law"] + SD * rng.normal(size=len(N))
        fit = fit_polynomial(N, energy, np.diag(SD**2))
        table = fit.predict(N)
        covered.append((table.capacity_low < 1.2 * N**0.6) & (table.capacity_high > 1.2 * N**0.6))
        passed.append(fit.status == "ok")
        assert fit.plateau is None
        assert "not identified" in fit.message
    assert np.mean(covered) >= 0.93
    assert np.mean(passed) >= 0.95


def test_finds_the_plateau_of_a_precise_curve():
    n = np.geomspace(1000, 32_000, 12)
    plateau = fit_polynomial(n, 0.5 + 10 / n, 1e-12 * np.eye(12)).plateau
    assert plateau.low < 10 < plateau.high < 2 * plateau.low


def test_double_descent_does_not_fit():
    fit = fit_polynomial(N, CURVES["double descent"], np.diag(SD**2))
    assert fit.status == "lack of fit"
    assert fit.lack_of_fit_p < 1e-6


@pytest.mark.parametrize(("sizes", "order"), [(3, None), (4, 2), (6, 4), (9, 7), (14, 7)])
def test_the_order_leaves_a_residual(sizes, order):
    fit = fit_polynomial(N[:sizes], CURVES["power law"][:sizes])
    assert fit.parameters.get("order") == order
    assert (fit.status == "too few sizes") == fit.predict(N).empty == (order is None)
