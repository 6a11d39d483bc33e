"""What each job asks of a cluster. Time and memory follow its cost, and double on each retry."""

import math
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .jobs import Job, Training
from .keys import Config
from .shares import even_shares

# A resource that keeps one machine from running more networks at once than it has GPUs.
LOCAL_GPUS = "local_cards"
# Over a core at `FLOPS`. Cautious: a GPU that falls short costs a retry from a checkpoint.
GPU_SPEED_UP = 20
_START_MINUTES, _SAFETY = 10, 2
_UNBROKEN_MINUTES = 120  # a time limit would cost a job that cannot resume all its work
Resources = dict[str, int | str | Callable[..., int] | None]


def wants_gpu(settings: Config) -> bool:
    return settings.slurm.gpu_partition is not None and settings.device != "cpu"


def wall_minutes(job: Job, settings: Config) -> float:
    on_gpu = job.uses_torch and wants_gpu(settings)
    return (
        job.seconds / 60 / (GPU_SPEED_UP / job.speed if on_gpu else (1 + settings.slurm.cpus) / 2)
    )


def within_the_limit(job: Training, settings: Config) -> list[Training]:
    """The job, or as many equal parts of it as fit the site's time limit with room to spare."""
    room = max(settings.slurm.max_minutes - _START_MINUTES, _UNBROKEN_MINUTES)
    count = min(math.ceil(_SAFETY * wall_minutes(job, settings) / room), len(job.cells))
    if count < 2:
        return [job]
    return [
        replace(
            job, name=f"{job.name}-{part}of{count}", share=f"{job.share}+{part}of{count}", cells=own
        )
        for part, own in enumerate(even_shares(job.cells, count), 1)
    ]


def minutes(job: Job, settings: Config, attempt: int) -> int:
    first = _START_MINUTES + math.ceil(_SAFETY * wall_minutes(job, settings))
    if not job.resumes:
        first = max(2 * first, _UNBROKEN_MINUTES)
    return min(first << (attempt - 1), settings.slurm.max_minutes)


def megabytes(job: Job, settings: Config, attempt: int) -> int:
    data = 4 * job.extent.rows * math.prod(job.extent.shape) / 2**20 if job.extent else 0
    worker = 500 + 2 * data + job.megabytes
    first = 4000 + 3 * data if job.uses_torch else 1000 + settings.slurm.cpus * worker
    return min(math.ceil(first) << (attempt - 1), settings.slurm.max_mem_mb)


def site_resources(settings: Config, *, gpu: bool = False) -> Resources:
    site = settings.slurm
    asked: Resources = {"slurm_account": site.account, "slurm_partition": site.cpu_partition}
    if gpu and wants_gpu(settings):
        asked |= {"slurm_partition": site.gpu_partition} | _one_gpu(site.gpu_model, site.cpus)
    return {name: value for name, value in asked.items() if value is not None}


def _one_gpu(model: str | None, cpus: int) -> Resources:
    if model is None or re.fullmatch(r"[\w.]+", model, re.ASCII):
        return {"gpu": 1, "gpu_model": model, "cpus_per_gpu": cpus}
    # The plugin refuses a name such as a100-80gb, in `gpu_model` and in `gres` alike.
    return {"slurm_extra": shlex.quote(f"--gpus-per-node={model}:1"), "cpus_per_task": cpus}


def training_resources(settings: Config, job_of: Callable[[Any], Job], *, gpu: bool) -> Resources:
    return site_resources(settings, gpu=gpu) | {
        LOCAL_GPUS: int(gpu),
        "device": settings.device,  # no param, as a change of it must train nothing again
        "runtime": lambda wildcards, attempt: minutes(job_of(wildcards), settings, attempt),
        "mem_mb": lambda wildcards, attempt: megabytes(job_of(wildcards), settings, attempt),
    }


def light_resources(settings: Config) -> Resources:
    """For aggregation, fits and figures."""
    site = settings.slurm
    return site_resources(settings) | {
        "runtime": lambda wildcards, attempt: min(20 << (attempt - 1), site.max_minutes),
        "mem_mb": lambda wildcards, attempt: min(3000 << (attempt - 1), site.max_mem_mb),
    }
