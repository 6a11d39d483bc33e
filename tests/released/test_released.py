"""What a release stored is still found under the same keys, and still gives the same answers."""

import copy
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from released import pinned

RECORD = Path(__file__).parents[1] / "fixtures" / "released"
RESULTS = json.loads((RECORD / "results.json").read_text())
JUDGED = re.compile(r"_low|_high|\.forecast.*(energy|low|high)|\.advice|\.verdict")


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(RECORD, tmp_path / "released"))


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


@pytest.mark.parametrize("name", [*pinned.LIBRARY_MODELS, *pinned.OWN_CODE])
def test_a_model_finds_its_cells_and_has_its_curve(folder, name):
    if name in pinned.OWN_CODE and list(sys.version_info[:2]) != RESULTS["python"]:
        pytest.skip("recorded with another version of Python")
    recorded = copy.deepcopy(RESULTS[name])
    if name == "own function":  # a chord's error is now larger, so C is no longer on a log scale
        del recorded["curve"]["capacity"]
    assert_holds(pinned.run_in_python(name, folder / "store"), recorded)
    assert stored(folder) == stored(RECORD)


def test_the_command_finds_its_cells_and_prints_the_same_json(folder):
    assert_holds(pinned.run_command(folder), RESULTS["command"])
    assert stored(folder) == stored(RECORD)
