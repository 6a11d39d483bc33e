"""A user's own split: a fixed test set, or a splitter's folds."""

import sys
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ..errors import InputError
from .dataset import Dataset, is_arrow_frame, is_torch_dataset

MOST_SPLITS = 200
_FEWEST_TRAINING_ROWS = 32
_MOST_UNSEEN = 0.1
Pair = tuple[np.ndarray, np.ndarray]


def stacked(x: Any, more: Any) -> Any:
    """The rows of both, in the first one's sort of container."""
    try:
        if isinstance(x, dict):
            return {name: stacked(part, more[name]) for name, part in x.items()}
        if isinstance(x, tuple):
            return tuple(stacked(*parts) for parts in zip(x, more, strict=True))
        if isinstance(x, pd.DataFrame):
            more = (
                more[x.columns]
                if hasattr(more, "columns")
                else pd.DataFrame(more, columns=x.columns)
            )
            categories = dict.fromkeys(x.select_dtypes("category"), "category")
            return pd.concat([x, more]).astype(categories)
        if isinstance(x, pd.Series):
            return pd.concat([x, pd.Series(more, name=x.name)])
        if isinstance(x, pa.Table):
            return pa.concat_tables([x, more.select(x.column_names)])
        if is_arrow_frame(x):
            return x.vstack(more[x.columns])
        if sparse.issparse(x):
            return sparse.vstack([x, more], format="csr")
        if is_torch_dataset(x):
            return sys.modules["torch"].utils.data.ConcatDataset([x, more])
        return np.concatenate([x, more]) if isinstance(x, np.ndarray) else [*x, *more]
    except Exception as error:
        raise InputError(
            f"The test set does not fit the training rows ({error}). Give both the same columns, "
            "in the same sort of container."
        ) from error


def splits_of(cv: Any, x: Any, y: np.ndarray, groups: Any, classify: bool) -> list[Pair]:
    try:
        if isinstance(cv, int):
            from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

            kind = GroupKFold if groups is not None else StratifiedKFold if classify else KFold
            cv = kind(cv, shuffle=True, random_state=0)
        splits = cv.split(x, y, groups) if hasattr(cv, "split") else cv
        every = np.arange(len(y))
        pairs = [(every[train], every[test]) for train, test in islice(splits, MOST_SPLITS + 1)]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv must be a splitter, or pairs of indices into X: {error}") from error
    if not 0 < len(pairs) <= MOST_SPLITS:
        raise InputError(f"cv must give 1 to {MOST_SPLITS} splits, as each is a whole curve.")
    if any(np.isin(test, train).any() for train, test in pairs):
        raise InputError("In a split of cv, a row is both trained on and scored. Keep them apart.")
    return pairs


def set_folds(data: Dataset, pairs: list[Pair]) -> None:
    """`pairs` count in the rows as they were given. The held-out rows stay as the user has them,
    and their copies, and the rest of their groups, leave the training rows."""
    assert data.kept is not None
    place, lost = np.cumsum(data.kept) - 1, 0
    for pair in pairs:
        train, test = (place[np.unique(rows[data.kept[rows]])] for rows in pair)
        if data.groups is not None:
            shared = np.isin(data.groups[train], data.groups[test])
            train, lost = train[~shared], max(lost, int(shared.sum()))
        if len(train) < _FEWEST_TRAINING_ROWS or not len(test):
            why = (
                f", once the {lost:,} that share a group or a copy with those are left out"
                if lost
                else ""
            )
            raise InputError(
                f"A split has {len(test):,} held-out rows and {len(train):,} to train on{why}. "
                "Give more rows, or a split that keeps groups and copies on one side."
            )
        if data.classes and data.test_rows:
            _check_labels(data, data.y[test][~np.isin(data.y[test], data.y[: -data.test_rows])])
        data.folds.append((train, test))
    if lost:
        data.splitting.append(
            f"{'Up to ' if len(pairs) > 1 else ''}{lost:,} training rows are copies of held-out "
            "rows, or share a group with them, so no model is trained on them."
        )
    sizes = [len(train) for train, _ in data.folds]
    if sizes and max(sizes) > 1.5 * min(sizes):
        data.notes.append(
            f"The splits train on {min(sizes):,} to {max(sizes):,} rows, and the curve ends at the "
            "smallest. For rows in time order, `order` makes better use of them."
        )


def _check_labels(data: Dataset, unseen: np.ndarray) -> None:
    """Of the test rows, those that no training row has."""
    if not len(unseen):
        return
    found = (
        f"{len(unseen):,} test rows have a label that no training row has, such as "
        f"{str(data.names[np.bincount(unseen).argmax()])!r}."
    )
    if len(unseen) > _MOST_UNSEEN * data.test_rows:
        raise InputError(f"{found} Name the classes alike in both.")
    data.notes.append(f"{found} They count as mistakes.")
