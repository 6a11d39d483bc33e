"""What the launcher asks SLURM: whether the site settings hold, and what an earlier run left."""

import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError, suggest
from ...files import write_bytes
from ...progress import to_stderr
from ..config.jobs import Job
from ..config.keys import Config, Slurm
from ..config.resources import wall_minutes, wants_gpu
from .controller import STATE

_HAS_USED_SLURM = STATE / "used-slurm"
_POLL_GROWTH = 1.2
_LONGEST_POLL_SECONDS = 60
_MOST_FAILED_POLLS = 5


def check_site_settings(settings: Config) -> None:
    """Refuse a config that lacks the cluster's partitions."""
    if settings.slurm.cpu_partition is None:
        raise InputError(
            "The slurm profile needs your site's settings. Give slurm.cpu_partition, and "
            "slurm.account and slurm.gpu_partition if you have them, in your --config file."
        )
    if settings.device == "cuda" and settings.slurm.gpu_partition is None:
        raise InputError("device: cuda needs GPU nodes. Give slurm.gpu_partition, or use auto.")


def on_default_partition(site: Slurm) -> Slurm:
    """Return the site's settings for the cluster's default partition, and within its limits."""
    # A "*" marks the default partition, and a "+" a value that some of its nodes exceed.
    for line in _query("sinfo", "--format=%P|%l|%c|%m"):
        partition, time_limit, cpus, megabytes = line.replace("+", "").split("|")
        if partition.endswith("*"):
            return replace(
                site,
                cpu_partition=partition.removesuffix("*"),
                cpus=min(site.cpus, int(cpus)),
                max_minutes=min(site.max_minutes, limit_in_minutes(time_limit) or site.max_minutes),
                max_mem_mb=min(site.max_mem_mb, int(megabytes)),
            )
    return site


def check_partitions(settings: Config) -> None:
    """Refuse partitions on which every job would be rejected, or would wait for ever."""
    site = settings.slurm
    time_limits = dict(line.split("|") for line in _query("sinfo", "--all", "--format=%R|%l"))
    keys = ["cpu_partition", "gpu_partition"] if wants_gpu(settings) else ["cpu_partition"]
    for key in keys:
        for partition in getattr(site, key).split(","):
            if partition not in time_limits:
                raise InputError(
                    f"slurm.{key}: the cluster has no partition {partition!r}. "
                    + suggest(partition, time_limits)
                )
            limit = limit_in_minutes(time_limits[partition])
            if limit and limit < site.max_minutes:
                raise InputError(
                    f"The partition {partition!r} allows {limit} minutes a job, and "
                    f"slurm.max_minutes is {site.max_minutes}. Set it to {limit} or less."
                )


def warn_of_long_jobs(settings: Config, jobs: Sequence[Job]) -> None:
    """Warn of jobs that may hit the time limit and cannot be divided, such as one analysis."""
    limit = settings.slurm.max_minutes
    too_long = [job.name for job in jobs if wall_minutes(job, settings) > limit]
    if too_long:
        to_stderr(
            f"Warning: {len(too_long)} job(s), such as {too_long[0]}, may need more than the "
            f"{limit} minutes of slurm.max_minutes. Raise that, or give a slurm.gpu_partition."
        )


def limit_in_minutes(text: str) -> int | None:
    """Parse SLURM's [[DAYS-]HOURS:]MINUTES:SECONDS. Return None where there is no limit."""
    match = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", text)
    if not match:
        return None
    days, hours, minutes = map(int, match.groups(default="0"))
    return (24 * days + hours) * 60 + minutes


def note_use() -> None:
    """Note that this folder has submitted jobs, so that later runs look for them in the queue."""
    write_bytes(_HAS_USED_SLURM, b"")


def wait_for_earlier_jobs() -> None:
    """Wait for the jobs that a killed or interrupted run left, rather than submit them twice."""
    if not _HAS_USED_SLURM.exists() or shutil.which("squeue") is None:
        return
    job_ids = _queued_jobs()
    if job_ids:
        to_stderr(
            f"Waiting for {len(job_ids)} job(s) that the last run left on the cluster. To go on "
            f"without them: scancel {' '.join(job_ids)}"
        )
    pause = 1.0
    failures = 0
    while job_ids:
        pause = min(_POLL_GROWTH * pause, _LONGEST_POLL_SECONDS)
        time.sleep(pause)
        try:
            job_ids = _queued_jobs()
            failures = 0
        except InputError:  # a busy cluster drops a query now and then
            failures += 1
            if failures == _MOST_FAILED_POLLS:
                raise


def _queued_jobs() -> list[str]:
    """Return the ids of the jobs that Snakemake has submitted from this folder."""
    job_ids = []
    for line in _query("squeue", "--me", "--all", "--format=%i|%k|%Z"):
        if line.count("|") < 2:
            continue
        job_id, comment, folder = line.split("|", 2)
        # The controller may be a job too, but it has no such comment.
        if comment.startswith("rule_") and Path(folder).resolve() == Path.cwd():
            job_ids.append(job_id)
    return job_ids


def _query(program: str, *arguments: str) -> list[str]:
    """Run one of SLURM's commands, and return the lines that it prints."""
    if shutil.which(program) is None:
        raise InputError(
            f"SLURM's {program} is not installed here. Run on the cluster's login node, or "
            "without --profile slurm."
        )
    answer = subprocess.run([program, "--noheader", *arguments], capture_output=True, text=True)
    if answer.returncode:
        cause = " ".join(answer.stderr.split())
        raise InputError(f"SLURM does not answer ({cause}). Run again once `{program}` works.")
    return answer.stdout.splitlines()
