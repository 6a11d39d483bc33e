"""From four readings to a verdict, and what the document says beside the claims."""

from dataclasses import replace

import pandas as pd
import pytest
from paper.made_up import SIZES, changed, curve, law, named, numbers_of, sweep

from learning_capacity.estimate.diagnosis import Diagnosis
from learning_capacity.studies.evidence import WORDS, Claim, Evidence
from learning_capacity.studies.numbers import Run
from learning_capacity.studies.paper.readings import reading_table
from learning_capacity.studies.paper.verdicts import READINGS, Verdict, in_words, judged
from learning_capacity.studies.reproduction.findings import beside_the_authors, grouped, remarks
from learning_capacity.studies.setups import AnalysisSetup

STATES = {
    "+": Evidence("", True),
    "-": Evidence("", False),
    "?": Evidence(""),
    "x": Evidence("", is_excused=True),
}


def said_of(numbers):
    return {output: " ".join(texts) for output, texts in remarks(numbers).items()}


def verdict_of(readings):
    found = {key: STATES[one] for key, one in zip(READINGS, readings, strict=True)}
    return Verdict(Claim("", print, ()), "", found)


@pytest.mark.parametrize(
    ("readings", "words"),  # the sigmoid as printed and without the leak, then the chords
    [
        ("++++", "holds"),
        ("+???", "holds"),
        ("??++", "lacks precision"),
        ("--??", "does not hold"),
        ("-?--", "does not hold"),
        ("-???", "lacks precision"),
        ("??--", "lacks precision"),
        ("++--", "turns on the estimator"),
        ("--+?", "turns on the estimator"),
        ("++xx", "turns on the estimator"),
        ("xxxx", "lacks precision"),
        ("+-+-", "turns on the split"),
        ("+??-", "turns on the split and the estimator"),
        ("+--+", "turns on the split and the estimator"),
    ],
)
def test_the_papers_estimator_decides_and_a_clash_is_no_contradiction(readings, words):
    assert verdict_of(readings).words == words


@pytest.mark.parametrize(
    ("readings", "group", "aside"),
    [
        ("++??", "holds", ""),
        ("?+++", "holds", "as printed, it lacks precision"),
        ("--??", "differs", ""),
        ("++--", "differs", "by the paper's split and estimator, it holds"),
        ("++xx", "differs", "by the paper's split and estimator, it holds"),
        ("??--", "differs", "the chords are against it, as printed and without the leak"),
        ("???+", "precision", "the chords are for it, without the leak"),
        ("?-??", "differs", "the sigmoid is against it, without the leak"),
        (
            "-??-",
            "differs",
            "the sigmoid is against it, as printed; the chords are against it, without the leak",
        ),
        ("????", "precision", ""),
    ],
)
def test_the_summary_hides_no_reading(readings, group, aside):
    verdict = verdict_of(readings)
    assert grouped([verdict])[group] == [verdict] and verdict.aside == aside


@pytest.mark.parametrize(
    ("splits", "aside"),
    [(["halving"], "without the leak, barely"), (["paper", "halving"], "barely")],
)
def test_the_summary_gives_a_gist_with_the_split_that_it_is_true_of(splits, aside):
    verdict = verdict_of("++++")
    verdict.readings.update({(own, "sigmoid"): Evidence("", True, gist="barely") for own in splits})
    assert verdict.aside == aside


def calibrated():
    own = curve(800)
    own.setup.settings["dataset"]["spectrum"] = "relative"
    return own


@pytest.mark.parametrize(
    ("own", "holds", "words"),
    [
        (curve(800), True, "holds"),
        (curve(800), False, "does not hold"),
        (named("a", curve(800), epochs=10), True, "lacks the paper's recipe"),
        (curve(800, sizes=SIZES[:-1]), True, "lacks the paper's recipe"),
        (changed(curve(800, sizes=SIZES[:-1]), "cifar10"), True, "lacks a GPU"),
        (changed(curve(800), stand_in=True), True, "lacks data"),
        (calibrated(), True, "lacks the authors' settings"),
        (named("a", curve(800), lr=0.05), True, "holds"),
        (named("a", curve(800), lr=0.05), False, "lacks the paper's recipe"),
        (named("a", curve(800), precision="bfloat16"), False, "lacks the paper's recipe"),
        (changed(curve(800), rows=50_000, whole_rows=90_000), False, "lacks the paper's recipe"),
    ],
)
def test_only_the_papers_recipe_earns_a_verdict(own, holds, words):
    def judge(curves):
        return Evidence("seen", holds if curves else None)

    claim = Claim("", judge, ((own.experiment,),))
    found = judged(claim, numbers_of(own), "halving", "sigmoid")
    assert in_words(found) == words and found.text.startswith("seen")
    assert found.is_excused == (holds is False and found.holds is None)


@pytest.mark.parametrize(("rate", "lacks"), [(0.5, WORDS), (0.05, "the paper's recipe")])
def test_only_the_papers_recipe_can_find_fault_with_its_words(rate, lacks):
    claim = Claim("", lambda curves: Evidence("", lacks=WORDS if curves else ""), (("mnist",),))
    found = judged(claim, numbers_of(named("a", curve(800), lr=rate)), "halving", "sigmoid")
    assert found.lacks == lacks and not found.is_excused


def test_the_authors_row_does_not_carry_our_learning_rate():
    own = changed(named("mnist", curve(800), lr=0.05), learner="lenet", learner_label="LeNet")
    assert beside_the_authors(numbers_of(own), "mnist").iloc[0, :2].tolist() == [
        "LeNet",
        "the authors",
    ]


def test_the_readings_change_one_thing_at_a_time():
    names = {"dataset": "mnist", "learner": "fc-1-100"}
    on_a_bound = law(200, bound="C is the same at every size")
    printed = changed(curve(800, protocol="paper"), fits={"sigmoid": on_a_bound}, **names)
    both_fits = {"sigmoid": law(1), "printed_sigmoid": law(300)}
    table = reading_table(numbers_of(printed, changed(curve(900), fits=both_fits, **names)))
    found = table.set_index(["split", "estimator"])
    assert found["capacity"].round().to_dict() == {
        ("as printed", "sigmoid"): 200,
        ("without the leak", "sigmoid"): 300,
        ("as printed", "chords"): 800,
        ("without the leak", "chords"): 900,
    }
    assert set(table["N"]) == {50_000} and set(table["published"]) == {609}
    assert list(found["note"].str.contains("on a bound")) == [True, False, False, False]


@pytest.mark.parametrize(
    ("unleaked", "chords", "cause"), [(700, 3000, "the estimator"), (200, 900, "the split")]
)
def test_the_remark_names_what_moves_the_capacity_more(unleaked, chords, cause):
    pair = [
        changed(curve(chords, protocol=protocol), "mnist-printed", {"sigmoid": law(capacity)})
        for protocol, capacity in [("paper", 800), ("halving", unleaked)]
    ]
    assert f": {cause} moves C more" in said_of(numbers_of(*pair))["readings"]


@pytest.mark.parametrize(
    ("floored", "calibrated", "said", "unsaid"),
    [
        (1, 200, "so about 75% of it is overconfidence", "up to"),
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
    text = said_of(numbers_of(own))["overconfidence"]
    assert said in text and unsaid not in text


def test_the_slope_is_also_given_without_the_narrowest_network():
    found = said_of(numbers_of(*sweep([5000, 400, 300, 200, 100], [0.1] * 5)))
    assert "against the weights is -0.1 (" in found["figure1"]
    assert "of each depth, it is -0.01 (-0.01 to -0.01) without the leak" in found["figure1"]
    assert "in 5 of 5 cases without the leak" in found["figure4"]


@pytest.mark.parametrize(
    ("floors", "said"),
    [
        ([0.1] * 5, "at 5 of 5 sizes without the leak. None is clearly under 0"),
        # U = floor + C/N, so these make it fall with C from N = 2,000 up.
        (
            [0.5, 0.4, 0.3, 0.2, 0.1],
            "at 2 of 5 sizes without the leak (not at N = 2,000 or 4,000 or 10,000). Those",
        ),
    ],
)
def test_the_sizes_at_which_the_loss_rises_with_c_are_counted(floors, said):
    assert said in said_of(numbers_of(*sweep([150, 300, 450, 600, 750], floors)))["figure4"]


@pytest.mark.parametrize(("calibrated", "said"), [(0.05, True), (0.2, False), (None, False)])
def test_a_peak_is_called_overconfidence_only_if_calibration_removes_it(calibrated, said):
    curves = [
        replace(own, record=replace(own.record, diagnosis=Diagnosis(True, 5, loss)))
        for own, loss in zip(
            sweep([500, 1000, 500], [0.1, 0.3, 0.1]), [0.08, calibrated, 0.04], strict=True
        )
    ]
    text = (
        "(0.110 to 0.320) is overconfidence: "
        "with the probabilities rescaled, the loss falls from 0.080 to 0.050"
    )
    assert (text in said_of(numbers_of(*curves))["figure4"]) is said


@pytest.mark.parametrize(("unleaked", "speaks_against"), [(0.99, True), (0.96, False)])
def test_the_leak_in_our_model_is_not_laid_on_the_authors(unleaked, speaks_against):
    setup = AnalysisSetup(
        settings={"dataset": "cifar10", "epochs": 80}, status="ok", learner={"kind": "wide_resnet"}
    )
    parts = {"part": ["all", "seen", "unseen"], "rows": [10, 5, 5], "accuracy": [0.9, 1, 0.8]}
    pair = [
        changed(
            named("mnist", curve(800, protocol=protocol), scores={"accuracy": unleaked}),
            "mnist-printed",
            learner="fc-1-100",
        )
        for protocol in ("paper", "halving")
    ]
    run = Run("memorisation/one", setup, pd.DataFrame(parts | {"status": "ok"}))
    text = said_of(numbers_of(*pair, analyses=[run]))["memorisation"]
    assert "in our model the leak adds 10.0 points" in text and "does not show" in text
    assert ("speaks against" in text) is speaks_against
