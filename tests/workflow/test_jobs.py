"""How cells are packed into jobs, and what `plan` says of them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB
from support import kind_of, prepare

from learning_capacity import estimate_capacity
from learning_capacity.data.dataset import load_prepared
from learning_capacity.estimate.energy import Aggregate
from learning_capacity.files import read_json
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving
from learning_capacity.protocols.paper import Paper
from learning_capacity.store.source_files import PACKAGE, Source, imported_sources
from learning_capacity.studies.analyses import Trajectories
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.shares import cells_of, even_shares
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.plan import plan
from learning_capacity.workflow.steps.run_analysis import run_analysis
from learning_capacity.workflow.steps.train_cells import train_cells

PRINTED = {"sizes": [40, 80, 160], "bootstraps": 2, "seeds": 2}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(**experiment):
        own = {"experiments": {"mine": {"dataset": "wine", "learner": "knn"} | experiment}}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(own))
        return Study(load_config(tmp_path / "mine.yaml"))

    return build


def trained_by(job):
    return cells_of(job.share, job.protocol.on(178).cells)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(100, 60_000), st.integers(1, 12), st.integers(1, 16))
def test_shares_hold_every_cell_once_and_none_is_twice_its_due(rows, replicates, parts):
    cells = Halving(replicates=replicates).on(rows).cells
    shares = even_shares(cells, parts)
    assert sorted(cell for share in shares for cell in share) == sorted(cells)
    due = max(sum(cell.n for cell in cells) / parts, max(cell.n for cell in cells))
    assert max(sum(cell.n for cell in share) for share in shares) <= 2 * due


def test_one_cell_per_job_gives_a_job_for_each_size_bootstrap_fold_and_seed(study):
    jobs = study(protocols="paper", paper=PRINTED | {"cells_per_job": 1}).training_behind(["mine"])
    (whole,) = study(protocols="paper", paper=PRINTED).training_behind(["mine"])
    assert len(jobs) == 3 * 2 * 5 * 2
    assert [trained_by(job) for job in jobs] == [[cell] for cell in trained_by(whole)]
    for job, cell in zip(jobs, trained_by(whole), strict=True):
        assert job.name.endswith(
            f"/n{cell.nominal_n}-bootstrap{cell.bootstrap}-fold{cell.fold}-seed{cell.seed}"
        )


def test_a_subset_keeps_the_papers_ratio_of_size_to_rows():
    protocol = Paper(sizes=[1000, 10_000, 50_000], bootstraps=1, seeds=1, shrink_on_subset=True)
    cells = protocol.on(20_000, whole_rows=100_000).cells
    assert sorted({cell.nominal_n for cell in cells}) == [200, 2000, 10_000]


def test_the_plan_counts_what_the_store_holds(study, tmp_path):
    fewer, more = (study(halving={"replicates": count}) for count in (2, 3))
    (before,) = plan(fewer, [])
    assert before.models > 0 == before.stored

    (job,), manifest = fewer.training_behind(["mine"]), tmp_path / "wine" / "manifest.json"
    prepare(fewer.settings.datasets["wine"].plain(), tmp_path, False, manifest)
    train_cells(
        manifest, job.learner, job.protocol, job.share, 0, fewer.store, fewer.output(job), "cpu", 1
    )
    (done,), (extended,) = plan(fewer, []), plan(more, [])
    assert done.stored == extended.stored == before.models == extended.models * 2 / 3
    assert done.seconds < extended.seconds


def test_a_finished_analysis_is_kept_until_its_data_or_settings_change(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    computed = []

    def compute(_, seed, data, **__):
        computed.append((seed, len(data)))
        return pd.DataFrame({"run": [len(computed)], "status": "ok"})

    def run(name, seed):
        manifest = tmp_path / "data" / "manifest.json"
        spec = {"source": "bundled", "name": name, "image": None, "parity": False}
        prepare(spec, tmp_path, False, manifest)
        table, about, kept = (tmp_path / name for name in ("one.csv.gz", "one.json", "kept"))
        run_analysis(
            manifest, None, Trajectories(), None, seed, "", tmp_path, kept, table, about, "cpu"
        )
        assert read_json(about)["origins"][0]["hardware"]
        return pd.read_csv(table)["run"].item()

    monkeypatch.setattr(Trajectories, "run", compute)
    assert [run("wine", 0), run("wine", 0), run("wine", 1), run("iris", 0)] == [1, 1, 2, 3]
    assert computed == [(0, 178), (1, 178), (0, 150)]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_an_analysis_records_the_precision_of_its_network(precision, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(Trajectories, "run", lambda *_, **__: pd.DataFrame({"status": ["ok"]}))
    network = kind_of({"kind": "allcnn", "precision": precision})
    table, about, kept = (tmp_path / name for name in ("one.csv.gz", "one.json", "kept"))
    run_analysis(None, None, Trajectories(), network, 0, "", tmp_path, kept, table, about, "cpu")
    assert read_json(about)["origins"][0]["precision"] == precision


def test_a_model_that_names_classes_gives_what_the_python_interface_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rng = np.random.default_rng(0)
    y = np.r_[10, rng.choice([2, 10], 199, p=[0.85, 0.15])]
    table = pd.DataFrame({"x": rng.normal(y / 8), "y": y})
    table.to_csv("rows.csv", index=False)
    Path("skewed.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nbuild = GaussianNB(priors=[0.85, 0.15])"
    )
    spec = {"source": "table", "path": "rows.csv", "target": "y", "groups": None, "drop": []}
    prepare(spec | {"task": None}, tmp_path, False, tmp_path / "manifest.json")
    data = load_prepared(tmp_path / "manifest.json")
    learner = kind_of({"kind": "model", "model": "skewed:build"}).learner(data)
    halving = Halving(replicates=2)
    found = Aggregate(halving, data, Cells(learner, data).obtain(halving.on(len(data)).splits(), 1))
    expected = estimate_capacity(GaussianNB(priors=[0.85, 0.15]), table[["x"]], y, replicates=2)
    assert found.measurement.energy[-1] == pytest.approx(expected.curve["energy"].iloc[-1])


def test_an_analysis_depends_on_all_the_code_that_it_imports_and_on_no_plot():
    used = {
        path.relative_to(PACKAGE).as_posix()
        for path in imported_sources(
            Source((PACKAGE / "studies/dynamics/link.py",), PACKAGE.parent)
        )
    }
    assert {"protocols/chords.py", "protocols/halving.py", "studies/dynamics/network.py"} <= used
    assert [name for name in used if name.startswith("plots/") or "figures" in name] == []
