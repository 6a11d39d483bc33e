"""Which code, packages and hardware produced a result."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from .. import __version__
from ..learners.hardware import cpu_name

_PACKAGES = (
    *("numpy", "scipy", "pandas", "pyarrow", "scikit-learn"),
    *("torch", "numba", "curvlinops-for-pytorch", "lmfit", "matplotlib"),
)


def environment() -> dict[str, Any]:
    versions = {"python": platform.python_version(), "learning-capacity": __version__}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    hardware = f"{cpu_name()}, {platform.system()} {platform.machine()}"
    return {"versions": versions, "commit": _commit(), "hardware": hardware}


def _commit() -> str | None:
    """The checkout's commit, or the one that pip installed from; None for a plain wheel."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / ".git").exists() and (checkout / "Snakefile").exists():
        command = ["git", "--no-optional-locks", "-C", str(checkout)]
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output([*command, "rev-parse", "HEAD"], text=True).strip()
            edits = subprocess.check_output([*command, "status", "--porcelain", "--", "src"])
            return f"{commit}-dirty" if edits else commit
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution("learning-capacity").read_text("direct_url.json")
        return str(json.loads(origin or "{}")["vcs_info"]["commit_id"])
    return None
