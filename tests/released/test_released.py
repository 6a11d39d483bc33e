"""What a release stored is still found, and still gives the same answers."""

import copy
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from released import pinned
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier

from learning_capacity import estimate_capacity
from learning_capacity.data.dataset import Dataset
from learning_capacity.report.folder import FILES, check_folder
from learning_capacity.store.folder import read_located

FIXTURES = Path(__file__).parents[1] / "fixtures"
RESULTS = {n: json.loads((FIXTURES / f"released-{n}/results.json").read_text()) for n in (1, 2, 3)}
JUDGED = re.compile(
    r"low|high|gain|\.forecast.*(value|energy)|\.present\.value|\.goal|\.plan"
    r"|\.(advice|verdict|finding|threshold|regime)$"
)


@pytest.fixture(params=RESULTS)
def release(request):
    return request.param


@pytest.fixture
def folder(tmp_path, release):
    return Path(shutil.copytree(FIXTURES / f"released-{release}", tmp_path / "released"))


def stored(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.parquet")}


def assert_holds(found, recorded, place=""):
    """`found` may have gained keys. What is measured stays, and what is judged from it may not."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(recorded, list):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    elif JUDGED.search(place):
        assert type(found) is type(recorded), place
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-4, abs=1e-8, nan_ok=True), place
    else:
        assert found == recorded, place


@pytest.mark.parametrize(
    ("release", "name"),
    [(n, name) for n in RESULTS for name in pinned.MODELS if name in RESULTS[n]],
)
def test_a_model_finds_its_cells_and_has_its_curve(folder, release, name):
    recorded, before = copy.deepcopy(RESULTS[release][name]), stored(folder)
    if (release, name) == (1, "own function"):  # its C was on a log scale, by too small an error
        del recorded["curve"]["capacity"]
    if (release, name) == (2, "weights"):  # each fold's weights counted as if they had the same sum
        recorded = {"curve": {"n": recorded["curve"]["n"]}}
    for _ in range(2):  # the second time, it has inherited them
        assert_holds(pinned.run_in_python(name, folder / "store"), recorded)
        assert stored(folder) == before


@pytest.mark.slow
def test_the_command_finds_its_cells_and_prints_the_same_json(folder, release):
    before = stored(folder)
    assert_holds(pinned.run_command(folder), RESULTS[release]["command"])
    assert stored(folder) == before


def test_every_stored_cell_is_read_as_it_was_written(folder):
    for file in folder.rglob("*.parquet"):
        written = pd.read_parquet(file).set_index("key")
        data = Dataset(None, np.arange(60) % 3, 3)
        read = dict(read_located(dict.fromkeys(written.index, file), data))
        assert list(read) == list(written.index)
        for key, outcome in read.items():
            np.testing.assert_array_equal(outcome.score, written["score"][key])
            assert outcome.origin.hardware == written["hardware"][key]
            assert outcome.origin.commit == written.get("commit", {}).get(key, "")


@pytest.mark.parametrize(
    "model",
    [
        Ridge(2.0),
        FixedThresholdClassifier(
            LogisticRegression(class_weight={"yes": 2, "no": 1}), threshold=0.8
        ),
    ],
)
def test_another_model_inherits_nothing(folder, model):
    y = pinned.QUANTITY if isinstance(model, Ridge) else pinned.LABEL
    groups = np.arange(60) // 3 if isinstance(model, Ridge) else None
    found, fresh = (
        estimate_capacity(model, pinned.X, y, groups=groups, replicates=2, n_jobs=1, cache=cache)
        for cache in (folder / "store", None)
    )
    assert found.scores.equals(fresh.scores)


def test_a_format_1_store_inside_the_commands_is_found(tmp_path):
    shutil.copytree(FIXTURES / "released-1/store", tmp_path / "0123456789abcdef")
    before = stored(tmp_path)
    pinned.run_in_python("forest", tmp_path)
    assert stored(tmp_path) == before


@pytest.mark.parametrize("release", [2])
def test_a_released_report_is_known_for_ours(folder):
    check_folder(folder / "report", FILES)
    assert len({path.name for path in (folder / "report").glob("*.*")} & set(FILES)) == 7
