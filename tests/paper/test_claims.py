"""Verdicts on curves whose capacity is known exactly."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from learning_capacity.estimate.advice.diagnosis import Diagnosis
from learning_capacity.estimate.interval import COLUMNS, Interval
from learning_capacity.estimate.laws.fit_result import TabulatedFit
from learning_capacity.estimate.unpaired import measure_unpaired
from learning_capacity.results.fits import Fits
from learning_capacity.results.record import CurveRecord
from learning_capacity.studies.evidence import (
    NOT_RUN,
    Evidence,
    above,
    every,
    within,
)
from learning_capacity.studies.numbers import Curve, Run
from learning_capacity.studies.paper import bayes_figures
from learning_capacity.studies.paper import curve_claims as shape
from learning_capacity.studies.paper import fit_claims as laws
from learning_capacity.studies.paper import network_claims as networks
from learning_capacity.studies.paper import sweep_claims as sweeps
from learning_capacity.studies.paper import table_claims as tables
from learning_capacity.studies.paper.claims import in_words
from learning_capacity.studies.paper.recipe import by_recipe
from learning_capacity.studies.reproduction.findings import remarks
from learning_capacity.studies.setups import AnalysisSetup, CurveSetup

SIZES = 40_000 // 2 ** np.arange(8)[::-1]
WEIGHTS = 80_000
NAMES = ["dataset", "learner", "data_label", "learner_label"]


def curve(capacity, slope=0.0, floor=0.1, noise=1e-6, sizes=SIZES, kappa=0, epochs=200, stretch=1):
    """C(N) = capacity (N / 40,000)^slope."""
    energy = floor + capacity * (sizes / 40_000) ** slope / (sizes * (1 - slope))
    measurement = measure_unpaired(sizes, energy, np.full(len(sizes), noise))
    protocol = "halving" if stretch == 1 else "paper"
    setup = CurveSetup(
        **dict.fromkeys(NAMES, f"c{capacity}"),
        protocol=protocol,
        status="ok",
        settings={"learner": {"kind": "fc", "epochs": epochs}, "dataset": {"kappa": kappa}},
    )
    scores = {"n": sizes, "nominal_n": sizes * stretch, "weights": WEIGHTS}
    scores = pd.DataFrame(scores | {"accuracy": 0.5, "accuracy_stderr": 0.0})
    record = CurveRecord(rows=50_000, measurement=measurement, scores=scores, protocol=protocol)
    return Curve("mnist", setup, record, Fits("undetermined", None, "", law(), law()), Path())


def law(table=None, status="ok", plateau=None):
    table = pd.DataFrame(table or {}, columns=COLUMNS, dtype=float)
    return TabulatedFit(status, "", plateau=plateau and Interval(*plateau), table=table)


def changed(own, experiment="mnist", fits=None, **setup):
    fits = replace(own.fits, **fits or {})
    return Curve(experiment, replace(own.setup, **setup), own.record, fits, Path())


def test_what_the_data_was_calibrated_to_is_not_judged():
    def judged(dataset, spectrum, capacity):
        own = curve(capacity)
        own.setup.settings["dataset"]["spectrum"] = spectrum
        own = changed(own, "synthetic", dataset=dataset, learner="fc-1-100")
        return networks.matches_table([own])

    assert judged("kappa-10", "printed", 112).holds is False
    calibrated = judged("teacher-10", "relative", 112)
    assert calibrated.holds is True and "50 (50 to 50), calibrated and not" in calibrated.text
    assert judged("teacher-10", "relative", 400).holds is False


@pytest.mark.parametrize(("capacity", "holds"), [(60, True), (140, False)])
def test_a_row_of_table_1_is_compared_on_the_papers_axis(capacity, holds):
    """The paper has 73 to 151, with respect to an N that is 1.25 times the training rows."""
    for stretch in (1, 1.25):
        own = curve(capacity, stretch=stretch)
        own.setup.settings["dataset"]["spectrum"] = "relative"
        names = {"dataset": "teacher-10", "learner": "fc-1-100"}
        found = networks.matches_table([changed(own, "synthetic", **names)])
        assert found.holds is holds and f" {1.25 * capacity:.0f} (" in found.text


def test_a_printed_sigmoid_that_misses_the_chord_is_reported():
    own = curve(800, stretch=1.25)
    table = own.measurement.curve()[COLUMNS]
    table[["capacity", "capacity_low", "capacity_high"]] = 160.0, 150.0, 170.0
    own = changed(own, fits={"sigmoid": law(table.to_dict("list"), "lack of fit")})
    numbers = SimpleNamespace(
        curves=lambda *names, protocol: [own] * ("synthetic" in names), analyses=lambda _: []
    )
    assert "200 against 1,000 (" in remarks(numbers)["figure8"]
    own = changed(own, fits={"sigmoid": law(table.to_dict("list"))})
    assert remarks(numbers) == {}


@pytest.mark.parametrize(
    ("floored", "calibrated", "said", "unsaid"),
    [
        (1, 200, "so 75% of it is overconfidence", "up to"),
        (1, 900, "lower U by less than 1%, and give C = 800.", "overconfidence"),
        (0.7, 200, "lower U by up to 30%, and give C = 560.", "less than"),
    ],
)
def test_the_shares_of_overconfidence_and_of_the_floor(floored, calibrated, said, unsaid):
    own = curve(800)
    own.record.other_losses.update(
        floored=curve(800 * floored, floor=0.1 * floored).measurement,
        calibrated=curve(calibrated).measurement,
    )
    numbers = SimpleNamespace(
        curves=lambda *names, protocol: [own] * ("mnist" in names), analyses=lambda _: []
    )
    text = remarks(numbers)["overconfidence"]
    assert said in text and unsaid not in text


@pytest.mark.parametrize(
    ("experiment", "options", "lacks"),
    [
        ("mnist", {}, None),
        ("mnist", {"epochs": 10}, "the paper's recipe"),
        ("mnist", {"sizes": SIZES[:-1]}, "the paper's recipe"),
        ("cifar10", {"epochs": 10}, "a GPU"),
    ],
)
def test_only_the_papers_recipe_earns_a_verdict(experiment, options, lacks):
    own = curve(800, **options)
    own.experiment = experiment
    found = by_recipe([own], Evidence("seen", True))
    assert in_words(found) == (f"lacks {lacks}" if lacks else "holds")
    assert found.text.startswith("seen")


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
    ],
)
def test_the_share_of_the_weights(measured, holds):
    assert shape.share_of_weights([measured], 0.002, 0.05).holds is holds


def test_growing_and_freezing():
    growing, flat, falling, noisy = curve(800, 0.5), curve(800), curve(800, -0.5), curve(9, noise=1)
    assert [shape.freezes(c).holds for c in (growing, flat, falling, noisy)] == [
        False,
        True,
        True,
        None,
    ]
    assert [shape.capacity_grows([c]).holds for c in (growing, falling, noisy)] == [
        *(True, False, None)
    ]


@pytest.mark.parametrize(
    ("capacities", "holds"), [((900, 500, 100), True), ((900, 100, 500), False)]
)
def test_falling_with_kappa(capacities, holds):
    curves = [curve(capacity, kappa=kappa) for kappa, capacity in enumerate(capacities)]
    assert networks.falls_with_kappa(curves[::-1]).holds is holds


def test_capacity_and_loss_are_compared_only_under_one_recipe():
    judge = shape.smaller_capacity_smaller_loss
    assert judge([curve(200), curve(600)]).holds is True
    assert judge([curve(200, floor=0.5), curve(600)]).holds is False
    unequal = judge([curve(200), curve(600, epochs=10)])
    assert unequal.holds is None and "unequal recipes" in unequal.text
    assert judge([curve(200)]) == NOT_RUN


def named(name, own, weights=WEIGHTS, scores=None, fits=None, **spec):
    own.spec |= spec
    for column, value in ({"weights": weights} | (scores or {})).items():
        own.scores[column] = value
    return changed(own, fits=fits, **dict.fromkeys(NAMES, name))


def sweep(capacities, floors, scatter=0.001):
    """Networks of 10,000 weights, 20,000 and so on. Their folds share much of their noise."""
    rng, found = np.random.default_rng(0), []
    for width, (capacity, floor) in enumerate(zip(capacities, floors, strict=True), 1):
        found.append(named(f"w{width}", curve(capacity, floor=floor), 10_000 * width, hidden=[1]))
        found[-1].folds_at_top = pd.Series(floor + np.arange(5) / 100 + rng.normal(0, scatter, 5))
    return found


def remarks_on(curves):
    def chosen(*names, protocol):
        return curves * (names == ("widths",) and protocol == "halving")

    return remarks(SimpleNamespace(curves=chosen, analyses=lambda _: []))


def test_the_slope_is_also_given_without_the_narrowest_network():
    found = remarks_on(sweep([5000, 400, 300, 200, 100], [0.1] * 5))
    assert "the slope is -0.01 (-0.01 to -0.01) without the leak" in found["figure1"]
    assert "in 5 of 5 cases without the leak" in found["figure4"]


@pytest.mark.parametrize(("calibrated", "said"), [(0.05, True), (0.2, False), (None, False)])
def test_a_peak_is_called_overconfidence_only_if_calibration_removes_it(calibrated, said):
    curves = sweep([400, 800, 400], [0.1, 0.3, 0.1])
    for own, loss in zip(curves, [0.08, calibrated, 0.04], strict=True):
        own.record = replace(own.record, diagnosis=Diagnosis(True, 5, loss))
    text = "(0.110 to 0.320) is overconfidence: the calibrated loss falls from 0.080 to 0.050"
    assert (text in remarks_on(curves)["figure4"]) is said


def with_a_bump(height):
    own = curve(80)
    own.measurement.values[3] += height
    return [own]


def fitted(plateau=None, polynomial=800, doubt=1.05):
    def table(capacity):
        ends = {"capacity_low": capacity / doubt, "capacity_high": capacity * doubt}
        return {"n": SIZES, "capacity": capacity} | ends

    fits = {"sigmoid": law(table(800), plateau=plateau), "polynomial": law(table(polynomial))}
    return [named("net", curve(800), fits=fits)]


def like_table_1(capacity):
    own = curve(capacity, floor=0.09 - capacity / 40_000)
    own = named("mnist", own, scores={"accuracy": 0.976, "accuracy_stderr": 0.0}, lr=0.5)
    return ([changed(own, learner="fc-1-100")],)


def beside_pac_bayes(dimension):
    own = curve(800)
    bounds = dict.fromkeys(["epsilon", "epsilon_on_edge", *bayes_figures._BOUNDS], 1.0)
    table = pd.DataFrame([{"status": "ok", "n": 20_000, "dimension": dimension} | bounds])
    run = Run("pac_bayes/fc", AnalysisSetup(settings={}, status="ok", learner=own.spec), table)
    return SimpleNamespace(analyses=lambda kind: [run]), [own], []


def beside_sgld(capacity, floor, column):
    """Three chains with U = floor + capacity / n, beside SGD's 0.1 + 800 / n."""
    rows = [
        {"chain": chain, "n": n, "nominal_n": n * 1.25, "status": "ok", "accuracy": 0.9}
        | dict.fromkeys(["energy", "energy_printed"], (floor + capacity / n) * (1 + chain / 1000))
        for chain in range(3)
        for n in SIZES
    ]
    settings = {"dataset": "net", "learner": "net", "epochs": 20, "batch_size": 64}
    run = Run("sgld/fc", AnalysisSetup(settings=settings, status="ok"), pd.DataFrame(rows))
    return SimpleNamespace(analyses=lambda kind: [run]), [named("net", curve(800))], column


def forest(capacity, leaves):
    return [named("higgs", curve(capacity), scores={"leaves": leaves}, trees=1000)]


GROWING, FLAT, EVEN = curve(800, 0.5), curve(800), [0.1] * 5
RISING = [100, 210, 290, 405, 500]
CASES = {  # a judge's arguments where its claim holds, and where it does not
    networks.matches_table: (like_table_1(600), like_table_1(2000)),
    shape.loss_falls: ([[FLAT]], [[curve(-20, floor=1)]]),
    shape.all_freeze: ([[FLAT]], [[FLAT, GROWING]]),
    shape.same_at_small_sizes: ([[FLAT, curve(500)]], [[FLAT, curve(300)]]),
    networks.harder_data_larger_capacity: ([[curve(100)], [FLAT]], [[FLAT], [curve(100)]]),
    sweeps.falls_with_weights: ([sweep(RISING[::-1], EVEN)], [sweep(RISING, EVEN)]),
    sweeps.double_descent: (
        [sweep([100] * 3, [0.1, 0.3, 0.1])],
        [sweep([100] * 3, [0.3, 0.2, 0.1])],
    ),
    sweeps.loss_rises_with_capacity: (
        [sweep(RISING, EVEN), False],
        [sweep(RISING, [50, 40, 30, 20, 10]), False],
    ),
    networks.like_pac_bayes: (beside_pac_bayes(400), beside_pac_bayes(40)),
    laws.sigmoid_fits: ([with_a_bump(0)], [with_a_bump(0.3)]),
    laws.fits_agree: ([fitted(polynomial=500)], [fitted(polynomial=300)]),
    laws.plateau_is_weights: (
        [fitted(plateau=[70_000, 60_000, 80_000])],
        [fitted(plateau=[700, 600, 800])],
    ),
    networks.sgld_against_sgd: (beside_sgld(800, 0.5, "energy"), beside_sgld(800, 0.01, "energy")),
    tables.mostly_unfrozen: ([[GROWING] * 4 + [FLAT]], [[GROWING] + [FLAT] * 3]),
    tables.share_of_leaves: ([forest(800, 1e6)], [forest(800, 1e4)]),
    tables.easiest_is_miniboone: (
        [[named("miniboone", curve(100)), named("higgs", curve(800))]],
        [[named("miniboone", curve(900)), named("higgs", curve(800))]],
    ),
    tables.numerai_rises: (
        [[named("numerai", curve(800, 0.7))], [named("numerai", curve(5))]],
        [[named("numerai", curve(800))], [named("numerai", curve(5))]],
    ),
}


@pytest.mark.parametrize("judge", CASES, ids=lambda judge: judge.__name__)
def test_a_judge_can_find_for_its_claim_and_against_it(judge):
    assert [judge(*arguments).holds for arguments in CASES[judge]] == [True, False]


def test_a_vague_measurement_earns_no_verdict_either_way():
    vague = [
        laws.fits_agree(fitted(polynomial=100, doubt=50)),
        sweeps.double_descent(sweep([100] * 4, [0.1] * 4, scatter=0.2)),
        shape.all_freeze([curve(800, noise=0.05)], at_large_sizes=True),
    ]
    assert [in_words(evidence) for evidence in vague] == ["lacks precision"] * 3
    assert in_words(tables.mostly_unfrozen([GROWING] * 3)) == "lacks data"


def test_the_loss_is_free_of_the_capacity_at_the_largest_size_only_if_no_slope_shows():
    scattered = sweep(RISING, [0.2, 0.1, 0.3, 0.1, 0.2])
    judge = sweeps.loss_rises_with_capacity
    assert [judge(curves, True).holds for curves in (scattered, sweep(RISING, EVEN))] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("column", "holds", "fails"), [("capacity", 2000, 200), ("weights", 2000, 20_000)]
)
def test_the_capacity_of_sgld(column, holds, fails):
    found = [networks.sgld_against_sgd(*beside_sgld(c, 0.1, column)) for c in (holds, fails)]
    assert [evidence.holds for evidence in found] == [True, False]
