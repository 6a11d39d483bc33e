"""`advise` does what the command does, on a data frame or a path."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import learning_capacity
from learning_capacity import CapacityResult, CapacityWarning, InputError, Report, advise, load
from learning_capacity.report.as_json import report_json

QUICK = {"replicates": 2, "n_jobs": 1}


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    months = rng.integers(1, 72, 200)
    plan = rng.choice(["basic", "plus", "family"], 200)
    leaves = rng.logistic(size=200) + 1.5 * (plan == "basic") > months / 20
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(200)],
            "months": months,
            "charge": np.where(rng.random(200) < 0.05, np.nan, rng.normal(60, 20, 200).round(2)),
            "plan": plan,
            "churn": np.where(leaves, "Yes", "No"),
        }
    )


@pytest.mark.slow
def test_a_data_frame_gives_the_numbers_that_the_command_gives_on_its_file(customers, tmp_path):
    customers.to_csv(tmp_path / "customers.csv", index=False)
    options = "--target churn --metric roc_auc --goal 0.9 --cost-per-row 2 --by plan --jobs 1"
    command = [sys.executable, "-m", "learning_capacity", "estimate", "customers.csv", "--json"]
    printed = subprocess.check_output([*command, *options.split()], cwd=tmp_path)
    frame = pd.read_csv(tmp_path / "customers.csv")
    report = advise(
        frame, target="churn", metric="roc_auc", goal=0.9, cost_per_row=2, by="plan", n_jobs=1
    )
    assert json.loads(report_json(report)) == json.loads(printed)


def test_nothing_is_written_or_printed_unless_it_is_saved(customers, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    before = customers.copy()
    report = advise(customers, "churn", model="linear", **QUICK)
    assert isinstance(report, Report) and isinstance(report.results["linear"], CapacityResult)
    assert list(tmp_path.iterdir()) == [] and tuple(capfd.readouterr()) == ("", "")
    pd.testing.assert_frame_equal(customers, before)
    assert report.save("kept").exists()
    assert load("kept").advice == report.results["linear"].advice


def test_an_estimator_gets_the_preprocessing_of_a_named_model(customers):
    models = {"named": "linear", "mine": LogisticRegression(max_iter=500)}
    results = advise(customers, "churn", model=models, **QUICK).results
    pd.testing.assert_frame_equal(results["mine"].curve, results["named"].curve)


def test_two_estimators_of_one_class_get_two_names(customers):
    trees = [DecisionTreeClassifier(max_depth=depth) for depth in (1, 3)]
    report = advise(customers, "churn", model=trees, **QUICK)
    assert list(report.results) == ["DecisionTreeClassifier", "DecisionTreeClassifier 2"]


def test_a_single_name_stands_for_a_list(customers):
    report = advise(customers, "churn", model="linear", drop="charge", forecast=900, **QUICK)
    assert "Dropped: 'charge'." in report.summary and list(report.forecast_sizes) == [900]


def test_the_reports_warnings_are_issued(customers):
    table = customers.assign(churn=customers["churn"].mask(customers.index < 3))
    with pytest.warns(CapacityWarning, match="Left out 3 rows"):
        advise(table, "churn", model="linear", **QUICK)


def test_bad_input_raises_the_exported_error(customers):
    with pytest.raises(InputError, match="Did you mean 'churn'"):
        advise(customers, "chrun")


def test_every_public_name_can_be_imported():
    for name in learning_capacity.__all__:
        assert getattr(learning_capacity, name).__name__ == name


def test_a_model_that_the_metric_cannot_score_is_left_out():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"power": rng.normal(size=200)})
    table["price"] = np.exp(9 + table["power"] + rng.normal(0, 0.3, 200))
    options = {"metric": "neg_root_mean_squared_log_error", **QUICK}
    with pytest.warns(CapacityWarning, match="linear is left out"):  # it predicts prices under 0
        report = advise(table, "price", model=["linear", "knn"], **options)
    assert list(report.results) == ["knn"]
    with pytest.raises(InputError, match=r"linear: .* cannot score these predictions"):
        advise(table, "price", model="linear", **options)
