"""Atomic writes, which happen whole or not at all, and the hashes that name stored things."""

import gzip
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError

_HASH_DIGITS = 32  # hexadecimal, so 128 bits


def cache_folder() -> Path:
    """Return the folder for downloads and compiled kernels."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache) / "learning-capacity"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` if the block ends without an error."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose a "
            "writable folder, then run again; what was saved before is intact."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, sort_keys=True) + "\n"
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def summary_bytes(table: Any) -> bytes:
    """Return a data frame as a gzipped CSV file, whose bytes depend on the numbers alone."""
    text = table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    return gzip.compress(text.encode(), mtime=0)


def read_json(path: Path | str) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def digest(content: Any) -> str:
    """Return a hash of plain JSON data, whatever the order of its keys."""
    return checksum(json.dumps(content, sort_keys=True).encode())


def checksum(content: bytes) -> str:
    """Return a hash of the bytes."""
    return hashlib.sha256(content).hexdigest()[:_HASH_DIGITS]


def file_digest(path: Path) -> str:
    """Return the `checksum` of a file, without reading it all into memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_DIGITS]
