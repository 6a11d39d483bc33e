"""Each rule, on made-up curves where its claim is plainly true and where it is plainly false."""

import pandas as pd
import pytest
from paper.made_up import SIZES, changed, curve, law, measured, named, numbers_of, sweep

from learning_capacity.stats.interval import Interval
from learning_capacity.studies.evidence import NOT_RUN, Evidence, above, every, within
from learning_capacity.studies.numbers import Run
from learning_capacity.studies.paper import bayes_figures
from learning_capacity.studies.paper import curve_claims as shape
from learning_capacity.studies.paper import fit_claims as laws
from learning_capacity.studies.paper import network_claims as networks
from learning_capacity.studies.paper import sweep_claims as sweeps
from learning_capacity.studies.paper import table_claims as tables
from learning_capacity.studies.paper.verdicts import in_words
from learning_capacity.studies.setups import AnalysisSetup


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


@pytest.mark.parametrize("protocol", ["paper", "halving"])
def test_both_splits_are_on_the_papers_axis(protocol):
    own = measured(0.1 + 800 / SIZES, protocol=protocol)
    assert own.at(50_000, "capacity").value == pytest.approx(1000)


def fitted(polynomial=800, doubt=1.05):
    fits = {"sigmoid": law(800, doubt), "polynomial": law(polynomial, doubt)}
    return [named("net", curve(800), fits=fits)]


def with_a_bump(height):
    energy = 0.1 + 80 / SIZES
    own = measured(energy + height * (SIZES[3] == SIZES))
    return [changed(own, fits={"sigmoid": law(100, energy=energy)})]


def like_table_1(capacity, accuracy=0.976):
    own = curve(capacity, floor=0.09 - capacity / 50_000)
    own = named("mnist", own, scores={"accuracy": accuracy}, lr=0.5)
    return [changed(own, learner="fc-1-100")], ["accuracy", "energy", "capacity"]


def beside_pac_bayes(dimension):
    own = curve(800)
    bounds = dict.fromkeys(["epsilon", "epsilon_on_edge", *bayes_figures._BOUNDS], 1.0)
    table = pd.DataFrame([{"status": "ok", "n": 20_000, "dimension": dimension} | bounds])
    run = Run("pac_bayes/fc", AnalysisSetup(settings={}, status="ok", learner=own.spec), table)
    return numbers_of(analyses=[run]), [own], []


def beside_sgld(capacity, floor, column):
    """Three chains with U = floor + capacity / n, beside SGD's 0.1 + 640 / n."""
    rows = [
        {"chain": chain, "n": n, "nominal_n": n * 1.25, "status": "ok", "accuracy": 0.9}
        | dict.fromkeys(["energy", "energy_printed"], (floor + capacity / n) * (1 + chain / 1000))
        for chain in range(3)
        for n in SIZES
    ]
    settings = {"dataset": "net", "learner": "net", "epochs": 20, "batch_size": 64}
    run = Run("sgld/fc", AnalysisSetup(settings=settings, status="ok"), pd.DataFrame(rows))
    return numbers_of(analyses=[run]), [named("net", curve(800))], column


def forest(capacity, leaves, on=("higgs",)):
    return [named(table, curve(capacity), scores={"leaves": leaves}, trees=1000) for table in on]


def by_kappa(*capacities):
    return [curve(capacity, kappa=kappa) for kappa, capacity in enumerate(capacities)][::-1]


def on_cifar(allcnn_floor):
    allcnn = named("allcnn", curve(800, floor=allcnn_floor), kind="allcnn")
    return [allcnn, named("wide", curve(800, floor=0.5), kind="wide_resnet")]


GROWING, FLAT, FALLING, EVEN = curve(800, 0.5), curve(800), curve(800, -0.5), [0.1] * 5
RISING = [100, 210, 290, 405, 500]
CASES = {  # a judge's arguments where its claim holds, and where it does not
    networks.matches_table: (like_table_1(600), like_table_1(2000), like_table_1(600, 0.9)),
    networks.falls_with_kappa: ([by_kappa(900, 500, 100)], [by_kappa(900, 100, 500)]),
    networks.harder_data_larger_capacity: ([[curve(100)], [FLAT]], [[FLAT], [curve(100)]]),
    networks.like_pac_bayes: (beside_pac_bayes(400), beside_pac_bayes(40)),
    networks.sgld_against_sgd: (beside_sgld(800, 0.5, "energy"), beside_sgld(640, 0.01, "energy")),
    shape.share_of_weights: ([[FLAT], 0.002, 0.05], [[curve(8000)], 0.002, 0.05]),
    shape.loss_falls: ([[FLAT]], [[curve(-20, floor=1)]]),
    shape.capacity_grows: ([[GROWING]], [[FALLING]]),
    shape.all_freeze: ([[FLAT]], [[FLAT, GROWING]], [[FALLING]], [[FALLING], False]),
    shape.same_at_small_sizes: ([[FLAT, curve(500)]], [[FLAT, curve(300)]]),
    shape.smaller_capacity_smaller_loss: (
        [[curve(200), curve(600)]],
        [[curve(200, floor=0.5), curve(600)]],
    ),
    shape.allcnn_has_the_smaller_loss: ([on_cifar(0.2)], [on_cifar(0.9)]),
    sweeps.falls_with_weights: ([sweep(RISING[::-1], EVEN)], [sweep(RISING, EVEN)]),
    sweeps.double_descent: (
        [sweep([100] * 4, [0.4, 0.2, 0.3, 0.1])],
        [sweep([100] * 4, [0.1, 0.2, 0.3, 0.4])],
    ),
    sweeps.loss_rises_with_capacity: (
        [sweep(RISING, EVEN), False],
        [sweep(RISING, [50, 40, 30, 20, 10]), False],
    ),
    laws.sigmoid_fits: ([with_a_bump(0)], [with_a_bump(0.3)]),
    laws.fits_agree: ([fitted(polynomial=500)], [fitted(polynomial=300)]),
    tables.mostly_unfrozen: ([[GROWING] * 4 + [FLAT]], [[GROWING] + [FLAT] * 3]),
    tables.limit_holds_capacity_down: (
        [forest(100, 1e4), forest(800, 1e6)],
        [forest(700, 1e4), forest(800, 1e6)],
    ),
    tables.share_of_leaves: (
        [forest(800, 1e6, tables.PLOTTED_TABLES), forest(800, 1e4, ["connect-4"])],
        [forest(800, 1e4, tables.PLOTTED_TABLES)],
    ),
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
    first, *others = (judge(*arguments).holds for arguments in CASES[judge])
    assert first is True and others == [False] * len(others)


def test_a_vague_measurement_earns_no_verdict_either_way():
    noisy = curve(800, noise=0.05)
    vague = [
        laws.fits_agree(fitted(polynomial=100, doubt=50)),
        sweeps.double_descent(sweep([100] * 4, [0.1] * 4, scatter=0.2)),
        shape.all_freeze([noisy]),
        shape.capacity_grows([noisy]),
        shape.share_of_weights([noisy], 0.002, 0.05),
    ]
    assert [in_words(evidence) for evidence in vague] == ["lacks precision"] * 5
    assert in_words(tables.mostly_unfrozen([GROWING] * 3)) == "lacks data"


def test_a_hump_with_no_first_descent_is_no_double_descent():
    found = sweeps.double_descent(sweep([100] * 4, [0.1, 0.3, 0.2, 0.1]))
    assert in_words(found) == "lacks a sharper claim" and "we see the fall" in found.gist


@pytest.mark.parametrize(("step", "is_steeper"), [(60, False), (200, True)])
def test_a_slope_that_is_steeper_than_the_papers_says_so(step, is_steeper):
    found = sweeps.falls_with_weights(sweep([1000 - step * i for i in range(5)], EVEN))
    assert found.holds and ("more steeply" in found.gist) is is_steeper


@pytest.mark.parametrize(("energy", "holds"), [(0.104, True), (0.11, False)])
def test_the_papers_rounding_is_not_held_against_it(energy, holds):
    own = named("mnist", curve(600, floor=energy - 600 / 40_000, noise=1e-6), lr=0.5)
    assert networks.matches_table([changed(own, learner="fc-1-100")], ["energy"]).holds is holds


@pytest.mark.parametrize("leaves", [1e6, 1e4])
def test_the_share_of_leaves_is_not_judged_on_a_table_that_the_paper_leaves_out(leaves):
    found = tables.share_of_leaves(forest(800, leaves, ["connect-4"]))
    assert in_words(found) == "lacks data" and "on 0 of the paper's 3 tables" in found.text


def test_sgld_and_sgd_are_both_given_on_the_papers_axis():
    text = networks.sgld_against_sgd(*beside_sgld(320, 0.1, "capacity")).text
    assert "SGLD by its log-loss: 400 (" in text and "SGD: 800 (" in text


def test_a_better_score_than_the_papers_is_not_held_against_it():
    found = networks.matches_table(*like_table_1(600, accuracy=0.99))
    assert in_words(found) == "lacks the authors' settings" and "better than" in found.text


def test_a_short_curve_is_not_compared_with_the_papers_largest_size():
    short = changed(named("mnist", curve(60, sizes=SIZES[:4]), lr=0.5), learner="fc-1-100")
    found = networks.matches_table([short], ["energy", "capacity"])
    assert found.holds is None and "the paper's" not in found.text


def test_a_high_r_squared_does_not_excuse_a_miss_at_the_largest_size():
    energy = 0.01 + 400 / SIZES
    own = changed(measured(energy), fits={"sigmoid": law(100, energy=energy + 0.02)})
    assert in_words(laws.sigmoid_fits([own])) == "lacks a sharper claim"


def test_two_fits_are_similar_only_if_they_are_so_at_the_largest_size():
    (own,) = fitted()
    own.fits.polynomial.table.loc[len(SIZES) - 1, "capacity_high"] *= 50
    own.fits.polynomial.table.loc[len(SIZES) - 1, "capacity"] *= 5
    assert in_words(laws.fits_agree([own])) == "lacks precision"


def test_a_number_format_makes_no_other_recipe():
    hard = named("allcnn", curve(800), precision="float32")
    assert networks.harder_data_larger_capacity([curve(100)], [hard]).holds is True


def test_a_small_change_at_small_sizes_contradicts_no_plateau():
    assert in_words(shape.all_freeze([GROWING], at_large_sizes=False)) == "lacks a sharper claim"


def test_one_rise_does_not_contradict_a_loss_that_falls_in_general():
    assert shape.loss_falls(with_a_bump(0.3)).holds is True


def test_capacity_and_loss_are_compared_only_under_one_recipe():
    judge = shape.smaller_capacity_smaller_loss
    unequal = judge([curve(200), named("short", curve(600), epochs=10)])
    assert unequal.holds is None and "unequal recipes" in unequal.text
    assert judge([curve(200)]) == NOT_RUN


def test_only_the_tables_of_two_classes_are_compared():
    judge = tables.on_plotted_tables(shape.smaller_capacity_smaller_loss)
    own = [named(name, curve(100 * i)) for i, name in enumerate(tables.PLOTTED_TABLES, 1)]
    assert judge([*own, named("covertype", curve(50, floor=2))]).holds is True
    assert in_words(judge(own[:2])) == "lacks data"


def test_the_loss_is_free_of_the_capacity_at_the_largest_size_only_if_no_slope_shows():
    scattered, even = sweep(RISING, [0.2, 0.1, 0.3, 0.1, 0.2]), sweep(RISING, EVEN)
    found = [sweeps.loss_rises_with_capacity(curves, True).holds for curves in (scattered, even)]
    assert found == [True, False]


@pytest.mark.parametrize(
    ("column", "holds", "fails"), [("capacity", 2000, 200), ("weights", 2000, 20_000)]
)
def test_the_capacity_of_sgld(column, holds, fails):
    found = [networks.sgld_against_sgd(*beside_sgld(c, 0.1, column)) for c in (holds, fails)]
    assert [evidence.holds for evidence in found] == [True, False]
