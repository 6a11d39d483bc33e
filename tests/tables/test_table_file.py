"""One table, saved in every ordinary way, is one set of features."""

import datetime
import gzip
import io
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from learning_capacity.errors import InputError
from learning_capacity.tables import grid, limits
from learning_capacity.tables.user_table import load_table

rng = np.random.default_rng(0)
ROWS = 60
ORDERS = pd.DataFrame(
    {
        "city": rng.choice(["Zürich", "Köln", "Aix, Provence"], ROWS),
        "amount": rng.normal(0, 3000, ROWS).round(2),
        "rate": rng.integers(1001, 9999, ROWS) / 1000,  # 1.234 alone could mean 1234
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, ROWS), "D"),
        "Churn": rng.choice(["yes", "no"], ROWS),
    }
)
ORDERS.loc[[3, 7], "amount"] = np.nan
CLEAN = ORDERS.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def csv(**options):
    return ORDERS.to_csv(index=False, **options)


def amounts(pattern, swap="", **options):
    marks = str.maketrans(",.", swap or ",.")
    written = ORDERS["amount"].map(lambda v: pattern(v).translate(marks), na_action="ignore")
    return ORDERS.assign(amount=written).to_csv(index=False, **options)


JSON_LINES = ORDERS.to_json(orient="records", lines=True, date_format="iso", force_ascii=False)
SAVED = {
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "JSON Lines without nulls": JSON_LINES.replace('"amount":null,', ""),
    "JSON Lines with comments": f"```jsonl\n# orders\n{JSON_LINES}```\n",
    "gzipped JSON Lines": gzip.compress(JSON_LINES.encode()),
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "all quoted": csv(quoting=1),
    "sep line": "sep=;\n" + csv(sep=";"),
    "Windows line ends": csv(lineterminator="\r\n"),
    "old Mac line ends": csv(lineterminator="\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "title": "Churn\n\nOrders, 2024\n" + CLEAN,
    "padded title": "Orders,,,,\n,,,,\n" + CLEAN,
    "comments": "# exported today, by me\n" + CLEAN,
    "groups of columns": "Where,What,,When,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n   \n,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces around cells": csv(sep=";").replace(";", " ; "),
    "two files joined": CLEAN.replace("no\n", f"no\n{HEADER}\n", 1),
    **{f"blank as {word!r}": csv(na_rep=word) for word in ["NA", "null", " ", "?", "-", "#N/A"]},
    **{
        f"dates as {form}": csv(date_format=form)
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    },
    "dates in a time zone": csv(date_format="%Y-%m-%dT02:00:00+02:00"),
    "thousands commas": amounts("{:,.2f}".format),
    "thousands points": amounts("{:,.2f}".format, ".,", sep=";", decimal=","),
    "thousands spaces": amounts("{:,.2f}".format, "\u00a0,", sep=";", decimal=","),
    "accounting": amounts(lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "units and minus signs": amounts(lambda v: f"{v} kg".replace("-", "−")),
    "exponents": amounts("{:.8E}".format),
}
NAMED = {
    "units": (f"{HEADER}\n,EUR,%,,\n{BODY}", "Line 2 .* units"),
    "totals": (CLEAN + "Total,123.5,,,\n", "Line 62 .* summary row"),
    "footer": (CLEAN + "Source: our shop\n", "line 62: 'Source: our shop'"),
    "letter case": (CLEAN.replace("Köln", "KÖLN", 1), "'Köln', 'KÖLN' count as one"),
}


@pytest.fixture
def load(tmp_path):
    def load(content, target="Churn", **options):
        path = tmp_path / "orders.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(path, target, **options)

    return load


def assert_is_orders(table):
    assert list(table.features) == ["city", "amount", "rate", "day"]
    assert list(table.features["city"]) == list(ORDERS["city"])
    assert list(table.target) == list(ORDERS["Churn"])
    days = (ORDERS["day"] - pd.Timestamp("1899-12-30")).dt.days
    expected = np.column_stack([ORDERS["amount"], ORDERS["rate"], days])
    np.testing.assert_array_equal(table.features[["amount", "rate", "day"]], expected)


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(load, way):
    table = load(SAVED[way])
    assert_is_orders(table)
    assert table.warnings == []


@pytest.mark.parametrize("way", NAMED)
def test_what_is_skipped_or_merged_is_named(load, way):
    content, remark = NAMED[way]
    table = load(content)
    assert_is_orders(table)
    assert re.search(remark, " ".join(table.summary + table.warnings))


def test_parquet(load):
    assert_is_orders(load(ORDERS.astype({"city": "category"}).to_parquet()))


def test_parquet_names_a_column_of_lists(load):
    table = load(ORDERS.assign(tags=[[1, 2]] * ROWS).to_parquet())
    assert_is_orders(table)
    assert "'tags' was left out" in " ".join(table.summary)


def test_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path):
    path = tmp_path / "orders.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Orders of 2024"]}).to_excel(book, sheet_name="Cover")
        ORDERS.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        ORDERS.head(9).to_excel(book, sheet_name="Sample", index=False)
    table = load_table(path, "churn")
    assert_is_orders(table)
    assert "'Data' was read, though 'Sample'" in " ".join(table.summary)


def test_a_workbook_names_the_row_of_a_cell_and_writes_whole_numbers_without_a_point(tmp_path):
    table = pd.DataFrame({"size": [*np.linspace(0, 1, ROWS - 1), "big"], "y": [0, 1] * 30})
    table.to_excel(tmp_path / "table.xlsx", index=False, startrow=3, startcol=2)
    table = load_table(tmp_path / "table.xlsx", "y")
    assert list(table.target) == ["0", "1"] * 30
    assert "'big' on line 64" in table.warnings[0]


def test_an_old_xls_workbook():
    """orders.xls holds ORDERS, written by xlwt."""
    assert_is_orders(load_table(Path(__file__).parents[1] / "fixtures/orders.xls", "Churn"))


@pytest.mark.parametrize("separator", ",;\t|")
def test_prose_and_lists_do_not_decide_the_separator(load, separator):
    reviews = [f"Late, again; item {k} | {'so it goes, ' * k}".strip() for k in range(ROWS)]
    table = pd.DataFrame({"review": reviews, "y": ["p", "q"] * 30})
    content = "Reviews, 2024\n" + table.to_csv(index=False, sep=separator)
    assert list(load(content, "y").features["review"]) == reviews


def test_empty_workbook(tmp_path):
    openpyxl.Workbook().save(tmp_path / "empty.xlsx")
    with pytest.raises(InputError, match="It is empty"):
        load_table(tmp_path / "empty.xlsx", "y")


def test_line_breaks_inside_quotes_are_text(load):
    assert_is_orders(load(CLEAN.replace("Aix, Provence", "Aix,\nProvence")))


def test_short_rows_are_padded_and_counted(load):
    table = load("y,a,b\n" + "u,1,2\nv,3,4\n" * 5 + "u,5\n", "y")
    assert np.isnan(table.features["b"].iloc[-1])
    assert "1 row with fewer cells than the header (the first is on line 12)" in table.warnings[0]


@pytest.mark.parametrize(
    ("encoding", "name", "cities"),
    [
        ("cp1251", "Windows-1251", ["Москва", "Казань", "Самара"]),
        ("cp1252", "Windows-1252", ["£ shop", "£5 store", "£1 land"]),
        ("cp1252", "Windows-1252", ["Besançon", "Orléans", "Nîmes"]),
        ("gbk", "GB18030", ["北京", "上海", "广州"]),
        ("shift_jis", "CP932", ["東京", "大阪", "さいたま"]),
    ],
)
def test_a_code_page_is_detected_and_named(load, encoding, name, cities):
    table = load(ORDERS.assign(city=cities * 20).to_csv(index=False).encode(encoding))
    assert list(table.features["city"]) == cities * 20
    assert table.summary[1].startswith(f"{name} text (detected; --encoding sets it)")
    assert table.warnings == []


def test_plain_ascii_is_called_utf_8(load):
    assert load(CLEAN.encode("ascii", "ignore")).summary[1] == "UTF-8 text, separated by commas."


def test_an_accent_far_down_counts(load):
    table = load(
        ("city,y\n" + "Bonn,a\nUlm,b\nUlm,a\n" * 20_000 + "Köln,a\n").encode("cp1252"), "y"
    )
    assert table.features["city"].iloc[-1] == "Köln"


def test_the_encoding_can_be_given(load):
    polish = CLEAN.replace("Köln", "Łódź").encode("cp1250")
    assert "Łódź" in set(load(polish, encoding="cp1250").features["city"])
    assert_is_orders(load(CLEAN.encode("mac_roman"), encoding="mac-roman"))
    assert_is_orders(load(CLEAN.encode("utf-8-sig"), encoding="utf8"))
    with pytest.raises(InputError, match="no text encoding 'latin-99'"):
        load(CLEAN, encoding="latin-99")
    with pytest.raises(InputError, match=r"Line 3 is not utf-8 text.* --encoding"):
        load("a,Churn\nBonn,no\nKöln,yes\n".encode("cp1252"), encoding="utf-8")


REFUSED = {
    "empty": ("", "It is empty"),
    "header only": (HEADER, "no rows of data"),
    "no header": ("1.5,2,0\n2.5,3,1\n", "Add a header row"),
    "a long row": (CLEAN + "Köln,1,5,2,2024-01-01,no\n", "Line 62 has 6 cells"),
    "an open quote": ('a,Churn\n1,no\n2,"yes\n' + "3,no\n" * 9, "quote opens on line 3"),
    "a repeated name": ("a,a,Churn\n1,2,no\n", "Several columns are named 'a'"),
    "JSON": (ORDERS.drop(columns="day").to_json(orient="records"), "It holds JSON"),
    "cut JSON Lines": (JSON_LINES[:-9], "Line 60 is not JSON Lines"),
    "a list in JSON Lines": (JSON_LINES + "[1]", "Line 61 is not JSON Lines"),
    "binary": (bytes(range(128)) * 9, "not a table"),
    "an image": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not utf-8 text"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:200], "gzip file is damaged"),
    "cut Parquet": (ORDERS.to_parquet()[:900], "Parquet file is damaged"),
    "cut workbook": (b"PK\x03\x04 and no more", "not a workbook that can be read"),
    "cut xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "not a workbook that can be read"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_refusals_name_the_cause(load, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_misspelt_path_gets_the_nearest_file(load, tmp_path):
    load(CLEAN)
    with pytest.raises(InputError, match=r"Did you mean 'orders\.csv'"):
        load_table(tmp_path / "order.csv", "Churn")


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_BYTES", 1500, CLEAN),
        ("MAX_BYTES", 1500, SAVED["gzip"]),
        ("MAX_COLUMNS", 4, CLEAN),
        ("MAX_CELLS", 200, CLEAN),
        ("MAX_CELLS", 200, ORDERS.to_parquet()),
    ],
    ids=["bytes", "unpacked bytes", "columns", "cells", "Parquet cells"],
)
def test_limits(load, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="the limit"):
        load(content)


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize("content", [SAVED["gzip"], workbook(ORDERS)], ids=["gzip", "xlsx"])
def test_too_many_cells_are_refused_before_any_is_stored(load, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_CELLS", ORDERS.size)
    assert_is_orders(load(content))
    monkeypatch.setattr(limits, "MAX_CELLS", ORDERS.size - 1)
    monkeypatch.delattr(grid, "_store_rows")
    with pytest.raises(InputError, match="cells, the limit"):
        load(content)


@pytest.mark.parametrize(
    ("limit", "cell"),
    [("MAX_BYTES", "long" * 1000), ("MAX_CELLS", [0] * 4000)],
    ids=["repeated text", "lists"],
)
def test_parquet_is_measured_as_unpacked(load, monkeypatch, limit, cell):
    monkeypatch.setattr(limits, limit, 100_000)
    with pytest.raises(InputError, match="the limit"):
        load(ORDERS.assign(note=[cell] * ROWS).to_parquet())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
def test_symbols_and_lists_in_cells_mislead_neither_encoding_nor_separator(load, encoding):
    table = load(("a;y\n" + "€,½,±,§;p\n™,°,µ,£;q\n" * 9).encode(encoding), "y")
    assert list(table.features["a"]) == ["€,½,±,§", "™,°,µ,£"] * 9


def test_json_lines_with_inner_objects_lists_and_odd_characters(load):
    records = [
        {
            "user": {"age": 1.001 + row},
            "text": "a\u2028b\ud83d",
            "v": [1],
            "Churn": ["a", "b"][: 1 + row % 2],
        }
        for row in range(ROWS)
    ]
    lines = "\n".join(json.dumps(record) for record in records).replace("\\u2028", "\u2028")
    table = load(lines)
    np.testing.assert_array_equal(table.features["user.age"], 1.001 + np.arange(ROWS))
    assert list(table.target) == ["a", "a|b"] * 30
    assert "'v' was left out" in " ".join(table.summary)


@pytest.mark.parametrize("later_year", [1880, 1950])
def test_a_workbooks_dates_before_1900_are_refused(load, later_year):
    born = [datetime.date(later_year, 1, 1), datetime.date(1850, 3, 4)] * 30
    with pytest.raises(InputError, match="'born' has a date before 1900"):
        load(workbook(ORDERS.assign(born=born)))
    assert load(workbook(ORDERS.assign(born=list(map(str, born))))).features["born"][1] == -18198
