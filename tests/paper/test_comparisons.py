import pytest

from learning_capacity.stats.interval import Interval
from learning_capacity.studies.comparisons import all_hold, difference, is_above, is_within

ONE = Interval(1, 0.7, 1.3)
TWO = Interval(2, 1.6, 2.4)


def test_the_errors_of_a_difference_add_in_squares_on_each_side():
    assert difference(Interval(2, 1.6, 3.2), Interval(1, 0.5, 1.3)) == pytest.approx((1, 0.5, 2.3))


def test_intervals_decide_only_when_they_are_clear():
    assert is_above(TWO, ONE) is True
    assert is_above(ONE, TWO) is False
    assert is_above(Interval(2, 0.5, 3.5), ONE) is None
    assert [is_within(ONE, *ends) for ends in [(0, 2), (2, 3), (1, 3)]] == [True, False, None]


@pytest.mark.parametrize(
    ("answers", "together"),
    [([True, True], True), ([True, None], None), ([True, None, False], False), ([], None)],
)
def test_several_answers_together(answers, together):
    assert all_hold(answers) is together
