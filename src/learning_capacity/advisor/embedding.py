"""A table's texts and images as the vectors of a pretrained encoder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..files import checksum, file_digest
from ..learners.pretrained import DEFAULTS, Content, Encoder, NoEncoder
from ..store.vectors import vectors_of
from ..tables.images import as_vectors
from ..tables.user_table import UserTable
from .listener import Listener

# The name of the linear model on those vectors.
ENCODER = "encoder"


@dataclass(frozen=True)
class Embedding:
    """`chosen` names an encoder to use in place of the default for its kind of content."""

    table: UserTable
    chosen: str | None
    # Keeps the vectors, so that a later run encodes only what is new.
    folder: Path
    listener: Listener

    def features(self) -> tuple[pd.DataFrame, str]:
        """Return the table with vectors for its texts and images, and the encoders' names."""
        table = self.table
        columns: dict[Content, dict[str, list[str]]] = {
            "texts": {name: table.features[name].fillna("").tolist() for name in table.texts},
            "pictures": table.images,
        }
        encoders = self._encoders([content for content in columns if columns[content]])
        thumbnails = table.features.select_dtypes(np.float32).columns
        parts = [table.features.drop(columns=[*table.texts, *thumbnails])]
        for encoder in encoders:
            for name, cells in columns[encoder.content].items():
                parts.append(as_vectors(name, self._vectors(encoder, cells)))
        return pd.concat(parts, axis=1), " and ".join(encoder.name for encoder in encoders)

    def _encoders(self, contents: list[Content]) -> list[Encoder]:
        """Fetch an encoder for each kind of content that the table has."""
        encoders = {}
        if self.chosen:
            chosen = Encoder.fetched(self.chosen, self.listener.status)
            if chosen.content not in contents:
                raise NoEncoder(f"{chosen.name} encodes {chosen.content}, and the table has none")
            encoders[chosen.content] = chosen
        return [
            encoders.get(content) or Encoder.fetched(DEFAULTS[content], self.listener.status)
            for content in contents
        ]

    def _vectors(self, encoder: Encoder, cells: list[str]) -> np.ndarray:
        """Encode texts, or the images at some paths. Each is known by a hash of its content."""
        if encoder.content == "texts":
            keys = [checksum(text.encode(errors="replace")) for text in cells]
        else:
            keys = [file_digest(Path(path)) for path in cells]
        title = f"{ENCODER}: encoding {encoder.content}"
        with self.listener.progress(title) as show:

            def progress(done: float, total: float) -> None:
                if not done:
                    self.listener.status(f"{title}, {total:,.0f} in all.")
                show(done, total)

            by_key = dict(zip(keys, cells, strict=True))
            vectors = vectors_of(by_key, encoder.encode, self.folder / encoder.identity, progress)
        return np.array([vectors[key] for key in keys])
