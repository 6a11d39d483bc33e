"""What trained a model. It is noted by the process that trains, and never by one that reads."""

import json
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
# By the name under which each is imported.
_LIBRARIES = {
    **{name: name for name in ("numpy", "scipy", "pandas", "pyarrow", "torch", "numba")},
    **{name: name for name in ("xgboost", "lightgbm", "catboost", "transformers")},
    **{name: name for name in ("lmfit", "matplotlib")},
    "sklearn": "scikit-learn",
    "curvlinops": "curvlinops-for-pytorch",
}
_CODE = ("src", "rules", "scripts", "Snakefile", "config.yaml")


@dataclass(frozen=True)
class Origin:
    """An empty field is unknown. `versions` are those of Python and of the libraries in use."""

    engine: str = ""
    precision: str = ""
    hardware: str = ""
    commit: str = ""
    versions: dict[str, str] = field(default_factory=dict)


def origin_here(engine: str = "", precision: str = "", hardware: str | None = None) -> Origin:
    versions = {"python": platform.python_version(), "learning-capacity": __version__}
    for module, name in _LIBRARIES.items():
        if module in sys.modules and (version := _version(name)):
            versions[name] = version
    return Origin(engine, precision, hardware or cpu_name(), _commit(), versions)


@cache
def cpu_name() -> str:
    """With its widest vectors, which decide how sums round. A cloud's models share one name."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    named = re.search(r"model name\s*:\s*(.+)", text)
    vectors = " (AVX-512)" if " avx512f" in text else " (AVX2)" if " avx2" in text else ""
    return named[1] + vectors if named else platform.processor() or platform.machine()


@cache
def _version(distribution: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return ""


@cache
def _commit() -> str:
    """The checkout's commit, or the one that pip installed from. A plain wheel has none."""
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / ".git").exists() and (checkout / "Snakefile").exists():
        command = ["git", "--no-optional-locks", "-C", str(checkout)]
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output([*command, "rev-parse", "HEAD"], text=True).strip()
            edits = subprocess.check_output([*command, "status", "--porcelain", "--", *_CODE])
            return f"{commit}-dirty" if edits else commit
    with suppress(metadata.PackageNotFoundError, KeyError):
        source = metadata.distribution("learning-capacity").read_text("direct_url.json")
        return str(json.loads(source or "{}")["vcs_info"]["commit_id"])
    return ""
