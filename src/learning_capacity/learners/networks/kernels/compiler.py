"""Compiles a kernel once, and keeps it on disk for every later process.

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
_SOURCE_FOLDER = Path(__file__).parent
# Taken on import: the files may change under a process that goes on running the old code.
_SOURCE_DIGESTS = [file_digest(path) for path in sorted(_SOURCE_FOLDER.glob("*.py"))]
_VERSION = digest([str(_SOURCE_FOLDER), _SOURCE_DIGESTS, numba.__version__, sys.version, PROCESSOR])
_loaded: dict[Callable[..., None], Any] = {}


def compile_kernel(function: Callable[..., None], *example: Any) -> Callable[..., None]:
    """Return `function` as machine code, for arguments of the same types as `example`."""
    if function not in _loaded:
        _loaded[function] = _load_or_compile(function, example)
    return _loaded[function]


def _load_or_compile(function: Callable[..., None], example: tuple[Any, ...]) -> Any:
    archive = cache_folder() / "kernels" / f"{function.__name__}-{_VERSION}.zip"
    with tempfile.TemporaryDirectory() as numba_cache, ExitStack() as locks:
        if not _unpack(archive, numba_cache):
            # The lock only saves work: of jobs that start together, one compiles and the rest wait.
            with suppress(OSError, NotImplementedError):
                locks.enter_context(FileLock(archive.with_suffix(".lock"), _LONGEST_WAIT_SECONDS))
            _unpack(archive, numba_cache)
        kernel = _jit_with_cache_in(numba_cache, function)
        kernel.compile(tuple(map(numba.typeof, example)))
        kernel.disable_compile()
        if kernel.stats.cache_misses:
            _pack(Path(numba_cache), archive)
    return kernel


def _jit_with_cache_in(folder: str, function: Callable[..., None]) -> Any:
    previous_folder = config.CACHE_DIR
    config.CACHE_DIR = folder
    try:
        return numba.njit(function, cache=True, nogil=True, **OPTIONS)
    finally:
        config.CACHE_DIR = previous_folder


def _unpack(archive: Path, folder: str) -> bool:
    """Extract the archive if it exists and is intact, and return whether it did."""
    with suppress(OSError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(archive) as files:
        if files.testzip() is None:
            files.extractall(folder)
            return True
    return False


def _pack(folder: Path, archive: Path) -> None:
    """Archive numba's files. If the cache cannot be written, the next process compiles again."""
    with (
        suppress(OSError, InputError),
        atomic_path(archive) as partial,
        zipfile.ZipFile(partial, "w") as files,
    ):
        for path in folder.rglob("*.nb?"):
            files.write(path, path.relative_to(folder))
