"""The CSV files through which a program outside Python gets its rows and gives its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError


def target_name(data: Dataset) -> str:
    return str(getattr(data.given, "name", None) or "target")


def feature_table(x: Any) -> pd.DataFrame:
    """Return the features. An array gets the columns x0, x1 and so on."""
    if isinstance(x, pd.DataFrame):
        return x
    return pd.DataFrame(np.reshape(x, (len(x), -1))).add_prefix("x")


def training_table(train: Dataset) -> pd.DataFrame:
    """Return the features, then any weights, then the target."""
    table = feature_table(train.x).copy()
    if train.weights is not None:
        table.insert(table.shape[1], "sample_weight", train.weights, allow_duplicates=True)
    table.insert(table.shape[1], target_name(train), np.ravel(train.given), allow_duplicates=True)
    return table


def read_predictions(path: Path, row_count: int) -> pd.DataFrame | np.ndarray:
    """Read a line for each row, as text. If there is one more line, the first is a header."""
    try:
        table = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"It wrote no CSV file to {{out}} ({error}).") from None
    blanks = ["", "NA"]
    if len(table) != row_count + 1:
        return table.replace(blanks, "nan").to_numpy()
    header = table.iloc[0]
    table = table.iloc[1:].set_axis(header, axis=1).replace(blanks, "nan")
    return table.drop(columns="", errors="ignore")  # a column with no name is an index
