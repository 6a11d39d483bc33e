# What all rules share: the config, the folders, and how a script is run.
#
# A param that no command uses, such as `code`, is there to rerun the job when it changes.
import re
import shlex
import sys
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from learning_capacity.errors import exit_on_bad_input, plain_warnings
from learning_capacity.store.folder import Store
from learning_capacity.store.source_files import code_of, own_code
from learning_capacity.store.typed_json import as_json
from learning_capacity.workflow.config.load import read_yaml, resolve
from learning_capacity.workflow.config.resources import (
    light_resources,
    training_resources,
    wants_gpu,
)
from learning_capacity.workflow.config.study import Study
from learning_capacity.workflow.launch.isolation import assume_cuda_driver, package_only_folder
from learning_capacity.workflow.launch.slurm_status import watch_every_end
from learning_capacity.workflow.steps.step import explain_kills

ROOT = Path(str(workflow.current_basedir)).parent
OWN_CONFIG = workflow.config_settings.overwrite_config
if workflow.modifier.skip_configfile:  # it is a module, and has been given a config
    OWN_CONFIG = config

with exit_on_bad_input(), plain_warnings():
    # `config` has the two merged, and the scale must come between them.
    settings = resolve(read_yaml(ROOT / "config.yaml"), OWN_CONFIG)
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

if workflow.is_main_process and settings.slurm.cpu_partition:
    watch_every_end()


def run_script(script, arguments, given="true"):
    """The command that runs a script, which reads what the command `given` prints.

    Rules use `shell:`, as `script:` would leak this Python's packages into a conda environment.
    reruns.smk adds the params `python_in_root` and `sign` to every rule.
    """
    command = f"{{params.python_in_root}}/{script} {arguments} {{params.sign}} > {{log:q}}"
    return f"{explain_kills()} {given} | {command}"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"  # which matches nothing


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
