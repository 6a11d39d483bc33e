"""What a conda environment takes from the host: our package alone, and a GPU driver's version."""

import os
from contextlib import suppress
from pathlib import Path

from ...files import digest
from ...learners.hardware import driven_gpus
from ..code_digest import PACKAGE

# The only CUDA version for which conda-forge builds the torchvision of envs/train-cuda.yaml.
CUDA_VERSION = "13.0"


def package_only_folder() -> Path:
    """Return a folder for PYTHONPATH that holds a link to the package and nothing more."""
    folder = Path(".snakemake", "package", digest(str(PACKAGE)))
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE, target_is_directory=True)
    return folder.resolve()


def assume_cuda_driver() -> None:
    """Let conda install CUDA builds on a machine without a driver, as a login node often is."""
    if not driven_gpus():
        os.environ.setdefault("CONDA_OVERRIDE_CUDA", CUDA_VERSION)
