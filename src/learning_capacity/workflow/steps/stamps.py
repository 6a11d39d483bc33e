"""A stamp notes that a job has finished: the hash of what it ran with, and the files that it left.

Snakemake keeps notes too, but has none of a cluster job that outlived it, and sees no damage.
"""

from collections.abc import Iterable
from pathlib import Path

from ...files import file_digest, read_json, write_json


def size_and_time(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def write_stamp(stamp: Path, key: str, files: Iterable[Path]) -> None:
    """Note that the job with the hash `key` has finished, and the state of its files."""
    states = {
        str(path): {"size_and_time": size_and_time(path), "checksum": file_digest(path)}
        for path in files
    }
    write_json(stamp, {"key": key, "files": states})


def stamp_is_valid(stamp: Path, key: str) -> bool:
    """Whether the stamp has this key, and all its files are unchanged. Nothing is written."""
    try:
        content = read_json(stamp)
        if content["key"] != key:
            return False
        return all(_is_unchanged(Path(name), state) for name, state in content["files"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # missing or damaged
        return False


def _is_unchanged(path: Path, state: dict) -> bool:
    """A file that still has its size and time is not read, as a store can hold gigabytes."""
    return size_and_time(path) == state["size_and_time"] or file_digest(path) == state["checksum"]
