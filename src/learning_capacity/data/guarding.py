"""The guards against leaks, for a user's arrays and frames. No column is hidden from the model."""

from collections.abc import Collection
from typing import Any

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..errors import InputError
from ..tables.cell_text import TEXT, quoted
from ..tables.codes import is_row_number
from ..tables.column_names import named_like_id
from ..tables.guards.leaks import Guards
from ..tables.guards.points import VECTOR_WIDTH, projected
from ..tables.guards.probe import group_codes
from .containers import is_arrow_frame, plain_items
from .dataset import Dataset

_LETTERS_OF_A_TEXT = 20  # on average. Shorter strings in a frame are categories
_STRETCHES = 40
_LEAST_LEAK = 0.15


def guard(data: Dataset, kept: Collection[str], is_held_out: np.ndarray | None) -> None:
    """Give the dataset the groups and the order that the guards find, or refuse a leaky column."""
    table, dates = _as_table(data.x)
    numbering = [name for name, values in table.items() if _names_each_row(values)]
    numbering = [name for name in numbering if name not in kept and table.shape[1] > len(numbering)]
    guards = Guards(
        table=table.drop(columns=numbering),
        target=data.y,
        classify=data.classes > 0,
        dates=dates,
        kept=kept,
        is_held_out=is_held_out,
        undo="independent=True",
        groups=data.groups,
        order=data.order,
    )
    guards.run(independent=False, status=lambda text: None)
    leaks = list(guards.copies)
    for name in table[numbering].select_dtypes("float64") if guards.order is None else []:
        stretches = group_codes(table[name].rank(pct=True) * _STRETCHES // 1)
        if guards.probe().shared_error(stretches) > _LEAST_LEAK:
            leaks.append(name)
    if leaks:
        finding = (
            f"{quoted(leaks)} in X follows from the target, or numbers rows that were sorted by "
            f"it. Remove it. If it is known before the target is, pass keep={leaks}."
        )
        if isinstance(data.x, pd.DataFrame) or is_arrow_frame(data.x):
            raise InputError(finding)
        data.notes.append(finding)  # in a simulation, the target often follows from one column
    data.groups_were_found = data.groups is None and guards.groups is not None
    data.groups = guards.groups
    if guards.ordered_by:
        data.order = pd.factorize(guards.order, sort=True)[0]
    data.split_notes += guards.notes
    data.notes += guards.warnings


def _names_each_row(values: pd.Series) -> bool:
    return is_row_number(values) or (named_like_id(str(values.name)) and values.is_unique)


def _as_table(x: Any, prefix: str = "") -> tuple[pd.DataFrame, list[str]]:
    """Return features in any container as the guards take them, and the names of the dates."""
    if isinstance(x, dict | tuple):
        inputs = x.items() if isinstance(x, dict) else enumerate(x)
        return pd.concat([_as_table(part, f"{name}: ")[0] for name, part in inputs], axis=1), []
    if is_arrow_frame(x):
        x = pa.table(x).to_pandas()
    elif sparse.issparse(x) or isinstance(x, np.ndarray):
        x = x.reshape(x.shape[0], -1)
        if x.shape[1] > 2 * VECTOR_WIDTH and x.dtype.kind in "biuf":
            return pd.DataFrame(projected(x), dtype=np.float32).add_prefix(f"{prefix}vector "), []
        x = pd.DataFrame(x.toarray() if sparse.issparse(x) else x).add_prefix("column ")
    elif not isinstance(x, pd.DataFrame):
        items = pd.Series(list(plain_items(x)), dtype=object).infer_objects()
        return _as_column(items).to_frame(f"{prefix}X"), []
    columns = {f"{prefix}{name}": values for name, values in x.infer_objects().items()}
    dates = [name for name, values in columns.items() if _holds_dates(values)]
    table = {name: _as_column(values.reset_index(drop=True)) for name, values in columns.items()}
    return pd.DataFrame(table), dates


def _holds_dates(values: pd.Series) -> bool:
    """Whether the column holds dates, or texts such as 2024-01-31, which sort as dates do."""
    kind = pd.api.types.infer_dtype(values)
    if kind == "string":
        return values.dropna().str.match("[0-9]{4}-[0-9]{2}").all()
    return kind in ("datetime64", "datetime", "date", "period")


def _as_column(values: pd.Series) -> pd.Series:
    """Return a column as numbers, categories or texts. Dates become their ranks, from 2."""
    if _holds_dates(values):
        return values.rank(method="dense") + 1
    if values.dtype.kind in "biuf":
        return pd.Series(values.to_numpy(float, na_value=np.nan))
    if pd.api.types.infer_dtype(values) == "string":
        is_text = values.name is None or values.str.len().mean() >= _LETTERS_OF_A_TEXT
        return values.astype(TEXT if is_text else "category")
    if values.dtype == object:  # of other objects, only equal ones are known to be alike
        return values.map(joblib.hash, na_action="ignore").astype(TEXT)
    return values.astype("category")
