"""The package as pip installs it, away from the checkout. Its dependencies are the test run's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from learning_capacity.files import read_json

pytestmark = pytest.mark.slow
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


def install(source, site):
    """Install into a folder, and return the environment in which Python imports from there."""
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    call(*pip, "--no-build-isolation", "--target", site, source)
    return os.environ | {"PYTHONPATH": str(site)}


def test_run_works_in_an_empty_folder(repository, tmp_path):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "mine.yaml").write_text(STUDY)
    options = {"cwd": folder, "env": install(wheel, site)}
    where = "from learning_capacity.workflow.config.load import workflow_folder as f; print(f())"
    assert Path(call(sys.executable, "-c", where, **options)).is_relative_to(site)
    call(site / "bin" / "learning-capacity", "run", "--config", "mine.yaml", **options)
    provenance = read_json(folder / "results/quick/experiments/mine.provenance.json")
    assert provenance["drawn_with"]["commit"] == ""
    assert (folder / "results/quick/experiments/mine.png").exists()


def test_an_install_from_git_knows_its_commit(repository, tmp_path):
    variables = install(f"git+{repository.as_uri()}", tmp_path)
    script = "from learning_capacity.origin import origin_here; print(origin_here().commit)"
    commit = call(sys.executable, "-c", script, cwd=tmp_path, env=variables)
    assert commit == call("git", "-C", repository, "rev-parse", "@")
