"""What the launcher asks SLURM: whether the site settings hold, and what an earlier run left."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError, suggest
from ...files import atomic_path
from ..config.jobs import Job
from ..config.keys import Config
from ..config.resources import wall_minutes, wants_gpu
from .controller import STATE

_USED = STATE / "used-slurm"
_LONGEST_POLL_SECONDS, _MOST_FAILED_POLLS = 60, 5


def check_site(settings: Config, *, ask_slurm: bool) -> None:
    """Refuse settings with which every job would be rejected, or would wait for ever."""
    site = settings.slurm
    if site.cpu_partition is None:
        raise InputError(
            "The slurm profile needs your site's settings. Give slurm.cpu_partition, and "
            "slurm.account and slurm.gpu_partition if you have them, in your --config file."
        )
    if settings.device == "cuda" and site.gpu_partition is None:
        raise InputError("device: cuda needs GPU nodes. Give slurm.gpu_partition, or use auto.")
    if not ask_slurm:
        return
    limits = dict(line.split("|") for line in _ask("sinfo", "--all", "--format=%R|%l"))
    for key in ["cpu_partition", "gpu_partition"] if wants_gpu(settings) else ["cpu_partition"]:
        for name in getattr(site, key).split(","):
            if name not in limits:
                raise InputError(
                    f"slurm.{key}: the cluster has no partition {name!r}. {suggest(name, limits)}"
                )
            if (limit := limit_in_minutes(limits[name])) and limit < site.max_minutes:
                raise InputError(
                    f"The partition {name!r} allows {limit} minutes a job, and slurm.max_minutes "
                    f"is {site.max_minutes}. Set it to {limit} or less."
                )


def warn_of_long_jobs(settings: Config, jobs: Sequence[Job]) -> None:
    """Those that cannot be divided, such as one model or one analysis."""
    limit = settings.slurm.max_minutes
    if long := [job.name for job in jobs if wall_minutes(job, settings) > limit]:
        print(
            f"Warning: {len(long)} job(s), such as {long[0]}, may need more than the {limit} "
            "minutes of slurm.max_minutes. Raise that, or give a slurm.gpu_partition.",
            file=sys.stderr,
        )


def limit_in_minutes(text: str) -> int | None:
    """From SLURM's [[DAYS-]HOURS:]MINUTES:SECONDS. None stands for no limit."""
    if not (match := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", text)):
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (24 * days + hours) * 60 + minutes


def note_use() -> None:
    with atomic_path(_USED) as partial:
        partial.touch()


def wait_for_earlier_jobs() -> None:
    """Jobs outlive a killed controller, and can slip past Ctrl-C. They keep their place."""
    if not _USED.exists() or shutil.which("squeue") is None:
        return
    jobs, pause, failures = _queued_jobs(), 1.0, 0
    if jobs:
        print(
            f"Waiting for {len(jobs)} job(s) that the last run left on the cluster. To go on "
            f"without them: scancel {' '.join(jobs)}",
            file=sys.stderr,
        )
    while jobs:
        time.sleep(pause := min(1.2 * pause, _LONGEST_POLL_SECONDS))
        try:
            jobs, failures = _queued_jobs(), 0
        except InputError:  # a busy cluster drops a query now and then
            if (failures := failures + 1) == _MOST_FAILED_POLLS:
                raise


def _queued_jobs() -> list[str]:
    """Snakemake's jobs from this folder. The controller may be a job too, but has no comment."""
    rows = (line.split("|", 2) for line in _ask("squeue", "--me", "--all", "--format=%i|%k|%Z"))
    return [
        row[0]
        for row in rows
        if len(row) == 3 and row[1].startswith("rule_") and Path(row[2]).resolve() == Path.cwd()
    ]


def _ask(program: str, *arguments: str) -> list[str]:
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
