"""Whatever happened to a file, a reader returns or raises InputError."""

import contextlib
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning_capacity.errors import InputError
from learning_capacity.tables.curve_file import read_curves
from learning_capacity.tables.user_table import load_table

FRAME = pd.DataFrame(
    {
        "model": ["forêt", "net, deep"] * 6,
        "n": [100 * 2 ** (k // 2) for k in range(12)],
        "val_acc": [0.5 + k / 32 for k in range(12)],
        "stderr": 0.01,
        "day": [f"{k + 9}/01/2024" for k in range(12)],
    }
)
FRAME.to_excel(WORKBOOK := io.BytesIO(), index=False)
READERS = {
    "table": lambda path: load_table(path, "model"),
    "ordered table": lambda path: load_table(path, "val_acc", order="day", weight="n"),
    "curves": read_curves,
}
SLIPS = ['"', "'", "\n", "\r", "\x00", "\\", ",", ";", " ", "#", "%", "-", "k", "e999", "９", "²"]


@st.composite
def damaged_files(draw):
    text = FRAME.to_csv(
        index=False, sep=draw(st.sampled_from(",;\t| ")), decimal=draw(st.sampled_from(".,"))
    )
    for slip in draw(st.lists(st.sampled_from(SLIPS), max_size=3)):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + slip + text[at:]
    encodings = ["utf-8", "utf-8-sig", "cp1252", "mac_roman", "utf-16", "utf-16-be", "utf-32"]
    data = text.encode(draw(st.sampled_from(encodings)), "replace")
    packed = [gzip.compress(data, mtime=0), FRAME.to_parquet(), WORKBOOK.getvalue()]
    data = bytearray(draw(st.sampled_from([data] * 4 + packed)))
    for at, byte in draw(
        st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), max_size=2)
    ):
        data[at % len(data)] = byte
    return bytes(data[: draw(st.none() | st.integers(0, 500))])


@pytest.mark.parametrize("reader", READERS)
@settings(max_examples=80, derandomize=True, deadline=None)
@given(data=damaged_files())
@pytest.mark.slow
def test_only_input_errors(tmp_path_factory, reader, data):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        READERS[reader](path)
