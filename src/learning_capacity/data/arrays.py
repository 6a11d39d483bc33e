"""A user's arrays, checked and made into a dataset."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..tasks import TASKS
from .containers import as_array, as_features, count_rows, stack
from .dataset import Dataset
from .guarding import guard
from .per_row import as_targets, group_codes, in_order_of, sample_weights, time_ranks
from .user_split import TrainAndTest, cross_validation_splits, set_folds


@dataclass(frozen=True)
class _Rows:
    """The features and the per-row arguments, in the same order and still as the user has them."""

    x: Any
    y: Any
    groups: Any = None
    weights: Any = None
    order: Any = None


def as_dataset(
    x: Any,
    y: Any,
    task: str,
    *,
    groups: Any = None,
    weights: Any = None,
    order: Any = None,
    pairwise: bool = False,
    semi_supervised: bool = False,
    weight_scores_only: bool = False,
    independent: bool = True,
    keep: Collection[str] = (),
    test: Any = None,
    test_rows: int = 0,
    cv: Any = None,
) -> Dataset:
    """Check a user's arrays, leave out the rows that have no target, and encode the rest.

    A test set is given apart as `test=(X_test, y_test)`, or as the last `test_rows` rows. Unless
    the rows are known to be `independent`, the guards against leaks run, on all columns but those
    to `keep`. For a `semi_supervised` model, the label -1 marks a row as unlabelled.
    """
    rows = _matched(_Rows(x, y, groups, weights, order), "X", "y")
    if sum(option is not None for option in (test_rows or test, cv, order)) > 1:
        raise InputError("A test set, cv and an order each decide the split. Give only one.")
    if weight_scores_only and weights is None:
        raise InputError(
            "There are no weights for the scores. Give some, or leave that option out."
        )
    if test is not None:
        if pairwise or not (isinstance(test, tuple | list) and len(test) == 2):
            raise InputError("test must be (X_test, y_test), for a model that takes features.")
        test_set = _matched(_Rows(*test), "X_test", "y_test")
        test_rows = count_rows(test_set.x)
        rows = _with_test_set(rows, test_set)

    targets = as_targets(rows.y)
    splits = []
    if cv is not None:
        splits = cross_validation_splits(cv, rows.x, targets, rows.groups, TASKS[task])
    if test_rows:
        everything = np.arange(len(targets))
        splits = [(everything[:-test_rows], everything[-test_rows:])]

    data = _labelled_rows(rows, targets, pairwise, semi_supervised)
    assert data.kept is not None
    data.test_rows = int(data.kept[len(targets) - test_rows :].sum())
    data.weight_scores_only = weight_scores_only
    if rows.groups is not None:
        data.groups = group_codes(rows.groups, data.kept)
    if rows.weights is not None:
        data.weights = sample_weights(rows.weights, data.kept)
    if rows.order is not None:
        data.order = time_ranks(rows.order, data.kept)
    _encode_targets(data, task, rows.y)
    if not independent:
        guard(data, keep, _held_out_rows(data, splits, is_drawn=isinstance(cv, int)))
    if isinstance(cv, int) and data.groups_were_found:  # draw the folds again, of whole groups
        groups = np.full(len(targets), -1)
        groups[data.kept] = data.groups
        splits = cross_validation_splits(cv, rows.x, targets, groups, TASKS[task])
    if splits and data.order is not None:
        raise InputError(f"{data.split_notes[-1]} So cv cannot shuffle them. Leave it out.")
    set_folds(data, splits)
    return data


def _held_out_rows(data: Dataset, splits: list[TrainAndTest], is_drawn: bool) -> np.ndarray | None:
    """Return a mask of the rows that the first split holds out, if the user has chosen them."""
    if is_drawn or not splits:
        return None
    assert data.kept is not None
    _, test = splits[0]
    return np.isin(np.flatnonzero(data.kept), test)


def _matched(rows: _Rows, x_name: str, y_name: str) -> _Rows:
    """Put everything in the order of X, and check that X has a row for each target."""
    y = in_order_of(rows.x, rows.y, y_name)
    target_count = len(as_targets(y))
    x = as_features(rows.x, target_count)
    if count_rows(x) != target_count:
        raise InputError(
            f"{x_name} has {count_rows(x)} rows but {y_name} has {target_count}. They must match."
        )
    return _Rows(
        x=x,
        y=y,
        groups=in_order_of(x, rows.groups, "groups"),
        weights=in_order_of(x, rows.weights, "sample_weight"),
        order=in_order_of(x, rows.order, "order"),
    )


def _with_test_set(rows: _Rows, test_set: _Rows) -> _Rows:
    """Append the test rows. Groups and weights that do not cover them are extended."""
    train_targets = as_targets(rows.y)
    test_targets = as_targets(test_set.y)
    if not len(test_targets):
        raise InputError("The test set is empty. Give it rows, or leave it out.")
    try:
        x = stack(rows.x, test_set.x)
        targets = stack(train_targets, test_targets)
    except Exception as error:  # each library has its own
        raise InputError(
            f"The test set does not fit the training rows ({error}). Give both the same columns, "
            "in the same sort of container."
        ) from error

    groups = rows.groups
    if groups is not None and len(groups) == len(train_targets):
        train_groups = group_codes(groups, np.ones(len(groups), bool))
        one_for_each_test_row = -1 - np.arange(len(test_targets))
        groups = np.concatenate([train_groups, one_for_each_test_row])
    weights = rows.weights
    if weights is not None and len(weights) == len(train_targets):
        weights = np.concatenate([as_array(weights), np.full(len(test_targets), np.mean(weights))])

    if isinstance(rows.y, pd.Series):
        y = pd.Series(targets, x.index if hasattr(x, "iloc") else None, name=rows.y.name)
    else:
        y = targets.reshape(-1, *as_array(rows.y).shape[1:])
    return _Rows(x, y, groups, weights)


def _labelled_rows(
    rows: _Rows, targets: np.ndarray, pairwise: bool, semi_supervised: bool
) -> Dataset:
    """Return a dataset of the rows that have a target. Its `y` is not yet encoded."""
    x = rows.x
    if pairwise and getattr(x, "shape", None) != (len(targets), len(targets)):
        raise InputError("The model takes a precomputed kernel or distances, so X must be square.")
    if pairwise and not sparse.issparse(x):
        x = np.asarray(x)
    data = Dataset(x, targets, classes=0, pairwise=pairwise)
    if isinstance(x, pd.Series | pd.DataFrame):
        data.index = x.index

    data.kept = ~pd.isna(targets)
    if not data.kept.all():
        data.notes.append(
            f"{(~data.kept).sum()} of {len(targets)} rows have a blank target and are left out."
        )
    is_unlabelled = semi_supervised & pd.Series(targets).isin([-1]).to_numpy()
    if is_unlabelled.any():
        data.unlabelled = data.features(np.flatnonzero(is_unlabelled))
        data.kept = data.kept & ~is_unlabelled
        data.notes.append(
            f"{is_unlabelled.sum():,} rows have the label -1 and count as unlabelled. They join "
            "every training set and are never scored, and n counts the labelled rows alone."
        )
    if not data.kept.all():
        data.x = data.features(np.flatnonzero(data.kept))
        data.y = targets[data.kept]
    if len(pd.unique(data.y)) < 2:
        raise InputError(
            "The target has fewer than two distinct values: there is nothing to learn."
        )
    return data


def _encode_targets(data: Dataset, task: str, y: Any) -> None:
    """Encode the dataset's targets in place, and keep them in the form of `y` for the model."""
    targets = data.y
    data.y, data.labels = TASKS[task].encode(targets)
    data.classes = len(data.labels)
    if targets.dtype.kind not in "fiu":  # objects get the type that they have in common
        targets = data.task.decode(data.y)
    data.given = targets.reshape(-1, *as_array(y).shape[1:])
    if isinstance(y, pd.Series):
        data.given = pd.Series(data.given, y.index[data.kept], name=y.name)
    elif isinstance(y, pd.DataFrame):
        data.given = pd.DataFrame(data.given, y.index[data.kept], y.columns)
