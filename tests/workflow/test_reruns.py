"""What a change trains again, through the real launcher."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from faults.runs import UNTIL_LOSSES, run_to_end, store_files, stored_cells

from learning_capacity.files import read_json

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
IRIS = {"iris": {"source": "bundled", "name": "iris"}}
FACTORY = """
from sklearn.linear_model import LogisticRegression


def build():
    return LogisticRegression(C={})
"""


def configure(folder, **config):
    config = {"download": False, "data_dir": str(folder / "given")} | config
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))


def rules_due(folder):
    lines = run_to_end(folder, "--dry-run").splitlines()
    return {line[5:-1] for line in lines if line.startswith("rule ")}


def newly_trained(folder, *arguments):
    before = len(stored_cells(folder))
    run_to_end(folder, *arguments)
    return len(stored_cells(folder)) - before


def test_a_size_a_replicate_or_a_setting_trains_only_what_is_new(tmp_path):
    def trained(sizes, replicates, trees):
        experiment = {
            "dataset": "wine",
            "learner": ["knn", "forest"],
            "protocols": ["paper", "halving"],
            "paper": {"sizes": sizes, "bootstraps": 1, "seeds": 1},
            "halving": {"replicates": replicates, "min_rows": 30},
        }
        configure(tmp_path, experiments={"mine": experiment}, learners={"forest": {"trees": trees}})
        return newly_trained(tmp_path, *UNTIL_LOSSES)

    per_size, per_replicate = 5, 1 + 2 + 4
    assert trained([40, 80, 160], 1, 2) == 2 * (3 * per_size + per_replicate)
    assert trained([40, 60, 80, 160], 2, 2) == 2 * (per_size + per_replicate)
    assert trained([40, 60, 80, 160], 2, 3) == 4 * per_size + 2 * per_replicate


def test_editing_a_plot_or_a_fit_redraws_and_trains_nothing(tmp_path, monkeypatch):
    checkout, folder = tmp_path / "checkout", tmp_path / "work"
    for name in ("src", "rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, checkout)
    monkeypatch.setenv("PYTHONPATH", str(checkout / "src"), prepend=os.pathsep)
    folder.mkdir()
    mine = {"dataset": "wine", "learner": "knn", "halving": {"replicates": 2}}
    configure(folder, experiments={"mine": mine})
    run_to_end(folder)
    assert "Nothing to be done" in run_to_end(folder)

    for file, steps in [
        ("plots/style.py", {"draw_experiment"}),
        ("estimate/laws/sigmoid.py", {"aggregate_energy", "fit_capacity", "draw_experiment"}),
    ]:
        with (checkout / "src" / "learning_capacity" / file).open("a") as source:
            source.write("EDITED = True\n")
        assert rules_due(folder) == {"all", *steps}

    # An edit to the training code makes its jobs look at the store, where they find every cell.
    with (checkout / "src/learning_capacity/learners/scikit/kinds.py").open("a") as source:
        source.write("EDITED = True\n")
    assert newly_trained(folder, "--until", "train_estimators") == 0

    # Another experiment has the data checked again, which must not hide those edits.
    configure(folder, experiments={"mine": mine, "more": mine | {"dataset": "iris"}}, datasets=IRIS)
    said = run_to_end(folder, "--dry-run")
    assert "output: results/quick/numbers/mine/fits.json" in said
    assert "output: results/quick/receipts/mine" not in said


def test_a_users_table_and_model_run_alone_and_an_edit_retrains_the_model(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "town": rng.choice(["a", "$b_$"], 200)})
    table["left"] = np.where(table["x"] + rng.normal(size=200) > 0, "yes", "no")
    table.to_csv(tmp_path / "my $rows_$.csv", sep=";", decimal=",", index=False)
    (tmp_path / "my_models.py").write_text(FACTORY.format(1))
    learners = {"own": "my_models:build", "named": "knn"}
    configure(
        tmp_path,
        datasets={"rows": {"source": "table", "path": "my $rows_$.csv", "target": "left"}},
        learners={name: {"kind": "model", "model": model} for name, model in learners.items()},
        experiments={
            "mine": {"dataset": "rows", "learner": [*learners], "halving": {"replicates": 2}}
        },
    )
    both, results = newly_trained(tmp_path), tmp_path / "results" / "quick"
    assert [path.name for path in (results / "receipts").iterdir()] == ["mine"]
    assert r"my\_models:build on my \$rows\_\$.csv" in (results / "experiments/mine.md").read_text()

    (tmp_path / "my_models.py").write_text(FACTORY.format(0.1))
    assert newly_trained(tmp_path, *UNTIL_LOSSES) == both / 2


@pytest.fixture
def with_a_table(tmp_path):
    toy = {"source": "openml", "id": 1, "file": "toy", "target": "y", "label": "Toy"}
    quick = {"dataset": ["wine", "toy"], "protocols": "halving", "halving": {"replicates": 2}}
    configure(
        tmp_path,
        datasets={"toy": toy | {"rows": 500, "features": 1, "classes": 2}},
        experiments={"knn": quick, "forests": None},
        targets=["figure6"],
    )
    (tmp_path / "given" / "tables").mkdir(parents=True)
    return tmp_path, tmp_path / "given" / "tables" / "toy.csv"


def test_absent_data_is_a_warning_and_is_picked_up_once_it_is_there(with_a_table):
    folder, file = with_a_table

    def labels():
        return [
            c["data_label"] for c in read_json(folder / "results/quick/numbers/knn/energy.json")
        ]

    said = run_to_end(folder)
    assert "Warning: toy is unavailable" in said and f"{file}.gz" in said
    assert labels() == ["scikit-learn wine", "Toy (unavailable)"]
    assert (folder / "results/quick/figure6.png").exists()

    pd.DataFrame({"x": range(200), "y": [0, 1] * 100}).to_csv(file, index=False)
    run_to_end(folder, *UNTIL_LOSSES)
    assert labels() == ["scikit-learn wine", "Toy (200 of 500 rows)"]


def test_a_users_experiment_fails_if_its_only_dataset_cannot_be_had(tmp_path):
    mine = {"dataset": "rows", "learner": "knn", "halving": {"replicates": 2}}
    rows = {"source": "table", "path": "rows.csv", "target": "y"}
    configure(tmp_path, datasets={"rows": rows}, experiments={"mine": mine})
    x = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"x": x, "y": x > 0}).to_csv(tmp_path / "rows.csv", index=False)
    run_to_end(tmp_path, *UNTIL_LOSSES)
    energy = tmp_path / "results/quick/numbers/mine/energy.json"
    before = energy.read_bytes()

    (tmp_path / "rows.csv").unlink()
    for arguments in [(), ("--config", "record=record")]:
        said = run_to_end(tmp_path, *arguments, status=2)
        assert said.splitlines()[-1] == (
            "Error: The experiment mine has no data. The dataset rows is unavailable. "
            "There is no file rows.csv. Put the table there, or correct `path`."
        )
    assert energy.read_bytes() == before
    assert not (tmp_path / "record/numbers").exists()


def test_a_wrong_file_stops_the_run_before_any_training(with_a_table):
    folder, file = with_a_table
    file.write_text("x,z\n1,2\n")
    said = run_to_end(folder, status=2)
    assert said.splitlines()[-1].startswith(f"Error: {file} is truncated or is not the toy table")
    assert "Traceback" not in said
    assert stored_cells(folder) == []


def test_the_paper_scale_passes_a_dry_run(tmp_path):
    configure(tmp_path, scale="paper")
    said = run_to_end(tmp_path, "--dry-run", "--quiet", "rules")
    outputs = ["table1", *(f"figure{number}" for number in range(1, 11)), "claims", "dynamics"]
    assert all(f"draw_{name} " in said for name in outputs)
    assert not (tmp_path / "results").exists()


def test_a_dry_run_changes_nothing_and_a_job_that_no_controller_saw_is_not_trusted(tmp_path):
    def files():
        return {
            p: (p.stat().st_mtime_ns, p.read_bytes()) for p in results.rglob("*") if p.is_file()
        }

    configure(
        tmp_path,
        experiments={"mine": {"dataset": "wine", "learner": "knn", "halving": {"replicates": 2}}},
    )
    run_to_end(tmp_path, *UNTIL_LOSSES)
    results, energy = tmp_path / "results", tmp_path / "results/quick/numbers/mine/energy.json"
    store_files(tmp_path)[0].write_bytes(b"damaged")
    before, seed_0 = files(), read_json(energy)[0]["measurement"]
    assert "train_estimators" in rules_due(tmp_path)
    assert "train_estimators" in run_to_end(tmp_path, "--dry-run", "--config", "seed=1")
    assert files() == before

    run_to_end(tmp_path, *UNTIL_LOSSES, "--config", "seed=1")
    assert read_json(energy)[0]["measurement"] != seed_0
    shutil.rmtree(tmp_path / ".snakemake")  # as if the jobs had outlived their controller
    run_to_end(tmp_path, *UNTIL_LOSSES)
    assert read_json(energy)[0]["measurement"] == seed_0
