"""A user's own split: a fixed test set, or the folds of a cross-validator."""

from itertools import islice
from typing import Any

import numpy as np

from ..errors import InputError
from ..tasks import Task
from .dataset import Dataset

MOST_SPLITS = 200
_FEWEST_TRAINING_ROWS = 32
# The curve ends at the smallest training set. To speak of the rows in hand, that must have this
# share of them.
_LEAST_SHARE_OF_ROWS = 0.4
TrainAndTest = tuple[np.ndarray, np.ndarray]


def cross_validation_splits(
    cv: Any, x: Any, targets: np.ndarray, groups: Any, task: type[Task]
) -> list[TrainAndTest]:
    """List the splits of `cv`, which is a number of folds, a splitter, or pairs of indices."""
    everything = np.arange(len(targets))
    try:
        if isinstance(cv, int):
            cv = _shuffled_folds(cv, task, has_groups=groups is not None)
        pairs = cv.split(x, targets, groups) if hasattr(cv, "split") else cv
        splits = [
            (everything[train], everything[test]) for train, test in islice(pairs, MOST_SPLITS + 1)
        ]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv must be a splitter, or pairs of indices into X: {error}") from error
    if not 0 < len(splits) <= MOST_SPLITS:
        raise InputError(f"cv must give 1 to {MOST_SPLITS} splits, as each is a whole curve.")
    if any(np.isin(test, train).any() for train, test in splits):
        raise InputError("In a split of cv, a row is both trained on and scored. Keep them apart.")
    return splits


def set_folds(data: Dataset, splits: list[TrainAndTest]) -> None:
    """Give the dataset these splits, whose indices count the rows as the user gave them.

    The held-out rows stay as they are. Training rows that share a group with them are left out.
    """
    if not splits:
        return
    most_left_out = 0
    for given_train, given_test in splits:
        train = _among_kept_rows(data, given_train)
        test = _among_kept_rows(data, given_test)
        if data.groups is not None:
            shares_a_group = np.isin(data.groups[train], data.groups[test])
            most_left_out = max(most_left_out, int(shares_a_group.sum()))
            train = train[~shares_a_group]
        _check_size(train, test, most_left_out)
        data.folds.append((train, test))

    if data.test_rows:
        y_train, y_test = np.split(data.y, [data.rows_in_hand])
        data.notes += data.task.check_test_targets(y_train, y_test)
    if most_left_out:
        count = f"Up to {most_left_out:,}" if len(splits) > 1 else f"{most_left_out:,}"
        data.split_notes.append(
            f"{count} training rows are copies of held-out rows, or share a group with them, so no "
            "model is trained on them."
        )
    _drop_small_splits(data)


def _drop_small_splits(data: Dataset) -> None:
    """Leave out the splits that train on few rows, as a TimeSeriesSplit's first do, if any stay."""
    least = _LEAST_SHARE_OF_ROWS * data.rows_in_hand
    large = [(train, test) for train, test in data.folds if len(train) >= least]
    if 0 < len(large) < len(data.folds):
        data.notes.append(
            f"{len(data.folds) - len(large)} of the {len(data.folds)} splits train on under "
            f"{least:,.0f} rows. They are left out, as the curve would end there. For rows in time "
            "order, `order` makes better use of them."
        )
        data.folds = large


def _shuffled_folds(count: int, task: type[Task], has_groups: bool) -> Any:
    from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

    if has_groups:
        return GroupKFold(count, shuffle=True, random_state=0)
    if task.is_stratified:
        return StratifiedKFold(count, shuffle=True, random_state=0)
    return KFold(count, shuffle=True, random_state=0)


def _among_kept_rows(data: Dataset, given_rows: np.ndarray) -> np.ndarray:
    """Convert indices of the given rows to those of the dataset, which may have fewer."""
    assert data.kept is not None
    new_index = np.cumsum(data.kept) - 1
    return new_index[np.unique(given_rows[data.kept[given_rows]])]


def _check_size(train: np.ndarray, test: np.ndarray, left_out: int) -> None:
    if len(train) >= _FEWEST_TRAINING_ROWS and len(test):
        return
    finding = f"A split has {len(test):,} held-out rows and {len(train):,} to train on"
    if left_out:
        finding += f", once the {left_out:,} that share a group or a copy with those are left out"
    raise InputError(
        f"{finding}. Give more rows, or a split that keeps groups and copies on one side."
    )
