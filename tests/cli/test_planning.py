import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learning_capacity import load
from learning_capacity.advisor import pace

ESTIMATE = ["estimate", "t.csv", "--target", "y", "--replicates", 3]
STOPPING = """
from sklearn.linear_model import LogisticRegression
from pathlib import Path

class Stops(LogisticRegression):
    def fit(self, x, y):
        with Path("fits").open("a") as file:
            file.write(".")
        if Path("fits").stat().st_size == int(Path("stop at").read_text()):
            raise KeyboardInterrupt
        return super().fit(x, y)
"""


def write_table(rows, offset=0):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(900, 12))).add_prefix("x")
    x.assign(y=x.sum(axis=1) + rng.normal(size=900) > offset)[:rows].to_csv("t.csv", index=False)


@pytest.mark.slow
def test_from_a_pilot_through_a_plan_to_the_check(command):
    asked = [*ESTIMATE, "--model", "linear", "--model", "knn", "--goal", 0.2, "--cost-per-row", 3]
    write_table(200)
    pilot = json.loads(command(*asked, "--max-cost", 3000, "--forecast", 777, "--json").out)
    alone = load("capacity-report").metric().plan(0.2, 3, 3000)
    steps = pd.DataFrame(pilot["plan"]["steps"])
    np.testing.assert_allclose(steps.drop(columns="chance"), alone.steps.drop(columns="chance"))
    assert (steps["chance"] <= alone.steps["chance"]).all()  # it was the luckier of two
    assert pilot["plan"]["model"] == pilot["decision"]["model"] == "linear"
    assert pilot["plan"]["next_rows"] == 200 + pilot["decision"]["rows"]
    assert [one["n"] for one in pilot["results"][0]["metric"]["forecast"]] == [777]
    write_table(900)
    out = command(*asked, "--details").out
    assert "linear: The forecast from 200 rows held" in out and "Plan for linear" in out
    assert out.count("held out") == 1 and "With your 900 rows" in out
    earlier = load("capacity-report/earlier/200-rows", "knn").metric()
    assert earlier.curve.to_dict("records") == pilot["results"][1]["metric"]["curve"]


@pytest.mark.slow
@pytest.mark.parametrize(("offset", "known"), [(0, "accuracy"), (4, "AUC")])
def test_a_loss_stands_beside_a_metric_that_people_know(command, offset, known):
    write_table(300, offset)
    run = command(*ESTIMATE, "--model", "linear", "--cost-per-row", 2, "--json")
    verdict = json.loads(run.out)["verdict"]
    assert verdict.startswith(f"Buy 300 more rows (cost: 600): that should raise the {known} from")
    assert "nats" not in verdict


@pytest.mark.slow
@pytest.mark.parametrize("has_report", [False, True])
def test_ctrl_c_keeps_the_first_answer_and_any_whole_report(command, has_report):
    write_table(200)
    before = has_report and command(*ESTIMATE, "--model", "linear", "--json").out
    Path("stops.py").write_text(STOPPING)
    Path("stop at").write_text("30")
    run = command(*ESTIMATE, "--model", "stops.py:Stops")
    assert run.status == 130 and "With your 200 rows" in run.out
    folder = Path("capacity-report", "unfinished" * has_report)
    assert "only a first, rough answer" in (folder / "report.html").read_text()
    assert load(folder).record.diagnosis.replicates == 1
    assert not has_report or Path("capacity-report/result.json").read_text() == before


@pytest.mark.slow
def test_a_long_run_mentions_the_budget_once(command, monkeypatch):
    write_table(200)
    assert "--budget" not in command(*ESTIMATE, "--model", "knn").err
    monkeypatch.setattr(pace, "_PACE_SECONDS", 0)
    monkeypatch.setattr(pace, "_LONG_SECONDS", 0)
    assert command(*ESTIMATE, "--model", "linear").err.count("--budget") == 1


@pytest.mark.parametrize("bad", [("--max-cost", 5), ("--cost-per-row", -1), ("--forecast", 0)])
def test_bad_prices_and_sizes_are_refused_before_any_training(command, bad):
    write_table(200)
    assert command(*ESTIMATE, *bad).status == 2 and not Path("capacity-report").exists()


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
@pytest.mark.slow
def test_fit_reads_the_intervals_of_our_own_curve(command, metric):
    write_table(300)
    command(*ESTIMATE, "--model", "linear", "--model", "knn")
    run = command("fit", "capacity-report/curve.csv", "--metric", metric, "--json")
    for entry in json.loads(run.out)["results"]:
        top, saved = entry["metric"]["curve"][-1], load("capacity-report", entry["model"])
        value, low, high = saved.metric(metric).measured
        assert top["value"] == pytest.approx(value)
        assert value - top["low"] == pytest.approx(max(value - low, high - value), rel=1e-3)


@pytest.mark.parametrize(
    "ends", ["low,high", "CI lower,CI upper", "acc_lo,acc_hi", "lower95,upper95"]
)
@pytest.mark.parametrize("scale", [1, 100])
def test_fit_reads_an_interval_as_its_standard_error(command, ends, scale):
    points = {100: 0.7, 200: 0.78, 400: 0.83, 800: 0.86}
    lines = [
        f"{n},{scale * v:g},{scale * (v - 0.0196):g},{scale * (v + 0.0196):g}"
        for n, v in points.items()
    ]
    Path("c.csv").write_text("\n".join([f"n,acc,{ends}", *lines]))
    found = json.loads(command("fit", "c.csv", "--goal", 0.9, "--cost-per-row", 2, "--json").out)
    assert found["results"][0]["metric"]["curve"][-1]["high"] == pytest.approx(0.8796, abs=1e-4)
    assert found["plan"]["steps"][2]["cost"] == 1600
    Path("c.csv").write_text("\n".join([f"n,acc,{ends}", *lines, "900,0.5,0.6,0.7"]))
    assert "not between" in command("fit", "c.csv").err
