import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from learning_capacity import advise
from learning_capacity.errors import InputError
from learning_capacity.tables.user_table import load_table

ROWS = 200


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.normal(50, 10, ROWS).round(6),
            "ward": rng.choice(["west", "east", "north"], ROWS),
            "Outcome": rng.choice(["well", "ill"], ROWS),
        }
    )


@pytest.fixture
def load(tmp_path):
    def load(frame, target="Outcome", index=False, **options):
        frame.to_csv(tmp_path / "table.csv", index=index)
        return load_table(tmp_path / "table.csv", target, **options)

    return load


def test_features_survive_parquet(load, frame, tmp_path):
    frame["note"] = [f"seen on day {k}" if k % 9 else "" for k in range(ROWS)]
    frame.loc[0, ["age", "ward"]] = None
    features = load(frame).features
    assert [str(kind) for kind in features.dtypes] == ["float64", "category", "string"]
    features.to_parquet(tmp_path / "features.parquet")
    with pd.option_context("mode.string_storage", "pyarrow"):  # the default from pandas 3 on
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "features.parquet"), features)


@pytest.mark.parametrize("names", [(True, False), (1, -1), (0.5, 2.5), ("+", "-"), ("None", "x")])
def test_renamed_labels_split_the_rows_alike(load, frame, names):
    well = frame["Outcome"] == "well"
    table = load(frame.assign(Outcome=np.where(well, *names)))
    assert table.task == "classification"
    assert list(table.target == str(names[0])) == list(well)


def test_equal_numbers_are_one_class(load, frame):
    assert set(load(frame.assign(Outcome=["1", "0", "1.0", "0.0"] * 50)).target) == {"1", "0"}


@pytest.mark.parametrize(
    ("values", "task", "doubt"),
    [
        (np.arange(ROWS) * 1.5, "regression", None),
        (np.arange(ROWS) % 5 + 3, "classification", "--task regression"),
        (np.arange(ROWS) % 26, "classification", "--task regression"),
        (np.arange(ROWS) % 26 * 3 + 20, "regression", "--task classification"),
    ],
)
def test_the_task_is_inferred_and_stated(load, frame, values, task, doubt):
    table = load(frame.assign(Outcome=values))
    assert table.task == task
    assert any(line.startswith(f"Task: {task} (inferred") for line in table.summary)
    assert doubt is None or doubt in " ".join(table.summary)
    assert table.warnings == []


def test_the_task_can_be_set(load, frame):
    table = load(frame.assign(Outcome=np.arange(ROWS) % 5), task="regression")
    np.testing.assert_array_equal(table.target, np.arange(ROWS) % 5.0)
    assert table.warnings == []


def test_blank_targets_are_left_out_and_counted(load, frame):
    frame.loc[[4, 5, 6], "Outcome"] = ["", "NA", " "]
    table = load(frame)
    assert list(table.features["age"]) == list(frame["age"].drop([4, 5, 6]))
    assert "Left out 3 rows whose target 'Outcome' is blank or 'NA'" in table.warnings[0]


def test_groups_are_not_a_feature_and_long_ids_stay_apart(load, frame):
    frame["patient"] = 10**18 + np.arange(ROWS) // 4
    table = load(frame, groups="PATIENT", drop=["Ward"])
    assert list(table.features) == ["age"]
    assert list(table.groups) == list(pd.factorize(frame["patient"])[0])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "outcom"}, "Did you mean 'Outcome'"),
        ({}, {"target": "well"}, "'well' is not a column"),
        ({}, {"groups": "wart"}, "Did you mean 'ward'"),
        ({}, {"drop": ["aeg"]}, "Did you mean 'age'"),
        ({}, {"task": "regresion"}, "Did you mean 'regression'"),
        ({}, {"task": "regression"}, "Regression needs numbers"),
        ({}, {"drop": ["outcome"]}, "is the target"),
        ({}, {"drop": ["age", "ward"]}, "No column is left"),
        ({}, {"target": "age", "task": "classification"}, "too many for classes"),
        ({"OUTCOME": 1}, {"target": "outcome"}, "could be 'Outcome', 'OUTCOME'"),
        ({"Outcome": "well"}, {}, "is always 'well'"),
        ({"Outcome": ""}, {}, "is empty"),
        ({"site": ["a", ""] * 100}, {"groups": "site"}, "blank in 100 rows"),
    ],
)
def test_refusals(load, frame, change, options, message):
    with pytest.raises(InputError, match=message):
        load(frame.assign(**change), **options)


@pytest.mark.parametrize(
    ("name", "target", "shape", "numeric"),
    [
        ("titanic", "Survived", (891, 10), "Age"),
        ("penguins_raw", "Species", (344, 13), "Date Egg"),
        ("bank_additional", "y", (4119, 20), "euribor3m"),
        ("telco_churn", "Churn", (7043, 19), "TotalCharges"),
    ],
)
def test_real_files(name, target, shape, numeric):
    path = Path(os.environ.get("LEARNING_CAPACITY_DATA", "")) / "user-files" / f"{name}.csv"
    if not path.exists():
        pytest.skip(f"user-files/{name}.csv is not in $LEARNING_CAPACITY_DATA")
    table = load_table(path, target)
    assert (table.features.shape, table.task) == (shape, "classification")
    assert table.features[numeric].dtype == float


@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.2", "01.2"], ["None", "1", "2", "3"]])
def test_labels_that_look_like_numbers_are_kept_on_request(frame, load, labels):
    frame["Outcome"] = labels * (ROWS // 4)
    assert load(frame, task="classification").target.tolist() == frame["Outcome"].tolist()


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["NA", "EU", "AS", "EU"], {}),
        (["NA", "APAC", "EMEA", "LATAM"], {}),
        (["NA", "north", "null", "south"], {"keep": ["outcome"]}),
        (["NA", "1", "2", "3"], {"keep": ["outcome"]}),
        (["None", "1", "2", "3"], {}),
        (["<1", "1", "2", "3+"], {}),
        (["1.1", "1.2", "1.9", "1.10"], {}),
        ([*map(str, range(19)), "19+"], {}),
    ],
)
def test_no_class_is_dropped(load, frame, labels, options):
    frame["Outcome"] = labels * (ROWS // len(labels))
    table = load(frame, **options)
    assert (table.task, list(table.target)) == ("classification", list(frame["Outcome"]))


@pytest.mark.parametrize("labels", [["NA", "north", "south", "west"], ["NA", "YES", "NO", "NO"]])
def test_a_frequent_blank_word_among_labels_needs_an_answer(load, frame, labels):
    frame["Outcome"] = labels * 50
    with pytest.raises(InputError, match=r"'NA' in 50 rows.*--keep Outcome.*--blank NA"):
        load(frame)
    assert list(load(frame, blank=["NA"]).target) == labels[1:] * 50


@pytest.mark.parametrize(("text", "rows"), [("70+", 1), ("<5", 60), ("-", 60), ("censored", 60)])
def test_amounts_that_are_text_are_not_dropped(load, frame, text, rows):
    frame["age"] = [text] * rows + list(frame["age"][rows:])
    with pytest.raises(InputError, match=re.escape(f"{text!r} on line 2")):
        load(frame, "age")
    assert len(load(frame, "age", blank=[text]).target) == ROWS - rows


@pytest.mark.parametrize("text", ["NA", "", "unknown"])
def test_missing_amounts_are_left_out(load, frame, text):
    frame["age"] = [text] * 60 + list(frame["age"][60:])
    assert list(load(frame, "age").target) == list(frame["age"][60:])


def test_a_text_can_be_declared_blank_in_any_column(load, frame):
    frame.loc[:9, "age"] = -999
    table = load(frame, blank=["-999", "West"])
    assert list(np.flatnonzero(table.features["age"].isna())) == list(range(10))
    assert set(table.features["ward"].dropna()) == {"east", "north"}


def test_thousands_and_accounting_zeros_outside_the_features(load, frame):
    amounts = np.arange(ROWS) * 50
    marked = [f"{amount:,}".replace(",", ".") for amount in amounts]
    money = [f" $ {amount:,.2f} " if amount else " $ -   " for amount in amounts]
    frame = frame.drop(columns="age").assign(Outcome=marked, when=marked, trust=money)
    table = load(frame, order="when", weight="trust")
    for values in (table.target, table.order, table.weights):
        np.testing.assert_array_equal(values, amounts)


@pytest.mark.parametrize("row_group_size", [None, 7])
def test_an_ordered_categorical_in_parquet_keeps_its_order(frame, tmp_path, row_group_size):
    seasons = ["spring", "summer", "autumn", "winter"]
    places = np.random.default_rng(0).integers(0, 4, ROWS)
    frame["season"] = pd.Categorical.from_codes(places, seasons, ordered=True)
    frame.to_parquet(path := tmp_path / "table.parquet", row_group_size=row_group_size)
    np.testing.assert_array_equal(load_table(path, "Outcome", order="season").order, places)
    assert list(load_table(path, "Outcome").features["season"].cat.codes) == list(places)


def test_order_and_weights_are_not_features(load, frame):
    frame = frame.assign(day=pd.date_range("1900-01-01", periods=ROWS), w=np.arange(ROWS) / 4)
    frame.loc[0, ["Outcome", "w"]] = None
    table = load(frame.assign(shipped=frame["day"]), order="Day", weight="W")
    assert list(table.features) == ["age", "ward", "shipped"]
    np.testing.assert_array_equal(table.order, np.arange(1, ROWS) + 2)
    np.testing.assert_array_equal(table.weights, np.arange(1, ROWS) / 4)
    assert len(table.warnings) == 1  # the blank target
    assert table.summary[-2].startswith("'day' gives the order")
    assert table.summary[-1] == "'w' gives the weights: 0.25 to 49.75."


@pytest.mark.parametrize(
    ("role", "usual", "last", "message"),
    [
        ("order", "1", "", "'' on line 201"),
        ("order", "2024-01-31", "soon", "'soon' on line 201"),
        ("order", "1", "1", "never changes"),
        ("order", "March", "April", "a date with its year"),
        ("order", "Mon", "Tue", "a date with its year"),
        ("order", "12.05", "01.06", "'01.06' on line 201 could be a number, a month or a day"),
        ("weight", "1", "-1", "'-1' on line 201"),
        ("weight", "1", "inf", "'inf' on line 201"),
        ("weight", "1", "", "'' on line 201"),
        ("weight", "0", "0", "0 in every row"),
    ],
)
def test_bad_orders_and_weights(load, frame, role, usual, last, message):
    with pytest.raises(InputError, match=message):
        load(frame.assign(extra=[usual] * (ROWS - 1) + [last]), **{role: "extra"})


RNG = np.random.default_rng(1)
LEVEL = RNG.integers(1, 31, 900)
X, NOISE = RNG.normal(size=(2, 900)).round(4)
ROUGH = 2 * RNG.normal(size=31)[LEVEL]


@pytest.mark.parametrize(
    ("name", "effect", "dtype"),
    [
        ("region_code", ROUGH, "category"),
        ("postcode", 0, "category"),
        ("Gebiet", ROUGH, "category"),
        ("price_category", ROUGH, "category"),
        ("pctCollege", ROUGH, "float64"),
        ("turnout (%)", ROUGH, "float64"),
        ("median_income", ROUGH, "float64"),
        ("rooms", 0, "float64"),
        ("rooms", np.sin(LEVEL / 4) * 3, "float64"),
        ("risk_category", LEVEL / 5, "float64"),
        ("lines_of_code", 0, "float64"),
    ],
)
def test_whole_numbers_that_are_codes_are_categories(name, effect, dtype):
    frame = pd.DataFrame({"x": X, name: LEVEL, "y": effect + X + NOISE})
    assert load_table(frame, "y").features[name].dtype == dtype
    assert load_table(frame, "y", keep=[name]).features[name].dtype == float


def test_a_pixel_that_is_seldom_inked_stays_a_number():
    table = load_table(Path(__file__).parents[2] / "examples/digits_900.csv", "digit")
    assert set(table.features.dtypes) == {np.dtype(float)}


@pytest.mark.parametrize(
    ("target", "task"),
    [(LEVEL, "regression"), (RNG.permutation(31)[LEVEL], None), (LEVEL - 1, "regression")],
)
def test_consecutive_targets_are_amounts_if_their_neighbours_are_alike(target, task):
    target = pd.factorize(target, sort=True)[0] if task is None else target
    frame = pd.DataFrame({"x": X, "signal": LEVEL + 5 * NOISE, "y": target})
    assert load_table(frame, "y").task == (task or "classification")


def test_codes_of_classes_of_unequal_size_are_classes():
    classes = np.r_[LEVEL[:400] - 1, np.zeros(500, int)]
    frame = pd.DataFrame({"x": np.sin(77 * classes) + 0.3 * X, "y": classes})
    assert load_table(frame, "y").task == "classification"


@pytest.mark.parametrize(
    ("metric", "task"),
    [
        ("rmse", "regression"),
        ("neg_mean_absolute_error", "regression"),
        ("accuracy", "classification"),
        (None, "classification"),
    ],
)
def test_the_metric_settles_the_task_of_ratings(metric, task):
    frame = pd.DataFrame({"x": X, "stars": np.digitize(X + NOISE, [-2, -1, 0, 1]) + 1})
    options = {"model": "linear", "replicates": 1, "max_rows": 60, "n_jobs": 1}
    assert advise(frame, "stars", metric=metric, **options).task == task


def test_no_amount_is_dropped_for_its_unit(load, frame):
    prices = np.arange(ROWS) * 5 + 50
    written = [f"${price}K" if price < 1000 else f"${price / 1000}M" for price in prices]
    np.testing.assert_array_equal(load(frame.assign(Outcome=written)).target, 1000 * prices)
    weights = [f"{price} g" if price < 1040 else "1.1 kg" for price in prices]
    with pytest.raises(InputError, match=r"'1\.1 kg' on line 200"):
        load(frame.assign(Outcome=weights))


@pytest.mark.parametrize("join", ["#".join, ", ".join, " + ".join, "; ".join, str, list])
def test_several_labels_are_one_class_in_any_order(frame, join):
    cells = [["bill"], ["post"], ["bill", "post"], ["post", "bill"], ["post", "bad", "bill"]] * 40
    table = load_table(frame.assign(Outcome=[join(cell) for cell in cells]), "Outcome")
    assert list(pd.factorize(table.target)[0]) == [0, 1, 2, 2, 3] * 40
    for summary in (table.summary, table.brief_summary):
        assert "multilabel metrics are not offered" in " ".join(summary)


@pytest.mark.parametrize(
    "labels",
    [["A/B", "B/A"], ["very good", "good", "very bad", "bad"], ["Aix, Provence", "Bonn"]],
)
def test_labels_with_a_separator_inside_are_plain_classes(frame, labels):
    table = load_table(frame.assign(Outcome=labels * (ROWS // len(labels))), "Outcome")
    assert set(table.target) == set(labels) and "multilabel" not in " ".join(table.summary)


@pytest.mark.parametrize("with_commas", ["train", "test"])
def test_only_one_file_has_decimal_commas(frame, tmp_path, with_commas):
    frame = frame.assign(note=["a, b.", "c"] * 100, rate=np.arange(1001, 1201) * 7 / 1000)
    for name, rows in {"train": frame[:150], "test": frame[150:]}.items():
        marks = {"sep": ";", "decimal": ","} if name == with_commas else {}
        rows.to_csv(tmp_path / f"{name}.csv", index=False, float_format="%.3f", **marks)
    table = load_table(tmp_path / "train.csv", "Outcome", test=tmp_path / "test.csv")
    np.testing.assert_allclose(table.features[["age", "rate"]], frame[["age", "rate"]], atol=1e-3)
    assert list(table.features["note"]) == list(frame["note"])


def test_a_test_file_without_the_target_is_not_told_to_drop_it(frame):
    with pytest.raises(InputError, match=r"no column 'Outcome'.*leave out --test") as refusal:
        load_table(frame, "Outcome", test=frame.drop(columns="Outcome"))
    assert "--drop" not in str(refusal.value)


def test_each_row_knows_its_number_in_the_source(tmp_path):
    frame = pd.DataFrame({"x": np.sin(np.arange(60)), "y": ["a", "b", None] * 20})
    labelled = np.flatnonzero(frame["y"].notna())
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert list(load_table(frame, "y").reading.positions) == list(labelled)
    assert list(load_table(tmp_path / "t.csv", "y").reading.positions) == list(labelled)
