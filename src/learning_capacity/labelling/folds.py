"""Splits in which the rows that a model chose are trained on, and never scored.

They are the hard rows, so a score on them would say little of new data. Nor can just any random row
be scored. A model chooses no rows near those that it knows, so without such a row, its surroundings
are emptier than a new row's. For a model that memorises, such as a forest, the score is then too
low. So some random rows are reserved for scoring, and the model that chooses never sees them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols.cell import FOLDS
from ..protocols.halving import Halving, held_out_rows

_FEWEST_RANDOM_ROWS = 50
# This share of the pilot's rows is reserved for scoring. So is every random row of a later round.
_RESERVED_SHARE = 0.4


def reserved_rows(
    cells: pd.DataFrame, is_later_random: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """Return a mask of the rows that are kept from the model that chooses.

    It depends on a row's own `cells`, so it stays the same as the table grows or is sorted.

    `cells` are the values in the user's file. `is_later_random` marks the rows that a later round
    drew at random. A group follows its first row.
    """
    columns = {}
    for name in sorted(cells):
        numbers = pd.to_numeric(cells[name], errors="coerce").astype(np.float32)  # 1 is 1.0
        columns[name] = numbers.astype(str).where(numbers.notna(), cells[name].astype(object))
    hashes = pd.util.hash_pandas_object(pd.DataFrame(columns), index=False)
    with_occurrence = pd.DataFrame({"row": hashes, "occurrence": hashes.groupby(hashes).cumcount()})
    # A 64-bit hash as a uniform number from 0 to 1. Copies of a row each get their own.
    draws = pd.util.hash_pandas_object(with_occurrence, index=False).to_numpy() / 2.0**64
    is_reserved = (draws < _RESERVED_SHARE) | is_later_random
    if groups is None:
        return is_reserved
    return pd.Series(is_reserved).groupby(groups).transform("first").to_numpy()


def testing_on_random_rows(
    data: Dataset, is_chosen: np.ndarray, is_reserved: np.ndarray, replicates: int | None, seed: int
) -> Dataset:
    """Return the dataset with folds of its random rows. A test set of the user's stays as it is."""
    if data.order is not None:
        raise InputError(
            "Rows that a model chose cannot be scored, and with --order every late row is. Leave "
            "out --order, or put the later random rows into a file of their own, as --test."
        )
    if data.test_rows:
        return data
    random_rows = np.flatnonzero(~is_chosen & is_reserved)
    if len(random_rows) < _FEWEST_RANDOM_ROWS:  # then the noise is larger than any bias
        random_rows = np.flatnonzero(~is_chosen)
    if len(random_rows) < _FEWEST_RANDOM_ROWS:
        raise InputError(
            f"Only {len(random_rows)} rows were drawn at random, and only those can score a model. "
            f"Label at least {_FEWEST_RANDOM_ROWS}, or give a test set with --test."
        )
    groups = np.arange(len(data)) if data.groups is None else data.groups
    _, random_groups = np.unique(groups[random_rows], return_inverse=True)
    layout = Halving().on(len(random_rows), seed=seed, groups=random_groups)
    folds = []
    for replicate in range(replicates or max(Halving.default_replicates(data), FOLDS)):
        shuffle, fold = divmod(replicate, FOLDS)
        test = random_rows[held_out_rows(layout, (shuffle, fold))]
        train = np.flatnonzero(~np.isin(groups, groups[test]))
        folds.append((train, test))
    return replace(data, folds=folds)


def without_chosen_rows(data: Dataset, is_chosen: np.ndarray) -> Dataset:
    """Return the dataset with the same test rows, and only its random rows to train on."""
    return replace(data, folds=[(train[~is_chosen[train]], test) for train, test in data.folds])
