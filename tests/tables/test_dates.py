"""However dates are written, they come back in their true order, or are refused."""

import numpy as np
import pandas as pd
import pytest

from learning_capacity.errors import InputError
from learning_capacity.tables.cell_text import clean_column
from learning_capacity.tables.columns import read_values
from learning_capacity.tables.reading import FileStyle
from learning_capacity.tables.role_columns import read_order
from learning_capacity.tables.user_table import load_table

NO_HINT = FileStyle(None, ",")
MONTHS = pd.date_range("1995-01-01", periods=240, freq="MS")
EARLY_DAYS = pd.DatetimeIndex([f"2024-{m}-{d}" for m in range(1, 7) for d in range(1, 13)])


def cells(texts):
    return clean_column(pd.Series(list(texts), range(2, len(texts) + 2), name="when"))


def days(dates):
    return list((dates - pd.Timestamp("1899-12-30")).days)


def shuffled(dates):
    return dates[np.random.default_rng(0).permutation(len(dates))]


def assert_read_as(texts, dates):
    column = read_values(cells(texts), NO_HINT)
    assert (column.kind, list(column.values), column.warnings) == ("date", days(dates), [])
    assert list(read_order(cells(texts), NO_HINT).values) == days(dates)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%y.%m.%d", "%d-%b-%y"])
@pytest.mark.parametrize(
    ("start", "periods", "step"),
    [
        ("1940-03-13", 200, "109D"),
        ("1985-03-13", 200, "53D"),
        ("2021-01-01", 60, "9D"),
        ("2024-01-01", 366, "D"),
        ("2024-03-05", 45, "D"),
        ("2005-01-01", 200, "MS"),
    ],
)
def test_two_digit_years(form, start, periods, step):
    dates = pd.date_range(start, periods=periods, freq=step)
    sorted_as_text = dates[np.argsort(dates.strftime(form))]
    for rows in (dates, shuffled(dates), sorted_as_text):
        assert_read_as(rows.strftime(form), rows)


@pytest.mark.parametrize(
    "form", ["%m.%Y", "%m/%Y", "%Y/%m", "%Y-%m", "%b-%y", "%B %Y", "%YM%m", "%m%Y", "%d%m%Y"]
)
@pytest.mark.parametrize("span", [slice(None), slice(120, 150)])
def test_months(form, span):
    dates = shuffled(MONTHS[span])
    assert_read_as(dates.strftime(form), dates)


def test_months_that_were_saved_as_numbers():
    assert_read_as([str(float(text)) for text in MONTHS.strftime("%m.%Y")], MONTHS)
    counted = [f"{month.year}.{month.month}" for month in MONTHS]
    assert_read_as(counted, MONTHS)
    with pytest.raises(InputError, match="January or October"):
        read_order(cells([str(float(text)) for text in counted]), NO_HINT)


@pytest.mark.parametrize("form", ["%YQ%q", "Q%q %Y", "%Y-Q%q", "Q%q-%y", "%qQ%y"])
def test_quarters(form):
    dates = shuffled(MONTHS[::3])
    assert_read_as(dates.to_period("Q").strftime(form), dates)


@pytest.mark.parametrize("form", ["%G-W%V", "%GW%V", "%G-W%V-%u"])
def test_weeks(form):
    dates = shuffled(pd.date_range("2019-01-07", periods=150, freq="7D"))
    assert_read_as(dates.strftime(form), dates)


@pytest.mark.parametrize("serials", [2, 60, 195])
def test_serial_numbers_among_dates(serials):
    dates = pd.date_range("2022-01-01", periods=200, freq="3D")
    texts = [*map(str, days(dates[:serials])), *dates[serials:].strftime("%Y-%m-%d %H:%M")]
    assert_read_as(texts, dates)


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(1.19, 1.21, 90).round(4),
        np.linspace(1, 12, 90).round(4),
        np.linspace(2005, 2014, 91).round(1),
        np.linspace(2005, 2014, 901).round(2),
        np.arange(12_000, 130_000, 10_000),
        np.arange(40_000, 46_000, 50),
    ],
)
def test_numbers_that_resemble_dates_stay_numbers(values):
    column = read_values(cells([str(value) for value in values]), NO_HINT)
    assert (column.kind, list(column.values)) == ("number", list(values))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y"])
def test_early_days_are_settled_by_the_order_of_the_rows_or_refused(form):
    assert_read_as(EARLY_DAYS.strftime(form), EARLY_DAYS)
    with pytest.raises(InputError, match=r"on line \d+ could be .* different orders"):
        read_values(cells(shuffled(EARLY_DAYS).strftime(form)), NO_HINT)


def test_a_fixed_day_of_the_month_is_not_taken_for_the_year():
    dates = MONTHS[120:] + pd.Timedelta(days=9)
    assert_read_as(dates.strftime("%d/%m/%y"), dates)
    with pytest.raises(InputError, match="different orders"):
        read_values(cells(shuffled(dates).strftime("%d/%m/%y")), NO_HINT)


def test_early_days_are_settled_by_points_or_by_another_column(tmp_path):
    dates = shuffled(EARLY_DAYS)
    assert_read_as(dates.strftime("%d.%m.%Y"), dates)
    table = pd.DataFrame({"sent": dates, "due": dates + pd.Timedelta(days=14), "y": [0, 1] * 36})
    table.to_csv(tmp_path / "table.csv", index=False, date_format="%d/%m/%Y")
    assert list(load_table(tmp_path / "table.csv", "y", order="sent").order) == days(dates)


def test_an_impossible_date_is_a_slip_and_no_evidence():
    dates = shuffled(pd.date_range("2023-01-01", periods=100, freq="5D"))
    column = read_values(cells([*dates.strftime("%d/%m/%y"), "31/02/24"]), NO_HINT)
    assert list(column.values.dropna()) == days(dates)
    assert "'31/02/24' on line 102" in column.warnings[0]


YEAR = pd.date_range("2024-01-01", periods=366)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"15/03/{year:02}" for year in range(100)], "do not tell the centuries apart"),
        ([*YEAR[:340].strftime("%d/%m/%Y"), *YEAR[340:].strftime("%m/%d/%Y")], "most dates are"),
        (
            [day.strftime("%d/%m/%Y" if day.day > 12 else "%Y-%d-%m") for day in YEAR],
            "swapped their day and month",
        ),
        (pd.date_range("2023-12-20", periods=25).strftime("%b-%d"), "a date with its year"),
        (YEAR.strftime("%d-%b"), "a date with its year"),
    ],
)
def test_an_unknown_order_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        read_order(cells(texts), NO_HINT)
