"""Keeps an encoder's vector for each text or image on disk, so that none is encoded twice."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..files import atomic_path, checksum, digest
from ..progress import Progress

_BATCH_SIZE = 32
_VECTORS_PER_FILE = 512


def vectors_of(
    items: Mapping[str, str],
    encode: Callable[[Sequence[str]], np.ndarray],
    folder: Path,
    progress: Progress,
) -> dict[str, np.ndarray]:
    """Return each item's vector by its key, encoding and saving those that `folder` lacks.

    `items` maps a checksum of the content to a text or an image's path. A folder holds the vectors
    of one encoder.
    """
    vectors = _read_vectors(folder, items.keys())
    # Texts of one length go together, as a batch is padded to its longest.
    missing = sorted(items.keys() - vectors.keys(), key=lambda key: (len(items[key]), key))
    for file_start in range(0, len(missing), _VECTORS_PER_FILE):
        keys = missing[file_start : file_start + _VECTORS_PER_FILE]
        for batch_start in range(0, len(keys), _BATCH_SIZE):
            progress(file_start + batch_start, len(missing))
            batch_keys = keys[batch_start : batch_start + _BATCH_SIZE]
            batch_vectors = encode([items[key] for key in batch_keys])
            vectors.update(zip(batch_keys, batch_vectors, strict=True))
        matrix = np.stack([vectors[key] for key in keys])
        table = pa.table({"key": keys, "vector": list(matrix)})
        with atomic_path(folder / f"{_content_digest(keys, matrix)}.parquet") as partial:
            pq.write_table(table, partial, write_page_checksum=True)
    return vectors


def _read_vectors(folder: Path, wanted_keys: Collection[str]) -> dict[str, np.ndarray]:
    """Read the sound files, and delete the damaged ones, whose items are then encoded again."""
    vectors: dict[str, np.ndarray] = {}
    for path in sorted(folder.glob("*.parquet")):
        try:
            table = pq.read_table(path, page_checksum_verification=True)
            keys = table["key"].to_pylist()
            matrix = np.stack(table["vector"].to_numpy())
            is_sound = path.stem == _content_digest(keys, matrix)
        except Exception:  # a damaged footer fails in many ways
            is_sound = False
        if is_sound:
            vectors |= {
                key: row for key, row in zip(keys, matrix, strict=True) if key in wanted_keys
            }
        else:
            with suppress(OSError):
                path.unlink()
    return vectors


def _content_digest(keys: list[str], matrix: np.ndarray) -> str:
    """Return a file's name. Parquet's own checksums do not cover its footer."""
    return digest([keys, checksum(matrix.tobytes())])
