"""The commands of the README and the tutorial, run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def commands(page):
    return re.findall(r"^learning-capacity (.*)", page, re.M)


def run(command):
    words = [sys.executable, "-m", "learning_capacity", *shlex.split(command)]
    return " ".join(subprocess.check_output(words, encoding="utf-8").split())


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def test_the_readme_shows_the_first_step_of_the_tutorial():
    (output,) = re.findall(r"```text\n.*?```", README, re.S)
    assert commands(README) == commands(TUTORIAL)[:1]
    assert output in TUTORIAL


def test_the_python_of_the_readme_decides_to_buy():
    (code,) = re.findall(r"```python\n(.*?)```", README, re.S)
    exec(code, variables := {})
    assert variables["report"].decision.action == "buy"


@pytest.mark.slow
def test_the_tutorial_ends_in_the_decisions_that_it_shows():
    pilot, later, with_a_value, two_models = map(run, commands(TUTORIAL))
    first_headline, second_headline = re.findall(r"^Buy \d.*", TUTORIAL, re.M)
    assert first_headline in pilot
    assert second_headline in later
    assert "The forecast from 300 rows held" in later
    assert "Don't buy more rows" in with_a_value
    assert "knn" in two_models
