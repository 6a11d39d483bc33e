"""With --log, a run shows a short summary, and keeps the rest in a file."""

import json
import subprocess
import sys

import pytest
import yaml

pytestmark = pytest.mark.slow
BROKEN = "def build():\n    raise RuntimeError('no model today')\n"


def run(folder, **config):
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "learning_capacity", "run", "--config", "mine.yaml"]
    return subprocess.run(
        [*command, "--log", "logs/run.log"], cwd=folder, capture_output=True, text=True
    )


def test_the_log_goes_to_its_file_and_the_settings_reach_the_numbers(tmp_path):
    mine = {"dataset": "wine", "learner": "knn", "halving": {"replicates": 3}}
    mine |= {"probability_floor": False, "calibration": True, "threshold": 5.0}
    done = run(tmp_path, experiments={"mine": mine})
    assert (done.returncode, done.stdout) == (0, "")
    shown = [line for line in done.stderr.splitlines() if "% done" not in line]
    assert shown == [
        "The outputs are in results/quick.",
        "The log, with 0 warning(s), is in logs/run.log.",
    ]
    assert "rule fit_capacity" in (tmp_path / "logs/run.log").read_text()
    (energy,), (fits,) = (
        json.loads((tmp_path / f"results/quick/numbers/mine/{name}.json").read_text())
        for name in ("energy", "fits")
    )
    assert list(energy["other_losses"]) == ["calibrated", "floored"]
    assert "Your threshold is a gain of 5" in fits["advice"]


def test_a_failure_is_shown_in_spite_of_the_log(tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN)
    learners = {"own": {"kind": "model", "model": "broken:build"}}
    done = run(
        tmp_path, learners=learners, experiments={"mine": {"dataset": "wine", "learner": "own"}}
    )
    assert done.returncode
    assert "no model today" in done.stderr
    assert len(done.stderr.splitlines()) < 12
