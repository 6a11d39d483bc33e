"""A GPU for each job. A cluster hands them out; on one machine the jobs take them by lock."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

from ...learners.hardware import visible_gpu_count

_LOCKS = Path(".snakemake", "learning-capacity", "gpus")


def gpus_for_jobs(device: str, *, same_torch: bool) -> int:
    """How many of this machine's GPUs the jobs will use. Those that fall to the CPU use none."""
    count = 0 if device == "cpu" else visible_gpu_count()
    if count and device == "auto" and same_torch:
        probe = [sys.executable, "-c", "import torch; torch.ones(1, device='cuda').add_(1).item()"]
        return 0 if subprocess.run(probe, capture_output=True).returncode else count
    return count


def device_for(configured: str) -> str:
    """A job that was given a GPU must use it: `auto` would fall back to the CPU and crawl."""
    given = any(os.environ.get(name) for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS"))
    return "cuda" if given and configured == "auto" else configured


@contextmanager
def own_gpu(device: str) -> Iterator[None]:
    """Where there are several, make torch's current GPU one that no other job of this run has."""
    import torch

    if device not in ("auto", "cuda") or not torch.cuda.is_available():
        yield
        return
    with claim(torch.cuda.device_count()) as index, torch.cuda.device(index):
        yield


@contextmanager
def claim(count: int) -> Iterator[int]:
    """The first free of `count` GPUs, once one is. The system frees the lock of a killed job."""
    from filelock import FileLock, Timeout

    if count < 2:  # cluster jobs on one node each see their own GPU as number 0
        yield 0
        return
    for index in cycle(range(count)):
        lock = FileLock(_LOCKS / f"{socket.gethostname()}-{index}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
        if index == count - 1:
            time.sleep(0.5)
    try:
        yield index
    finally:
        lock.release()
