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

from learning_capacity import estimate_capacity
from learning_capacity.data.dataset import load_prepared
from learning_capacity.data.prepare import prepare
from learning_capacity.files import read_json
from learning_capacity.learners.build import learner_from_spec
from learning_capacity.protocols import Halving
from learning_capacity.rounds import Plan, measure_in_rounds
from learning_capacity.settings.load import load_settings
from learning_capacity.workflow import fingerprints, run_analysis
from learning_capacity.workflow.chunks import build_protocol, chunk_cells, even_shares
from learning_capacity.workflow.jobs import plain
from learning_capacity.workflow.plan import plan
from learning_capacity.workflow.study import Study
from learning_capacity.workflow.train_cells import train_cells

PRINTED = {"sizes": [40, 80, 160], "bootstraps": 2, "seeds": 2}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(**experiment):
        own = {"experiments": {"mine": {"dataset": "wine", "learner": "knn"} | experiment}}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(own))
        return Study(load_settings(tmp_path / "mine.yaml"))

    return build


def cells_of(job):
    return chunk_cells(build_protocol(job.spec["protocol"], 178, 178).cells(), job.spec["chunk"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(100, 60_000), st.integers(1, 12), st.integers(1, 16))
def test_shares_hold_every_cell_once_and_none_is_twice_its_due(rows, replicates, parts):
    cells = Halving(rows, replicates=replicates).cells()
    shares = even_shares(cells, parts)
    assert sorted(cell for share in shares for cell in share) == sorted(cells)
    due = max(sum(cell.n for cell in cells) / parts, max(cell.n for cell in cells))
    assert max(sum(cell.n for cell in share) for share in shares) <= 2 * due


def test_one_cell_per_job_gives_a_job_for_each_size_bootstrap_fold_and_seed(study):
    jobs = study(protocols="paper", paper=PRINTED | {"cells_per_job": 1}).training_behind(["mine"])
    (whole,) = study(protocols="paper", paper=PRINTED).training_behind(["mine"])
    assert len(jobs) == 3 * 2 * 5 * 2
    assert [cells_of(job) for job in jobs] == [[cell] for cell in cells_of(whole)]


def test_a_subset_keeps_the_papers_ratio_of_size_to_rows():
    spec = {"name": "paper", "seed": 0, "folds": 5, "bootstraps": 1, "seeds": 1}
    spec |= {"sizes": [1000, 10_000, 50_000], "shrink_on_subset": True}
    cells = build_protocol(spec, 20_000, 100_000).cells()
    assert sorted({cell.nominal_n for cell in cells}) == [200, 2000, 10_000]


def test_the_plan_counts_what_the_store_holds(study, tmp_path):
    fewer, more = (study(halving={"replicates": count}) for count in (2, 3))
    (before,) = plan(fewer, [])
    assert before.models > 0 == before.stored

    (job,), manifest = fewer.training_behind(["mine"]), fewer.manifest("wine")
    prepare(plain(fewer.settings.datasets["wine"]), tmp_path, False, manifest)
    train_cells(job.spec, str(manifest), str(fewer.receipt(job)), str(fewer.store), "cpu", "1")
    (done,), (extended,) = plan(fewer, []), plan(more, [])
    assert done.stored == extended.stored == before.models == extended.models * 2 / 3
    assert done.seconds < extended.seconds


def test_a_finished_analysis_is_kept_until_its_data_or_settings_change(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    computed = []

    def compute(job, data, *_):
        computed.append((job["seed"], len(data)))
        return pd.DataFrame({"run": [len(computed)]})

    def run(name, seed):
        manifest = tmp_path / "data" / "manifest.json"
        spec = {"source": "bundled", "name": name, "image": None, "parity": False}
        prepare(spec, tmp_path, False, manifest)
        job = dict.fromkeys(["kind", "settings", "learner", "learner_label", "data_label", "code"])
        job |= {"seed": seed, "checkpoint": str(tmp_path / "kept" / "one.pt")}
        table, about = str(tmp_path / "one.csv.gz"), str(tmp_path / "one.json")
        run_analysis.run_analysis(job, table, about, "cpu", str(manifest))
        assert read_json(about)["environment"]["device"]
        return pd.read_csv(table)["run"].item()

    monkeypatch.setattr(run_analysis, "_compute", compute)
    assert [run("wine", 0), run("wine", 0), run("wine", 1), run("iris", 0)] == [1, 1, 2, 3]
    assert computed == [(0, 178), (1, 178), (0, 150)]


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
    learner = learner_from_spec({"kind": "model", "model": "skewed:build"}, data)
    (found,) = measure_in_rounds(learner, data, Plan(replicates=2), n_jobs=1)
    expected = estimate_capacity(GaussianNB(priors=[0.85, 0.15]), table[["x"]], y, replicates=2)
    assert found.measurement.energy[-1] == pytest.approx(expected.curve["energy"].iloc[-1])


def test_an_analysis_depends_on_all_the_code_that_it_imports_and_on_no_plot():
    used = {
        path.relative_to(fingerprints.PACKAGE).as_posix()
        for path in fingerprints._with_own_imports(fingerprints.PACKAGE / "dynamics/run.py")
    }
    assert {"estimate/halving.py", "protocols.py", "dynamics/network.py"} <= used
    assert [name for name in used if name.startswith("plots/") or "figures" in name] == []
