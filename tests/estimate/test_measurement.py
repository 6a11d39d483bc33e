import numpy as np
import pytest

from learning_capacity.stats.measurement import Measurement


def error_rate(value, stderr):
    return Measurement(
        n=np.array([100]),
        spans=np.empty((0, 2)),
        values=np.array([value]),
        between=np.zeros((1, 1)),
        rows=np.array([[stderr**2]]),
        freedom=1e9,
        skew=np.zeros(1),
    ).level(0)


def test_a_level_has_its_interval_on_a_log_scale():
    expected = 0.1 * np.exp([0, -0.196, 0.196])
    assert error_rate(0.1, 0.01) == pytest.approx(expected, rel=0.01)


def test_two_errors_among_the_test_rows_do_not_allow_any_error_rate():
    assert error_rate(0.01, 0.009).high == pytest.approx(0.01 + 2 * 1.96 * 0.009, rel=0.02)
