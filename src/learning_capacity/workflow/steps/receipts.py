"""What a finished job leaves, so that a later run can tell whether its work still stands.

Nothing here changes a file, so a dry run may ask.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from ...files import file_digest, read_json


def stamp(path: Path) -> list[int]:
    """Size and time. A file that still has them is not read again to check it."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def signed(signature: str, outputs: Iterable[Path]) -> bytes:
    """The note of a job that ran with these params and wrote these very files."""
    return "\n".join([signature, *map(file_digest, outputs)]).encode()


def is_signed(note: Path, signature: str, outputs: Iterable[Path]) -> bool:
    """Whether the job ran with these params, and its outputs are as it wrote them.

    Snakemake keeps a record too, but has none of a cluster job that outlived its controller.
    """
    try:
        return note.read_bytes() == signed(signature, outputs)
    except OSError:
        return False


def cells_are_stored(receipt: Path, store: Path) -> bool:
    """Whether the store's files that a training job listed are all there, and sound."""
    try:
        files = {store / name: seen for name, seen in read_json(receipt)["files"].items()}
        return all(stamp(p) == seen or file_digest(p) == p.name[:32] for p, seen in files.items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False


def data_is_prepared(manifest: Path) -> bool:
    """Whether the copy is there, and whole. Data that was unavailable is looked for again."""
    try:
        for path in manifest.parent.glob("*.npy"):
            np.load(path, mmap_mode="r")
        for path in manifest.parent.glob("*.parquet"):
            pq.read_metadata(path)
        copied = (manifest.parent / "y.npy").exists() and any(manifest.parent.glob("x.*"))
        return copied and read_json(manifest)["status"] == "ok"
    except (OSError, EOFError, ValueError, KeyError, TypeError):
        return False
