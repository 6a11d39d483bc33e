"""Finds a machine's NVIDIA GPUs without importing torch."""

import os
import re
import subprocess
from itertools import takewhile
from pathlib import Path

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
_VALID_DEVICE = re.compile(r"\s*(\d+|GPU-|MIG-)")


def driven_gpus() -> list[str]:
    """Describe each card that has a working driver. nvidia-smi may be installed without one."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    cards = []
    for line in answer.stdout.splitlines():
        name, _, driver = line.rpartition(", ")
        if name:
            cards.append(f"{name} (driver {driver})")
    return cards


def visible_gpu_count() -> int:
    """Return the number of working cards that CUDA_VISIBLE_DEVICES leaves to this process."""
    visible = _visible_devices()
    if visible is None:
        return len(driven_gpus())
    if not visible:
        return 0
    return min(len(visible), len(driven_gpus()))


def nvidia_cards() -> list[str]:
    """Describe the cards that this process is meant to use, whether or not they have a driver."""
    visible = _visible_devices()
    is_slurm_job_without_gpu = visible is None and "SLURM_JOB_ID" in os.environ
    if visible == [] or is_slurm_job_without_gpu:
        return []
    return driven_gpus() or _cards_on_the_bus()


def _cards_on_the_bus() -> list[str]:
    return [
        f"the NVIDIA card at {device.name} (no driver answers)"
        for device in sorted(_PCI_DEVICES.glob("*"))
        if (device / "vendor").read_text().startswith(_NVIDIA_VENDOR)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
    ]


def _visible_devices() -> list[str] | None:
    """Return the entries of CUDA_VISIBLE_DEVICES, or None if it is unset and all are visible."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return None
    return list(takewhile(_VALID_DEVICE.match, listed.split(",")))  # CUDA stops at an invalid one
