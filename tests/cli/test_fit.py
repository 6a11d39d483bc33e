import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SIZES = 125 * 2 ** np.arange(8)


def write_curve(loss, **options):
    frame = pd.DataFrame({"n": SIZES, "loss": loss, "stderr": 1e-5})
    frame.to_csv("curve.csv", index=False, **options)


def test_a_known_law_gives_its_capacity_and_forecast(command):
    write_curve(0.3 + 20 / SIZES)
    run = command("fit", "curve.csv", "--forecast", "5e4", "--forecast", 20000, "--json")
    answer = json.loads(run.out, parse_constant=pytest.fail)
    assert list(answer) == ["results", "warnings", "verdict", "decision"]
    (result,) = answer["results"]
    assert result["regime"] == "flat"
    assert [point["capacity"] for point in result["curve"]] == pytest.approx([20] * 8)
    assert [ahead["n"] for ahead in result["forecast"]] == [50000, 20000]
    assert all(f["low"] < 0.3 + 20 / f["n"] < f["high"] for f in result["forecast"])
    assert [path.name for path in Path().iterdir()] == ["curve.csv"]


def test_another_saving_gives_the_same_result(command):
    write_curve(0.3 + 2 / SIZES**0.4)
    clean = command("fit", "curve.csv", "--json")
    write_curve(0.3 + 2 / SIZES**0.4, sep=";", decimal=",", encoding="utf-8-sig")
    assert command("fit", "curve.csv", "--json").out == clean.out != ""


@pytest.mark.parametrize(
    "loss",
    [0.5 + 0 * SIZES, 0.1 * np.log(SIZES), 2 / SIZES**0.3],
    ids=["flat", "rising", "never saturating"],
)
def test_no_plateau_is_invented_and_no_interval_is_empty(command, loss):
    write_curve(loss)
    assert "not identified" in command("fit", "curve.csv", "--details").out
    (result,) = json.loads(command("fit", "curve.csv", "--json").out)["results"]
    assert all(point["capacity_low"] < point["capacity_high"] for point in result["curve"])
    assert all(ahead["low"] < ahead["high"] for ahead in result["forecast"])


def test_unsorted_repeated_and_blank_points_are_named(command):
    Path("curve.csv").write_text("n,loss\n400,0.5\n100,0.7\n200,\n800,0.45\n400,0.52\n")
    run = command("fit", "curve.csv", "--json")
    answer = json.loads(run.out)
    assert [point["energy"] for point in answer["results"][0]["curve"]] == [0.7, 0.51, 0.45]
    assert "blank" in answer["warnings"][0]
    assert all(run.err.count(warning) == 1 for warning in answer["warnings"])


def test_an_error_rate_falls_with_more_data(command):
    pd.DataFrame({"n": SIZES, "test_error": 0.05 + 2 / SIZES**0.5}).to_csv("c.csv", index=False)
    (result,) = json.loads(command("fit", "c.csv", "--json").out)["results"]
    assert (result["metric"]["name"], result["finding"]) == ("error_rate", "more data pays")


def test_the_encoding_can_be_given_and_is_named(command):
    frame = pd.DataFrame({"próbki ł": SIZES, "loss": 0.3 + 20 / SIZES})
    frame.to_csv("c.csv", index=False, encoding="cp1250")
    run = command("fit", "c.csv", "--n", "próbki ł", "--encoding", "cp1250")
    assert run.status == 0 and "Windows-1250 text" in run.out + run.err


def test_out_writes_a_report(command):
    write_curve(0.3 + 20 / SIZES)
    assert "report.html" in command("fit", "curve.csv", "--out", "here").out
    assert list(pd.read_csv("here/curve.csv")["energy"]) == pytest.approx(0.3 + 20 / SIZES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--forecast", "0"], "positive"),
        (["--forecast", "nan"], "positive"),
        (["--out", "."], "would overwrite curve.csv"),
        (["--out", "curve.csv"], "Cannot write to the folder"),
    ],
)
def test_bad_options_exit_with_status_2(command, options, message):
    write_curve(0.3 + 20 / SIZES)
    before = Path("curve.csv").read_bytes()
    run = command("fit", "curve.csv", "--json", *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert Path("curve.csv").read_bytes() == before
