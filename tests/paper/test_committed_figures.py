"""The committed figures follow from the committed numbers, with no training and no data."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from learning_capacity.estimate.laws import sigmoid
from learning_capacity.files import read_json
from learning_capacity.studies.numbers import Numbers
from learning_capacity.studies.outputs import PAPER, TARGETS
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.steps.draw_output import redraw

FIGURES = Path(__file__).parents[2] / "figures"


@pytest.fixture(scope="module")
def redrawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    shutil.copytree(FIGURES / "numbers", folder / "numbers")
    for path in FIGURES.glob("*.provenance.json"):
        shutil.copy(path, folder)
    assert set(redraw(folder)) == set(TARGETS)
    return folder


def test_every_file_is_drawn_again(redrawn):
    assert {p.name for p in redrawn.iterdir()} == {p.name for p in FIGURES.iterdir()} - {
        "README.md",
        "record.json",
        "unfinished",
    }


@pytest.mark.parametrize("name", sorted(path.name for path in FIGURES.glob("*.csv")))
def test_the_plotted_numbers_are_the_committed_ones(redrawn, name):
    found, committed = pd.read_csv(redrawn / name), pd.read_csv(FIGURES / name)
    pd.testing.assert_frame_equal(found, committed, rtol=1e-4)


def test_the_document_is_whole_and_needs_no_other_file(redrawn):
    page = (redrawn / "reproduction.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="([^"]{1,40})', page)
    assert sum(link.startswith("data:image/") for link in links) == len(list(FIGURES.glob("*.png")))
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)}
    assert {link for link in links if not link.startswith("data:")} <= anchors
    claims = pd.read_csv(redrawn / "claims.csv")
    assert page.count('class="claim"') == len(claims)
    assert f"What reproduces: {(claims['verdict'] == 'holds').sum()} claims<" in page

    def words(text):
        return re.sub(r'src="[^"]*"', "", text)

    assert words(page) == words((FIGURES / "reproduction.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name, output in PAPER.items() if not output.is_table])
def test_no_panel_is_empty(name):
    drawn = read_json(FIGURES / f"{name}.provenance.json")
    numbers = Numbers(FIGURES / "numbers", drawn["scale"], drawn["experiments"], drawn["analyses"])
    assert all(axes.has_data() for axes in PAPER[name].draw(numbers)[0].axes)


def test_no_label_is_cut_off_by_the_edge_of_a_picture(redrawn):
    def touches_the_edge(path):
        with Image.open(path) as image:
            grey = np.asarray(image.convert("L"))
        return min(grey[[0, -1]].min(), grey[:, [0, -1]].min()) < 250

    assert [path.name for path in redrawn.glob("*.png") if touches_the_edge(path)] == []


def test_the_record_is_current():
    study = Study(load_config(scale="cpu", record=str(FIGURES)))
    assert {due.name: study.why_due(due) for due in study.due_results(["all"])} == {}


def test_models_that_serve_both_splits_have_one_row_in_table_1():
    table = pd.read_csv(FIGURES / "table1.csv")
    assert not table.duplicated(["model", "data", "recipe", "N", "energy"]).any()


def test_the_gallery_shows_every_picture_and_the_folder_is_small():
    gallery = (FIGURES / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in FIGURES.glob("*.png") if f"({path.name})" not in gallery] == []
    finished = [path for path in FIGURES.rglob("*") if "unfinished" not in path.parts]
    assert sum(path.stat().st_size for path in finished) < 25e6


def test_one_network_and_recipe_has_no_two_intervals_that_exclude_each_other():
    same = ["dataset", "learner", "recipe", "split", "estimator", "N"]
    readings = pd.read_csv(FIGURES / "readings.csv").groupby(same)
    assert readings.size().max() > 1
    assert (readings["capacity_low"].max() <= readings["capacity_high"].min()).all()


def test_wider_limits_on_the_sigmoid_hardly_move_c(monkeypatch):
    monkeypatch.setattr(sigmoid, "STEEPNESS", (0.005, 80))
    monkeypatch.setattr(sigmoid, "LOGIT", (-250, 600))
    drawn = read_json(FIGURES / "table1.provenance.json")
    curves = Numbers(FIGURES / "numbers", "cpu", drawn["experiments"], []).all_curves
    bounded = [curve for curve in curves if curve.as_printed and curve.sigmoid.bound]
    assert bounded
    for curve in (curve for curve in bounded if not curve.is_borrowed):
        n, energy = curve.measurement.n.astype(float), curve.measurement.levels
        *shape, _ = sigmoid.fit_sigmoid(n, energy, weighted=False).parameters.values()
        wider = curve.stretch * sigmoid.sigmoid_capacity(n[-1], *shape)
        assert wider == pytest.approx(curve.at(curve.top, "capacity").value, rel=0.02)
