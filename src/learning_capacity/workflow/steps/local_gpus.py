"""A GPU for each job. A cluster hands them out; on one machine, each job takes one by a lock."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...learners.hardware import visible_gpu_count

_LOCKS = Path(".snakemake", "learning-capacity", "gpus")
_POLL_SECONDS = 0.5
_USE_A_GPU = "import torch; torch.ones(1, device='cuda').add_(1).item()"


def gpus_for_jobs(device: str, *, same_torch: bool) -> int:
    """Return how many of this machine's GPUs the jobs will use.

    With `same_torch`, the jobs run in this Python, so it can be asked whether its torch can use
    them. If it cannot, `auto` falls back to the CPU.
    """
    if device == "cpu":
        return 0
    count = visible_gpu_count()
    if count and device == "auto" and same_torch:
        trial = subprocess.run([sys.executable, "-c", _USE_A_GPU], capture_output=True)
        if trial.returncode:
            return 0
    return count


def device_for(configured: str) -> str:
    """Return the device to ask torch for.

    A cluster job that was given a GPU must use it, where `auto` would fall back to the CPU.
    """
    was_given_a_gpu = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS")
    if was_given_a_gpu and configured == "auto":
        return "cuda"
    return configured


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
    """Wait for one of `count` GPUs to be free, and yield its index while holding its lock.

    The system frees the lock of a killed job.
    """
    if count < 2:  # cluster jobs on one node each see their own GPU as number 0
        yield 0
        return
    from filelock import FileLock, Timeout

    while True:
        for index in range(count):
            lock = FileLock(_LOCKS / f"{socket.gethostname()}-{index}.lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        time.sleep(_POLL_SECONDS)
