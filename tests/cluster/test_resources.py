"""What jobs would ask of a cluster, and what is taken up from an earlier run. No SLURM needed."""

import asyncio
import os

import pytest

from learning_capacity.workflow.config import resources
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.resources import megabytes, minutes, site_resources
from learning_capacity.workflow.config.shares import select_cells
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch import cluster
from learning_capacity.workflow.launch.isolation import assume_cuda_driver, package_only_folder
from learning_capacity.workflow.launch.slurm_status import StatusQuery

SITE = {"account": "lab", "cpu_partition": "plain", "gpu_partition": "graphics"}


@pytest.fixture(scope="module")
def paper():
    return Study(load_config(scale="paper", slurm=SITE))


def test_time_and_memory_follow_the_cost_and_double_up_to_the_site_limits(paper):
    def asked(kind, name, attempt=1):
        return kind(paper.training[name], paper.settings, attempt)

    small, large = (paper.shares["cifar10/cifar10/allcnn/paper"][at].name for at in (0, -1))
    assert 10 < asked(minutes, small) < asked(minutes, large) <= 720
    assert asked(minutes, small, 3) == 4 * asked(minutes, small)
    assert (asked(minutes, large, 5), asked(megabytes, large, 5)) == (720, 64_000)
    full, limited = (
        asked(megabytes, f"{name}s/higgs/{name}/paper/n50000-0")
        for name in ("forest", "small-forest")
    )
    assert 4 * 50 < full - limited < 4 * 200  # each of 4 workers holds 50 trees at most


def test_an_analysis_without_checkpoints_gets_hours(paper):
    for name in ("dynamics/width", "pac_bayes/fc"):
        assert minutes(paper.analyses[name], paper.settings, 1) >= 120


def test_the_account_goes_with_every_job_and_device_cpu_keeps_off_the_gpus():
    on_cpu = {"slurm_account": "lab", "slurm_partition": "plain"}
    assert site_resources(load_config(slurm=SITE)) == on_cpu
    assert site_resources(load_config(slurm=SITE, device="cpu"), gpu=True) == on_cpu
    assert site_resources(load_config(slurm=SITE), gpu=True) == on_cpu | {
        "slurm_partition": "graphics",
        "gpu": 1,
        "cpus_per_gpu": 4,
    }


def test_a_job_that_stays_preempted_or_is_forgotten_ends_and_a_requeued_one_does_not(
    tmp_path, monkeypatch
):
    from snakemake_executor_plugin_slurm.job_status_query import query_job_status

    query, squeue = StatusQuery(query_job_status), tmp_path / "squeue"
    query.active_jobs = {"0", "1", "2", "3"}
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def poll(*states):
        squeue.write_text(
            "#!/bin/sh\n" + "".join(f"echo '{j}|{s}'\n" for j, s in enumerate(states))
        )
        squeue.chmod(0o755)
        found, _ = asyncio.run(query("squeue", None))
        return [found.get(str(job)) for job in range(4)]

    assert poll("PREEMPTED", "PREEMPTED", "RUNNING") == ["PREEMPTED", "PREEMPTED", "RUNNING", None]
    assert poll("PREEMPTED", "PENDING") == ["CANCELLED", "PENDING", None, "UNKNOWN"]
    assert poll("PREEMPTED", "RUNNING") == ["CANCELLED", "RUNNING", "UNKNOWN", "UNKNOWN"]


def test_partition_limits_are_read_in_all_their_forms():
    limits = {"30:00": 30, "1:00:00": 60, "2-03:04:00": 3064, "infinite": None}
    assert {text: cluster.limit_in_minutes(text) for text in limits} == limits


def test_an_environment_sees_our_package_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (only,) = package_only_folder().iterdir()
    assert only.name == "learning_capacity" and (only / "__init__.py").exists()


@pytest.mark.parametrize(
    ("given", "used"), [({}, "13.0"), ({"CONDA_OVERRIDE_CUDA": "12.9"}, "12.9")]
)
def test_a_login_node_without_a_driver_builds_for_cuda(tmp_path, monkeypatch, given, used):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA-SMI has failed\nexit 9\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), **given})
    assume_cuda_driver()
    assert os.environ["CONDA_OVERRIDE_CUDA"] == used


@pytest.mark.parametrize("gpus", ["gpu", None])
def test_every_training_job_of_the_paper_scale_fits_its_time_limit(gpus):
    site = {"cpu_partition": "cpu", "gpu_partition": gpus}
    study = Study(load_config(scale="paper", slurm=site))
    jobs = study.jobs_behind(["all"]) if gpus else study.training_behind(["all"])
    limits = [resources.minutes(job, study.settings, 1) for job in jobs]
    assert all(
        resources.wall_minutes(j, study.settings) < m for j, m in zip(jobs, limits, strict=True)
    )
    cells = []
    for share in study.shares["cifar10/cifar10/allcnn/paper"]:
        assert select_cells(share.selector, share.protocol.on(50_000).cells) == share.cells
        cells += share.cells
    assert len(cells) == len(set(cells)) == 1400
