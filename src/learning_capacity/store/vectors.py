"""An encoder's vector for each text or picture, kept by content so that none is encoded twice."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..files import atomic_path, digest
from ..progress import Progress

_BATCH, _PER_FILE = 32, 512


def vectors_of(
    items: Mapping[str, str],
    encode: Callable[[Sequence[str]], np.ndarray],
    folder: Path,
    progress: Progress,
) -> dict[str, np.ndarray]:
    """By key, for `items` under the checksums of their content. `folder` is one encoder's."""
    known: dict[str, np.ndarray] = {}
    for path in sorted(folder.glob("*.parquet")):
        with suppress(OSError, pa.ArrowException):  # what a damaged file held is encoded again
            table = pq.read_table(path, page_checksum_verification=True).to_pandas()
            known |= {key: own for key, own in table.to_numpy() if key in items}
    # Texts of one length go together, as a batch is padded to its longest.
    missing = sorted(items.keys() - known.keys(), key=lambda key: (len(items[key]), key))
    for start in range(0, len(missing), _PER_FILE):
        keys = missing[start : start + _PER_FILE]
        for place in range(0, len(keys), _BATCH):
            progress(start + place, len(missing))
            batch = keys[place : place + _BATCH]
            known |= dict(zip(batch, encode([items[key] for key in batch]), strict=True))
        with atomic_path(folder / f"{digest(keys)}.parquet") as partial:
            table = pa.table({"key": keys, "vector": [known[key] for key in keys]})
            pq.write_table(table, partial, write_page_checksum=True)
    return known
