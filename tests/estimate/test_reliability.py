import numpy as np
import pytest

from learning_capacity.protocols.estimators.chords import Chords
from learning_capacity.tasks import Regression


def too_few_groups(groups):
    return Chords(groups).warnings()


@pytest.mark.parametrize(
    ("rows", "freedom", "least", "most"),
    [(100, 1e9, 0, 0.02), (300, 1e9, 0, 0.03), (2000, 1e9, 0, 0), (2000, 3, 0.85, 1)],
)
def test_heavy_tails_warn_and_normal_errors_do_not(rows, freedom, least, most):
    errors = np.random.default_rng(0).standard_t(freedom, (200, rows))
    warned = [bool(Regression().loss_warnings(sample**2)) for sample in errors]
    assert least <= np.mean(warned) <= most


def test_groups_count_by_their_sizes():
    assert too_few_groups(None) == too_few_groups(np.arange(400) // 10) == []
    assert "There are 25 groups. With" in too_few_groups(np.arange(400) // 16)[0]
    one_large = np.r_[np.zeros(200, int), np.arange(1, 201)]
    assert "201 groups, so unequal that they count as 4" in too_few_groups(one_large)[0]
