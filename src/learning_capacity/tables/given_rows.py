"""A table's rows as the user gave them, so that some can be handed back unchanged."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from .grid import Grid


@dataclass(frozen=True, eq=False)
class GivenRows:
    """Rows are named by their numbers in the `grid`, which is as it was just after reading."""

    grid: Grid
    # The data frame that was read, if it was one.
    frame: Any = None

    @classmethod
    def of(cls, grid: Grid, source: Any) -> Self:
        """Remember a grid before its cells are changed. `source` is a path or a data frame."""
        snapshot = Grid(
            grid.cells.copy(deep=False),
            grid.separator,
            rankings=grid.rankings,
            float_columns=grid.float_columns,
            uncleaned=grid.uncleaned,
        )
        return cls(snapshot, source if hasattr(source, "columns") else None)

    def positions(self, numbers: pd.Index) -> np.ndarray:
        """Return where these rows stand among the rows of data, counted from 0."""
        if self.frame is not None:
            return numbers.to_numpy() - 1
        return self.grid.cells.index.get_indexer(numbers)

    def take(self, numbers: pd.Index) -> pd.DataFrame:
        """Return these rows. Those of a file are text, and are indexed by their `positions`."""
        positions = self.positions(numbers)
        if isinstance(self.frame, pd.DataFrame):
            return self.frame.iloc[positions].copy()
        if self.frame is not None:
            return pa.table(self.frame).take(positions).to_pandas().set_axis(positions)
        cells = self.grid.cells.loc[numbers].astype(object)
        for name, originals in self.grid.uncleaned.items():
            changed = originals.index.intersection(numbers)
            cells.loc[changed, name] = originals[changed].to_numpy(object)
        return cells.set_axis(positions)
