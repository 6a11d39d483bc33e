"""The models that `estimate` compares, each with the features that it gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import checksum, file_digest
from ..learners.own_code import CommandLearner
from ..learners.pretrained import DEFAULTS, Content, Encoder, NoEncoder
from ..learners.scikit.named import build_model
from ..progress import bar, lines
from ..report.terminal import Terminal
from ..store.vectors import vectors_of
from ..tables.images import as_vectors
from ..tables.user_table import UserTable

_MOST_BOOSTED_CLASSES = 20  # it grows a tree for each class in each round


def default_names(table: UserTable) -> list[str]:
    if table.is_mostly_content:
        return ["linear"]
    is_slow = table.task == "classification" and len(set(table.target)) > _MOST_BOOSTED_CLASSES
    return ["linear", "forest", *([] if is_slow else ["boosting"])]


def build_models(
    names: Sequence[str], table: UserTable, commands: Sequence[str], timeout: float | None
) -> dict[str, Any]:
    """All are built before any is trained, so that a misspelt name costs no time."""
    names = [name if ":" in name else name.casefold() for name in names]
    models = {name: build_model(name, table.features, table.task) for name in names}
    for command in commands:
        (learner := CommandLearner(command, timeout)).check()
        models[command if learner.name in models else learner.name] = learner
    return models


@dataclass(frozen=True)
class Embedding:
    """`chosen` takes the place of the default encoder for its kind of content."""

    table: UserTable
    chosen: str | None
    folder: Path
    terminal: Terminal

    def features(self) -> tuple[pd.DataFrame, str]:
        """The table with vectors for its texts and pictures, and a line that says by what."""
        table = self.table
        columns: dict[Content, dict[str, list[str]]] = {
            "texts": {name: table.features[name].fillna("").tolist() for name in table.texts},
            "pictures": table.images,
        }
        own = Encoder.fetched(self.chosen, self.terminal.status) if self.chosen else None
        if own and not columns[own.content]:
            raise NoEncoder(f"{own.name} encodes {own.content}, and the table has none")
        parts, used = (
            [table.features.drop(columns=table.texts).select_dtypes(exclude=np.float32)],
            [],
        )
        for content in (content for content in columns if columns[content]):
            is_chosen = own and own.content == content
            encoder = (
                own
                if own and is_chosen
                else Encoder.fetched(DEFAULTS[content], self.terminal.status)
            )
            parts += [
                as_vectors(name, self._vectors(encoder, cells))
                for name, cells in columns[content].items()
            ]
            used.append(encoder.name)
        return pd.concat(
            parts, axis=1
        ), f"encoder is linear on the vectors of {' and '.join(used)}."

    def _vectors(self, encoder: Encoder, cells: list[str]) -> np.ndarray:
        if encoder.content == "texts":
            keys = [checksum(text.encode(errors="replace")) for text in cells]
        else:
            keys = [file_digest(Path(path)) for path in cells]
        title, items = f"encoder: encoding {encoder.content}", dict(zip(keys, cells, strict=True))
        with bar(title, lines(title)) as show:

            def progress(done: float, total: float) -> None:
                if not done:
                    self.terminal.status(f"{title}, {total:,.0f} in all.")
                show(done, total)

            known = vectors_of(items, encoder.encode, self.folder / encoder.identity, progress)
        return np.array([known[key] for key in keys])
