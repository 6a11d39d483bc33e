"""What GPUs a machine has, found without torch."""

import os
import re
import subprocess
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


def driven_gpus() -> list[str]:
    """Each NVIDIA card that has a working driver. nvidia-smi may be installed without one."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
        cards = (line.rpartition(", ") for line in answer.stdout.splitlines())
        return [f"{name} (driver {driver})" for name, _, driver in cards if name]
    return []


def visible_gpu_count() -> int:
    chosen = _chosen_gpus()
    return len(driven_gpus()[: None if chosen is None else len(chosen)]) if chosen != [] else 0


def nvidia_cards() -> list[str]:
    """The cards that this process is meant to see, whether or not they have a driver."""
    chosen = _chosen_gpus()
    if chosen == [] or (chosen is None and "SLURM_JOB_ID" in os.environ):
        return []
    return driven_gpus() or [
        f"the NVIDIA card at {device.name} (no driver answers)"
        for device in sorted(_PCI_DEVICES.glob("*"))
        if (device / "vendor").read_text().startswith(_NVIDIA)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
    ]


def _chosen_gpus() -> list[str] | None:
    """CUDA reads this list up to its first invalid entry. None means that all are visible."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return None
    return list(takewhile(re.compile(r"\s*(\d+|GPU-|MIG-)").match, listed.split(",")))
