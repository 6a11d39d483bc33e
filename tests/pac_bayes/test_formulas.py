import math

import numpy as np
import pytest
import torch
from scipy import stats
from torch.distributions import Normal, kl_divergence

from learning_capacity.studies.pac_bayes import formulas
from learning_capacity.studies.pac_bayes.formulas import best_candidate


def test_kl_matches_that_of_two_gaussians():
    values, shift = np.array([3.0, 0.2, 1e-4, 0.0]), torch.tensor([0.1, -0.3, 0.0, 0.5]).double()
    posterior = Normal(shift, torch.tensor(2 * 99 * values + 7) ** -0.5)
    expected = kl_divergence(posterior, Normal(0 * shift, 7**-0.5)).sum().item()
    distance = shift.square().sum().item()
    assert formulas.kl_from_prior(values, 100, 7.0, distance) == pytest.approx(expected)


def test_eq_9_on_an_exponential_spectrum():
    values, n, epsilon = np.exp(-0.5 * np.arange(30)), 51, 30.0  # the threshold is 0.3
    assert formulas.effective_dimension(values, n, epsilon) == 3
    assert formulas.decay_rate(values, n, epsilon) == pytest.approx(0.5)
    printed = (sum(math.log(100 * math.exp(-i / 2) + 30) for i in range(3)) + 4 + 60) / 200
    assert formulas.analytic_bound(values, n, epsilon, 2.0) == pytest.approx(printed)
    unitless = formulas.analytic_bound(values, n, epsilon, 2.0, unit=epsilon)
    assert unitless == pytest.approx(printed - 3 * math.log(30) / 200)


def test_decay_rate_is_that_of_the_slowest_fall():
    assert formulas.decay_rate(np.exp([0.0, -3, -3.3, -3.6, -9]), 2, 1.0) == pytest.approx(1.2)
    assert formulas.decay_rate(np.array([1.0, 0.0]), 2, 1.0) == math.inf
    assert formulas.decay_rate(np.array([0.5 / math.e]), 2, 1.0) == pytest.approx(1)


def test_inverting_the_binary_kl():
    assert formulas.invert_binary_kl(0, 0.3) == pytest.approx(1 - math.exp(-0.3))
    assert formulas.invert_binary_kl(1, 0.3) == formulas.invert_binary_kl(0.5, 100) == 1
    p = formulas.invert_binary_kl(0.1, 0.05)
    assert p > 0.1
    assert stats.entropy([0.1, 0.9], [p, 1 - p]) == pytest.approx(0.05)


def test_the_priors_chances_of_failing_sum_to_delta():
    n = 1000
    chances = [n * math.exp(-(n - 1) * formulas.complexity(0, n, j, 0.025)) for j in range(1, 2000)]
    assert 0.0249 < sum(chances) < 0.025


@pytest.mark.parametrize("truth", [0.03, 0.2, 0.5])
def test_the_sampling_margin_fails_no_more_often_than_allowed(truth):
    mistakes = np.arange(201)
    bounds = np.array([formulas.certified_error(k / 200, 200, 0.05, 1e-12) for k in mistakes])
    assert 0 < stats.binom.pmf(mistakes[bounds < truth], 200, truth).sum() <= 0.05


def test_grid():
    expected = 20 * np.exp(np.arange(61) / 10)
    np.testing.assert_allclose(formulas.epsilon_grid(20, 20 * math.exp(6)), expected)


@pytest.mark.parametrize("scale", [1e-6, 1e-4, 1e-2, 1.0])
def test_search_finds_the_least_bound_with_few_errors_measured(scale):
    grid = formulas.epsilon_grid(1, 1e5)
    limits, errors, asked = scale * grid, 0.4 / np.sqrt(grid), []
    best = best_candidate(limits.tolist(), lambda j: asked.append(j) or errors[j])
    assert best == np.argmin(list(map(formulas.invert_binary_kl, errors, limits)))
    assert len(asked) < len(grid) / 5
