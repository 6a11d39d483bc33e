# What all rules share. Each rule runs the module of learning_capacity/workflow/ that it names.
import inspect
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from snakemake.settings.types import DeploymentMethod

from learning_capacity.errors import exit_on_bad_input, plain_warnings
from learning_capacity.files import digest
from learning_capacity.store.source_files import code_of, own_code
from learning_capacity.settings import as_json
from learning_capacity.store.folder import Store
from learning_capacity.workflow.isolation import assume_cuda_driver, package_only_folder
from learning_capacity.workflow.load_config import read_yaml, resolve
from learning_capacity.workflow.receipts import is_signed
from learning_capacity.workflow.resources import light_resources, training_resources, wants_gpu
from learning_capacity.workflow.slurm_status import watch_every_end
from learning_capacity.workflow.step import shell_prefix
from learning_capacity.workflow.study import Study

with exit_on_bad_input(), plain_warnings():
    shipped = read_yaml(Path(workflow.basedir) / "config.yaml")
    settings = resolve(shipped, workflow.config_settings.overwrite_config)
    study = Study(settings)  # the config's experiments, divided into jobs
    Store(study.store)  # refuses a newer format

FOLDER = study.folder  # results/SCALE
STORE = study.store  # results/store, which all scales share

CUDA = settings.device == "cuda" or wants_gpu(settings)
TRAINING_ENV = f"../envs/train-{'cuda' if CUDA else 'cpu'}.yaml"

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    PYTHON = f"PYTHONPATH={shlex.quote(str(package_only_folder()))} python -s"
    if CUDA:
        assume_cuda_driver()
else:
    PYTHON = shlex.quote(sys.executable)
STEP = f"{PYTHON} -P -m learning_capacity.workflow"

if workflow.is_main_process:
    watch_every_end()

shell.prefix(shell_prefix())


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=one_of(settings.datasets),
    experiment=one_of(settings.experiments),
    protocol="[^/]+",
    cells="[^/]+",
    analysis=one_of(study.analyses),


# Snakemake knows its targets only once it has read the rules.
def asked_targets():
    """The named targets of this run, or `all` where it names files or is one job of a cluster."""
    return sorted(set(workflow.dag_settings.targets) & {"all", *study.targets}) or ["all"]


# When a job runs again
#
# A job runs again when one of its params changes, and `code` is one of them. On success it notes
# a signature of its params and outputs under FOLDER/signatures. Where that is another, or the job's
# work is damaged, the input `stale` is a file made just now. So nothing is deleted, and a dry run
# is safe.


def untracked(value):
    """A param that changes no result. Snakemake never compares one that takes `output`."""
    return lambda wildcards, output: str(value(wildcards) if callable(value) else value)


def signature(rule_name, wildcards):
    """The job's outputs, the file for its signature, and the signature."""
    own = getattr(rules, rule_name)
    outputs = [Path(output.format(**wildcards)) for output in own.output]
    tracked = {
        name: param(wildcards) if callable(param) else param
        for name, param in own.params.items()
        if not (callable(param) and "output" in inspect.signature(param).parameters)
    }
    return outputs, FOLDER / "signatures" / outputs[0].relative_to(FOLDER), digest(tracked)


def sign(rule_name):
    """The flags by which a step notes its signature, and ends if Snakemake does."""

    def flags(wildcards):
        outputs, note, value = signature(rule_name, wildcards)
        files = shlex.join(str(path.absolute()) for path in [note, *outputs])
        return f"--snakemake=$PPID --sign {value} {files}"

    return untracked(flags)


@cache
def new_file():
    return NamedTemporaryFile(prefix="stale-", dir=".snakemake")


def if_stale(rule_name, is_intact=lambda wildcards, output: True):
    def files(wildcards):
        outputs, note, value = signature(rule_name, wildcards)
        if not (workflow.is_main_process and outputs[0].exists()):
            return []
        stands = is_signed(note, value, outputs) and is_intact(wildcards, outputs[0])
        return [] if stands else [new_file().name]

    return files
