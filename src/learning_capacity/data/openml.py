"""The paper's tables, from the data folder or from OpenML by id."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .dataset import Dataset, codes
from .downloads import fetching
from .locations import cache_folder, local_files, rows_in_name

RETRY_SECONDS = 1.0


def load_openml(spec: dict[str, Any], folder: Path, download: bool) -> Dataset:
    if files := local_files(spec, folder):
        return _as_dataset(_read(files[0]), spec, str(files[0]))
    wanted = (
        f"Save OpenML table {spec['id']} as {folder}/tables/{spec['file']}.csv.gz, with a header "
        f"and the target in the column {spec['target']!r}."
    )
    from sklearn import datasets

    with fetching(download, wanted):
        # scikit-learn checks the file against the MD5 sum that OpenML publishes.
        fetched = datasets.fetch_openml(
            data_id=spec["id"],
            data_home=cache_folder(),
            as_frame=True,
            n_retries=1,
            delay=RETRY_SECONDS if download else 0.001,
            # With pandas 3.1, it fails on categories that are numbers or booleans.
            read_csv_kwargs={"dtype": None, "low_memory": False},
        )
    table = fetched.frame.replace(r"^'(.*)'$", r"\1", regex=True)  # ARFF may quote a category
    return _as_dataset(table, spec, f"OpenML table {spec['id']}")


def _read(path: Path) -> pd.DataFrame:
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


def _as_dataset(table: pd.DataFrame, spec: dict[str, Any], origin: str) -> Dataset:
    def wrong(problem: str) -> InputError:
        return InputError(
            f"{origin} is truncated or is not the {spec['file']} table: {problem}. Replace it "
            f"with OpenML table {spec['id']}, or some of its rows."
        )

    target = next((name for name in (spec["target"], "target") if name in table), None)
    if target is None:
        raise wrong(f"it has no column {spec['target']!r}")
    labels, features = table[target], table.drop(columns=target)
    if features.shape[1] != spec["features"]:
        raise wrong(f"it has {features.shape[1]} features, not {spec['features']}")
    if len(table) > spec["rows"]:
        raise wrong(f"it has {len(table):,} rows, and the whole table has {spec['rows']:,}")
    if labels.isna().any():
        raise wrong(f"line {int(labels.isna().argmax()) + 2} has no target")
    if not 2 <= labels.nunique() <= spec["classes"]:
        raise wrong(f"it has {labels.nunique()} classes, not {spec['classes']}")
    try:
        x = features.astype(object).astype(float)
    except ValueError as error:
        raise wrong(f"a feature is not a number ({error})") from error
    x = x.mask(np.isinf(x) | (x == spec["missing"]))
    # Blanks are few and the medians never see a label, so one fill serves all cells.
    filled = np.ascontiguousarray(x.fillna(x.median()).fillna(0), dtype=np.float32)
    return Dataset(filled, codes(labels), labels.nunique())
