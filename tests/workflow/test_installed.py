"""The package as pip installs it, away from the checkout. Its dependencies are the test run's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from learning_capacity.files import read_json

ROOT = Path(__file__).parents[2]
STUDY = "experiments: {mine: {dataset: wine, learner: knn, halving: {replicates: 2}}}"


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("src", "rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *step)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_run_works_in_an_empty_folder(repository, tmp_path, origin):
    source, commit = f"git+{repository.as_uri()}", call("git", "-C", repository, "rev-parse", "@")
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, repository)
        (source,), commit = tmp_path.glob("*.whl"), ""
    site, folder = tmp_path / "site", tmp_path / "work"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index"]
    call(*pip, "--no-build-isolation", "--target", site, source)

    folder.mkdir()
    (folder / "mine.yaml").write_text(STUDY)
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from learning_capacity.workflow.config.load import workflow_folder as f; print(f())"
    assert Path(call(sys.executable, "-c", where, **options)).is_relative_to(site)
    call(site / "bin" / "learning-capacity", "run", "--config", "mine.yaml", **options)
    provenance = read_json(folder / "results/quick/experiments/mine.provenance.json")
    assert provenance["drawn_with"]["commit"] == commit
    assert (folder / "results/quick/experiments/mine.png").exists()
