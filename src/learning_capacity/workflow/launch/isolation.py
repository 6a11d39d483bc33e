"""What a conda environment takes from the host: our package alone, and a GPU driver's version."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ...learners.hardware import driven_gpus
from ...store.source_files import PACKAGE


def package_only_folder() -> Path:
    """A folder for PYTHONPATH that holds a link to the package and nothing more."""
    folder = Path(".snakemake", "package", hashlib.sha256(bytes(PACKAGE)).hexdigest()[:12])
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE, target_is_directory=True)
    return folder.resolve()


def assume_cuda_driver() -> None:
    """Conda installs CUDA builds only where it sees a driver, and a login node seldom has one."""
    if not driven_gpus():
        os.environ.setdefault("CONDA_OVERRIDE_CUDA", "12.9")
