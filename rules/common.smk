import re
import shlex
import sys
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from learning_capacity.errors import exit_on_bad_input, plain_warnings
from learning_capacity.settings.load import read_yaml, resolve
from learning_capacity.workflow.captions import caption_file
from learning_capacity.workflow.isolation import assume_cuda_driver, package_only_folder
from learning_capacity.workflow.resources import light_resources, training_resources, wants_gpu
from learning_capacity.workflow.slurm_status import watch_every_end
from learning_capacity.workflow.study import Study, as_argument

HOME = Path(workflow.basedir)

with exit_on_bad_input(), plain_warnings():
    settings = resolve(read_yaml(HOME / "config.yaml"), workflow.config_settings.overwrite_config)
    study = Study(settings)
    if workflow.is_main_process:
        study.remove_stale_files()

# The paths below FOLDER are listed in learning_capacity/workflow/study.py.
FOLDER = study.folder

CUDA = settings.device == "cuda" or wants_gpu(settings)
TRAINING_ENV = f"../envs/train-{'cuda' if CUDA else 'cpu'}.yaml"

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    PYTHON = f"PYTHONPATH={shlex.quote(str(package_only_folder()))} python -s"
    if CUDA:
        assume_cuda_driver()
else:
    PYTHON = shlex.quote(sys.executable)

if workflow.is_main_process:
    watch_every_end()


def untracked(value):
    """A parameter that changes no result. Snakemake never compares one that takes `output`."""
    return lambda wildcards, output: str(value)


def script(name):
    return untracked(f"{PYTHON} {shlex.quote(str(HOME / 'scripts' / name))}")


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


# Snakemake knows its targets and its executor only once it has read the rules.
def asked_targets():
    """The named targets of this run, or `all` where it names files or is one job of a cluster."""
    return sorted(set(workflow.dag_settings.targets) & {"all", *study.targets}) or ["all"]


@cache
def threads_per_job():
    """A share of the cores: one each where there are jobs enough to fill them."""
    if workflow.remote_exec or workflow.non_local_exec:
        return settings.slurm.cpus
    jobs = [*study.training_behind(asked_targets()), *study.analyses_behind(asked_targets())]
    return max(1, (workflow.resource_settings.cores or 1) // max(len(jobs), 1))


def training_threads(wildcards):
    return threads_per_job()


def training_job(wildcards):
    return study.training[wildcards.job]


def analysis_job(wildcards):
    return study.analyses[wildcards.analysis]


def manifest_of(job):
    return [study.manifest(job.dataset)] if job.dataset else []


def check_before(job):
    """Only unfinished jobs wait for the check, so that a new check reruns nothing else.

    ancient() will not do: while its producer is due, Snakemake overlooks all changes below it.
    """
    return [] if study.output(job).exists() else rules.check_study.output


def drawn(stem, suffixes, category, caption):
    """An output's files. The first goes into the report."""
    shown = report(f"{stem}{suffixes[0]}", caption=caption, category=category)
    return [shown, *(f"{stem}{suffix}" for suffix in suffixes[1:])]


wildcard_constraints:
    dataset=one_of(settings.datasets),
    experiment=one_of(settings.experiments),
    analysis=one_of(study.analyses),
