"""The committed figures follow from the committed numbers, with no training and no data."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from learning_capacity.estimate.laws import sigmoid, sigmoid_search
from learning_capacity.files import read_json, write_json
from learning_capacity.studies.numbers import Numbers
from learning_capacity.studies.outputs import OUTPUTS, TARGETS, TWIN_SUFFIX
from learning_capacity.studies.paper.claims.verdict import WORDS
from learning_capacity.studies.paper.methods import METHODS
from learning_capacity.studies.reproduction.appendix import check_of_the_estimate
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.steps.draw_output import redraw

FIGURES = Path(__file__).parents[2] / "figures"
MOST_WORDS = 3000


def copy_of_the_record(folder, targets=TARGETS):
    """The numbers, and the notes of what to draw from them."""
    shutil.copytree(FIGURES / "numbers", folder / "numbers")
    for target in targets:
        shutil.copy(FIGURES / f"{target}.provenance.json", folder)
    return folder


def numbers_behind(target):
    drawn = read_json(FIGURES / f"{target}.provenance.json")
    return Numbers.read(FIGURES / "numbers", "cpu", drawn["experiments"], drawn["analyses"])


def words_outside_the_folds(page):
    body = page[page.index("<body>") :]
    unfolded = re.sub(r"(?s)</summary>.*?</details>", " ", body)
    return len(html.unescape(re.sub(r"<[^>]*>", " ", unfolded)).split())


@pytest.fixture(scope="module")
def redrawn(tmp_path_factory):
    folder = copy_of_the_record(tmp_path_factory.mktemp("figures"))
    assert set(redraw(folder)) == set(TARGETS)
    return folder


@pytest.mark.slow
def test_every_file_is_drawn_again(redrawn):
    committed = {path.name for path in FIGURES.iterdir()}
    not_drawn = {"README.md", "record.json", "unfinished"}
    assert {path.name for path in redrawn.iterdir()} == committed - not_drawn


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in FIGURES.glob("*.csv")))
def test_the_plotted_numbers_are_the_committed_ones(redrawn, name):
    pd.testing.assert_frame_equal(
        pd.read_csv(redrawn / name), pd.read_csv(FIGURES / name), rtol=1e-4
    )


@pytest.mark.slow
def test_the_page_is_the_committed_one(redrawn):
    def without_pictures(folder):
        page = (folder / "reproduction.html").read_text(encoding="utf-8")
        return re.sub(r'src="[^"]*"', "", page)

    assert without_pictures(redrawn) == without_pictures(FIGURES)


@pytest.mark.slow
def test_no_label_is_cut_off_by_the_edge_of_a_picture(redrawn):
    def touches_the_edge(path):
        with Image.open(path) as image:
            grey = np.asarray(image.convert("L"))
        return min(grey[[0, -1]].min(), grey[:, [0, -1]].min()) < 250

    assert [path.name for path in redrawn.glob("*.png") if touches_the_edge(path)] == []


def test_the_page_is_short_and_whole_and_needs_no_other_file():
    page = (FIGURES / "reproduction.html").read_text(encoding="utf-8")
    assert words_outside_the_folds(page) <= MOST_WORDS
    assert page.index('id="abstract"') < page.index("<img") < page.index("<nav")
    links = re.findall(r'(?:src|href)="([^"]{1,40})', page)
    assert sum(link.startswith("data:image/") for link in links) == len(list(FIGURES.glob("*.png")))
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)}
    assert {link for link in links if not link.startswith("data:")} <= anchors
    assert page.count('<details class="claim">') == len(pd.read_csv(FIGURES / "claims.csv"))


@pytest.mark.parametrize("method", METHODS)
def test_each_claim_has_a_verdict_and_an_undecided_one_says_what_it_lacks(method):
    claims = pd.read_csv(FIGURES / "claims.csv")
    assert set(claims[method]) <= set(WORDS)
    assert claims[f"{method}: lacks"].notna().equals(claims[method] == "undecided")


PANELS = {1: 1, 2: 4, 3: 2, 4: 2, 5: 1, 6: 4, 7: 1, 8: 4, 9: 2, 10: 2}


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["", TWIN_SUFFIX])
@pytest.mark.parametrize("number", PANELS)
def test_a_figure_has_the_papers_panels_and_no_footnote(number, suffix):
    figure, _, _ = OUTPUTS[f"figure{number}{suffix}"].draw(numbers_behind(f"figure{number}"))
    letters = [axes.get_title("left") for axes in figure.axes]
    assert letters == (
        [""] if PANELS[number] == 1 else ["(a)", "(b)", "(c)", "(d)"][: PANELS[number]]
    )
    assert all(axes.has_data() for axes in figure.axes)
    assert figure.texts == []


def test_table_1_has_the_papers_eight_rows():
    assert len(pd.read_csv(FIGURES / "table1.csv")) == 8


def test_the_bars_of_figure_4_part_exactly_where_its_claim_finds_a_fall():
    plotted = pd.read_csv(FIGURES / "figure4.csv").dropna(subset="energy_bar")
    claims = pd.read_csv(FIGURES / "claims.csv").set_index("claim")
    measured = claims.filter(like="Double descent", axis=0)["paper's method: measured"].item()
    margins = [float(margin) for margin in re.findall(r"± ([\d.]+)", measured)]
    half_bars = plotted.groupby("hidden_layers")["energy_bar"].first()
    np.testing.assert_allclose(2 * half_bars, margins, atol=0.0005)


def test_a_chord_that_is_clearly_negative_is_in_view():
    figure, table, _ = OUTPUTS[f"figure3{TWIN_SUFFIX}"].draw(numbers_behind("figure3"))
    lowest = table.loc[table["capacity_high"] < 0, "capacity"].min()
    assert figure.axes[1].get_ylim()[0] < lowest < 0


def test_the_estimate_for_the_papers_protocol_is_near_the_measured_loss():
    table = check_of_the_estimate(numbers_behind("reproduction"))
    estimated = table["Estimated"].str.split(" ± ", expand=True).astype(float)
    measured = table["Measured"].str.split(" ± ", expand=True).astype(float)
    assert table["U at the largest N"].str.contains("CIFAR-10").tolist() == [False] * 3 + [True]
    np.testing.assert_allclose(estimated[0], measured[0], rtol=0.2)
    assert (estimated[1] < estimated[0] / 2).all()


def test_the_record_is_current():
    study = Study(load_config(scale="cpu", record=str(FIGURES)))
    assert {due.name: study.why_due(due) for due in study.due_results(["all"])} == {}


def test_the_gallery_links_every_picture_and_the_folder_is_small():
    gallery = (FIGURES / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in FIGURES.glob("*.png") if f"({path.name})" not in gallery] == []
    finished = [path for path in FIGURES.rglob("*") if "unfinished" not in path.parts]
    assert sum(path.stat().st_size for path in finished) < 25e6


def test_one_network_and_recipe_has_no_two_intervals_that_exclude_each_other():
    same = ["dataset", "learner", "recipe", "split", "estimator", "N"]
    readings = pd.read_csv(FIGURES / "readings.csv").groupby(same)
    assert readings.size().max() > 1
    assert (readings["capacity_low"].max() <= readings["capacity_high"].min()).all()


def test_the_weighted_sigmoid_passes_through_the_losses_and_not_under_them():
    """Weighted least squares with a free floor leaves residuals whose weighted sum is 0."""
    for curve in numbers_behind("table1").all_curves:
        loss = curve.measurement
        fitted = curve.fits.weighted_sigmoid.predict(loss.n)["energy"].to_numpy()
        weights = 1 / np.diag(loss.level_covariance)
        assert np.average(fitted - loss.levels, weights=weights) == pytest.approx(0, abs=1e-3)


def test_wider_limits_on_the_sigmoid_hardly_move_c(monkeypatch):
    monkeypatch.setattr(sigmoid_search, "STEEPNESS_RANGE", (0.005, 80))
    monkeypatch.setattr(sigmoid_search, "LOGIT_RANGE", (-250, 600))
    curves = numbers_behind("table1").all_curves
    bounded = [curve for curve in curves if curve.as_printed and curve.fit.bound]
    assert bounded
    for curve in bounded:
        n = curve.measurement.n.astype(float)
        wider = sigmoid.fit_sigmoid(n, curve.measurement.levels, weighted=False).predict(n[-1])
        capacity = curve.size_per_row * wider["capacity"].item()
        assert capacity == pytest.approx(curve.capacity().value, rel=0.02)


@pytest.mark.slow
def test_fits_from_before_the_weighted_sigmoid_still_draw(tmp_path):
    folder = copy_of_the_record(tmp_path, ["table1", "two_fits", "claims", "reproduction"])
    for path in folder.glob("numbers/*/fits.json"):
        entries = read_json(path)
        for entry in filter(None, entries):
            del entry["weighted_sigmoid"], entry["paper_protocol"]
        write_json(path, entries)
    redraw(folder)
    assert pd.read_csv(folder / "table1.csv")["status"].tolist().count("ok") == 6


def test_table_1_and_figure_2_have_cifar_at_full_size():
    table = pd.read_csv(FIGURES / "table1.csv").query("data == 'CIFAR-10'")
    assert table[["status", "N"]].to_numpy().tolist() == [["estimated", 50_000]] * 2
    plotted = pd.read_csv(FIGURES / "figure2.csv").query("data == 'CIFAR-10'")
    assert set(plotted.groupby(["model", "series"])["N"].max().round()) == {50_000}
    assert "variance between models is borrowed" in (FIGURES / "figure2.md").read_text("utf-8")
