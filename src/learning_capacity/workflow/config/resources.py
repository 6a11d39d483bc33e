"""What each job asks of a cluster. Time and memory follow its cost, and double on each retry.

`attempt` counts from 1. A job's `seconds` are for one core, and its `extent` is its dataset's size.
"""

import math
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .jobs import Job, Share, TrainingJob
from .keys import Config
from .shares import even_shares

# A resource that keeps one machine from running more networks at once than it has GPUs.
LOCAL_GPUS = "local_cards"
# Over a core without the compiled kernels. Cautious: a GPU that falls short costs a retry.
GPU_SPEED_UP = 20

_START_MINUTES = 10
_SAFETY_FACTOR = 2
# A time limit costs a job that cannot resume all its work, so it gets at least this long.
_UNBROKEN_MINUTES = 120
_LIGHT_JOB_MINUTES = 20

_LIGHT_JOB_MEGABYTES = 3000
_TORCH_MEGABYTES = 4000
_MAIN_PROCESS_MEGABYTES = 1000
_WORKER_MEGABYTES = 500
_BYTES_PER_VALUE = 4

Resources = dict[str, int | str | Callable[..., int] | None]


def wants_gpu(settings: Config) -> bool:
    """Whether networks go to a cluster's GPU nodes."""
    return settings.slurm.gpu_partition is not None and settings.device != "cpu"


def wall_minutes(job: Job, settings: Config) -> float:
    """Estimate how long a job runs on the cluster."""
    if job.uses_torch and wants_gpu(settings):
        speed_up = GPU_SPEED_UP / job.speed
    else:
        speed_up = (1 + settings.slurm.cpus) / 2  # each further core adds half of one
    return job.seconds / 60 / speed_up


def split_to_fit_time_limit(share: Share, settings: Config) -> list[Share]:
    """Return the share, or as many equal parts of it as fit the cluster's time limit safely.

    A share is the part of a curve's models that one job trains. A "+2of4" in its selector narrows
    it to the second of four parts.
    """
    usable_minutes = max(settings.slurm.max_minutes - _START_MINUTES, _UNBROKEN_MINUTES)
    needed_minutes = _SAFETY_FACTOR * wall_minutes(TrainingJob.of([share]), settings)
    count = min(math.ceil(needed_minutes / usable_minutes), len(share.cells))
    if count < 2:
        return [share]
    return [
        replace(
            share,
            name=f"{share.name}-{number}of{count}",
            selector=f"{share.selector}+{number}of{count}",
            cells=cells,
        )
        for number, cells in enumerate(even_shares(share.cells, count), start=1)
    ]


def minutes(job: Job, settings: Config, attempt: int) -> int:
    """Return the time limit that a job asks for."""
    first_attempt = _START_MINUTES + math.ceil(_SAFETY_FACTOR * wall_minutes(job, settings))
    if not job.resumes:
        first_attempt = max(2 * first_attempt, _UNBROKEN_MINUTES)
    return _doubled(first_attempt, attempt, settings.slurm.max_minutes)


def megabytes(job: Job, settings: Config, attempt: int) -> int:
    """Return the memory that a job asks for."""
    data_megabytes = 0.0
    if job.extent:
        data_megabytes = _BYTES_PER_VALUE * job.extent.rows * math.prod(job.extent.shape) / 2**20
    # The factors allow for copies of the data. Without torch, each worker process has its own.
    if job.uses_torch:
        first_attempt = _TORCH_MEGABYTES + 3 * data_megabytes
    else:
        per_worker = _WORKER_MEGABYTES + 2 * data_megabytes + job.megabytes
        first_attempt = _MAIN_PROCESS_MEGABYTES + settings.slurm.cpus * per_worker
    return _doubled(math.ceil(first_attempt), attempt, settings.slurm.max_mem_mb)


def site_resources(settings: Config, *, gpu: bool = False) -> Resources:
    """Return the account and the partition, and a GPU if the job and the cluster have one."""
    site = settings.slurm
    resources: Resources = {"slurm_account": site.account, "slurm_partition": site.cpu_partition}
    if gpu and wants_gpu(settings):
        resources["slurm_partition"] = site.gpu_partition
        resources |= _one_gpu(site.gpu_model, site.cpus)
    return {name: value for name, value in resources.items() if value is not None}


def training_resources(settings: Config, job_of: Callable[[Any], Job], *, gpu: bool) -> Resources:
    """Return the resources of a rule that trains. `job_of` finds a job by its wildcards."""
    return site_resources(settings, gpu=gpu) | {
        LOCAL_GPUS: int(gpu),
        "device": settings.device,
        "runtime": lambda wildcards, attempt: minutes(job_of(wildcards), settings, attempt),
        "mem_mb": lambda wildcards, attempt: megabytes(job_of(wildcards), settings, attempt),
    }


def table_resources(settings: Config, data_megabytes: float, *, gpu: bool) -> Resources:
    """Return the resources of a job of `estimate --profile`, whose time nobody can foresee."""
    site = settings.slurm
    first_attempt = _MAIN_PROCESS_MEGABYTES + site.cpus * (_WORKER_MEGABYTES + 4 * data_megabytes)
    if gpu:
        first_attempt += _TORCH_MEGABYTES
    return site_resources(settings, gpu=gpu) | {
        "runtime": site.max_minutes,
        "mem_mb": lambda wildcards, attempt: _doubled(
            math.ceil(first_attempt), attempt, site.max_mem_mb
        ),
    }


def light_resources(settings: Config) -> Resources:
    """Return the resources of a rule that aggregates, fits or draws."""
    site = settings.slurm
    return site_resources(settings) | {
        "runtime": lambda wildcards, attempt: _doubled(
            _LIGHT_JOB_MINUTES, attempt, site.max_minutes
        ),
        "mem_mb": lambda wildcards, attempt: _doubled(
            _LIGHT_JOB_MEGABYTES, attempt, site.max_mem_mb
        ),
    }


def _doubled(amount: int, attempt: int, limit: int) -> int:
    """Double an amount for each attempt after the first, up to a limit."""
    return min(amount * 2 ** (attempt - 1), limit)


def _one_gpu(model: str | None, cpus: int) -> Resources:
    """Return the resources that ask for one GPU, of this model or of any, with its cores."""
    if model is None or re.fullmatch(r"[\w.]+", model, re.ASCII):
        return {"gpu": 1, "gpu_model": model, "cpus_per_gpu": cpus}
    # The plugin refuses a name such as a100-80gb, in `gpu_model` and in `gres` alike.
    return {"slurm_extra": shlex.quote(f"--gpus-per-node={model}:1"), "cpus_per_task": cpus}
