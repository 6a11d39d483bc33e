"""Compiling a kernel once, and keeping it on disk for every later process.

numba's own cache notices edits to a kernel's file alone, not to the functions that it calls, and
it cannot read a folder that it may not write. So numba gets a private folder, and what it leaves
there is kept as one archive, under a name that covers all that the machine code depends on.
"""

import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock

from ....errors import InputError
from ....files import atomic_path, cache_folder, digest, file_digest
from .vectors import OPTIONS, PROCESSOR, config

_LONGEST_WAIT_SECONDS = 300
_HOME = Path(__file__).parent
# Taken on import: the files may change under a process that goes on running the old code.
_SOURCES = [file_digest(path) for path in sorted(_HOME.glob("*.py"))]
_VERSION = digest([str(_HOME), _SOURCES, numba.__version__, sys.version, PROCESSOR])
_loaded: dict[Callable[..., None], Any] = {}


def compile_kernel(function: Callable[..., None], *example: Any) -> Callable[..., None]:
    """`function` as machine code, for arguments of the same types as `example`."""
    if function not in _loaded:
        archive = _archive(function)
        with tempfile.TemporaryDirectory() as private, ExitStack() as lock:
            if not _unpack(archive, private):
                # The lock only saves work: of jobs that start together, one compiles.
                with suppress(OSError, NotImplementedError):
                    lock.enter_context(
                        FileLock(archive.with_suffix(".lock"), _LONGEST_WAIT_SECONDS)
                    )
                _unpack(archive, private)
            kernel = _cached_in(private, function)
            kernel.compile(tuple(map(numba.typeof, example)))
            kernel.disable_compile()
            if kernel.stats.cache_misses:
                _pack(Path(private), archive)
        _loaded[function] = kernel
    return _loaded[function]


def _archive(function: Callable[..., None]) -> Path:
    return cache_folder() / "kernels" / f"{function.__name__}-{_VERSION}.zip"


def _cached_in(folder: str, function: Callable[..., None]) -> Any:
    before, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        return numba.njit(function, cache=True, nogil=True, **OPTIONS)
    finally:
        config.CACHE_DIR = before


def _unpack(archive: Path, folder: str) -> bool:
    with suppress(OSError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(archive) as files:
        if files.testzip() is None:
            files.extractall(folder)
            return True
    return False


def _pack(folder: Path, archive: Path) -> None:
    """Where the cache cannot be written, the next process compiles again."""
    with (
        suppress(OSError, InputError),
        atomic_path(archive) as partial,
        zipfile.ZipFile(partial, "w") as files,
    ):
        for path in folder.rglob("*.nb?"):
            files.write(path, path.relative_to(folder))
