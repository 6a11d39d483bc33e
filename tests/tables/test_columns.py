import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning_capacity.errors import InputError
from learning_capacity.tables.cell_text import clean_column
from learning_capacity.tables.columns import read_feature, read_values
from learning_capacity.tables.reading import FileStyle

NO_HINT = FileStyle(None, ",")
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
    try:
        column = read_values(cells(texts), NO_HINT)
    except InputError:
        return
    assert len(column.values) == len(texts)
    assert column.kind == "category" or not np.isinf(column.values).any()


@pytest.mark.parametrize("separator", [",", ";", "\t", None])
@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("largest", [3000, 900_000])
def test_thousands_marks_beside_smaller_numbers(separator, mark, largest):
    rng = np.random.default_rng(0)
    values = [950, 1200, *np.exp(rng.uniform(2, np.log(largest), 60)).astype(int)]
    texts = [f"{value:,}".replace(",", mark) for value in values]
    column = read_values(cells(texts), FileStyle(None, separator))
    assert (list(column.values), column.warnings) == (values, [])
    assert "line 3 was read with a thousands mark" in column.notes[0]


@pytest.mark.parametrize("separator", [",", ";", "\t", None])
@pytest.mark.parametrize(
    "texts",
    [
        ["1.200", "76.571", "0", "5.125"],
        ["1.200", "76.571", "-999", "5.125"],
        ["1.200", "76.571", "9999", "-1"],
        ["1", "1.333", "1.667", "2", "2.333", "3", "3.333", "4.667"],
        ["120", "120.333", "121.667", "122", "122.333", "130.667"],
    ],
)
def test_three_decimals_from_a_program_stay_decimals(texts, separator):
    column = read_values(cells(texts), FileStyle(None, separator))
    assert list(column.values) == [float(text) for text in texts]


@pytest.mark.parametrize(
    ("texts", "style", "expected"),
    [
        (["1,234", "5,678"], NO_HINT, 1234),
        (["1,234", "5,678"], FileStyle(None, ";"), 1.234),
        (["1.234", "5.678"], FileStyle(",", ";"), 1234),
        (["1.250", "2", "3"], FileStyle(".", "\t"), 1.25),
        (["1,250", "2", "3"], NO_HINT, 1250),
        (["99.250", "100"], FileStyle(".", ","), 99.25),
    ],
)
def test_the_rest_of_the_file_settles_a_mark(texts, style, expected):
    assert read_values(cells(texts), style).values.iloc[0] == expected


@pytest.mark.parametrize(
    ("texts", "style"),
    [(["2", "1.250", "30"], FileStyle(None, "\t")), (["950", "1.250", "30"], FileStyle(".", ","))],
)
def test_a_mark_that_decides_the_order_is_not_guessed(texts, style):
    with pytest.raises(InputError, match=r"'1\.250' on line 3.* thousands mark"):
        read_values(cells(texts), style)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([" $ 1,200.50 ", " $ -   ", " $ (1,200.00)", "$-"], [1200.5, 0, -1200, 0]),
        (["1.200,50 €", "- €", "(12,00) €", "-3,00 €", "7,- €"], [1200.5, 0, -12, -3, 7]),
        (["1,200.50", " -   ", "12.00"], [1200.5, 0, 12]),
        (["(20.50)", "–", ""], [-20.5, 0, np.nan]),
        (["$20.50", "-", "$0.00"], [20.5, np.nan, 0]),
        (["20.5", "-", "3"], [20.5, np.nan, 3]),
    ],
)
def test_a_dash_is_zero_in_accounts_alone(texts, expected):
    column = read_values(cells(texts), NO_HINT)
    np.testing.assert_array_equal(column.values, expected)
    assert column.warnings == []


def test_a_bound_in_a_feature_is_read_as_its_number():
    column = read_feature(cells([*FORTY, "60+", "<0.5", ">= 70", "80 or more"]), NO_HINT)
    assert list(column.values.iloc[-4:]) == [60, 0.5, 70, 80]
    assert "'60+' on line 42" in column.notes[0]


def test_a_few_remarks_do_not_turn_amounts_into_categories():
    column = read_feature(cells([*FORTY, *["pending", "refused", "lost"] * 4]), NO_HINT)
    assert (column.kind, column.values.isna().sum()) == ("number", 12)


@pytest.mark.parametrize("slip", ["about 3", "inf", "2 kg", "1.2.3"])
def test_a_slip_among_numbers_is_blank_and_named(slip):
    column = read_feature(cells([*FORTY, slip]), NO_HINT)
    assert column.kind == "number"
    assert list(np.flatnonzero(column.values.isna())) == [40]
    assert f"{slip!r} on line 42" in column.warnings[0]


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("children", ["0", "1", "2", "3+"] * 10, "category"),
        ("class", ["1st", "2nd", "3rd"] * 10, "category"),
        ("garage", ["None", "Attached"] * 10, "category"),
        ("review", [f"item {k} came late" for k in range(40)], "text"),
        ("code", [f"{k}-XQ" for k in range(40)], "id"),
        ("row", [str(k) for k in range(40)], "id"),
        ("patientId", [str(k // 2 * 37) for k in range(40)], "category"),
        ("PATIENTID", [str(k * 37) for k in range(40)], "id"),
        ("amount paid", [str(k * 37) for k in range(40)], "number"),
        ("type_id", ["1", "2", "3"] * 10, "category"),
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
    assert "count as different" in column.notes[0]


def test_initials_do_not_keep_their_letter_case():
    assert list(read_values(cells(["Y", "N", "Y", "y"]), NO_HINT).values) == ["Y", "N", "Y", "Y"]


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


@pytest.mark.parametrize(
    ("texts", "expected", "unit"),
    [
        (["$450K", "$1.14M", "$950,000", "$2bn"], [450e3, 1.14e6, 950e3, 2e9], "$"),
        (["$450K", "$90k"], [450e3, 90e3], "$"),
        (["450k €", "1,25 Mio. €", "7k€"], [450e3, 1.25e6, 7e3], "€"),
        (["950", "1.2K", "3.4 million"], [950, 1200, 3.4e6], ""),
        (["300 K", "273.5 K"], [300, 273.5], "K"),
        (["12 m", "1.5 m"], [12, 1.5], "m"),
        (["12 km", "1.5 km"], [12, 1.5], "km"),
        (["12 m²", "1.5 m²"], [12, 1.5], "m²"),
        (["12 m/s", "1.5 m/s"], [12, 1.5], "m/s"),
    ],
)
def test_thousands_and_millions(texts, expected, unit):
    column = read_values(cells(texts), NO_HINT)
    assert (list(column.values), column.unit) == (expected, unit)


def test_a_bare_number_is_not_taken_to_share_a_unit():
    column = read_feature(cells([*(f"{text}m" for text in FORTY), "0", "900"]), NO_HINT)
    np.testing.assert_array_equal(column.values.iloc[-3:], [58.5, 0, np.nan])
    assert "'900' on line 43" in column.warnings[0]
