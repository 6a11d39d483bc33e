"""Small studies through real sbatch."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cluster.toy_slurm import toy_cluster, why_unavailable
from faults.runs import (
    UNTIL_LOSSES,
    assert_same_losses,
    run_to_end,
    running,
    stored_cells,
    wait_until,
    write_study,
)
from sklearn.datasets import load_iris

pytestmark = pytest.mark.slow
SITE = {"cpu_partition": "plain", "cpus": 2, "max_minutes": 60}
EAGER = ("--slurm-init-seconds-before-status-checks=5", "--seconds-between-status-checks=5")


@pytest.fixture(scope="module")
def cluster():
    if reason := why_unavailable():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    with toy_cluster() as started:
        yield started


def submitted(run, cluster, folder, count):
    """The folder's jobs, once there are this many."""
    run.reach(lambda: len(cluster.jobs(folder)) >= count, pause=0.3)
    return cluster.jobs(folder)


def request(job):
    return job.partition, job.gpus, job.minutes, job.megabytes


def test_without_gpus_a_cancelled_job_is_retried_with_more_and_the_losses_are_local_ones(
    cluster, tmp_path
):
    pytest.importorskip("torch")
    folder = write_study(tmp_path / "cluster", ["net", "knn"], slurm=SITE)
    local = write_study(tmp_path / "local", ["net", "knn"])
    cluster.let_run(plain=False)
    with running(folder, *EAGER, *UNTIL_LOSSES, cluster=cluster) as run:
        first = {job.rule: job for job in submitted(run, cluster, folder, 2)}
        cluster.call("scancel", first["train_networks"].id)
        # Jobs that are queued must keep to the config as it was when the run began.
        (folder / "mine.yaml").write_text("half: [edited")
        cluster.let_run(plain=True)
        run_to_end(local, *UNTIL_LOSSES)
        run.finish()

    assert sorted((j.rule, j.state, j.cpus, *request(j)) for j in cluster.jobs(folder)) == [
        ("aggregate_energy", "COMPLETED", 1, "plain", "", 20, 3000),
        ("train_estimators", "COMPLETED", 2, "plain", "", 11, 2001),
        ("train_networks", "CANCELLED", 2, "plain", "", 11, 4001),
        ("train_networks", "COMPLETED", 2, "plain", "", 22, 8002),
    ]
    assert_same_losses(folder, local)


@pytest.mark.parametrize("model", ["a100", "a100-80gb"])
def test_only_networks_ask_for_a_gpu_and_fail_at_once_if_it_does_not_work(cluster, tmp_path, model):
    pytest.importorskip("torch")
    site = SITE | {"gpu_partition": "graphics", "gpu_model": model}
    folder = write_study(tmp_path / "cluster", ["net", "knn"], slurm=site)
    cluster.let_run(plain=False, graphics=True)
    with running(folder, *EAGER, cluster=cluster) as run:
        jobs = {job.rule: job for job in submitted(run, cluster, folder, 2)}
    cluster.call("scancel", jobs["train_estimators"].id)
    wait_until(lambda: not any(job.alive for job in cluster.jobs(folder)), pause=0.5)

    assert request(jobs["train_networks"]) == ("graphics", f"{model}:1", 11, 4001)
    assert request(jobs["train_estimators"]) == ("plain", "", 11, 2001)
    assert jobs["train_networks"].id in [j.id for j in cluster.jobs(folder) if j.state == "FAILED"]
    (log,) = (folder / "results/quick/logs/train/mine/t/net").rglob("*.log")
    assert "A GPU was asked for, but PyTorch" in log.read_text()
    assert stored_cells(folder) == []


def test_a_preempted_job_on_a_hidden_partition_is_retried_and_the_run_ends(cluster, tmp_path):
    folder = write_study(tmp_path / "cluster", ["knn"], slurm=SITE | {"cpu_partition": "spare"})
    cluster.let_run(plain=True)
    with running(folder, *EAGER, "--until", "train_estimators", cluster=cluster) as run:
        run.reach(lambda: [j for j in cluster.jobs(folder) if j.state == "RUNNING"], pause=0.2)
        assert cluster.call("squeue", "--noheader") == ""  # hidden indeed
        cluster.call("sbatch", "-pplain", "-c8", "--mem=10", "-D/", "-o/dev/null", "--wrap=true")
        run.finish()
    assert [job.state for job in cluster.jobs(folder)] == ["PREEMPTED", "COMPLETED"]
    assert stored_cells(folder)


def test_a_rerun_after_ctrl_c_or_a_kill_submits_no_job_twice(cluster, tmp_path):
    folder = write_study(tmp_path / "cluster", ["knn"], slurm=SITE)
    cluster.let_run(plain=False)
    with running(folder, *EAGER, cluster=cluster) as run:
        submitted(run, cluster, folder, 1)
        run.signal_all(signal.SIGINT)
        run.wait()

    # Ctrl-C cancels a job unless Snakemake has not yet noted it. Then the next run must wait.
    with running(folder, *EAGER, cluster=cluster) as run:
        run.reach(lambda: "Waiting for 1 job" in run.said() or cluster.jobs(folder)[1:], pause=0.3)
        run.kill()
    (queued,) = (job for job in cluster.jobs(folder) if job.alive)

    with running(folder, *EAGER, "--until", "train_estimators", cluster=cluster) as run:
        run.reach(lambda: f"scancel {queued.id}\n" in run.said())
        cluster.let_run(plain=True)
        run.finish()
    # It finished with no controller, and was not submitted again.
    assert cluster.jobs(folder)[-1] == queued._replace(state="COMPLETED")
    assert stored_cells(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gpu_partition": "graphic"}, "no partition 'graphic'. Did you mean 'graphics'?"),
        ({"max_minutes": 720}, "allows 60 minutes a job"),
    ],
)
def test_site_settings_that_the_cluster_would_refuse(cluster, tmp_path, change, message):
    folder = write_study(tmp_path / "cluster", ["knn"], slurm=SITE | change)
    (said,) = run_to_end(folder, status=2, cluster=cluster).splitlines()
    assert message in said
    assert cluster.jobs(folder) == []


OWN_MODEL = """
import os
from sklearn.linear_model import LogisticRegression

def fit(x, y, x_test, seed):
    with open("trained_in.txt", "a") as file:
        print(os.environ.get("SLURM_JOB_ID", "no job"), file=file)
    return LogisticRegression().fit(x, y).predict_proba(x_test)
"""


def test_estimate_gives_the_numbers_of_a_local_run(cluster, tmp_path):
    table = load_iris(as_frame=True).frame.sample(frac=1, random_state=0)
    table[:100].to_csv(tmp_path / "train.csv", index=False)
    table[100:].to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    profile = shutil.copytree(Path(__file__).parents[2] / "profiles/slurm", tmp_path / "eager")
    with (profile / "config.yaml").open("a") as file:
        file.writelines(f"{option[2:].replace('=', ': ')}\n" for option in EAGER)
    (tmp_path / "site.yaml").write_text(json.dumps({"slurm": SITE}))
    command = [sys.executable, "-m", "learning_capacity", "estimate", "train.csv", "--json"]
    command += ["--target", "target", "--test", "test.csv", "--replicates", "2"]
    command += ["--model", "mine:fit", "--model", "knn", "--metric", "accuracy"]
    command += ["--goal", "0.99", "--cost-per-row", "2"]

    def report_of(command):
        variables = os.environ | cluster.variables
        run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        report = json.loads(run.stdout)
        return report["decision"], [result["metric"] for result in report["results"]]

    cluster.let_run(plain=True)
    remote = report_of([*cluster.prefix, *command, "--profile", "eager", "--config", "site.yaml"])
    assert "no job" not in (tmp_path / "trained_in.txt").read_text()
    assert [job.state for job in cluster.jobs(tmp_path)] == ["COMPLETED"] * 4
    assert remote == report_of([*command, "--out", "local"])
