"""Every claim, on made-up results where it is plainly true and where it is plainly false."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from paper.made_up import (
    FOREST,
    NETWORK,
    curves,
    numbers_of,
    pac_bayes,
    plateau,
    power,
    sgld,
    sweep,
)

from learning_capacity.studies.paper.claims.table import CLAIMS, judge_all
from learning_capacity.studies.paper.claims.verdict import judge
from learning_capacity.studies.paper.methods import BEST_EVIDENCE, METHODS, PAPERS_METHOD, View
from learning_capacity.studies.paper.published import TABLE1
from learning_capacity.studies.reproduction.findings.summary import main_findings

KINDS = {"fc-1-100": "fc", "lenet": "lenet", "allcnn": "allcnn", "wide-resnet": "wide_resnet"}
EXPERIMENTS = {"fc-1-100": ["mnist-printed", "mnist"], "lenet": ["mnist"]}
KNN = {"kind": "knn"}
LIMITED = FOREST | {"max_leaves": 100}
RISING = [100, 210, 290, 405, 500]


def networks(values_of, **options):
    """Table 1's rows. `values_of(row)` gives the function C(N), the last U and the accuracy."""
    made = []
    for (dataset, learner), row in TABLE1.items():
        capacity, loss, accuracy = values_of(row)
        is_synthetic = dataset.startswith("kappa")
        experiments = ["synthetic"] if is_synthetic else EXPERIMENTS.get(learner, ["cifar10"])
        for experiment in experiments:
            made += curves(
                experiment,
                dataset,
                learner,
                capacity,
                loss=loss,
                settings=NETWORK | {"kind": KINDS[learner]},
                scores={"accuracy": accuracy, "weights": row.weights},
                kappa=float(dataset.removeprefix("kappa-")) if is_synthetic else 0,
                **options,
            )
    return made


def tables(experiment, settings, by_table, leaves=1e6):
    scores = {"leaves": leaves}
    return [
        curve
        for table, (capacity, loss) in by_table.items()
        for curve in curves(
            experiment, table, experiment, capacity, loss=loss, settings=settings, scores=scores
        )
    ]


@cache
def as_the_paper_says():
    growing = {
        "miniboone": (power(400, 0.9), 0.2),
        "higgs": (power(900, 0.9), 0.5),
        "numerai": (power(2000, 0.9), 0.6),
    }
    slower = growing | {"numerai": (power(1200, 0.9), 0.6)}
    frozen = {table: (plateau(50, midpoint=500), 0.6) for table in growing}
    return numbers_of(
        networks(lambda row: (plateau(row.capacity.value), row.loss.value, row.accuracy.value))
        + sweep(RISING[::-1], [0.104, 0.101, 0.104, 0.1, 0.103])
        + curves("certified", "mnist", "plain", power(400))
        + tables("forests", FOREST, growing)
        + tables("knn", KNN, slower)
        + tables("small-forests", LIMITED, frozen),
        [pac_bayes(dimension=400), sgld(capacity=2000, floor=0.5)],
    )


@cache
def against_the_paper():
    """Each C is huge and falls with N, and each order is the reverse of the paper's."""

    def reversed_row(row):
        return power(1e8 / row.capacity.value, -0.5), 5 * row.loss.value, 0.5

    falling = {
        "miniboone": (power(3000, -0.5), 0.7),
        "higgs": (power(9000, -0.5), 0.3),
        "numerai": (power(100, -0.5), 0.4),
    }
    return numbers_of(
        networks(reversed_row, fit_offset=1e4, polynomial_factor=5)
        + sweep(RISING, [0.1, 0.2, 0.3, 0.4, 0.5])
        + curves("certified", "mnist", "plain", power(400))
        + tables("forests", FOREST, falling, leaves=1e4)
        + tables("knn", KNN, falling)
        + tables("small-forests", LIMITED, falling),
        [pac_bayes(dimension=4), sgld(capacity=20_000, floor=0.01)],
    )


@cache
def with_rising_losses():
    return numbers_of(networks(lambda row: (power(-20), 1, 0.5)))


@cache
def with_u_falling_in_c():
    return numbers_of(sweep(RISING, [50, 40, 30, 20, 10]))


@cache
def with_one_narrow_network():
    return numbers_of(sweep([6000, 500, 400], [0.1, 0.1, 0.1]))


@cache
def with_the_last_losses_reversed():
    return numbers_of(networks(lambda row: (power(100), 1 - row.loss.value, 0.5)))


SMALL_FRACTION = "C is a small fraction of the weights, for Figure 1's networks"
# Where the general counter-example does not contradict a claim, this one does.
COUNTER_EXAMPLES = {
    SMALL_FRACTION: with_one_narrow_network,
    "U falls with N on MNIST": with_rising_losses,
    "U falls with N on CIFAR-10": with_rising_losses,
    "The Wide-ResNet has the smaller loss at the largest N": with_the_last_losses_reversed,
    "U rises with C up to N = 10,000, with no double descent": with_u_falling_in_c,
}


def verdict_on(text, numbers, method=BEST_EVIDENCE):
    (claim,) = (claim for claim in CLAIMS if claim.text == text)
    return judge(claim, View(numbers, method))


every_claim = pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.text)
both_methods = pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))


@every_claim
@both_methods
def test_a_claim_is_confirmed_where_it_is_plainly_true(claim, method):
    verdict = judge(claim, View(as_the_paper_says(), method))
    assert (verdict.word, verdict.lacks) == ("confirmed", ""), list(map(str, verdict.findings))


@every_claim
@both_methods
def test_a_claim_is_contradicted_where_it_is_plainly_false(claim, method):
    numbers = COUNTER_EXAMPLES.get(claim.text, against_the_paper)()
    verdict = judge(claim, View(numbers, method))
    if "SGLD" in claim.text:  # the paper gives no step and no prior, so ours cannot contradict it
        assert (verdict.breakdown, verdict.lacks) == ("leans against", "the authors' settings")
    else:
        assert verdict.word == "contradicted", list(map(str, verdict.findings))


@every_claim
def test_a_claim_that_was_not_run_is_undecided_and_says_what_it_lacks(claim):
    verdict = judge(claim, View(numbers_of([]), BEST_EVIDENCE))
    assert verdict.word == "undecided" and verdict.lacks


def fc(capacity, **options):
    return curves("mnist-printed", "mnist", "fc-1-100", capacity, **options)


def lenet(capacity, **options):
    options.setdefault("settings", NETWORK | {"kind": "lenet"})
    return curves("mnist", "mnist", "lenet", capacity, **options)


FREEZES = "C freezes at large N on MNIST"
TABLES_C = "Table 1's C for FC-1-100 on MNIST"


@pytest.mark.parametrize("text", [FREEZES, TABLES_C, "C grows with N for FC-1-100 on MNIST"])
def test_a_noisy_curve_decides_nothing(text):
    verdict = verdict_on(text, numbers_of(fc(power(800), noise=0.05)))
    assert (verdict.word, verdict.lacks) == ("undecided", "more repeats")


def test_a_flat_line_confirms_a_plateau_by_the_papers_method_however_wide_its_band():
    numbers = numbers_of(fc(power(800), noise=0.05))
    assert verdict_on(FREEZES, numbers, PAPERS_METHOD).word == "confirmed"


def test_a_rising_line_contradicts_a_plateau_only_beyond_its_band():
    numbers = numbers_of(fc(power(800, 0.5), noise=0.05))
    assert verdict_on(FREEZES, numbers, PAPERS_METHOD).word == "undecided"


def test_growth_that_stops_at_the_last_two_chords_does_not_contradict_a_plateau():
    numbers = numbers_of(fc(lambda size: np.minimum(size, 12_500) / 10))
    verdict = verdict_on(FREEZES, numbers)
    assert (verdict.word, verdict.lacks) == ("undecided", "closer sizes at large N")


def test_a_flat_line_with_a_narrow_band_contradicts_growth():
    numbers = numbers_of(fc(power(800)))
    verdict = verdict_on("C grows with N for FC-1-100 on MNIST", numbers, PAPERS_METHOD)
    assert verdict.word == "contradicted"


def test_the_networks_for_which_a_claim_holds_are_named():
    verdict = verdict_on(FREEZES, numbers_of(fc(power(800, 0.6)) + lenet(power(200))))
    assert verdict.word == "contradicted"
    assert verdict.breakdown == "holds for lenet; fails for fc-1-100"


def test_half_of_the_cases_do_not_confirm_a_claim():
    verdict = verdict_on(FREEZES, numbers_of(fc(power(800), noise=0.05) + lenet(power(200))))
    assert (verdict.word, verdict.breakdown) == ("undecided", "holds for lenet; open for fc-1-100")


@pytest.mark.parametrize(
    ("options", "of_a_shape", "of_a_value"),
    [
        ({}, "contradicted", "contradicted"),
        ({"settings": NETWORK | {"lr": 0.05}}, "the authors' settings", "the authors' settings"),
        (
            {"settings": NETWORK | {"precision": "bfloat16"}},
            "contradicted",
            "the authors' settings",
        ),
        ({"rows": 50_000, "whole_rows": 90_000}, "the whole tables", "the whole tables"),
        ({"settings": NETWORK | {"epochs": 10}}, "200 epochs", "200 epochs"),
        ({"largest": 25_000}, "training up to N = 50,000", "training up to N = 50,000"),
        ({"stand_in": True}, "real data", "real data"),
    ],
)
def test_only_a_run_by_the_papers_recipe_can_contradict_it(options, of_a_shape, of_a_value):
    numbers = numbers_of(fc(power(5000, 0.6), **options))
    verdicts = [verdict_on(text, numbers) for text in (FREEZES, TABLES_C)]
    assert [verdict.lacks or verdict.word for verdict in verdicts] == [of_a_shape, of_a_value]


def test_a_run_that_departs_from_the_recipe_can_confirm():
    numbers = numbers_of(fc(power(609), settings=NETWORK | {"lr": 0.05}))
    assert verdict_on(TABLES_C, numbers).word == "confirmed"


def test_calibrated_data_confirms_a_shape_but_not_the_values_that_it_was_calibrated_to():
    made = networks(lambda row: (plateau(row.capacity.value), row.loss.value, 0.5))
    for curve in made:
        curve.setup.settings["dataset"]["spectrum"] = "relative"
    assert verdict_on("C falls with κ", numbers_of(made)).word == "confirmed"
    assert verdict_on("Table 1's C on the synthetic data", numbers_of(made)).word == "undecided"


@pytest.mark.parametrize(
    ("loss", "word"), [(0.104, "confirmed"), (0.11, "contradicted"), (0.05, "confirmed")]
)
def test_neither_rounding_nor_a_better_loss_is_held_against_the_paper(loss, word):
    numbers = numbers_of(fc(power(609), loss=loss))
    assert verdict_on("Table 1's loss for FC-1-100 on MNIST is reached", numbers).word == word


def test_a_verdict_says_that_it_rests_on_the_tables_rounding():
    numbers = numbers_of(fc(power(609), loss=0.104))
    verdict = verdict_on("Table 1's loss for FC-1-100 on MNIST is reached", numbers)
    assert verdict.breakdown == "only within the table's rounding"


def test_a_fitted_plateau_under_rising_slopes_is_confirmed_with_a_remark():
    pairs = zip(fc(power(2000, 0.5)), fc(plateau(300)), strict=True)
    made = [replace(growing, fits=frozen.fits) for growing, frozen in pairs]
    verdict = verdict_on(FREEZES, numbers_of(made), PAPERS_METHOD)
    assert verdict.word == "confirmed"
    assert verdict.breakdown == "although a fit misses the last slope"


def test_a_negative_capacity_does_not_count_against_the_order_in_kappa():
    made = [
        curve
        for kappa, capacity in {0.1: -70, 1: 3000, 10: 60}.items()
        for curve in curves("synthetic", f"κ = {kappa}", "fc", power(capacity), kappa=kappa)
    ]
    verdict = verdict_on("C falls with κ", numbers_of(made))
    assert (verdict.breakdown, verdict.lacks) == ("", "a loss that still falls")


def test_a_curve_that_only_looks_flat_at_small_sizes_says_that_it_grows():
    text = "C looks frozen at small N on MNIST, seen on a linear axis"
    verdict = verdict_on(text, numbers_of(fc(power(20_000, 0.9))))
    assert (verdict.word, verdict.breakdown) == ("confirmed", "although it grows there")
    assert "where 10% of its last value, " in verdict.findings[0].case.text


def test_a_fit_whose_capacity_is_zero_is_judged_at_small_sizes():
    text = "C looks frozen at small N on MNIST, seen on a linear axis"
    (finding,) = verdict_on(text, numbers_of(fc(power(0))), PAPERS_METHOD).findings
    assert finding.status == "holds"


def test_a_narrow_network_that_is_steeper_than_the_authors_only_leans_against_them():
    made = curves("widths", "mnist", "fc-1-10", power(4000), scores={"weights": 7900})
    verdict = verdict_on(SMALL_FRACTION, numbers_of(made), PAPERS_METHOD)
    assert (verdict.breakdown, verdict.lacks) == ("leans against", "the authors' settings")
    assert "is 51% of its weights, and theirs 19%" in verdict.findings[0].case.text


def test_a_verdict_says_that_our_loss_is_better():
    numbers = numbers_of(fc(power(609), loss=0.05))
    verdict = verdict_on("Table 1's loss for FC-1-100 on MNIST is reached", numbers)
    assert verdict.breakdown == "ours is better"


def with_collapsed_fits():
    """Both MNIST networks, whose slopes grow while their fits are constant."""
    growing = fc(power(800, 0.5)) + lenet(power(800, 0.5))
    constant = fc(power(200)) + lenet(power(200))
    made = [replace(curve, fits=flat.fits) for curve, flat in zip(growing, constant, strict=True)]
    return numbers_of(made + curves("mnist", "mnist", "fc-1-100", power(800, 0.5)))


@pytest.mark.parametrize(
    "text",
    [
        FREEZES,
        "C looks frozen at small N on MNIST, seen on a linear axis",
        "C grows with N for FC-1-100 on MNIST",
        "Architectures have the same C at small N on MNIST, seen on a linear axis",
    ],
)
def test_a_fit_that_is_constant_where_the_slopes_grow_decides_no_shape(text):
    verdict = verdict_on(text, with_collapsed_fits(), PAPERS_METHOD)
    assert (verdict.word, verdict.lacks) == ("undecided", "a fit that follows the losses")


def test_a_value_from_such_a_fit_counts_and_the_verdict_says_so():
    verdict = verdict_on("Table 1's C for LeNet on MNIST", with_collapsed_fits(), PAPERS_METHOD)
    assert verdict.word == "confirmed"
    assert verdict.breakdown == "by a fit for lenet that is constant in N"


def test_one_frozen_table_of_four_does_not_contradict_a_claim_about_most():
    by_table = dict.fromkeys(["higgs", "jannis", "connect"], (power(900, 0.9), 0.5))
    numbers = numbers_of(tables("knn", KNN, by_table | {"covertype": (power(900), 0.5)}))
    verdict = verdict_on("k-NN does not freeze on most tables", numbers)
    assert verdict.word == "confirmed"
    assert verdict.breakdown == "holds for higgs, jannis and connect; open for covertype"


def test_the_leaves_of_a_smaller_forest_are_counted_as_for_the_papers():
    made = tables("forests", FOREST | {"trees": 100}, {"higgs": (power(1000), 0.5)}, leaves=1e5)
    (finding,) = verdict_on("C is near 0.1% of a forest's leaves", numbers_of(made)).findings
    assert finding.case.text.startswith("0.1% (")


def test_only_the_exceptions_among_the_widths_are_named():
    verdict = verdict_on(SMALL_FRACTION, with_one_narrow_network())
    assert verdict.breakdown == "holds for 2 networks; fails for w"


def test_networks_that_share_a_case_each_count_towards_the_majority():
    verdict = verdict_on(SMALL_FRACTION, numbers_of(sweep([-20, 500, 400], [0.1] * 3)))
    assert (verdict.word, verdict.breakdown) == ("confirmed", "holds for 2 networks; open for w")


def test_a_misfit_that_weights_would_mend_does_not_contradict_the_paper():
    pairs = zip(fc(power(609), fit_offset=0.1), fc(power(609)), strict=True)
    made = [
        replace(missed, fits=replace(missed.fits, weighted_sigmoid=met.fits.sigmoid))
        for missed, met in pairs
    ]
    verdict = verdict_on("The sigmoid fits U accurately", numbers_of(made), PAPERS_METHOD)
    assert (verdict.breakdown, verdict.lacks) == ("leans against", "the authors' weighting")


def test_a_verdict_says_that_it_rests_on_an_estimate():
    made = curves("cifar10", "cifar10", "allcnn", power(609))
    estimates = [replace(curve, is_estimate=True) for curve in made]
    verdict = verdict_on("U falls with N on CIFAR-10", numbers_of(estimates), PAPERS_METHOD)
    assert (verdict.word, verdict.breakdown) == ("confirmed", "by an estimate")


def test_a_capacity_says_that_it_is_extrapolated():
    (finding,) = verdict_on(TABLES_C, numbers_of(fc(power(609)))).findings
    assert "extrapolated from a last measured slope of 609 (" in finding.case.text


def test_an_extrapolation_alone_does_not_contradict_the_table():
    verdict = verdict_on(TABLES_C, numbers_of(fc(power(1550, 0.9))))
    assert verdict.breakdown == "leans against"


def test_a_negative_capacity_is_no_small_share_of_the_weights():
    verdict = verdict_on(SMALL_FRACTION, numbers_of(sweep([-20], [0.1])))
    assert verdict.lacks == "a loss that still falls"


def test_analyses_that_share_a_learner_are_told_apart_by_their_names():
    result = sgld(capacity=100, floor=0.1)
    entries = {"slow": "net", "fast": "net", "other": "LeNet"}
    results = [
        replace(result, name=f"sgld/{name}", setup=replace(result.setup, learner_label=label))
        for name, label in entries.items()
    ]
    labels = [result.setup.learner_label for result in numbers_of([], results).analyses("sgld")]
    assert labels == ["slow", "fast", "LeNet"]


@pytest.mark.parametrize("subject", ["PAC-Bayes", "double descent"])
def test_the_page_reports_a_result_of_the_paper_only_where_it_holds(subject):
    def is_reported(numbers):
        findings = main_findings(numbers, judge_all(numbers))
        return any(subject in finding.heading for finding in findings)

    assert is_reported(as_the_paper_says())
    assert not is_reported(with_u_falling_in_c())
