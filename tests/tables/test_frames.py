"""A data frame gives the same table as the file that it was read from."""

import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from learning_capacity.data.table_dataset import dataset_of
from learning_capacity.errors import InputError
from learning_capacity.tables.user_table import load_table

ROWS = 120
DAY_ZERO = pd.Timestamp("1899-12-30")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.normal(50, 10, ROWS).round(4),
            "ward": rng.choice(["west", "east", "north"], ROWS),
            "y": rng.choice(["well", "ill"], ROWS),
        }
    )


def assert_same_table(table, expected):
    pd.testing.assert_frame_equal(table.features, expected.features)
    np.testing.assert_array_equal(table.target, expected.target)
    np.testing.assert_array_equal(table.groups, expected.groups)
    np.testing.assert_array_equal(table.order, expected.order)
    assert (table.task, table.test_rows) == (expected.task, expected.test_rows)
    assert dataset_of(table).checksum == dataset_of(expected).checksum


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("titanic.csv", "Survived", {}),
        ("penguins_raw.csv", "Species", {}),
        ("bank_additional.csv", "y", {"sep": ";"}),
        ("telco_churn.csv", "Churn", {}),
        ("telco_churn.csv", "Churn", {"index_col": "customerID"}),
        ("banking77.csv.gz", "target", {}),
        ("bike_sharing_hourly.csv.gz", "target", {"parse_dates": ["time"]}),
    ],
)
def test_real_files(name, target, options):
    path = Path(os.environ.get("LEARNING_CAPACITY_DATA", "")) / "user-files" / name
    if not path.exists():
        pytest.skip(f"user-files/{name} is not in $LEARNING_CAPACITY_DATA")
    assert_same_table(load_table(pd.read_csv(path, **options), target), load_table(path, target))


def test_every_dtype_is_read_like_its_csv_file_and_the_frame_is_unchanged(frame, tmp_path):
    rng = np.random.default_rng(1)
    counts = rng.integers(0, 50, ROWS)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300 * 24, ROWS), "h")
    is_blank = np.arange(ROWS) % 7 == 0
    frame = frame.assign(
        y=frame["y"] == "ill",
        ward=frame["ward"].astype("category"),
        single=rng.normal(size=ROWS).astype(np.float32),
        nullable=pd.Series(counts, dtype="Int64").mask(is_blank),
        flag=pd.Series(counts % 2 == 0, dtype="boolean").mask(is_blank),
        when=pd.Series(days).mask(is_blank),
        zoned=days.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        day=days.date,
        month=days.to_period("M"),
        band=pd.cut(counts, [-1, 10, 30, 50], ordered=True).as_unordered(),
        mixed=pd.Series([3, "3+", 1.5, None] * (ROWS // 4), dtype=object),
        exact=[Decimal(int(count)) / 4 for count in counts],
        sparse=pd.arrays.SparseArray(counts % 3),
        huge=[10**20 * int(count) for count in counts],
    ).set_axis(rng.integers(0, 9, ROWS))
    original = frame.copy()
    frame.to_csv(tmp_path / "table.csv", index=False)
    table = load_table(frame, "y")
    assert_same_table(table, load_table(str(tmp_path / "table.csv"), "y"))
    assert list(table.features) == [name for name in frame if name != "y"]
    pd.testing.assert_frame_equal(frame, original)


def test_the_source_is_named(frame, tmp_path):
    frame.to_csv(tmp_path / "wards.csv", index=False)
    assert load_table(tmp_path / "wards.csv", "y").source_name == "wards.csv"
    table = load_table(frame, "y")
    assert table.source_name == "the table"
    assert table.summary[0] == "The table: 120 rows, 2 features."


def test_column_names_need_not_be_text(frame):
    table = load_table(frame.set_axis([2, 1, 0], axis=1), 0, drop=[1])
    assert (list(table.features), table.target_name) == (["2"], "0")
    levels = pd.MultiIndex.from_tuples([("x", "age"), ("x", "ward"), ("y", "")])
    assert list(load_table(frame.set_axis(levels, axis=1), ("y", "")).features) == [
        "x age",
        "x ward",
    ]


def test_an_index_of_ids_or_times_reaches_the_guards(frame):
    patients = pd.Index(np.arange(ROWS) // 3, name="patient_id")
    np.testing.assert_array_equal(load_table(frame.set_axis(patients), "y").groups, patients)
    days = pd.date_range("2024-01-01", periods=ROWS)
    drifting = frame.assign(y=np.sin(np.arange(ROWS) / 9) + frame["age"] / 100).set_axis(days)
    np.testing.assert_array_equal(load_table(drifting, "y").order, (days - DAY_ZERO).days)


def test_an_ordered_categorical_keeps_its_order(frame):
    ranks = np.random.default_rng(0).integers(0, 3, ROWS)
    frame["season"] = pd.Categorical.from_codes(ranks, ["spring", "summer", "autumn"], ordered=True)
    np.testing.assert_array_equal(load_table(frame, "y", order="season").order, ranks)


@pytest.mark.parametrize("as_parquet", [False, True])
def test_the_point_of_a_float_is_never_a_thousands_mark(frame, tmp_path, as_parquet):
    frame["age"] = [950, 200, *((1001 + 10 * np.arange(ROWS - 2)) / 1000)]
    frame.to_parquet(tmp_path / "table.parquet")
    table = load_table(tmp_path / "table.parquet" if as_parquet else frame, "y")
    np.testing.assert_array_equal(table.features["age"], frame["age"])


def test_a_test_set_may_be_a_frame_or_a_file(frame, tmp_path):
    train, test = frame[:80], frame[80:][["y", "ward", "age"]]
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    expected = load_table(tmp_path / "train.csv", "y", test=tmp_path / "test.csv")
    assert expected.test_rows == 40
    assert_same_table(load_table(train, "y", test=test), expected)
    assert_same_table(load_table(train, "y", test=str(tmp_path / "test.csv")), expected)
    assert_same_table(load_table(tmp_path / "train.csv", "y", test=test), expected)


def test_messages_give_the_position_of_a_row(frame):
    frame = frame.astype({"age": object}).set_axis(np.arange(ROWS)[::-1])
    frame.iloc[100, 0] = "old"
    assert "'old' on row 100." in load_table(frame, "y").warnings[0]
    table = load_table(frame[:80], "y", test=frame[80:])
    assert "'old' on row 20 of the test table." in table.warnings[0]


def test_a_row_of_totals_is_skipped_as_in_the_file(frame):
    totals = pd.DataFrame({"age": [6000.0], "ward": ["Total"]})
    table = load_table(pd.concat([frame, totals]), "y")
    assert_same_table(table, load_table(frame, "y"))
    assert "Row 120 ('Total') was skipped as a summary row." in table.summary


def test_arrow_and_polars(frame):
    expected = load_table(frame, "y")
    assert_same_table(load_table(pa.Table.from_pandas(frame), "y"), expected)
    polars = pytest.importorskip("polars")
    typed = polars.from_pandas(frame).cast({"ward": polars.Categorical})
    assert_same_table(load_table(typed, "y"), expected)


def test_refusals(frame):
    with pytest.raises(InputError, match=r"Cannot read the table\. It has no rows"):
        load_table(frame[:0], "y")
    with pytest.raises(InputError, match="Several columns are named 'age'"):
        load_table(frame[["age", "age", "y"]], "y")
    with pytest.raises(InputError, match="a path or a data frame, not ndarray"):
        load_table(frame.to_numpy(), "y")
