"""A table's texts and images as the vectors of a pretrained encoder."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import checksum, file_digest
from ..learners.pretrained import DEFAULTS, Content, Encoder, NoEncoder
from ..store.vectors import vectors_of
from ..tables.image_columns import as_vectors
from ..tables.user_table import UserTable
from .listener import Listener

# The name of the linear model on those vectors.
ENCODER = "encoder"

_SAMPLE_TEXTS = 1000
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Embedding:
    """`chosen` names an encoder to use in place of the default for its kind of content."""

    table: UserTable
    chosen: str | None
    # Keeps the vectors, so that a later run encodes only what is new.
    folder: Path
    listener: Listener

    def features(self) -> tuple[pd.DataFrame, str]:
        """Return the table with vectors for its texts and images, and the encoders' description."""
        table = self.table
        # The table holds its images as small float32 pictures, which the vectors replace.
        thumbnails = table.features.select_dtypes(np.float32).columns
        parts = [table.features.drop(columns=[*table.texts, *thumbnails])]
        descriptions = []
        encoders = self.encoders()
        if table.texts:
            encoder = encoders["texts"]
            texts = {name: table.features[name].fillna("").tolist() for name in table.texts}
            for name, cells in texts.items():
                keys = [checksum(text.encode(errors="replace")) for text in cells]
                parts.append(as_vectors(name, self._vectors(encoder, keys, cells)))
            descriptions.append(_describe(encoder, [t for cells in texts.values() for t in cells]))
        if table.images:
            for name, column in table.images.items():
                encoder = replace(encoders["images"], value_range=column.value_range)
                keys = [file_digest(Path(path)) for path in column.paths]
                parts.append(as_vectors(name, self._vectors(encoder, keys, list(column.paths))))
            descriptions.append(encoders["images"].name)
        return pd.concat(parts, axis=1), " and ".join(descriptions)

    def encoders(self) -> dict[Content, Encoder]:
        """Fetch an encoder for each kind of content that the table has."""
        has: dict[Content, bool] = {
            "texts": bool(self.table.texts),
            "images": bool(self.table.images),
        }
        encoders = {}
        if self.chosen:
            chosen = Encoder.fetched(self.chosen, self.listener.status)
            if not has[chosen.content]:
                raise NoEncoder(f"{chosen.name} encodes {chosen.content}, and the table has none")
            encoders[chosen.content] = chosen
        for content, default in DEFAULTS.items():
            if has[content] and content not in encoders:
                encoders[content] = Encoder.fetched(default, self.listener.status)
        return encoders

    def _vectors(self, encoder: Encoder, keys: list[str], cells: list[str]) -> np.ndarray:
        """Encode texts, or the images at some paths. `keys` are hashes of their contents."""
        title = f"{ENCODER}: encoding {encoder.content}"
        with self.listener.progress(title) as show:

            def progress(done: float, total: float) -> None:
                if not done:
                    self.listener.status(f"{title}, {total:,.0f} in all.")
                show(done, total)

            by_key = dict(zip(keys, cells, strict=True))
            vectors = vectors_of(by_key, encoder.encode, self.folder / encoder.identity, progress)
        return np.array([vectors[key] for key in keys])


def _describe(encoder: Encoder, texts: list[str]) -> str:
    """Name a text encoder, with the share of the texts that it cannot read or cuts short."""
    filled = [text for text in texts if text]
    sample = filled[:: len(filled) // _SAMPLE_TEXTS + 1]
    unread, cut = encoder.shares_unread_and_cut(sample)
    faults = []
    if unread >= _LEAST_SHARE:
        faults.append(f"cannot read {unread:.0%} of the texts")
    if cut >= _LEAST_SHARE:
        faults.append(f"cuts {cut:.0%} of the texts short")
    if not faults:
        return encoder.name
    return f"{encoder.name}, which {' and '.join(faults)} (--embed names another)"
