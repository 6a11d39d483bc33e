"""Splits in which the rows that a model chose are trained on, and never scored.

They are the hard rows, so a score on them would say little of new data.
"""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols.cell import FOLDS
from ..protocols.halving import Halving, held_out_rows

_FEWEST_RANDOM_ROWS = 50


def testing_on_random_rows(
    data: Dataset, is_chosen: np.ndarray, replicates: int | None, seed: int
) -> Dataset:
    """Return the dataset with folds of its random rows. A test set of the user's stays as it is."""
    if data.order is not None:
        raise InputError(
            "Rows that a model chose cannot be scored, and with --order every late row is. Leave "
            "out --order, or put the later random rows into a file of their own, as --test."
        )
    if data.test_rows:
        return data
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
        test = random_rows[held_out_rows(layout, divmod(replicate, FOLDS))]
        folds.append((np.flatnonzero(~np.isin(groups, groups[test])), test))
    return replace(data, folds=folds)


def without_chosen_rows(data: Dataset, is_chosen: np.ndarray) -> Dataset:
    """Return the dataset with the same test rows, and only its random rows to train on."""
    return replace(data, folds=[(train[~is_chosen[train]], test) for train, test in data.folds])
