"""Ids, drift and copies of the target choose the safe reading. Honest columns are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine

from learning_capacity.data.table_dataset import dataset_of
from learning_capacity.errors import InputError
from learning_capacity.protocols.forward import Forward
from learning_capacity.tables import user_table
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


def test_copies_that_share_their_date_are_no_drift():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        originals = pd.DataFrame(rng.normal(size=(200, 5)).round(4)).add_prefix("x")
        originals["date"] = rng.choice(DAYS, 200)
        originals["y"] = rng.choice(["good", "bad"], 200)
        found = load_table(pd.concat([originals] * 3, ignore_index=True), "y")
        assert len(np.unique(found.split_groups)) == 200
        assert found.order is None, seed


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


def test_a_strong_feature_stays_despite_a_few_blanks_that_follow_the_target(load):
    months = np.r_[np.zeros(11), 1 + WHO[11:] % 72]
    total = np.where(months > 0, (months * AMOUNT).round(2), np.nan)
    found, _ = load(months, {"total": total})
    assert (list(found.features), found.guards) == (["x", "total"], [])


@pytest.mark.parametrize(
    ("y", "happened"),
    [
        (LABEL, LABEL == "left"),
        (np.digitize(AMOUNT, [90, 100, 110]), AMOUNT > 100),
        (np.maximum(AMOUNT - 105, 0).round(2), AMOUNT > 105),
        (AMOUNT > 122, AMOUNT > 122),
    ],
    ids=["two classes", "four classes", "an amount", "a rare class"],
)
@pytest.mark.parametrize("kind", ["reason", "date", "refund", "placeholder"])
def test_a_column_that_is_mostly_filled_in_after_the_outcome_is_left_out(load, y, happened, kind):
    is_filled = happened & (WHO % 5 > 0)
    reasons = np.array(["price", "moved", "service"])[WHO % 3]
    later = {
        "reason": np.where(is_filled, reasons, ""),
        "date": DAYS[WHO].where(is_filled),
        "refund": np.where(is_filled, 1 + X[::-1] ** 2, 0),
        "placeholder": np.where(is_filled, reasons, "none given"),
    }[kind]
    assert load(y, {"later": later})[0].target_copies == ["later"]


def test_a_band_is_left_out_though_the_rounded_target_straddles_its_edge(load):
    found, _ = load(AMOUNT.round(), {"band": np.where(AMOUNT > 100.1, "high", "low")})
    assert found.target_copies == ["band"]


def test_hours_that_do_not_apply_to_most_rows_without_an_income_stay(load):
    income = np.where(X > 0, AMOUNT, 0)
    hours = np.where((X > 0) | (STEP % 10 == 0), 40 + 5 * NOISE[::-1], np.nan)
    assert load(income, {"hours": hours})[0].guards == []


def test_pixels_that_are_0_for_one_digit_are_features():
    digits = load_digits(as_frame=True).frame
    for pair in ([0, 1], [3, 8], [4, 7]):
        assert load_table(digits[digits["target"].isin(pair)], "target").guards == []


@pytest.mark.parametrize(
    "numbers",
    [np.arange(ROWS), np.cumsum(1 + WHO % 4), 10**6 + np.cumsum(1 + WHO * 9)],
    ids=["plain", "with gaps", "with wide gaps"],
)
def test_a_row_number_in_a_table_sorted_by_class_is_left_out(numbers):
    table = pd.DataFrame({"line": numbers, "x": X, "y": np.repeat(["ill", "well"], ROWS // 2)})
    assert list(load_table(table, "y").features) == ["x"]


STEP = np.arange(ROWS)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": 0.25 * STEP},
        {"step": STEP},
        {"seconds_since_start": 30 * STEP},
        {"taken": pd.date_range("2020-01-01 08:00", periods=ROWS, freq="min").strftime("%H:%M")},
        {"year": 2010 + STEP // 52, "week": 1 + STEP % 52},
        {"hired": DAYS},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_a_counter_a_clock_or_a_week_is_like_a_date(load, columns):
    found, table = load(NOISE.cumsum(), columns)
    np.testing.assert_array_equal(np.argsort(found.order), np.argsort(table.index))


def test_a_sorted_number_of_any_name_gives_the_order_unless_its_effect_is_smooth():
    table = pd.DataFrame({"x": X, "u": 0.1 * STEP})
    assert load_table(table.assign(y=NOISE.cumsum()), "y").drifts_with == "u"
    assert load_table(table.assign(y=np.sin(table["u"] / 3) + NOISE / 9), "y").guards == []


@pytest.mark.parametrize("name", ["first_registration", "hire_date", "dob"])
@pytest.mark.parametrize(
    "effect",
    [np.exp(-3 * STEP / ROWS + 0.2 * X), STEP / ROWS, np.log1p(STEP) / 4, 1.0 * (STEP > 200)],
    ids=["decay", "line", "logarithm", "step"],
)
def test_a_date_that_is_an_attribute_is_a_feature(load, name, effect):
    found, _ = load(effect + 0.1 * NOISE, {name: DAYS})
    assert (found.order, found.guards) == (None, []) and name in found.features


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_a_registration_date_is_a_feature_however_little_noise_there_is(load, correlation):
    age = (STEP - STEP.mean()) / STEP.std()
    mileage = correlation * age + np.sqrt(1 - correlation**2) * X[::-1]
    price = np.exp(-0.5 * age - 0.4 * mileage + 0.2 * X + 0.02 * NOISE)
    assert load(price, {"mileage": mileage, "registered": DAYS})[0].guards == []


@pytest.mark.parametrize("name", ["store", "store_id", "customer_id"])
def test_a_test_file_with_the_same_ids_stands_and_one_with_a_few_does_not(name):
    table = pd.DataFrame({"x": X, name: [f"S{k}" for k in WHO], "y": 2 * EFFECT + NOISE})
    found = load_table(table[:450], "y", test=table[450:])
    assert (found.split_groups, found.features[name].dtype) == (None, "category")
    is_test = (WHO < 20) | (STEP < 5)
    ((train, _),) = dataset_of(load_table(table[~is_test], "y", test=table[is_test])).folds
    assert len(train) == np.isin(WHO, WHO[is_test], invert=True).sum()


def test_a_text_that_many_rows_share_is_no_duplicate(load):
    kinds = np.where(STEP < 480, STEP // 80, STEP)
    texts = [f"made of material m{kind} on a ground of g{kind}" for kind in kinds]
    effects = np.random.default_rng(1).normal(size=ROWS)[kinds]
    assert load(effects + NOISE / 3, {"medium": texts})[0].split_groups is None


def test_reposted_texts_stay_together_whatever_their_other_columns(load):
    rng = np.random.default_rng(1)
    words = rng.integers(0, 3000, (ROWS // 3, 15))[STEP // 3]
    words[STEP, rng.integers(0, 15, ROWS)] = rng.integers(0, 3000, ROWS)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    found, table = load(rng.integers(0, 2, ROWS)[STEP // 3], {"post": texts, "likes": NOISE})
    np.testing.assert_array_equal(found.split_groups, pd.factorize(table.index // 3)[0])
    assert found.groups is None and "400 rows (67%) are copies" in found.guards[0]


@pytest.mark.parametrize("loader", [load_iris, load_wine, load_diabetes, load_digits])
def test_no_guard_fires_on_an_honest_table(loader):
    found = load_table(loader(as_frame=True).frame, "target")
    assert (found.guards, found.warnings) == ([], [])
    assert (found.features.dtypes == "float64").all()


def test_the_brief_summary_is_short_and_names_each_switch():
    wide = pd.DataFrame({f"key_{k}_id": [f"k{row}" for row in STEP] for k in range(40)})
    table = wide.assign(x=X, region=WHO % 9, y=LABEL)
    assert load_table(table, "y").brief_summary == [
        "The table: 600 rows, 2 features.",
        "Task: classification of 'y' (--task sets it).",
        "Left out as ids: 'key_0_id', 'key_1_id', 'key_2_id' and 37 more (--keep undoes that).",
        "Numbers read as categories: 'region' (--keep undoes that).",
    ]


def test_only_the_steps_of_a_large_table_are_announced(monkeypatch):
    table = pd.DataFrame({"x": X, "y": LABEL})
    heard = []
    load_table(table, "y", status=heard.append)
    assert heard == []
    monkeypatch.setattr(user_table, "_MANY_CELLS", table.size)
    load_table(table, "y", status=heard.append)
    assert heard[0] == "Parsing 2 columns of 600 rows." and len(heard) == 4
