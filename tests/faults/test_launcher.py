"""What `learning-capacity run` passes on to Snakemake, and what it refuses."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from faults.runs import run_to_end, write_study
from matplotlib.image import imsave

from learning_capacity.errors import InputError
from learning_capacity.studies.outputs import OUTPUTS
from learning_capacity.workflow.launch.launcher import launch


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_study(tmp_path, ["knn"])


@pytest.mark.parametrize(
    ("profile", "passed_on", "message"),
    [
        ("slrum", [], "no profile 'slrum'. Did you mean 'slurm'"),
        (".", [], "Snakemake refuses its arguments or its profile"),
        ("slurm", [], "Give slurm.cpu_partition"),
        ("slurm", ["--config", "slurm={cpu_partition: a}", "device=cuda"], "needs GPU nodes"),
        ("slurm", ["--config", "slurm={cpu_partition: a}"], "sinfo is not installed"),
        (None, ["--bogus"], "unrecognized arguments: --bogus"),
        (None, ["--config", "seed"], "takes KEY=VALUE"),
        (None, ["--config", "sead=1"], "unknown key 'sead'. Did you mean 'seed'"),
        (None, ["--configfile", "absent.yaml"], "Cannot read absent.yaml"),
        (None, ["--directory", "mine.yaml"], "Cannot work in mine.yaml"),
        (None, ["--sdm", "conda"], "needs conda"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(
    folder, monkeypatch, profile, passed_on, message
):
    usual = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n: None if n in ("sinfo", "conda") else usual(n))
    monkeypatch.delenv("CONDA_EXE", raising=False)
    with pytest.raises(InputError, match=message):
        launch(
            [],
            config_file=folder / "mine.yaml",
            config_keys={},
            profile=profile,
            snakemake_arguments=passed_on,
        )
    assert [path.name for path in folder.iterdir()] == ["mine.yaml"]


@pytest.mark.slow
def test_a_newer_store_is_refused_in_one_line(folder):
    (folder / "results/store").mkdir(parents=True)
    (folder / "results/store/format-4").touch()
    (said,) = run_to_end(folder, status=2).splitlines()
    assert said.startswith("Error: results/store has store format 4")


@pytest.mark.slow
def test_arguments_reach_snakemake_and_only_the_targets_data_is_prepared(folder):
    said = run_to_end(folder, "figure7", "-n", "--cores", "12", "--config", "results_dir=elsewhere")
    prepared = set(re.findall(r"output: elsewhere/quick/data/(\S+)/manifest", said))
    assert prepared == {"breast-cancer", "digits"}
    assert set(re.findall(r"threads: (\d+)", said)) == {"6"}  # the 12 cores, shared by two jobs
    assert not (folder / "elsewhere").exists()


@pytest.mark.slow
def test_a_profile_can_be_a_folder(folder):
    (folder / "site").mkdir()
    (folder / "site/config.yaml").write_text("rulegraph: dot\n")
    command = [sys.executable, "-m", "learning_capacity", "run", "--config", "mine.yaml"]
    graph = subprocess.check_output([*command, "--profile", "site"], text=True)
    assert graph.startswith("digraph") and "draw_experiment" in graph


@pytest.mark.slow
def test_the_report_gives_every_figure_its_own_caption(folder):
    write_study(folder, ["knn"], targets=["paper", "dynamics", "mine"])
    outputs = {name: output for name, output in OUTPUTS.items() if not output.is_document}
    names = [name + output.suffixes[0] for name, output in outputs.items()]
    imsave("blank.png", [[0]])
    for path in (folder / "results/quick" / name for name in [*names, "experiments/mine.png"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("blank.png" if path.suffix == ".png" else "mine.yaml", path)

    run_to_end(folder, "--report", "report.html")
    page = (folder / "report.html").read_text()
    shown = json.JSONDecoder().raw_decode(page, re.search(r"var results = (?={)", page).end())[0]
    captions = {
        entry["name"].partition(".")[0]: " ".join(re.sub("<.*?>", "", entry["caption"]).split())
        for entry in shown.values()
    }
    assert "the experiment mine," in captions.pop("mine")
    assert captions == {name: output.caption for name, output in outputs.items()}
