"""A GPU for each job. A cluster hands them out; on one machine the jobs take them by lock."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

_LOCKS = Path(".snakemake", "learning-capacity", "gpus")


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
