# What all rules share: the config, how a script is run, and when it is run again.
#
# Each rule gets a `Call` from learning_capacity/workflow/calls.py, with its script's arguments.
import re
import shlex
import sys
import uuid
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from learning_capacity.errors import exit_on_bad_input, plain_warnings
from learning_capacity.files import write_bytes
from learning_capacity.store.folder import Store
from learning_capacity.workflow import calls
from learning_capacity.workflow.config.load import resolve
from learning_capacity.workflow.config.resources import (
    light_resources,
    training_resources,
    wants_gpu,
)
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.isolation import assume_cuda_driver, package_only_folder
from learning_capacity.workflow.launch.slurm_status import watch_every_end
from learning_capacity.workflow.record.unfinished import remove_empty_folders
from learning_capacity.workflow.steps.step import command_for

ROOT = Path(str(workflow.current_basedir)).parent

# `config` has the user's settings merged into the shipped ones, but the scale must come between.
USER_CONFIG = workflow.config_settings.overwrite_config
if workflow.modifier.skip_configfile:  # this is a module, and has been given a config
    USER_CONFIG = config

with exit_on_bad_input(), plain_warnings():
    settings = resolve(USER_CONFIG)
    study = Study(settings)  # the config's experiments, divided into jobs
    Store(study.store)  # refuses a newer format

FOLDER = study.folder  # results/SCALE
# A record is a folder of finished results, which is committed or copied, and which runs add to.
HAS_RECORD = study.record is not None

USES_CUDA = settings.device == "cuda" or wants_gpu(settings)
TRAINING_ENV = "../envs/train-cuda.yaml" if USES_CUDA else "../envs/train-cpu.yaml"

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    PYTHON = f"PYTHONPATH={shlex.quote(str(package_only_folder()))} python -s"
    if USES_CUDA:
        assume_cuda_driver()
else:
    PYTHON = shlex.quote(sys.executable)

if workflow.is_main_process and settings.slurm.cpu_partition:
    watch_every_end()


def run_script(script, options=""):
    """Return the command that runs one of the workflow's scripts."""
    return command_for(PYTHON, ROOT / script, options)


def unless_done(call):
    """Return the input that makes Snakemake run a job, unless the job is done.

    A finished job leaves a stamp: a file with the hash of its arguments and code, and its outputs.
    """
    if not workflow.is_main_process or call.is_done():  # a cluster job is told what to run
        return []
    return [newest_file()]


@cache
def newest_file():
    """Write a file that is newer than every output. No result changes, so a dry run is safe."""
    path = Path(".snakemake", "learning-capacity", "not-done")
    write_bytes(path, uuid.uuid4().bytes)
    return path


def result(name):
    """Declare a file of numbers, or a figure, as an output.

    With a record, the output is an empty marker, as Snakemake deletes outputs before a job runs.
    """
    if HAS_RECORD:
        return touch(study.declared(name))
    return study.declared(name)


def one_of(names):
    """Return a regular expression for exactly these names."""
    return "|".join(map(re.escape, names)) or "(?!)"  # which matches nothing


wildcard_constraints:
    dataset=one_of(settings.datasets),
    experiment=one_of(settings.experiments),
    protocol="[^/]+",
    cells="[^/]+",
    analysis=one_of(study.analyses),
