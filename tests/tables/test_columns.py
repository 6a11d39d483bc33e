import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning_capacity.tables.cell_text import clean_column
from learning_capacity.tables.columns import read_feature, read_values
from learning_capacity.tables.number_text import NumberStyle

NO_HINT = NumberStyle(None, ",")
FORTY = [f"{k * 1.5}" for k in range(40)]


def cells(texts, name="x"):
    return clean_column(pd.Series(list(texts), range(2, len(texts) + 2), name=name))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", " ", "2.5", "n/a", "None"], [1, np.nan, 2.5, np.nan, np.nan]),
        (["1,5", "1.234,5", "2.000"], [1.5, 1234.5, 2000]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1'234.5", "5-", "+.5"], [1234.5, -5, 0.5]),
        (["45%", "2.5 %"], [0.45, 0.025]),
        (["１２"], [12]),
        (["TRUE", "false", ""], [1, 0, np.nan]),
        (["1900-01-01 18:00", "1899-12-31"], [2.75, 1]),
        (["6:00", "6:00 PM"], [0.25, 0.75]),
        (["13/01/1900", "02/01/1900"], [14, 3]),
        (["01/13/1900", "02/01/1900"], [14, 33]),
    ],
)
def test_values(texts, expected):
    column = read_values(cells(texts), NO_HINT)
    np.testing.assert_array_equal(column.values, expected)
    assert column.warnings == []


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_digits_round_trip(cents, marks):
    texts = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert list(read_values(cells(texts), NO_HINT).values) == [cent / 100 for cent in cents]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789.,-/:()%$e ", max_size=10) | st.text(max_size=5), min_size=1))
def test_any_text_is_read_as_something_finite(texts):
    column = read_values(cells(texts), NO_HINT)
    assert len(column.values) == len(texts)
    assert column.kind == "category" or not np.isinf(column.values).any()


@pytest.mark.parametrize(
    ("texts", "style", "expected", "meaning"),
    [
        (["950", "1,234"], NO_HINT, 1234, "thousands separator"),
        (["950", "1,234"], NumberStyle(None, ";"), 1.234, "decimal mark"),
        (["950", "1.234"], NumberStyle(None, ";"), 1.234, "decimal mark"),
        (["950", "1.234"], NumberStyle(",", None), 1234, "thousands separator"),
    ],
)
def test_an_ambiguous_number_is_named(texts, style, expected, meaning):
    column = read_values(cells(texts), style)
    assert column.values.iloc[1] == expected
    assert f"{texts[1]!r} (line 3)" in column.warnings[0]
    assert meaning in column.warnings[0]


def test_an_ambiguous_date_is_named():
    column = read_values(cells(["01/01/2024", "01/02/2024"]), NO_HINT)
    assert "'01/02/2024' (line 3) were read with the month first" in column.warnings[0]


@pytest.mark.parametrize("slip", ["about 3", "inf", "2 kg", "1.2.3"])
def test_a_slip_among_numbers_is_blank_and_named(slip):
    column = read_feature(cells([*FORTY, slip]), NO_HINT)
    assert column.kind == "number"
    assert list(np.flatnonzero(column.values.isna())) == [40]
    assert f"{slip!r} on line 42" in column.warnings[0]


def test_a_bare_number_is_not_taken_to_share_a_suffix():
    column = read_feature(cells([*(f"{text}k" for text in FORTY), "0", "900"]), NO_HINT)
    np.testing.assert_array_equal(column.values.iloc[-3:], [58.5, 0, np.nan])
    assert column.unit == "k"
    assert "'900' on line 43" in column.warnings[0]


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("children", ["0", "1", "2", "3+"] * 10, "category"),
        ("class", ["1st", "2nd", "3rd"] * 10, "category"),
        ("garage", ["None", "Attached"] * 10, "category"),
        ("review", [f"item {k} came late" for k in range(40)], "text"),
        ("code", [f"{k}-XQ" for k in range(40)], "id"),
        ("row", [str(k) for k in range(40)], "id"),
        ("patientId", [str(k // 2 * 37) for k in range(40)], "id"),
        ("PATIENTID", [str(k // 2 * 37) for k in range(40)], "id"),
        ("amount paid", [str(k * 37) for k in range(40)], "number"),
        ("type_id", ["1", "2", "3"] * 10, "number"),
        ("site", ["north"] * 40, "constant"),
        ("ticked", ["x", ""] * 20, "category"),
        ("notes", ["", "NA"] * 20, "empty"),
    ],
)
def test_kinds(name, texts, kind):
    assert read_feature(cells(texts, name), NO_HINT).kind == kind


def test_short_codes_keep_their_letter_case():
    column = read_values(cells(["AA", "Aa", "aa"]), NO_HINT)
    assert list(column.values) == ["AA", "Aa", "aa"]
    assert "count as different" in column.warnings[0]


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_ids_are_found_in_any_letter_case(spell):
    ids = "PassengerId CustomerID Row_Id MemberId TripId PhotoId MediaId JobId IntervalId Id"
    words = "Valid IsValid Fluid AmountPaid Hybrid Thyroid Grid Humid Lipid MaxBid Uric_Acid Covid"
    texts = [str(k * 37) for k in range(40)]
    names = f"{ids} {words}".split()
    found = [n for n in names if read_feature(cells(texts, spell(n)), NO_HINT).kind == "id"]
    assert found == ids.split()


@pytest.mark.parametrize("texts", [["Köln"], ["Köln", "東京"]])
def test_a_column_without_plain_ascii(texts):
    assert list(cells(texts)) == texts
