"""Ids, drift and copies of the target choose the safe reading. Honest columns are left alone."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import guards
from learning_capacity.errors import InputError
from learning_capacity.protocols.forward import Forward
from learning_capacity.tables.user_table import load_table

ROWS = 600
RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, ROWS)).round(4)
WHO = RNG.permutation(ROWS) // 6
COIN, EFFECT = RNG.integers(0, 2, 100)[WHO], RNG.normal(size=100)[WHO]
AMOUNT, LABEL = (100 + 10 * (X + NOISE)).round(2), np.where(X + NOISE > 0, "left", "stayed")
DAYS = pd.date_range("2020-01-01", periods=ROWS)


@pytest.fixture
def load(tmp_path):
    def load(y, columns, **options):
        table = pd.DataFrame({"x": X, **columns, "y": y}).sample(frac=1, random_state=0)
        table.to_csv(tmp_path / "table.csv", index=False)
        return load_table(tmp_path / "table.csv", "y", **options), table

    return load


@pytest.mark.parametrize("y", [COIN, EFFECT + 0.7 * NOISE], ids=["one label each", "an effect"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", WHO),
        ("Kunde", [f"K{k:04}" for k in WHO]),
        ("who", WHO * 13 + 1000),
        ("author", [f"Ann Number{k}" for k in WHO]),
    ],
)
def test_an_id_that_repeats_becomes_the_groups(load, y, name, values):
    found, table = load(y, {name: values})
    np.testing.assert_array_equal(found.groups, pd.factorize(table[name])[0])
    assert name in found.guards[0] and "--independent" in found.guards[0]
    for options in ({"independent": True}, {"keep": [name]}):
        undone, _ = load(y, {name: values}, **options)
        assert undone.groups is None and name in undone.features


def test_a_few_subjects_with_one_label_each_are_groups(load):
    found, _ = load(WHO // 8 % 2, {"subject": WHO // 8})
    assert found.groups.max() + 1 == 13


@pytest.mark.parametrize(
    ("y", "values"),
    [(WHO // 7 % 2, [f"M{k}" for k in WHO // 7]), (WHO**1.5, WHO)],
    ids=["15 mice", "numbered by the target"],
)
def test_an_id_that_gives_the_target_away_is_the_groups_if_the_features_show_it(load, y, values):
    who = pd.factorize(np.array(values))[0]
    found, table = load(y, {"unit": values, "a": np.sin(who * 77) + X / 9, "b": np.cos(who * 31)})
    np.testing.assert_array_equal(found.groups, pd.factorize(table["unit"])[0])
    assert "unit" not in found.features and load(y, {"unit": values})[0].groups is None


def test_nested_ids_give_the_wider_groups_and_crossed_ones_are_refused(load):
    found, table = load(COIN, {"visit_id": WHO * 2 + (X > 0), "patient_id": WHO}, groups="visit_id")
    np.testing.assert_array_equal(found.groups, pd.factorize(table["patient_id"])[0])
    item = np.arange(ROWS) % 100
    crossed = EFFECT + np.sin(item * 77), {"user_id": WHO, "item_id": item}
    with pytest.raises(InputError, match="With --groups, name the one"):
        load(*crossed)
    assert "item_id" in load(*crossed, groups="user_id")[0].features


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("store_id", WHO % 15, 10 * np.sin(WHO % 15 * 77) + NOISE),
        ("city", [f"c{k}" for k in WHO // 2], np.sin(WHO // 2 * 77) + NOISE),
        ("age", WHO, WHO / 10 + 0.3 * NOISE),
        ("code", [f"c{k}" for k in WHO], AMOUNT),
    ],
)
def test_a_category_or_a_quantity_is_no_id(load, name, values, y):
    found, _ = load(y, {name: values})
    assert found.groups is None and not found.guards
    assert found.features[name].dtype == (float if name == "age" else "category")


@pytest.mark.parametrize(
    "y",
    [
        NOISE.cumsum(),
        np.where(NOISE + np.linspace(-1, 1, ROWS) > 0, "a", "b"),
        X * np.linspace(-1, 3, ROWS) + 0.3 * NOISE,
        30 * X + np.sin(np.arange(ROWS) / 30) * 9 + NOISE,
    ],
    ids=["a walk", "a share", "an effect", "behind a feature"],
)
@pytest.mark.parametrize("days", [DAYS, DAYS.strftime("%Y%m%d")], ids=["dates", "numbers"])
def test_a_drift_gives_the_order(load, y, days):
    found, table = load(y, {"date": days})
    np.testing.assert_array_equal(np.argsort(found.order), np.argsort(table["date"].to_numpy()))
    assert load(y, {"date": days}, independent=True)[0].order is None


@pytest.mark.parametrize(
    "columns",
    [
        {"Tag": DAYS.strftime("%Y%m%d")},
        {"period": (DAYS[0] + 9 * (DAYS - DAYS[0])).strftime("%Y%m")},
        {"createdAt": 1_600_000_000 + 86_400 * np.arange(ROWS)},
        {"saledate": 43_000 + np.arange(ROWS) // 2},
        {"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_a_date_may_be_written_as_numbers(load, columns):
    found, table = load(NOISE.cumsum(), columns)
    assert pd.Series(found.order, table.index).sort_index().is_monotonic_increasing


@pytest.mark.parametrize(
    ("name", "days", "y"),
    [
        ("candidate_salary", 30_000 + 100 * AMOUNT, AMOUNT + 5 * X[::-1]),
        ("sales_year_to_date", 30_000 + 100 * AMOUNT, AMOUNT + 5 * X[::-1]),
        ("updated_price", 30_000 + 100 * AMOUNT, AMOUNT + 5 * X[::-1]),
        ("date", DAYS, AMOUNT),
        ("date_of_birth", DAYS, np.arange(ROWS) + 50 * NOISE),
        ("joined", DAYS[WHO], COIN),
    ],
)
def test_a_date_that_does_not_matter_changes_nothing(load, name, days, y):
    found, _ = load(y, {name: days} | ({"patient_id": WHO} if name == "joined" else {}))
    assert found.order is None and name in found.features


def test_with_an_id_and_a_drift_models_see_neither_the_future_nor_the_same_id(load):
    found, _ = load(EFFECT + np.arange(ROWS) / 200, {"date": DAYS, "customer_id": WHO})
    splits = Forward().on(ROWS, groups=found.groups, order=found.order).splits()
    assert len(splits) >= 30
    for split in splits:
        assert found.order[split.train].max() < found.order[split.test].min()
        assert not np.isin(found.groups[split.test], found.groups[split.train]).any()


@pytest.mark.parametrize(
    ("y", "later"),
    [
        (AMOUNT, (0.012 * AMOUNT).round(2)),
        (AMOUNT, -np.log(AMOUNT)),
        (AMOUNT, (AMOUNT - 100) ** 2),
        (AMOUNT, pd.cut(AMOUNT, 5).astype(str)),
        (AMOUNT, AMOUNT > 105),
        (AMOUNT, np.where(np.arange(ROWS) % 9, 2 * AMOUNT, np.nan)),
        (AMOUNT, np.where(np.arange(ROWS) % 3, np.nan, 2 * AMOUNT)),
        (AMOUNT, np.where(np.arange(ROWS) % 25, 2 * AMOUNT, 0)),
        (LABEL, np.where(LABEL == "left", 10, 20) + 20 * (WHO % 3)),
        (LABEL, np.char.upper(LABEL)),
        (LABEL, np.where(LABEL == "left", np.abs(NOISE), 0)),
        (LABEL, DAYS.where(LABEL == "left")),
        (LABEL, np.char.add(LABEL, np.where(X > 0, " early", " late"))),
        (np.digitize(AMOUNT, [90, 100, 110]), AMOUNT > 100),
    ],
)
def test_a_function_of_the_target_is_left_out_unless_it_is_kept(load, y, later):
    found, _ = load(y, {"later": later})
    assert list(found.features) == ["x"] and "--keep" in found.guards[0]
    assert list(load(y, {"later": later}, keep=["Later"])[0].features) == ["x", "later"]


@pytest.mark.parametrize(
    ("y", "strong"),
    [
        (AMOUNT, AMOUNT + 0.5 * X[::-1]),
        (AMOUNT + 200 * COIN, COIN),
        (LABEL, 5 * (LABEL == "left") + X[::-1]),
        (LABEL, np.where(np.arange(ROWS) % 25, LABEL, LABEL[::-1])),
    ],
)
def test_a_strong_feature_stays(load, y, strong):
    assert list(load(y, {"strong": strong})[0].features) == ["x", "strong"]


def test_the_guards_seldom_fire_on_independent_rows():
    tables = (guards.independent_rows(np.random.default_rng(seed)) for seed in range(25))
    assert [guard for table in tables for guard in guards.fired(table.head(300))] == []
