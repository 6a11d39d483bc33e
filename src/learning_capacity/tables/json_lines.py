"""Reads JSON Lines: one object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from ..errors import InputError
from .cell_text import TEXT, clean
from .grid import Grid, name_columns
from .label_sets import LABEL_SEPARATOR
from .limits import check_shape

_OBJECT = re.compile(r'\{[ \t]*(".*)?\}')
_COMMENT_MARKS = ("#", "//", "```")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_BATCH_ROWS = 5000


class _Number(str):
    """A JSON number as it was written, so that no digit of a long id is lost."""


def is_json_lines(text: str) -> bool:
    """Whether the first line that is no comment holds a whole object."""
    _, first_line = next(_filled_lines(text), (0, ""))
    return _OBJECT.fullmatch(first_line) is not None


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither empty nor a comment."""
    for number, match in enumerate(_LINE.finditer(text), start=1):
        line = match[1].strip(" \t\ufeff\x00\x1a")
        if line and not line.startswith(_COMMENT_MARKS):
            yield number, line


def read_json_lines(text: str, max_rows: int | None) -> Grid:
    """Read the objects as rows. The keys of an inner object are columns such as "user.age"."""
    names: dict[str, None] = {}
    with_numbers = set()
    with_lists = set()
    batches = []
    row_count = 0
    records = _records(text)
    while batch := dict(islice(records, _BATCH_ROWS)):
        for record in batch.values():
            names |= dict.fromkeys(record)
            with_numbers |= {name for name, value in record.items() if isinstance(value, _Number)}
            with_lists |= {name for name, value in record.items() if value is None}
        row_count += len(batch)
        check_shape(row_count, len(names), max_rows)
        batches.append(pd.DataFrame(list(batch.values()), index=list(batch), dtype=TEXT))

    cells = pd.concat(batches).drop(columns=list(with_lists))
    if cells.empty:
        raise InputError("It has no column of numbers, dates or text.")
    header = [clean(name) for name in cells]
    grid = Grid(pd.DataFrame(), float_columns=set(map(clean, with_numbers)))
    columns = {position: grid.cleaned(position, cells[name]) for position, name in enumerate(cells)}
    grid.cells = pd.DataFrame(columns)
    for name in filter(with_lists.__contains__, names):
        grid.notes.append(f"{name!r} was left out: it holds lists, not plain values.")
    name_columns(grid, header)
    return grid


def _records(text: str) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Yield the number of each line that holds an object, and its cells by name."""
    decoder = json.JSONDecoder(
        parse_float=_Number, parse_int=_Number, parse_constant=_Number, strict=False
    )
    for number, line in _filled_lines(text):
        try:
            record = decoder.decode(line)
            if not isinstance(record, dict):
                raise ValueError("it is no object")
            yield number, dict(_cells(record))
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise InputError(
                f"Line {number} is not JSON Lines ({reason}). Each line must hold one whole "
                'object, such as {"age": 31, "label": "yes"}.'
            ) from None


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Yield each name and its text. That is None for a list that holds anything but texts."""
    for key, value in record.items():
        name = _valid_text(prefix + key)
        if isinstance(value, dict):
            yield from _cells(value, f"{name}.")
        elif isinstance(value, list):
            are_texts = all(type(item) is str for item in value)
            yield name, _valid_text(LABEL_SEPARATOR.join(value)) if are_texts else None
        elif isinstance(value, _Number):
            yield name, value
        else:
            yield name, "" if value is None else _valid_text(str(value))


def _valid_text(text: str) -> str:
    """Replace the lone surrogates that JSON can hold, as where an emoji was cut in half."""
    return text if text.isascii() else text.encode(errors="replace").decode()
