"""Training on a node that has no network, Snakemake, pydantic or lmfit, and bringing it back."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from faults.runs import UNTIL_LOSSES, run_to_end, store_files, stored_cells, write_study

from learning_capacity.errors import InputError
from learning_capacity.files import read_json
from learning_capacity.origin import current_commit
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.pack import pack

# Python runs this as it starts. It allows what torch and scikit-learn need, and nothing else of
# ours: the package itself must come from the folder.
BARE_NODE = """
import socket, sys

absent = '''snakemake pydantic pydantic_core lmfit matplotlib yaml typer rich psutil jinja2 PIL
    torchvision curvlinops chardet clevercsv openpyxl'''
sys.modules.update(dict.fromkeys(absent.split()))
sys.path = [path for path in sys.path if not path.endswith("/src")]


def refuse(*arguments):
    raise OSError("this node has no network")


socket.socket.connect = refuse
"""
SGLD = {"dataset": "t", "learner": "net", "chains": 2, "smallest": 40, "largest": 80}
SGLD |= {"size_count": 2, "epochs": 1, "samples": 1}


@pytest.mark.slow
def test_a_bare_node_trains_everything_and_the_run_at_home_trains_nothing(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    sgld = dict.fromkeys(["lenet", "allcnn", "wide-resnet"]) | {"fc": SGLD}
    # The machine at home has no GPU, so it would fail if it had to train a network.
    settings = {"sgld": sgld, "targets": ["mine", "figure9"], "device": "cuda", "record": "record"}
    home = write_study(tmp_path / "home", ["net", "knn"], **settings)
    command = [sys.executable, "-m", "learning_capacity", "pack", "job", "--config", "mine.yaml"]
    assert "Packed 3 job(s)" in subprocess.check_output(command, cwd=home, text=True)

    node = tmp_path / "a node"
    job = shutil.move(home / "job", node / "job")
    (node / "sitecustomize.py").write_text(BARE_NODE)
    variables = {"PYTHON": sys.executable, "PYTHONPATH": str(node), "DEVICE": "cpu", "THREADS": "1"}
    subprocess.run(["sh", "job/train.sh"], cwd=node, env=os.environ | variables, check=True)

    shutil.copytree(job / "results", home / "results")
    monkeypatch.chdir(home)
    still_to_train = pack(Study(load_config(Path("mine.yaml"))), ["mine"], tmp_path / "again")
    assert still_to_train == []
    run_to_end(home, *UNTIL_LOSSES, "run_analysis")
    assert len(store_files(home)) == len(store_files(job))
    cells = pd.read_csv(home / "record/numbers/mine/cells.csv.gz")
    assert len(cells) == len(stored_cells(job)) > 0
    assert len(pd.read_csv(home / "record/numbers/sgld/fc.csv.gz")) == 4
    (origin,) = read_json(home / "record/numbers/sgld/fc.json")["origins"]
    assert origin["commit"] == current_commit()


@pytest.mark.parametrize("shares", [{"jobs": 3}, {"cells_per_job": 2}])
def test_a_curve_is_one_job_so_that_its_networks_train_as_one_stack(tmp_path, monkeypatch, shares):
    monkeypatch.chdir(tmp_path)
    paper = {"sizes": [50, 100, 200], "bootstraps": 1, "seeds": 1} | shares
    mine = {"dataset": "digits", "learner": "fc-1-10", "protocols": ["paper"], "paper": paper}
    Path("mine.yaml").write_text(json.dumps({"experiments": {"mine": mine}}))
    study = Study(load_config(Path("mine.yaml")))
    assert len(study.due_jobs(["mine"])) >= 3

    (job,) = pack(study, ["mine"], tmp_path / "job")
    (share,) = read_json(tmp_path / "job/jobs" / f"{job.name}.json")["arguments"]["shares"]
    assert (share["selector"], share["protocol"]["sizes"]) == ("1of1", [50, 100, 200])


def test_a_folder_that_holds_something_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="is not empty"):
        pack(Study(load_config()), [], tmp_path)


def test_the_cifar10_config_trains_in_bfloat16():
    config = load_config(Path(__file__).parents[2] / "docs/cifar10.yaml", "cpu")
    kinds = [config.learner(name, "cifar10") for name in config.experiments["cifar10"].learner]
    kinds += [config.learner(entry.learner) for entry in config.memorisation.values()]
    assert {kind.precision for kind in kinds} == {"bfloat16"}
