"""How cells are packed into jobs, and what `plan` says of them."""

import importlib
import shutil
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
from learning_capacity.data.dataset import Dataset, load_prepared
from learning_capacity.estimate.evaluation import Evaluation
from learning_capacity.files import read_json
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving
from learning_capacity.protocols.paper import Paper
from learning_capacity.store.folder import Store
from learning_capacity.store.typed_json import as_plain, typed
from learning_capacity.studies.analyses import Trajectories
from learning_capacity.workflow import calls, code_digest
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.shares import even_shares, select_cells
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.plan import plan
from learning_capacity.workflow.steps.run_analysis import run_analysis
from learning_capacity.workflow.steps.train_cells import ShareToTrain, train_cells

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
    (share,) = job.shares
    return select_cells(share.selector, share.protocol.on(178).cells)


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


def test_cheap_curves_share_a_job_and_costly_ones_do_not(study):
    def curves_per_job(**experiment):
        return [len(job.shares) for job in study(**experiment).training_behind(["mine"])]

    both = {"protocols": ["paper", "halving"], "paper": PRINTED}
    assert curves_per_job(learner=["knn", "fc-1-10", "fc-2-10"], **both) == [2, 4]
    assert curves_per_job(dataset=["wine", "digits"], **both) == [2, 2]
    assert curves_per_job(**both, halving={"jobs": 1}) == [1, 1]
    assert curves_per_job(dataset="higgs", learner=["knn", "forest"]) == [1, 1]


def test_a_subset_keeps_the_papers_ratio_of_size_to_rows():
    protocol = Paper(sizes=[1000, 10_000, 50_000], bootstraps=1, seeds=1, shrink_on_subset=True)
    cells = protocol.on(20_000, whole_rows=100_000).cells
    assert sorted({cell.nominal_n for cell in cells}) == [200, 2000, 10_000]


def test_the_plan_counts_what_the_store_holds(study, tmp_path):
    fewer, more = (study(halving={"replicates": count}) for count in (2, 3))
    (before,) = plan(fewer, [])
    assert before.models > 0 == before.stored

    (job,) = fewer.training_behind(["mine"])
    prepare(fewer.settings.datasets["wine"].plain(), tmp_path, False, fewer.manifest("wine"))
    arguments = calls.train_cells(fewer, job).arguments
    shares = typed(list[ShareToTrain], as_plain(arguments["shares"]))
    train_cells(**arguments | {"shares": shares}, device="cpu", threads=1)
    (done,), (extended,) = plan(fewer, []), plan(more, [])
    assert done.stored == extended.stored == before.models == extended.models * 2 / 3
    assert done.seconds < extended.seconds


def analyse(folder, manifest=None, learner=None, seed=0):
    return run_analysis(
        name="dynamics/trajectories",
        settings=Trajectories(),
        learner=learner,
        source=None,
        manifest=manifest,
        seed=seed,
        revision="",
        store=folder,
        checkpoints=folder / "kept",
        folder=folder,
        device="cpu",
    )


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
        shutil.rmtree(tmp_path / "numbers", ignore_errors=True)  # as Snakemake does
        about, table = analyse(tmp_path, manifest=manifest, seed=seed)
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
    about, _ = analyse(tmp_path, learner=network)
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
    found = Evaluation(
        halving, data, Cells(learner, data).obtain(halving.on(len(data)).splits(), 1)
    )
    expected = estimate_capacity(GaussianNB(priors=[0.85, 0.15]), table[["x"]], y, replicates=2)
    assert found.loss.levels[-1] == pytest.approx(expected.curve["energy"].iloc[-1])


FROM_FITTING = {"aggregate_energy", "fit_capacity", "draw_output"}
FROM_TRAINING = {"check_study", "train_cells", *FROM_FITTING}
STEPS = {"prepare_data", "run_analysis", *FROM_TRAINING}


@pytest.mark.parametrize(
    ("file", "steps"),
    [
        ("cli/workflow.py", set()),
        ("workflow/steps/fit_capacity.py", {"fit_capacity"}),
        ("studies/reproduction/document.html", {"draw_output"}),
        ("estimate/forecast/networks.npz", FROM_FITTING),
        ("learners/networks/run.py", FROM_TRAINING),
        ("data/images.py", STEPS),
        ("new_part/new.py", STEPS),
    ],
)
def test_an_edit_reruns_the_steps_that_can_use_the_file(tmp_path, monkeypatch, file, steps):
    def digests():
        return {step: code_digest.code_digest.__wrapped__(step) for step in STEPS}

    for name in [file, *(f"workflow/steps/{step}.py" for step in STEPS)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(code_digest, "PACKAGE", tmp_path)
    before = digests()
    (tmp_path / file).write_text("EDITED = True")
    assert {step for step, digest in digests().items() if digest != before[step]} == steps


KIND = """
import os
from sklearn.linear_model import Ridge
from learning_capacity.learners.kind import LearnerKind
from learning_capacity.learners.user_model import learner_for_task


class Mine(LearnerKind):
    kind: str = "mine"

    def build(self, data, device):
        return learner_for_task(Ridge({} * float(os.environ["PENALTY"])), "regression")
"""


def test_a_kind_without_a_revision_follows_its_file_and_is_rechecked(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    data = Dataset(rng.normal(size=(100, 2)), rng.normal(size=100), 0)
    splits = Halving(replicates=1).on(100).splits()
    monkeypatch.syspath_prepend(tmp_path)

    def stored(module, source):
        (tmp_path / f"{module}.py").write_text(source)
        importlib.invalidate_caches()
        kind = importlib.import_module(module).Mine()
        cells = Cells(kind.learner(data), data, Store(tmp_path / "store"))
        count = len(cells.confirm(splits, 1))
        cells.obtain(splits, 1)
        return count

    monkeypatch.setenv("PENALTY", "1")
    assert stored("kind_first", KIND.format(1)) == 0
    assert stored("kind_documented", '"""Words."""' + KIND.format(1)) == len(splits)
    assert stored("kind_edited", KIND.format(2)) == 0
    monkeypatch.setenv("PENALTY", "100")
    assert stored("kind_changed_unseen", KIND.format(1)) == 0
