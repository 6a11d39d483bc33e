"""What trained a model: the engine, the hardware, the commit and the libraries' versions."""

import json
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

__version__ = "0.1.0"
# Gives the commit to a copy of the code that was taken out of its checkout.
COMMIT_VARIABLE = "LEARNING_CAPACITY_COMMIT"

_DISTRIBUTION_BY_MODULE = {
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "torch": "torch",
    "numba": "numba",
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "transformers": "transformers",
    "lmfit": "lmfit",
    "matplotlib": "matplotlib",
    "sklearn": "scikit-learn",
    "curvlinops": "curvlinops-for-pytorch",
}
# An edit to one of these makes a checkout dirty.
_CODE_PATHS = ("src", "rules", "scripts", "Snakefile", "config.yaml")


@dataclass(frozen=True)
class Origin:
    """What made a result. An empty field is unknown.

    `versions` are those of Python and of the libraries that were in use.
    """

    engine: str = ""
    precision: str = ""
    hardware: str = ""
    commit: str = ""
    versions: dict[str, str] = field(default_factory=dict)


def origin_here(engine: str = "", precision: str = "", hardware: str | None = None) -> Origin:
    """Return the origin of what this process makes. The hardware is the CPU unless it is given."""
    versions = {"python": platform.python_version(), "learning-capacity": __version__}
    for module, distribution in _DISTRIBUTION_BY_MODULE.items():
        if module in sys.modules and _installed_version(distribution):
            versions[distribution] = _installed_version(distribution)
    return Origin(
        engine=engine,
        precision=precision,
        hardware=hardware or cpu_name(),
        commit=current_commit(),
        versions=versions,
    )


def is_of_this_software(origin: Origin) -> bool:
    """Whether a result was made by this very code, and by the libraries that are installed now."""
    installed = {name: _installed_version(name) for name in _DISTRIBUTION_BY_MODULE.values()}
    installed |= {"python": platform.python_version(), "learning-capacity": __version__}
    if not origin.commit or origin.commit.endswith("-dirty"):  # the code is unknown
        return False
    return origin.commit == current_commit() and origin.versions.items() <= installed.items()


@cache
def cpu_name() -> str:
    """Return the processor's name, with its widest vector instructions.

    Those decide how sums round, and a cloud gives different processors the same name.
    """
    path = Path("/proc/cpuinfo")
    cpu_info = path.read_text() if path.exists() else ""
    model = re.search(r"model name\s*:\s*(.+)", cpu_info)
    if not model:
        return platform.processor() or platform.machine()
    if " avx512f" in cpu_info:
        return f"{model[1]} (AVX-512)"
    if " avx2" in cpu_info:
        return f"{model[1]} (AVX2)"
    return model[1]


@cache
def current_commit() -> str:
    """Return the commit of this code, ending in -dirty if it has edits. A plain wheel has none."""
    return _checkout_commit() or os.environ.get(COMMIT_VARIABLE) or _installed_commit()


def _checkout_commit() -> str:
    checkout = Path(__file__).resolve().parents[2]
    if not ((checkout / ".git").exists() and (checkout / "Snakefile").exists()):
        return ""
    git = ["git", "--no-optional-locks", "-C", str(checkout)]
    try:
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        edits = subprocess.check_output([*git, "status", "--porcelain", "--", *_CODE_PATHS])
    except (OSError, subprocess.CalledProcessError):
        return ""
    return f"{commit}-dirty" if edits else commit


def _installed_commit() -> str:
    """Return the commit that pip installed the package from, if it was given a git URL."""
    with suppress(metadata.PackageNotFoundError, KeyError):
        source = metadata.distribution("learning-capacity").read_text("direct_url.json")
        return str(json.loads(source or "{}")["vcs_info"]["commit_id"])
    return ""


@cache
def _installed_version(distribution: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return ""
