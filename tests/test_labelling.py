"""Which rows to label, which labels to check, and the scores afterwards."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks.pilots.tables import data_folder
from learning_capacity import CapacityWarning, InputError, advise, estimate_capacity, load
from learning_capacity.advisor.rounds import ChosenRows
from learning_capacity.labelling.choice import choose
from learning_capacity.stats.interval import Interval

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.CapacityWarning")
QUICK = {"model": "linear", "metric": "accuracy", "replicates": 5, "n_jobs": 1, "progress": False}
WEIGHTS = np.linspace(1, 2, 8)


def rows(count, seed, noise=0.0):
    """Two classes that a plane separates, but for `noise` in its logit."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 8)).round(4)).add_prefix("x")
    logit = table @ WEIGHTS + noise * rng.logistic(size=count)
    return table.assign(y=np.where(logit > 0, "yes", "no"))


def unlabelled(count, seed=1):
    return rows(count, seed).drop(columns="y")


def clusters(count, wrong_share, seed=0):
    """Four classes that lie far apart. Return the table, and the true labels."""
    rng = np.random.default_rng(seed)
    true = rng.integers(4, size=count)
    table = pd.DataFrame(4 * np.eye(4)[true] + rng.normal(size=(count, 4))).add_prefix("x")
    is_wrong = rng.random(count) < wrong_share
    return table.assign(y=(true + is_wrong * rng.integers(1, 4, count)) % 4), true


def test_the_chosen_rows_lie_at_the_boundary_and_come_back_unchanged():
    pool = unlabelled(3000).assign(note="é ").set_axis(np.arange(3000) * 7 + 5)
    picks = advise(rows(300, 0), "y", pool=pool, batch=100, **QUICK).to_label
    assert list(picks) == [*pool, "y", "chosen_by"]
    assert picks["y"].isna().all()
    pd.testing.assert_frame_equal(picks[pool.columns], pool.loc[picks.index])
    assert picks["chosen_by"].value_counts().to_dict() == {"model": 85, "random": 15}
    distance = (picks.iloc[:, :8] @ WEIGHTS).abs().groupby(picks["chosen_by"]).mean()
    assert distance["model"] < distance["random"] / 4


def test_a_round_has_no_near_duplicates():
    rng = np.random.default_rng(0)
    originals = rng.normal(size=(500, 10))
    features = pd.DataFrame(np.repeat(originals, 3, axis=0) + rng.normal(0, 0.01, (1500, 10)))
    by_model, _ = choose(np.repeat(rng.random(500), 3), features.add_prefix("x"), 60, rng)
    assert len(set(by_model // 3)) == len(by_model) == 51


def test_a_purchase_becomes_its_first_round():
    table = pd.concat([rows(120, 0), unlabelled(1000)], ignore_index=True)
    report = advise(table, "y", goal=0.985, cost_per_row=2, goal_value=1e5, **QUICK)
    decision = report.decision
    assert (decision.action, decision.rows, decision.cost) == ("buy", 30, 60)
    assert decision.headline.startswith("Label the 30 rows in to_label.csv")
    assert "Buy" not in decision.text
    assert report.plan.next_rows == 150
    assert (report.to_label.index >= 120).all()
    assert advise(table, "y", goal=0.6, **QUICK).to_label is None


@pytest.fixture(scope="module")
def with_hard_rows():
    hard = rows(6000, 2, noise=0.5)
    hard = hard.loc[(hard.iloc[:, :8] @ WEIGHTS).abs().nsmallest(400).index]
    return pd.concat([rows(300, 0, noise=0.5), hard.assign(chosen_by="model")], ignore_index=True)


def test_chosen_rows_train_and_are_never_scored(with_hard_rows):
    report = advise(with_hard_rows, "y", **QUICK)
    result = report.first
    scored = result.models.scored_rows
    assert scored.max() < 300
    assert result.metric().top == 700 - math.ceil(len(scored) / 5)
    assert "chosen_by" not in result.facts.columns
    fresh = rows(20_000, 3, noise=0.5)
    model = LogisticRegression().fit(with_hard_rows.iloc[:, :8], with_hard_rows["y"])
    _, low, high = result.metric().forecast(700)
    assert low < model.score(fresh.iloc[:, :8], fresh["y"]) < high
    assert "The 400 rows that the model chose were worth about" in report.decision.text


@pytest.mark.slow
def test_the_folder_remembers_chosen_rows_whose_mark_was_lost(tmp_path):
    table = rows(200, 0)
    pool = rows(1000, 1)
    picks = advise(
        table, "y", pool=pool.drop(columns="y"), batch=60, out=tmp_path, **QUICK
    ).to_label
    grown = pd.concat([table, pool.loc[picks.index]], ignore_index=True)
    scored = advise(grown, "y", out=tmp_path, **QUICK).first.models.scored_rows
    assert not np.isin(200 + np.flatnonzero(picks["chosen_by"] == "model"), scored).any()


@pytest.mark.slow
def test_the_model_that_chooses_never_sees_a_row_that_is_scored_later():
    seen = []

    def spy(x, y, x_test, seed):
        if len(x_test) > 500:  # the pool
            seen.extend(x["x0"])
        model = LogisticRegression().fit(x, y)
        return pd.DataFrame(model.predict_proba(x_test), columns=model.classes_)

    table = rows(200, 0)
    pool = rows(1000, 1)
    options = QUICK | {"model": spy, "batch": 60}
    for seed in range(2):
        picks = advise(table, "y", pool=pool.drop(columns="y"), **options).to_label
        table = pd.concat([table, picks.assign(y=pool["y"])]).sample(frac=1, random_state=seed)
    scored = advise(table, "y", **QUICK).first.models.scored_rows
    assert len(seen) > 100
    assert len(scored) > 80
    assert table["x0"].iloc[scored].isin(seen).mean() < 0.03  # values may coincide


def test_the_plan_follows_what_chosen_rows_were_worth():
    paid = ChosenRows(100, 500, Interval(400, 200, 900))
    assert paid.row_worth(has_pool=True) == pytest.approx((0.15 + 0.85 * 3) / 1.4)
    assert paid.row_worth(has_pool=False) == pytest.approx(1 / 1.4)
    assert not paid.has_not_paid
    assert ChosenRows(100, 500, Interval(10, -50, 120)).has_not_paid
    assert not ChosenRows(100, 500, Interval(80, -50, 400)).has_not_paid


@pytest.mark.slow
def test_rows_that_harm_lead_back_to_random_ones():
    harmful = rows(300, 2).assign(chosen_by="model", y="yes")
    table = pd.concat([rows(600, 0), harmful], ignore_index=True)
    report = advise(table, "y", pool=unlabelled(500), batch=40, **QUICK)
    assert set(report.to_label["chosen_by"]) == {"random"}
    assert "choosing them has not paid here" in report.decision.text


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"model": LinearSVC()}, "gives probabilities"), ({"metric": "rmse"}, "only with classes")],
)
@pytest.mark.slow
def test_where_a_model_cannot_choose_the_rows_are_random(change, reason):
    table = rows(200, 0)
    if change.get("metric"):
        table["y"] = table.iloc[:, :8] @ WEIGHTS + np.random.default_rng(0).normal(size=200)
    report = advise(table, "y", pool=unlabelled(300), batch=25, **QUICK | change)
    assert report.to_label["chosen_by"].tolist() == ["random"] * 25
    assert reason in report.decision.text


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        (unlabelled(50).drop(columns="x3"), "lacks the table's column.*x3"),
        (rows(50, 1), "already labelled"),
        (rows(200, 0).drop(columns="y"), "already labelled in the table"),
        (unlabelled(500).assign(x1="tall"), "'x1' holds a number in the table"),
        (None, "no unlabelled rows"),
    ],
)
def test_a_pool_that_cannot_serve_is_refused(pool, message):
    with pytest.raises(InputError, match=message):
        advise(rows(200, 0), "y", pool=pool, batch=10, **QUICK)


def test_rows_that_were_labelled_since_are_not_offered_again():
    table = rows(200, 0)
    pool = pd.concat([table.drop(columns="y"), unlabelled(30)], ignore_index=True)
    with pytest.warns(CapacityWarning, match="200 rows of the pool, already labelled"):
        picks = advise(table, "y", pool=pool, batch=100, **QUICK).to_label
    assert sorted(picks.index) == list(range(200, 230))


def test_a_row_with_no_feature_is_never_offered():
    pool = unlabelled(30)
    pool.iloc[0] = np.nan
    picks = advise(rows(200, 0), "y", pool=pool, batch=30, **QUICK).to_label
    assert sorted(picks.index) == list(range(1, 30))


def test_the_list_keeps_a_files_text_and_runs_no_formula(tmp_path):
    notes = ["=1+1", " two  spaces\nand “quotes”", "007", "-3,5", "@home"]
    pool = unlabelled(20).assign(note=notes * 4)
    pool.to_csv(tmp_path / "pool.csv", sep=";", decimal=",", index=False)
    options = {"pool": tmp_path / "pool.csv", "batch": 20, "out": tmp_path / "out", **QUICK}
    advise(rows(200, 0), "y", **options)
    path = tmp_path / "out/to_label.csv"
    listed = pd.read_csv(io.StringIO(path.read_text()), sep=";", dtype=str)
    assert set(listed["note"]) == {"'=1+1", *notes[1:4], "'@home"}
    assert set(listed["x0"]) == {str(value).replace(".", ",") for value in pool["x0"]}

    path.write_text("filled in")
    advise(rows(200, 0), "y", **options)
    assert (tmp_path / "out/to_label-1.csv").read_text() == "filled in"


@pytest.mark.slow
def test_many_wrong_labels_come_before_any_purchase(tmp_path):
    table, true = clusters(800, wrong_share=0.2)
    report = advise(table, "y", goal=0.9, out=tmp_path, **QUICK)
    assert (report.decision.action, report.decision.rows) == ("cannot tell", 0)
    assert report.decision.headline.startswith("Check the labels")
    _, low, high = report.first.record.wrong_labels
    assert low < np.mean(table["y"] != true) < high
    first = report.to_check[:100]
    assert np.mean(first["suggested_label"] == true[first.index]) > 0.97
    assert load(tmp_path).advice.startswith("Check the labels")
    trusting = advise(table, "y", goal=0.9, trust_labels=True, **QUICK)
    assert "Check the labels" not in trusting.decision.text


@pytest.mark.parametrize("noise", [0, 1, 3, 8])
@pytest.mark.slow
def test_an_outcome_that_is_random_by_nature_is_not_blamed(noise):
    table = rows(2000, 0, noise)
    result = estimate_capacity(
        LogisticRegression(), table.iloc[:, :8], table["y"], replicates=5, n_jobs=1
    )
    assert result.record.wrong_labels is None


@pytest.mark.slow
def test_corrections_are_counted_and_do_not_flatter_the_score(tmp_path):
    table, true = clusters(800, wrong_share=0.2)
    before = advise(table, "y", out=tmp_path, **QUICK)
    checked = before.to_check.index[:60]
    corrected = table.copy()
    corrected.loc[checked, "y"] = true[checked]
    errors = (corrected["y"] != table["y"]).sum()

    for _ in range(2):
        after = advise(corrected.sample(frac=1, random_state=0), "y", out=tmp_path, **QUICK)
        assert f"Of the first 60 suspects, {errors / 60:.0%} were errors" in after.decision.text
        assert after.decision.headline.startswith("Check the first 60 labels")
        assert not after.to_check.index.isin(checked).any()
        measured = after.first.metric().measured.value
        assert measured == pytest.approx(before.first.metric().measured.value, abs=0.01)

    everything = corrected.copy()
    everything.loc[after.to_check.index, "y"] = true[after.to_check.index]
    done = advise(everything, "y", goal=0.9, out=tmp_path, **QUICK)
    assert done.decision.headline.startswith("The goal is met on true labels")
    assert done.plan is None  # its chances of the goal would contradict that


@pytest.mark.slow
def test_corrections_do_not_flatter_a_weak_model(tmp_path):
    """With as many features as it has, its test rows have a large say in who is a suspect."""
    rng = np.random.default_rng(0)
    flattery = []
    for run in range(6):
        x = pd.DataFrame(rng.normal(size=(20_400, 100))).add_prefix("x")
        true = x["x0"] + 1.5 * rng.normal(size=len(x)) > 0
        noisy = true ^ (rng.random(len(x)) < 0.15)
        table = x[:400].assign(y=noisy)
        options = QUICK | {"out": tmp_path / str(run)}

        def overestimate(report, table=table, x=x, noisy=noisy):
            model = LogisticRegression().fit(x[:400], table["y"])
            return report.first.metric().measured.value - model.score(x[400:], noisy[400:])

        before = advise(table, "y", **options)
        at_first = overestimate(before)
        checked = before.to_check.index[:100]
        table.loc[checked, "y"] = true[checked]
        flattery.append(overestimate(advise(table, "y", **options)) - at_first)
    assert abs(np.mean(flattery)) < 0.02


@pytest.mark.slow
def test_the_errors_of_a_model_that_is_still_learning_are_not_blamed_on_the_labels():
    path = data_folder() / "tables/covertype_60000.csv.gz"
    if not path.exists():
        pytest.skip("Covertype is not in $LEARNING_CAPACITY_DATA")
    table = pd.read_csv(path).sample(frac=1, random_state=0)[:1500]
    report = advise(table, "class", **QUICK | {"model": "forest"})
    assert report.decision.action == "buy"
