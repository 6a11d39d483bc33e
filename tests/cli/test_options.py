"""Metrics, goals, time order and users' own code, through the commands and the config."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from faults.runs import run_to_end, store_files

MEAN_OF_RECENT = """
import csv, sys
train, test, out = (open(name, mode) for name, mode in zip(sys.argv[1:], "rrw"))
rows = [(float(row["sales"]), float(row["sample_weight"])) for row in csv.DictReader(train)]
mean = sum(y * w for y, w in rows) / sum(w for _, w in rows)
out.write(f"{mean}\\n" * (len(test.readlines()) - 1))
"""


@pytest.fixture
def shop(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=300), "x": rng.normal(size=300)}
    )
    table["sales"] = np.arange(300) / 30 + table["x"] / 2 + rng.normal(size=300) / 3
    table["trust"] = rng.integers(1, 4, 300)
    table["good"] = np.where(table["x"] + rng.normal(size=300) > 0, "yes", "no")
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "shop.csv", index=False)
    (tmp_path / "fit.py").write_text(MEAN_OF_RECENT)
    return f"'{sys.executable}' -S fit.py {{train}} {{test}} {{out}}"


def test_a_goal_is_answered_in_the_metric_and_the_report_opens_with_one_verdict(command, shop):
    options = ["--metric", "roc_auc", "--goal", "0.99", "--model", "linear", "--model", "knn"]
    run = command("estimate", "shop.csv", "--target", "good", "--replicates", 3, *options, "--json")
    content = json.loads(run.out)
    linear = content["results"][0]
    assert linear["advice"] == content["verdict"] == content["decision"]["text"]
    assert [chance["n"] for chance in linear["metric"]["goal"]["chances"]] == [600, 1200, 3000]
    assert linear["metric"]["goal"]["rows"] is None
    assert content["verdict"].startswith("Don't buy more rows: even 16 times the data")
    assert (
        "With your 300 rows, the best model, linear, has an AUC of about 0.8" in content["verdict"]
    )
    page = Path("capacity-report/report.html").read_text(encoding="utf-8")
    assert page.index('id="verdict"') < page.index("held-out AUC") < page.index("held-out loss U")
    assert {"difference", "roc_auc_difference"} < {*pd.read_csv("capacity-report/comparison.csv")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "auc"], "roc_auc"),
        (["--metric", "accuracy", "--goal", "92"], "not a percentage"),
        (["--metric", "rmse"], "is for regression"),
        (["--pos-label", "yse"], "Did you mean 'yes'"),
        (["--budget", "soon"], "90s, 10m or 2h"),
        (["--command", "fit.R {train}"], "lacks {test} and {out}"),
        (["--command", "nowhere {train} {test} {out}"], "no program 'nowhere'"),
    ],
)
def test_bad_options(command, shop, options, message):
    run = command("estimate", "shop.csv", "--target", "good", *options)
    assert run.status == 2 and message in run.err


@pytest.mark.slow
def test_a_command_in_time_order_gives_the_same_in_the_config_and_shares_its_cells(
    command, shop, tmp_path
):
    asked = ["--order", "day", "--weight", "trust", "--metric", "mae", "--command", shop]
    run = command("estimate", "shop.csv", "--target", "sales", *asked, "--out", "results", "--json")
    (result,) = json.loads(run.out)["results"]
    assert result["advice"].startswith("Older data hurts")

    table = {
        "source": "table",
        "path": "shop.csv",
        "target": "sales",
        "order": "day",
        "weight": "trust",
    }
    config = {
        "datasets": {"shop": table},
        "learners": {"own": {"kind": "command", "command": shop}},
        "experiments": {"mine": {"dataset": "shop", "learner": "own", "metric": "mae"}},
    }
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    stored = store_files(tmp_path)
    run_to_end(tmp_path)
    assert store_files(tmp_path) == stored != []
    summary = Path("results/quick/experiments/mine.md").read_text(encoding="utf-8")
    assert result["advice"].replace(result["model"], "the model") in summary


def test_fit_takes_several_curves_of_scores(command):
    n = 100 * 2 ** np.arange(6)
    curves = {"small": 0.8 - 1 / n, "large": 0.95 - 2 / n**0.5}
    rows = [(name, *point) for name, own in curves.items() for point in zip(n, own, strict=True)]
    pd.DataFrame(rows, columns=["which", "labels", "hits"]).to_csv("c.csv", index=False)
    columns = ["--n", "labels", "--value", "hits", "--by", "which", "--metric", "accuracy"]
    content = json.loads(
        command("fit", "c.csv", *columns, "--goal", 0.925, "--json", "--out", "o").out
    )
    small, large = (result["metric"]["goal"]["rows"] for result in content["results"])
    assert small is None and large == pytest.approx(6400, rel=0.1)
    assert (content["decision"]["action"], content["decision"]["model"]) == ("buy", "large")
    assert {path.name for path in Path("o").glob("*.png")} == {"decision.png", "scores.png"}
    assert "the best model, large," in command("fit", "c.csv", *columns).out
