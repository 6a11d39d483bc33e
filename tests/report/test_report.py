"""The written report, with names and labels that a spreadsheet, a browser or TeX would obey."""

import os
import resource
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from learning_capacity import estimate_capacity, fit_curve
from learning_capacity.advice.description import describe_curve
from learning_capacity.cli.terminal import Terminal
from learning_capacity.errors import InputError
from learning_capacity.learners.scikit.named import build_model
from learning_capacity.report.figures import plot_capacity
from learning_capacity.report.folder import (
    CURVE_FILES,
    FILES,
    SEGMENT_FILES,
    check_folder,
    write_folder,
)
from learning_capacity.report.public import Report
from learning_capacity.report.text_tables import interval
from learning_capacity.tables.user_table import load_table

NAMES = {"=1+1": "linear", "<b>$x_$[/red]": "knn"}
SCRIPT = "<script>document.title=1</script>"
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.normal(size=150)
    labels = np.where(x + rng.normal(size=150) > 0, "<b>", "=1+1")
    path = tmp_path_factory.mktemp("input") / "R&D.csv"
    pd.DataFrame({"$x_$": x, SCRIPT: range(150), "y": labels}).to_csv(path, index=False)
    table = load_table(path, "y")
    X, y = table.features, table.target
    results = {
        name: estimate_capacity(
            build_model(kind, X, table.task), X, y, replicates=2, n_jobs=1, name=name
        )
        for name, kind in NAMES.items()
    }
    return Report(
        source=path.name, summary=table.summary, warnings=[SCRIPT], results=results, guards=[SCRIPT]
    )


@pytest.fixture(scope="module")
def folder(report, tmp_path_factory):
    return write_folder(report, tmp_path_factory.mktemp("report")).parent


def test_csv_holds_the_exact_numbers_and_no_formula(report, folder):
    curve = pd.read_csv(folder / "curve.csv", converters={"energy": float, "accuracy": float})
    assert list(curve["energy"]) == [u for r in report.results.values() for u in r.curve["energy"]]
    assert list(curve["accuracy"]) == [
        a for r in report.results.values() for a in r.metric("accuracy").curve["value"]
    ]
    for name in ["curve.csv", "cells.csv", "comparison.csv"]:
        assert pd.read_csv(folder / name).iloc[0, 0] == "'=1+1"


def test_regressions_are_plotted_on_one_scale():
    x = np.random.default_rng(0).normal(size=(120, 2))
    results = [
        estimate_capacity(LinearRegression(), x[:, :1], x @ [1, noise], replicates=2, n_jobs=1)
        for noise in (1, 3)
    ]
    lines = (
        plot_capacity(Report(source="x", summary=[], warnings=[], results=dict(enumerate(results))))
        .axes[0]
        .lines
    )
    ends = [line.get_ydata()[-1] for line in lines if line.get_label() == "LinearRegression"]
    assert ends == pytest.approx([0.5, 0.5 * 3**2])


def test_the_terminal_prints_names_as_they_are(report, capsys):
    Terminal(json=False, details=True).show_report(report)
    assert "\n<b>$x_$[/red] (" in capsys.readouterr().out


def test_a_new_report_leaves_nothing_of_the_old_one(folder, tmp_path):
    again = shutil.copytree(folder, tmp_path / "again")
    assert {path.name for path in again.glob("[!.]*")} == set(CURVE_FILES) - set(SEGMENT_FILES)
    (again / "notes.txt").write_text("mine")
    result = fit_curve([100, 200, 400, 800], [0.7, 0.6, 0.55, 0.53], 0.001)
    result.save(again)
    kept = {"result.json", "report.html", "capacity.png", "curve.csv", "notes.txt"}
    kept |= {"saved.json", "decision.png", "earlier"}  # the first report had fewer rows
    assert {path.name for path in again.glob("[!.]*")} == kept


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("has_list", [True, False], ids=["with its checksums", "without"])
@pytest.mark.parametrize("name", FILES)
def test_a_users_own_file_is_neither_overwritten_nor_deleted(folder, tmp_path, name, has_list):
    again = shutil.copytree(folder, tmp_path / "again")
    (again / name).write_text("mine")
    if not has_list:
        (again / ".learning-capacity.json").unlink()
    before, result = contents(again), fit_curve([100, 200, 400, 800], [0.7, 0.6, 0.55, 0.53], 0.001)
    written = ("result.json", "saved.json", "report.html", "decision.png", "capacity.png")
    if name not in (*written, "curve.csv"):
        result.save(again)
        assert (again / name).read_text() == "mine"
    else:
        with pytest.raises(InputError, match="not part of an earlier report"):
            result.save(again)
        assert contents(again) == before


@pytest.mark.parametrize("has_list", [True, False], ids=["with its checksums", "without"])
def test_a_report_that_was_edited_is_the_users(folder, tmp_path, has_list):
    again = shutil.copytree(folder, tmp_path / "again")
    with (again / "curve.csv").open("a") as file:
        file.write("my note")
    if not has_list:
        (again / ".learning-capacity.json").unlink()
        os.utime(again / "curve.csv", (later := time.time() + 60, later))
    with pytest.raises(InputError, match="has been edited"):
        check_folder(again, FILES)


def test_a_full_disk_leaves_the_earlier_report_whole(folder, tmp_path):
    again = shutil.copytree(folder, tmp_path / "again")
    before, result = contents(again), fit_curve([100, 200, 400, 800], [0.7, 0.6, 0.55, 0.53], 0.001)
    size = result.save(tmp_path / "other").stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for most in (20_000, size - 1):  # the picture fails, and then only the page
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
        try:
            with pytest.raises(InputError, match="Free some space"):
                result.save(again)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(again) == before


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.5, 0.4512, 0.55), "0.500 [0.451, 0.550]"),
        ((1037.2, 809.4, np.inf), "1,037 [809, inf]"),
        ((0.30125, 0.30123, 0.30127), "0.301250 [0.301230, 0.301270]"),
        ((99.97, -3, 200), "100 [-3.00, 200]"),
    ],
)
def test_rounding_keeps_the_ends_apart(numbers, text):
    assert interval(*numbers) == text


@pytest.mark.slow
@pytest.mark.parametrize("width", [1100, 375])
def test_the_page_in_a_browser(report, folder, tmp_path, width):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    alone = tmp_path / "alone.html"
    shutil.copy(folder / "report.html", alone)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": width, "height": 800})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(alone.as_uri())

        assert (requests, complaints) == ([alone.as_uri()], [])
        assert page.title() == "Learning capacity: R&D.csv"
        assert page.locator("script, b").count() == 0
        assert SCRIPT in page.inner_text("#warnings") and SCRIPT in page.inner_text("#guards")
        assert "'<b>'" in page.inner_text("#input")
        assert page.locator("img:visible").count() == 1
        assert page.inner_text("h1") == report.decision.headline
        for word in ("nats", "chord", "sigmoid", "votes"):
            assert word not in page.inner_text("main")
        page.click("summary")
        assert page.locator("details caption").all_inner_texts() == list(NAMES)
        assert page.locator("#advice p").all_inner_texts() == [
            describe_curve(result.metric()) for result in report.results.values()
        ]
        top = report.first.curve.iloc[-1]
        assert f"{top.energy:.3f} [" in page.locator("details table").first.inner_text()
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 999)") == [True] * 3
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
