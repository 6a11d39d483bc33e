"""Copies stay on one side of each split. Rows that repeat by chance are ordinary rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from learning_capacity import estimate_capacity
from learning_capacity.data.arrays import as_dataset
from learning_capacity.errors import CapacityWarning, InputError

RNG = np.random.default_rng(0)
RECORD = RNG.permutation(np.r_[np.arange(300), np.arange(90)])
X, COINS = RNG.normal(size=(300, 4))[RECORD], RNG.integers(0, 2, 300)[RECORD]


def groups_of(x, y, classify=True, **options):
    return as_dataset(
        x, y, "classification" if classify else "regression", independent=False, **options
    ).groups


@pytest.mark.parametrize(
    "x",
    [
        X,
        X.reshape(-1, 2, 2),
        np.tile(X, 100),
        X.astype(object),
        pd.DataFrame(X).assign(town=RECORD % 3).astype({"town": "category"}),
        pa.table({"a": X[:, 0], "b": X[:, 1]}),
        sparse.csr_matrix(X),
        [f"text {value}" for value in X[:, 0]],
        [{"a": value} for value in X[:, 0]],
        {"a": X, "b": RECORD % 2},
    ],
    ids=lambda x: type(x).__name__,
)
def test_copies_are_found_in_any_container(x):
    np.testing.assert_array_equal(groups_of(x, COINS), pd.factorize(RECORD)[0])


def test_coin_flips_score_as_coin_flips_unless_the_guard_is_off():
    def accuracy(**options):
        model, twice = KNeighborsClassifier(1), np.r_[:390, :390]
        result = estimate_capacity(model, X[twice], COINS[twice], replicates=5, n_jobs=1, **options)
        return result.scores["accuracy"].iloc[-1]

    with pytest.warns(CapacityWarning, match="480 rows .* are copies.*independent=True"):
        assert accuracy() == pytest.approx(0.5, abs=0.07)
    assert accuracy(independent=True) > 0.88
    with pytest.warns(CapacityWarning, match="The paper protocol leaks"):
        assert accuracy(protocol="paper") > 0.85


def test_a_rare_class_that_was_oversampled_is_found():
    rows = np.r_[np.arange(290), np.repeat(np.arange(290, 300), 29)]
    x = np.random.default_rng(1).normal(size=(300, 4))
    np.testing.assert_array_equal(groups_of(x[rows], rows >= 290), rows)


def test_a_coarse_table_that_is_there_twice_is_paired():
    x, y = RNG.integers(0, 2, (400, 5)), RNG.integers(0, 2, 400)
    groups = groups_of(np.r_[x, x], np.r_[y, y])
    assert set(np.bincount(groups)) == {2}
    assert pd.DataFrame(np.c_[np.r_[x, x], np.r_[y, y], groups]).drop_duplicates().shape[0] == 400


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(0, 2, (1000, 12)),
        lambda rng: rng.random((1000, 25)) < 0.08,
        lambda rng: rng.normal(size=(1000, 2)).round(1),
        lambda rng: rng.poisson(rng.gamma(1, size=(1000, 1)), (1000, 6)),
        lambda rng: pd.get_dummies(pd.DataFrame(rng.integers(0, 5, (1000, 5))).astype(str)),
        lambda rng: rng.normal(size=(1000, 4)) * (rng.random((1000, 1)) < 0.7),
        lambda rng: rng.integers(0, 77, (1000, 1)),
    ],
    ids=["flags", "rare flags", "rounded", "counts", "one-hot", "empty rows", "one category"],
)
@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_repeat_by_chance_are_ordinary(draw, noise):
    rng = np.random.default_rng(0)
    x = draw(rng)
    signal = np.asarray(x, float) @ rng.normal(size=x.shape[1]) + noise * rng.normal(size=1000)
    assert pd.DataFrame(x).duplicated().mean() > 0.02
    assert groups_of(x, signal > np.median(signal)) is None


def test_copies_join_the_groups_that_share_them_or_are_refused():
    given = np.arange(390) // 2
    groups = groups_of(X, COINS, groups=given)
    assert all(pd.Series(groups).groupby(by).nunique().max() == 1 for by in (given, RECORD))
    with pytest.raises(InputError, match="tie most of the groups together"):
        groups_of(X, COINS, groups=np.arange(390) % 10)


def test_two_exports_that_differ_in_a_column_are_copies_and_a_lookup_is_none():
    first = np.unique(RECORD, return_index=True)[1]
    table = pd.DataFrame(X).assign(source=np.isin(np.arange(len(X)), first), row=np.arange(len(X)))
    np.testing.assert_array_equal(groups_of(table, COINS), pd.factorize(RECORD)[0])
    assert groups_of(table, RNG.permutation(COINS)) is None
