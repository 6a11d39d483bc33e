"""Verdicts on curves whose capacity is known exactly."""

import numpy as np
import pytest

from learning_capacity.estimate.fit_result import Interval
from learning_capacity.estimate.unpaired import measure_unpaired
from learning_capacity.studies.evidence import (
    NOT_RUN,
    Evidence,
    above,
    every,
    within,
)
from learning_capacity.studies.numbers import Curve
from learning_capacity.studies.paper import network_claims as networks

SIZES = 40_000 // 2 ** np.arange(8)[::-1]
WEIGHTS = 80_000


def curve(capacity, slope=0.0, floor=0.1, noise=1e-6, sizes=SIZES, kappa=0, epochs=200, stretch=1):
    """C(N) = capacity (N / 40,000)^slope."""
    energy = floor + capacity * (sizes / 40_000) ** slope / (sizes * (1 - slope))
    measurement = measure_unpaired(sizes, energy, np.full(len(sizes), noise))
    about = {
        **dict.fromkeys(["dataset", "learner", "data_label", "learner_label"], f"c{capacity}"),
        "protocol": "halving" if stretch == 1 else "paper",
        "status": "ok",
        "settings": {"learner": {"kind": "fc", "epochs": epochs}, "dataset": {"kappa": kappa}},
        "measurement": measurement.to_json(),
        "scores": {"n": sizes, "nominal_n": sizes * stretch, "weights": WEIGHTS},
    }
    return Curve("mnist", about, {"sigmoid": {"plateau": None, "table": {}}})


def test_a_row_that_the_data_was_calibrated_to_gets_no_verdict():
    def judged(dataset, spectrum):
        own = curve(112, sizes=SIZES, stretch=1.25)
        own.about["settings"]["dataset"]["spectrum"] = spectrum
        own.about["settings"]["learner"]["lr"] = 0.5
        own.about["scores"] |= {"accuracy": 0.5, "accuracy_stderr": 0.0}
        own = Curve("synthetic", own.about | {"dataset": dataset, "learner": "fc-1-100"}, own.fits)
        return networks.matches_table([own], ("kappa-10", "fc-1-100"))

    assert judged("kappa-10", "printed").holds is False
    calibrated = judged("teacher-10", "relative")
    assert calibrated.holds is None and "calibrated" in calibrated.text


def test_intervals_decide_only_when_they_are_clear():
    one, two, vague = Interval(1, 0.7, 1.3), Interval(2, 1.6, 2.4), Interval(2, 0.5, 3.5)
    assert [above(two, one), above(one, two), above(vague, one), above(one, one)] == [
        *(True, False, None, None)
    ]
    assert [within(one, 0, 2), within(one, 2, 3), within(one, 1, 3)] == [True, False, None]


@pytest.mark.parametrize(
    ("cases", "holds"),
    [([True, True], True), ([True, None], None), ([True, None, False], False), ([], None)],
)
def test_a_claim_about_several_cases(cases, holds):
    assert every(Evidence("", case) for case in cases).holds is holds


def test_the_nominal_axis_multiplies_the_capacity_by_a_quarter_more():
    assert curve(800).at(50_000, "capacity").value == pytest.approx(800)
    assert curve(800, stretch=1.25).at(50_000, "capacity").value == pytest.approx(1000)


@pytest.mark.parametrize(
    ("measured", "holds"),
    [
        (curve(800), True),
        (curve(8000), False),
        (curve(800, noise=0.05), None),
        (curve(800, sizes=SIZES[:-1]), None),  # the paper's size is not reached
    ],
)
def test_the_share_of_the_weights(measured, holds):
    assert networks.share_of_weights([measured], 0.002, 0.05).holds is holds


def test_growing_and_freezing():
    growing, flat, falling, noisy = curve(800, 0.5), curve(800), curve(800, -0.5), curve(9, noise=1)
    assert [networks.freezes(c).holds for c in (growing, flat, falling, noisy)] == [
        False,
        True,
        True,
        None,
    ]
    assert [networks.capacity_grows([c]).holds for c in (growing, falling, noisy)] == [
        *(True, False, None)
    ]


@pytest.mark.parametrize(
    ("capacities", "holds"), [((900, 500, 100), True), ((900, 100, 500), False)]
)
def test_falling_with_kappa(capacities, holds):
    curves = [curve(capacity, kappa=kappa) for kappa, capacity in enumerate(capacities)]
    assert networks.falls_with_kappa(curves[::-1]).holds is holds


def test_capacity_and_loss_are_compared_only_under_one_recipe():
    judge = networks.smaller_capacity_smaller_loss
    assert judge([curve(200), curve(600)]).holds is True
    assert judge([curve(200, floor=0.5), curve(600)]).holds is False
    unequal = judge([curve(200), curve(600, epochs=10)])
    assert unequal.holds is None and "unequal recipes" in unequal.text
    assert judge([curve(200)]) == NOT_RUN
