"""The guards on arrays and frames: duplicates, ids, drift and copies of the target."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from learning_capacity import estimate_capacity
from learning_capacity.data.arrays import as_dataset
from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.tables.guards import duplicates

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


def share_of_pairs_together(groups, records):
    pairs = pd.DataFrame({"group": groups, "record": records})
    sizes = pairs.value_counts().to_numpy()
    whole = np.bincount(records)
    return (sizes * (sizes - 1)).sum() / (whole * (whole - 1)).sum()


@pytest.mark.parametrize(
    ("copies", "columns", "noise"),
    [(2, 5, 0.001), (6, 4, 0.1), (3, 30, 0.25), (20, 8, 0.15), (4, 600, 0.3)],
)
def test_near_duplicates_stay_together(copies, columns, noise):
    rng = np.random.default_rng(0)
    records = rng.permutation(600) // copies
    x = rng.normal(size=(600, columns))[records] + noise * rng.normal(size=(600, columns))
    groups = groups_of(x, rng.integers(0, 2, 600)[records])
    assert share_of_pairs_together(groups, records) > 0.95
    assert groups.max() > 0.7 * records.max()


def test_near_duplicates_are_found_block_by_block(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK_ROWS", 100)
    groups = groups_of(X + 0.01 * np.random.default_rng(0).normal(size=X.shape), COINS)
    assert share_of_pairs_together(groups, RECORD) == 1


@pytest.mark.parametrize("columns", [1, 2, 3, 10])
@pytest.mark.parametrize("noise", [0.01, 1])
def test_neighbours_by_chance_are_ordinary(columns, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, columns))
    y = np.sin(2 * x).sum(axis=1) + noise * rng.normal(size=800)
    assert groups_of(x, y, classify=False) is None


def test_tight_classes_are_no_duplicates():
    rng = np.random.default_rng(0)
    classes = np.arange(900) // 6
    x = rng.normal(size=(150, 8))[classes] + 0.05 * rng.normal(size=(900, 8))
    assert groups_of(x, classes) is None


WHO = RNG.permutation(600) // 6
FRAME = pd.DataFrame(RNG.normal(size=(600, 3))).add_prefix("x")
AMOUNT = FRAME["x0"].to_numpy() + RNG.normal(size=600)
QUICK = {"replicates": 2, "n_jobs": 1, "progress": False}


@pytest.mark.parametrize("as_given", [pd.DataFrame, np.asarray, pa.table])
def test_a_repeated_id_becomes_the_groups(as_given):
    x = as_given(FRAME.assign(customer=WHO))
    np.testing.assert_array_equal(groups_of(x, COINS[WHO]), pd.factorize(WHO)[0])


def test_a_number_of_folds_keeps_the_ids_whole():
    options = {"cv": 5, "independent": False}
    data = as_dataset(FRAME.assign(customer=WHO), COINS[WHO], "classification", **options)
    for train, test in data.folds:
        assert (len(train), len(test)) == (480, 120) and not set(WHO[train]) & set(WHO[test])


@pytest.mark.parametrize("written", [lambda days: days, lambda days: days.strftime("%Y-%m-%d")])
def test_a_drift_gives_the_order_or_refuses_a_shuffled_split(written):
    x = FRAME.assign(date=written(pd.date_range("2020-01-01", periods=600)))[::-1]
    walk = AMOUNT.cumsum()

    def last_level(x_train, y_train, x_test, seed):
        assert x_train["date"].max() < x_test["date"].min()
        return np.full(len(x_test), np.mean(y_train))

    with pytest.warns(CapacityWarning, match="drifts with 'date'.*independent=True"):
        estimate_capacity(last_level, x, walk, **QUICK)
    for option in ({"cv": 5}, {"rtol": 0.1}, {"protocol": "halving"}):
        with pytest.raises(InputError, match="drifts with 'date'"):
            estimate_capacity(last_level, x, walk, **option)


@pytest.mark.parametrize(
    ("values", "y"),
    [
        (0.012 * AMOUNT, AMOUNT),
        (np.arange(600), np.sort(AMOUNT)),
        (np.arange(600), np.sort(WHO % 3)),
    ],
    ids=["a tax", "a row number", "a row number of classes"],
)
def test_a_column_that_leaks_is_refused_unless_it_is_kept(values, y):
    x = FRAME.assign(later=values)
    with pytest.raises(InputError, match=r"keep=\['later'\]"):
        estimate_capacity(Ridge(), x, y, **QUICK)
    assert estimate_capacity(Ridge(), x, y, keep="later", **QUICK).curve["n"].max() == 480


def test_a_simulated_target_may_follow_from_a_column_of_an_array():
    x = np.random.default_rng(0).normal(size=(200, 3))
    data = as_dataset(x, 3 * x[:, 1], "regression", independent=False)
    assert len(data.notes) == 1 and data.notes[0].startswith("'column 1' in X follows from")


@pytest.mark.parametrize(("step", "are_copies"), [(None, True), (0.1, False)])
def test_one_feature_has_copies_unless_its_values_are_evenly_spaced(step, are_copies):
    rng = np.random.default_rng(0)
    values = rng.normal(size=40) if step is None else step * np.arange(40)
    groups = groups_of(values.repeat(5)[:, None], rng.integers(0, 2, 40).repeat(5))
    assert (groups is not None) == are_copies


def test_a_harmless_row_number_is_no_fault_and_hides_no_duplicate():
    x = pd.DataFrame(X[:, :2]).assign(row_id=RNG.permutation(len(X)))
    np.testing.assert_array_equal(groups_of(x, COINS), pd.factorize(RECORD)[0])
