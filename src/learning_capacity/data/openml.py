"""The paper's tables, from the data folder or from OpenML by id."""

import re
import zlib
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files import cache_folder
from ..settings import Count, Name, Rows, Rule
from .dataset import Dataset, codes
from .source import Extent, Source, fetching, largest_first, rows_in_name

RETRY_SECONDS = 1.0
# With downloads off, a retry cannot succeed. scikit-learn refuses a delay of 0.
_SHORTEST_RETRY_SECONDS = 0.001


class OpenMl(Source):
    """A table of numbers with classes, which has this `id` on OpenML.

    `file` is the stem of its CSV file in the data folder. `rows`, `features` and `classes` describe
    the whole table, and `missing` is a number that stands for a blank.
    """

    source: str = "openml"
    id: Rows
    file: Name
    target: str
    rows: Rows
    features: Count
    classes: Annotated[int, Rule(ge=2, le=1000)]
    missing: float | None = None

    def extent(self) -> Extent:
        return Extent(self.rows, (self.features,), self.classes)

    def default_label(self) -> str:
        return self.file

    def files(self, folder: Path) -> list[Path]:
        pattern = re.compile(rf"{re.escape(self.file)}(_.*)?\.csv(\.gz)?")
        return largest_first(
            path for path in folder.glob("tables/*") if pattern.fullmatch(path.name)
        )

    def load(self, folder: Path, download: bool) -> Dataset:
        """Read the largest local copy, or else fetch the table from OpenML."""
        files = self.files(folder)
        if files:
            return self._as_dataset(_read_csv(files[0]), origin=str(files[0]))
        return self._as_dataset(self._fetch(folder, download), origin=f"OpenML table {self.id}")

    def _fetch(self, folder: Path, download: bool) -> pd.DataFrame:
        """Return the table from scikit-learn's cache, or else from a download.

        Without `download`, only the cache is read. A failure raises `Unavailable`.
        """
        from sklearn import datasets

        remedy = (
            f"Save OpenML table {self.id} as {folder}/tables/{self.file}.csv.gz, with a header "
            f"and the target in the column {self.target!r}."
        )
        with fetching(download, remedy):
            # scikit-learn checks the file against the MD5 sum that OpenML publishes.
            fetched = datasets.fetch_openml(
                data_id=self.id,
                data_home=cache_folder(),
                as_frame=True,
                n_retries=1,
                delay=RETRY_SECONDS if download else _SHORTEST_RETRY_SECONDS,
                # With pandas 3.1, it fails on categories that are numbers or booleans.
                read_csv_kwargs={"dtype": None, "low_memory": False},
            )
        return fetched.frame.replace(r"^'(.*)'$", r"\1", regex=True)  # ARFF may quote a category

    def _as_dataset(self, table: pd.DataFrame, origin: str) -> Dataset:
        """Check that this is the expected table, and fill its blanks. `origin` names it."""

        def wrong_table(problem: str) -> InputError:
            return InputError(
                f"{origin} is truncated or is not the {self.file} table: {problem}. Replace it "
                f"with OpenML table {self.id}, or some of its rows."
            )

        target = next((name for name in (self.target, "target") if name in table), None)
        if target is None:
            raise wrong_table(f"it has no column {self.target!r}")
        labels = table[target]
        features = table.drop(columns=target)
        if features.shape[1] != self.features:
            raise wrong_table(f"it has {features.shape[1]} features, not {self.features}")
        if len(table) > self.rows:
            raise wrong_table(f"it has {len(table):,} rows, and the whole table has {self.rows:,}")
        if labels.isna().any():
            line = int(labels.isna().argmax()) + 2  # the first row is on line 2
            raise wrong_table(f"line {line} has no target")
        if not 2 <= labels.nunique() <= self.classes:
            raise wrong_table(f"it has {labels.nunique()} classes, not {self.classes}")
        try:
            x = features.astype(object).astype(float)
        except ValueError as error:
            raise wrong_table(f"a feature is not a number ({error})") from error
        x = x.mask(np.isinf(x) | (x == self.missing))
        # Blanks are few and medians use no label, so the table is filled once, before any split.
        filled = np.ascontiguousarray(x.fillna(x.median()).fillna(0), dtype=np.float32)
        return Dataset(filled, codes(labels), labels.nunique())


def _read_csv(path: Path) -> pd.DataFrame:
    """Read the file, and refuse it if it has another number of rows than its name says."""
    remedy = "Replace it with a whole copy, or delete it to have the table downloaded."
    try:
        table = pd.read_csv(path, na_values="?", low_memory=False)
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is truncated or is not a CSV file ({error}). {remedy}") from error
    if rows_in_name(path) not in (None, len(table)):
        raise InputError(
            f"{path} is truncated or misnamed: it has {len(table):,} rows, and its name says "
            f"{rows_in_name(path):,}. {remedy}"
        )
    return table
