"""`fit --size`, and `fit` on runs whose model grows with the data."""

import json
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

SIZES = {"70M": 7e7, "160M": 1.6e8, "410M": 4.1e8, "1.4B": 1.4e9}
TOKENS = {"1B": 1e9, "4B": 4e9, "16B": 1.6e10}


def loss(size, n, floor=1.69):
    return floor + 406.4 / size**0.34 + 410.7 / n**0.28


def runs(floor=1.69):
    rows = [(s, n, loss(SIZES[s], TOKENS[n], floor)) for s, n in product(SIZES, TOKENS)]
    return pd.DataFrame(rows, columns=["params", "tokens", "val_loss"])


def fitted(command, table, *options):
    table.to_csv("runs.csv", index=False)
    run = command("fit", "runs.csv", "--size", "params", "--form", "additive", "--json", *options)
    assert run.status == 0, run.err
    return json.loads(run.out)


def floors(report):
    return {law["name"]: law["parameters"][0]["value"] for law in report["laws"]}


def test_sizes_with_suffixes_give_the_law_a_plan_and_the_files(command):
    options = ["--max-cost", 500, "--cost-per-flop", 1e-18, "--out", "law", "--forecast", 1e11]
    report = fitted(command, runs(), *options)
    (law,) = report["laws"]
    values = [parameter["value"] for parameter in law["parameters"]]
    assert values == pytest.approx([1.69, 406.4, 410.7, 0.34, 0.28], rel=1e-3)
    assert law["forecast"][-1]["value"] == pytest.approx(loss(1.4e9, 1e11), rel=1e-4)
    assert law["plan"]["cost"] == pytest.approx(500)
    assert json.loads(Path("law/result.json").read_text()) == report
    assert Path("law/plan.png").exists()
    assert len(pd.read_csv("law/capacities.csv")) == len(SIZES)

    fitted(command, runs(), "--out", "law")
    assert Path("law/law.png").exists()
    assert not Path("law/plan.png").exists()


def test_each_corpus_gets_a_law(command):
    both = pd.concat([runs().assign(corpus="web"), runs(floor=1.2).assign(corpus="code")])
    assert floors(fitted(command, both)) == pytest.approx({"web": 1.69, "code": 1.2}, rel=1e-3)


def test_only_the_last_epoch_of_a_run_counts(command):
    log = pd.concat([runs(floor=2.5).assign(epoch=1), runs().assign(epoch=2)])
    assert floors(fitted(command, log)) == pytest.approx({"runs": 1.69}, rel=1e-3)


def test_a_setting_that_differs_between_runs_is_named(command):
    sweep = pd.concat([runs().assign(lr=0.001), runs(floor=1.7).assign(lr=0.01)])
    assert "differ in 'lr'" in fitted(command, sweep)["warnings"][0]


def ladder(column):
    sizes = [1e7 * 2**step for step in range(6)]
    table = {column: sizes, "tokens": [20 * size for size in sizes]}
    return pd.DataFrame(table).astype(int).assign(loss=[loss(size, 20 * size) for size in sizes])


def test_a_model_that_grows_with_the_data_is_not_ignored(command):
    ladder("n_params").to_csv("runs.csv", index=False)
    run = command("fit", "runs.csv")
    assert run.status == 2
    assert "Pass --size n_params" in run.err
    assert (
        "cannot tell model size from data" in command("fit", "runs.csv", "--size", "n_params").err
    )


@pytest.mark.parametrize(("column", "is_named"), [("channels", True), ("seconds", False)])
def test_any_other_column_that_grows_is_named(command, column, is_named):
    ladder(column).to_csv("runs.csv", index=False)
    run = command("fit", "runs.csv")
    assert run.status == 0
    assert (f"{column!r} grows with the data" in run.err) == is_named


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cost-per-flop", 1], "--cost-per-flop needs --size"),
        (["--size", "params", "--goal", 2.5], "needs --cost-per-flop"),
        (["--size", "params", "--threshold", 0.1], "does not go with --size"),
        (["--size", "parms"], "Did you mean 'params'"),
    ],
)
def test_options_that_do_not_fit_are_refused(command, options, message):
    runs().to_csv("runs.csv", index=False)
    run = command("fit", "runs.csv", *options)
    assert run.status == 2
    assert message in run.err
