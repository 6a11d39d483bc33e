"""The committed figures follow from the committed numbers, with no training and no data."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from learning_capacity.studies.outputs import TARGETS
from learning_capacity.workflow.draw_output import redraw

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
        "README.md"
    }


@pytest.mark.parametrize("name", sorted(path.name for path in FIGURES.glob("*.csv")))
def test_the_plotted_numbers_are_the_committed_ones(redrawn, name):
    found, committed = pd.read_csv(redrawn / name), pd.read_csv(FIGURES / name)
    pd.testing.assert_frame_equal(found, committed, rtol=1e-4)


def test_the_gallery_shows_every_picture_and_the_folder_is_small():
    gallery = (FIGURES / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in FIGURES.glob("*.png") if f"({path.name})" not in gallery] == []
    assert sum(path.stat().st_size for path in FIGURES.rglob("*")) < 20e6
