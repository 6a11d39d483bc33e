"""`estimate --export`: trainings that the user runs elsewhere."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from learning_capacity import advise, load
from learning_capacity.estimate.metrics import METRICS
from learning_capacity.export.score_curve import curve_of_scores
from learning_capacity.protocols.cell import Cell, Split

EXPORT = ("estimate", "t.csv", "--target", "y", "--export", "jobs", "--json")
ACCURACY = (*EXPORT, "--metric", "accuracy")


def fit_predict(x, y, x_test, seed):
    model = LogisticRegression().fit(x.to_numpy(), y)
    return pd.DataFrame(model.predict_proba(x_test.to_numpy()), columns=model.classes_)


@pytest.fixture
def table(command):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 12)).round(4)).add_prefix("x")
    table["y"] = np.where(table.sum(axis=1) + rng.logistic(size=600) > 0, "yes", "no")
    table.to_csv("t.csv", index=False)
    return table


def jobs():
    return list(pd.read_csv("jobs/jobs.csv").itertuples())


def predictions(job):
    train = pd.read_csv(Path("jobs", job.train))
    return fit_predict(
        train.iloc[:, :-1], train["y"], pd.read_csv(Path("jobs", job.test)), job.seed
    )


def accuracy(job):
    targets = pd.read_csv(Path("jobs", job.job, "test_targets.csv"))["y"]
    return np.mean(predictions(job).idxmax(axis=1) == targets)


def run_jobs(some):
    for job in some:
        predictions(job).to_csv(Path("jobs", job.out), index=False)


def report_of(run):
    assert run.status == 0, run.err
    return json.loads(run.out)


@pytest.mark.slow
def test_the_results_are_those_of_the_same_model_trained_here(command, table):
    waiting = report_of(command(*ACCURACY))
    assert (waiting["results"], waiting["decision"]["action"]) == ([], "cannot tell")
    assert len(jobs()) == 10
    run_jobs(jobs())
    report = report_of(command(*ACCURACY))
    assert not any("out.csv" in text for text in report["warnings"])
    here = advise(table, "y", model=fit_predict, metric="accuracy", trainings=10, n_jobs=1)
    pd.testing.assert_frame_equal(load("capacity-report").curve, here.first.curve)
    assert report["decision"]["action"] == here.decision.action


def test_more_trainings_keep_the_earlier_ones(command, table):
    command(*ACCURACY, "--trainings", 4)
    first = jobs()
    run_jobs(first)
    report = report_of(command(*ACCURACY, "--trainings", 6))
    assert [job.job for job in jobs()[:4]] == [job.job for job in first]
    assert len(report["results"]) == 1
    assert f"no out.csv yet for {jobs()[4].job} and {jobs()[5].job}" in report["warnings"][0]
    assert "first answer: run the 2 open trainings" in report["decision"]["text"]


def test_the_ids_point_at_the_same_rows(command, table):
    table.loc[[3, 10], "y"] = None
    table.to_csv("t.csv", index=False)
    command(*ACCURACY)
    job = jobs()[2]
    rows = pd.read_csv(Path("jobs", job.job, "rows.csv")).query("part == 'train'")["row"]
    expected = pd.read_csv(Path("jobs", job.train))
    pd.testing.assert_frame_equal(
        table.iloc[rows].reset_index(drop=True), expected, check_dtype=False
    )
    command(*ACCURACY[:5], "ids", "--ids-only")
    assert [path.name for path in Path("ids", job.job).iterdir()] == ["rows.csv"]


@pytest.mark.parametrize("form", ["{:.4f}", "accuracy\n{:.4f}\n", '{{"val_acc": {:.2%}}}'])
@pytest.mark.slow
def test_scores_alone_give_a_curve_and_a_decision(command, table, form):
    command(*ACCURACY)
    for job in jobs():
        Path("jobs", job.out).write_text(form.format(accuracy(job)))
    report = report_of(command(*ACCURACY, "--goal", 0.6))
    assert report["decision"]["action"] == "goal met"
    curve = load("capacity-report").metric()
    at_top = [accuracy(job) for job in jobs() if job.n == 480]
    assert curve.measured.value == pytest.approx(np.mean(at_top), abs=0.003)
    assert curve.rows == 600


def test_results_in_any_order_and_of_both_kinds_are_used(command, table):
    command(*ACCURACY)
    run_jobs(jobs()[1:-1])
    Path("jobs", jobs()[-1].out).write_text(str(accuracy(jobs()[-1])))
    (result,) = report_of(command(*ACCURACY))["results"]
    assert [point["n"] for point in result["metric"]["curve"]] == [60, 120, 240, 480]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "It is empty"),
        ("91.3", "add a % sign"),
        ("loss,0.3", "Pass --metric log_loss"),
        ("no,yes\n" + "0.5,0.5\n" * 50, "It has 51 lines"),
        ("accuracy,nan", "Its score is nan"),
        ("0,2\n" + "0.5,0.5\n" * 119, "If that is a header, a row is missing"),
        ("yes\n" * 120, "probabilities, not labels"),
        ("yes\n" + "0.5\n" * 119 + "nan\n", "not finite"),
    ],
)
def test_a_malformed_result_is_named_and_kept(command, table, content, cause):
    command(*ACCURACY)
    path = Path("jobs", jobs()[0].out)
    path.write_text(content)
    (warning, *_) = report_of(command(*ACCURACY))["warnings"]
    assert jobs()[0].job in warning
    assert cause in warning
    assert path.read_text() == content


def test_one_file_copied_into_two_jobs_is_refused(command, table):
    command(*ACCURACY)
    first, *_, other = jobs()
    run_jobs([first])
    Path("jobs", other.out).write_bytes(Path("jobs", first.out).read_bytes())
    assert "copy of the file" in report_of(command(*ACCURACY))["warnings"][0]


def test_a_bare_score_needs_its_metric(command, table):
    command(*EXPORT)
    Path("jobs", jobs()[0].out).write_text("0.9")
    assert "Say which with --metric" in report_of(command(*EXPORT))["warnings"][0]


def test_results_for_other_data_are_refused_and_kept(command, table):
    command(*ACCURACY)
    run_jobs(jobs())
    before = {path: path.read_bytes() for path in Path("jobs").rglob("*.*")}
    table[:-1].to_csv("t.csv", index=False)
    run = command(*ACCURACY)
    assert (run.status, "of other data" in run.err) == (2, True)
    assert {path: path.read_bytes() for path in Path("jobs").rglob("*.*")} == before


def test_an_edited_list_and_a_folder_in_use_are_safe(command, table):
    command(*ACCURACY)
    Path("jobs/jobs.csv").write_text("my notes")
    assert "had been edited" in report_of(command(*ACCURACY))["warnings"][0]
    assert next(Path("jobs").glob("jobs-edited-*")).read_text() == "my notes"
    assert "holds other files" in command(*EXPORT[:5], ".").err


def test_a_quantity_takes_one_column(command, table):
    table["y"] = table["x0"] + table["x1"] ** 2
    table.to_csv("t.csv", index=False)
    command(*EXPORT)
    for job in jobs():
        train = pd.read_csv(Path("jobs", job.train))
        model = LinearRegression().fit(train.iloc[:, :-1], train["y"])
        np.savetxt(Path("jobs", job.out), model.predict(pd.read_csv(Path("jobs", job.test))))
    report_of(command(*EXPORT))
    _, low, high = load("capacity-report").metric().measured
    assert low < np.sqrt(2) < high


def test_the_interval_from_scores_covers_and_a_hard_fold_cancels():
    rng = np.random.default_rng(0)
    truth = {100: 0.3, 200: 0.24, 400: 0.2, 800: 0.18}
    places = [(0, 800), (0, 400), (0, 200), (0, 100), (1, 800), (1, 400), (1, 200)]
    places += [(fold, 800) for fold in (2, 3, 4)]
    rows = np.arange(1000).reshape(5, -1)
    splits = [Split(Cell.in_replicate(fold, n), rows[0], rows[fold], 0) for fold, n in places]
    covered = []
    errors = []
    for _ in range(100):
        hardness = rng.random(1000)
        scores = {}
        for split in splits:
            is_wrong = (hardness + rng.normal(0, 0.07, 1000))[split.test] < truth[split.cell.n]
            scores[split] = is_wrong.mean()
        curve = curve_of_scores(scores, METRICS["error_rate"])
        covered.append(
            [curve.level(i).low < t < curve.level(i).high for i, t in enumerate(truth.values())]
        )
        errors.append([curve.levels[0] - 0.3, scores[splits[3]] - 0.3])
    assert np.mean(covered, axis=0).min() >= 0.9
    corrected, raw = np.std(errors, axis=0)
    assert corrected < 0.9 * raw
