import math
from itertools import product

import numpy as np
import pytest

from learning_capacity.studies.dynamics.bound import (
    MARGIN_GRID,
    margin_bounds,
    rademacher_complexity,
)


def test_the_bound_by_hand():
    rows = 10_000
    complexity = 2 * 3 * (math.sqrt(4 * math.log(2)) + 1) / 100
    confidence = 3 * math.sqrt(math.log(2 * len(MARGIN_GRID) / 0.05) / (2 * rows))
    hard, best = margin_bounds(np.full(rows, 0.5), radius=3, matrices=2)
    assert hard == best == pytest.approx(complexity / 0.5 + confidence)


def test_one_wrong_row_ends_the_hard_bound_but_costs_the_best_only_its_share():
    margins = np.full(10_000, 0.5)
    _, before = margin_bounds(margins, radius=3, matrices=2)
    margins[0] = -0.1
    hard, best = margin_bounds(margins, radius=3, matrices=2)
    assert math.isnan(hard)
    assert best == pytest.approx(before + 1e-4)


def test_the_complexity_exceeds_the_exact_one_of_linear_models():
    x = np.random.default_rng(0).normal(size=(10, 4))
    signs = np.array(list(product([-1, 1], repeat=10)))
    exact = np.linalg.norm(signs @ x, axis=1).mean() / 10
    assert exact < rademacher_complexity(np.linalg.norm(x, axis=1).max(), 1, 10) < 5 * exact
