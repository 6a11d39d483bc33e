import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from learning_capacity.advisor import contest
from learning_capacity.report.folder import PLOTS

OWN_MODELS = """
import os, pathlib, signal
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

class Logged(LogisticRegression):
    def fit(self, X, y):
        print("chatter")
        os.write(1, b"chatter from C\\n")
        if len(y) == int(os.environ.get("FAIL_AT", 0)):
            raise RuntimeError("out of luck")
        if len(y) == int(os.environ.get("CTRL_C_AT", 0)):
            signal.raise_signal(signal.SIGINT)
        with pathlib.Path("fits.log").open("a") as log:
            print(len(y), file=log)
        return super().fit(X, y)

def logged(): return Logged(C=1.0)
def svm(): return LinearSVC()
def tree(): return DecisionTreeClassifier()

def network():
    import torch
    from learning_capacity import TorchLearner
    return TorchLearner(lambda: torch.nn.Sequential(torch.nn.Linear(4, 2)), epochs=10)
"""


def patients(rows=120):
    rng = np.random.default_rng(1)
    dose, ward = rng.normal(size=rows).round(4), rng.choice(["Süd", "Nord", "Ost"], rows)
    ill = 3 * dose + (ward == "Süd") + rng.logistic(size=rows) > 0
    return pd.DataFrame({"dose": dose, "ward": ward, "Outcome": np.where(ill, "ill", "well")})


@pytest.fixture
def estimate(command, monkeypatch):
    # The plots take longer than these small runs; tests/report covers them.
    images = dict.fromkeys(PLOTS, b"")
    monkeypatch.setattr("learning_capacity.report.folder.render_figures", lambda report: images)
    Path("mine.py").write_text(OWN_MODELS)

    def estimate(frame, *options, model="linear", target="Outcome"):
        if frame is not None:
            frame.to_csv("table.csv", index=False)
        chosen = ["--model", model] if model else []
        return command(
            "estimate", "table.csv", "--target", target, "--replicates", 2, *chosen, *options
        )

    return estimate


def parsed(run):
    assert run.status == 0, run.err
    return json.loads(run.out, parse_constant=pytest.fail)


def curve_of(run):
    curve = pd.DataFrame(parsed(run)["results"][0]["curve"])
    assert np.isfinite(curve.to_numpy(float)).all()
    return curve


def fitted_sizes():
    sizes = [int(line) for line in Path("fits.log").read_text().split()]
    Path("fits.log").write_text("")
    return sizes


def test_four_models_are_compared_by_default(estimate):
    table = patients()
    run = estimate(table, "--details", model=None)
    assert run.status == 0, run.err
    commonest = table["Outcome"].value_counts(normalize=True).max()
    for expected in [
        "120 rows",
        "classification",
        "Comparison",
        f"{commonest:.1%}",
        "forecast 240",
    ]:
        assert expected in run.out
    assert "boosting: training 14 models." in run.err
    cells = pd.read_csv("capacity-report/cells.csv")
    names = ["linear", "boosting", "mlp", "extra-trees"]
    assert cells.groupby("model").size().to_dict() == dict.fromkeys(names, 14)


def test_a_model_without_probabilities_makes_accuracy_the_default(estimate):
    both = parsed(estimate(patients(), "--model", "mine:svm", "--json"))["results"]
    assert [own["metric"]["name"] for own in both] == ["accuracy"] * 2
    assert "CalibratedClassifierCV" in estimate(None, "--metric", "brier", model="mine:svm").err


def test_json_is_the_only_output_even_if_the_model_prints(estimate):
    run = estimate(patients().assign(code=range(120)), "--json", model="mine:logged")
    answer = parsed(run)
    assert list(answer) == ["results", "warnings", "rows", "task", "verdict", "guards", "decision"]
    assert (answer["rows"], answer["task"]) == (120, "classification")
    (result,) = answer["results"]
    assert " ".join(result) == "model curve regime advice forecast smoothed metric finding"
    assert [point["n"] for point in result["curve"]] == [24, 48, 96]
    assert list(result["forecast"][0]) == ["n", "energy", "low", "high"]
    assert "Left out as ids, unless --keep names them (1): 'code'." in run.err
    assert all(warning in run.err for warning in answer["warnings"])
    assert json.loads(Path("capacity-report/result.json").read_text()) == answer


def test_another_saving_with_renamed_labels_gives_the_same_result(estimate):
    table = patients()
    clean = curve_of(estimate(table, "--json", model="forest"))
    table["Outcome"] = table["Outcome"].map({"ill": 1, "well": -1})
    text = table.iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    Path("table.csv").write_text(f"Trial 7\n\n{text};;\n", encoding="cp1252", newline="\r\n")
    assert curve_of(estimate(None, "--json", "--out", "other", model="forest")).equals(clean)


def test_regression_shows_the_rmse_of_the_mean(estimate):
    table = patients()
    run = estimate(table, "--details", "--replicates", "5", target="dose")  # each row is held out
    assert "Task: regression" in run.out
    (baseline,) = (line for line in run.out.splitlines() if line.strip().startswith("baseline"))
    assert float(baseline.split()[1]) == pytest.approx(table["dose"].std(ddof=0), rel=1e-3)


def test_rows_sorted_by_label_agree_with_shuffled_ones(estimate):
    iris = load_iris(as_frame=True).frame
    shipped = curve_of(estimate(iris, "--json", target="target")).iloc[-1]
    shuffled = curve_of(estimate(iris.sample(frac=1, random_state=0), "--json", target="target"))
    assert shipped["energy_low"] < shuffled["energy"].iloc[-1] < shipped["energy_high"]


@pytest.mark.parametrize("model", ["linear", "boosting", "knn", "mlp", "mine:tree"])
@pytest.mark.slow
def test_rare_classes_rare_categories_and_blanks_lose_no_size(estimate, model):
    table = patients().astype({"dose": object}).assign(Outcome="well")
    table.loc[[3, 50, 70], "Outcome"] = ["ill", "ill", "alone"]
    table.loc[[5, 6], ["dose", "ward"]] = [[" ", "seen once"], [0.1, ""]]
    run = estimate(table, "--json", model=model)
    assert list(curve_of(run)["n"]) == [24, 48, 96]
    assert "Numbers (1): 'dose'" in run.err
    assert "floor" not in run.err


@pytest.mark.slow
def test_groups_stop_a_model_from_recognising_patients(estimate):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=40), "Outcome": rng.choice(["a", "b"], 40)})
    visits = people.loc[people.index.repeat(5)].reset_index(names="patient")

    def loss(*options):
        return curve_of(estimate(visits, "--json", *options, model="mine:tree"))["energy"].iloc[-1]

    assert "160 rows (80%) are copies" in estimate(visits, "--drop", "patient").out
    assert loss("--drop", "patient", "--independent") < 0.3
    assert min(loss("--groups", "patient"), loss("--drop", "patient"), loss()) > np.log(2)


def test_a_drift_chooses_the_split_and_a_switch_undoes_that(estimate):
    rng = np.random.default_rng(0)
    days = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=300), "x": rng.normal(size=300)}
    )
    walk = days.assign(Outcome=rng.normal(size=300).cumsum()).sample(frac=1, random_state=0)
    found, shuffled = (
        json.loads(estimate(walk, "--json", *more, model="knn").out)
        for more in ([], ["--independent"])
    )
    assert "The target drifts with 'day'" in found["guards"][0]
    assert found["results"][0]["finding"] is None  # that is about new rows
    assert "drifts" not in str(shuffled) and shuffled["results"][0]["finding"]
    assert "--independent" in estimate(walk, "--threshold", "0.1").err


def test_more_neighbours_than_rows_names_the_size(estimate):
    run = estimate(patients(40), model="knn")
    assert run.status == 2
    assert "n = 8 is left out" in run.err


def test_forty_rows_are_too_few_to_tell(estimate):
    assert "Too little data to tell" in estimate(patients(40)).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Outcom"}, "Did you mean 'Outcome'"),
        ({"model": "forrest"}, "Did you mean 'forest'"),
    ],
)
def test_bad_input_exits_with_status_2(estimate, options, message):
    run = estimate(patients(), "--json", **options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize(
    ("trigger", "status", "message"),
    [("FAIL_AT", 2, "cell (n=96, bootstrap=0"), ("CTRL_C_AT", 130, "the same command resumes")],
)
@pytest.mark.slow
def test_a_stopped_run_keeps_its_finished_models(estimate, monkeypatch, trigger, status, message):
    monkeypatch.setenv(trigger, "96")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    stopped = estimate(patients(), model="mine:logged")
    signal.signal(signal.SIGINT, handler)
    assert stopped.status == status
    assert message in stopped.err
    before = fitted_sizes()
    assert len(before) >= 3 and 96 not in before
    monkeypatch.delenv(trigger)
    resumed = parsed(estimate(None, "--json", model="mine:logged"))
    check, *after = fitted_sizes()
    assert (check, sorted(before + after)) == (24, [24] * 8 + [48] * 4 + [96] * 2)
    assert resumed == parsed(estimate(None, "--json", "--out", "fresh", model="mine:logged"))


@pytest.mark.slow
def test_only_an_edit_or_another_table_retrains(estimate):
    first = curve_of(estimate(patients(), "--json", model="mine:logged"))
    fitted_sizes()
    assert "already trained" in estimate(None, model="mine:logged").err
    assert fitted_sizes() == [24]  # to see that it has not changed
    other = curve_of(estimate(patients().assign(dose=0.5), "--json", model="mine:logged"))
    assert (other["energy"] > first["energy"]).all()
    Path("mine.py").write_text(OWN_MODELS.replace("C=1.0", "C=0.001"))
    edited = curve_of(estimate(patients(), "--json", model="mine:logged"))
    assert (edited["energy"] > first["energy"]).all()


def test_a_users_network(estimate):
    pytest.importorskip("torch")
    run = estimate(patients(), "--json", model="mine:network")
    assert "the network gets 4 inputs" in run.err
    assert curve_of(run)["energy"].iloc[-1] < 0.6


def test_every_model_is_checked_before_any_is_trained(estimate, monkeypatch):
    monkeypatch.setattr(contest, "Estimation", pytest.fail)
    assert estimate(patients(), "--model", "mine:missing").status == 2


@pytest.mark.slow
def test_the_whole_command_without_torch_in_an_ascii_locale(tmp_path):
    patients().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('hidden', name='torch')")
    options = ["table.csv", "--target", "ward", "--model", "linear", "--replicates", "2"]
    run = subprocess.run(
        [sys.executable, "-m", "learning_capacity", "estimate", "--details", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert r"'S\xfcd'" in run.stdout
    assert (tmp_path / "capacity-report/capacity.png").read_bytes().startswith(b"\x89PNG")


def test_help_imports_nothing_heavy():
    script = "import sys, learning_capacity.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "sklearn", "matplotlib", "torch", "snakemake"} & set(loaded)
