"""Reads CSV and its relatives: decodes the text, finds the separator and splits the rows."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import chardet

from ..errors import InputError
from .cell_text import name_key
from .grid import Grid, Row, build_grid
from .json_lines import is_json_lines, read_json_lines
from .limits import check_cells

_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# A tie goes to the first. Commas come last, as they are also decimal marks and part of prose.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 200
# A separator occurs at least so often per line. It is under 1, as titles and long texts have none.
_LEAST_PER_LINE = 0.3
# If a larger share of the lines holds a column's name, they are data with the same word.
_MOST_HEADER_SHARE = 1 / 8

# What spreadsheets save today. Given all that it knows, chardet often takes a Western table for a
# DOS, Mac, Baltic or Thai code page, and for Windows-1250, in which £12 is no longer an amount.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_LONGEST_BYTE_ORDER_MARK = 4
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_MOST_CONTROL_SHARE = 0.02
_JSON_XML_OR_HTML = re.compile(r'\s*(\[\s*[\[{]|\{\s*"|<\?xml|<!doctype|<html)', re.IGNORECASE)


def read_delimited(
    content: bytes, expected: Collection[str], max_rows: int | None, encoding: str | None
) -> Grid:
    """Read a text table. `expected` holds the `name_key`s of columns that it should have."""
    if len(content) <= _LONGEST_BYTE_ORDER_MARK:
        raise InputError("It is empty. Export the table again.")
    text, encoding_name = _decode(content, encoding)
    is_guess = not encoding and not encoding_name.startswith("UTF")
    hint = " (detected; --encoding sets it)" if is_guess else ""
    if is_json_lines(text):
        grid = read_json_lines(text, max_rows)
        grid.notes.insert(0, f"JSON Lines in {encoding_name}{hint}.")
        return grid
    _refuse_other_formats(text)
    separator = _find_separator(text, expected)
    check_cells(text.count(separator))  # before one endless line is split

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes 4 bytes a letter
    grid = build_grid(
        _split_rows(lines, separator),
        expected=expected,
        separator=separator,
        line_count=text.count("\n") or text.count("\r"),
        max_rows=max_rows,
    )
    grid.notes.insert(0, f"{encoding_name} text{hint}, separated by {_SEPARATOR_NAMES[separator]}.")
    return grid


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text and the name of its encoding, which is detected unless it is given."""
    if encoding is None:
        detected = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
        encoding = detected["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as utf-8, "
            "cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. If this is a CSV file, name its encoding with "
            "--encoding, or save it as UTF-8."
        ) from None
    name = codecs.lookup(encoding).name.upper().replace("CP125", "Windows-125")
    if name in ("ASCII", "UTF-8-SIG"):
        name = "UTF-8"
    return text.removeprefix("\ufeff"), name


def _refuse_other_formats(text: str) -> None:
    opening = text[:2000]
    if len(_CONTROL_CHARACTER.findall(opening)) > _MOST_CONTROL_SHARE * len(opening):
        raise InputError("It is not a table. Give a CSV, TSV, Parquet or Excel file.")
    if _JSON_XML_OR_HTML.match(opening):
        raise InputError(
            "It holds JSON, XML or HTML. Save the table as CSV, Parquet, xlsx, or JSON Lines "
            "with an object on each line."
        )


def _find_separator(text: str, expected: Collection[str]) -> str:
    """Return the character that sets off an expected column's name, or else a frequent one.

    csv.Sniffer and CleverCSV do not know the name. Titles, prose and decimal commas mislead them.
    """
    lines = re.findall(r"[^\r\n]+", text[:_SAMPLE_CHARACTERS].replace("\x00", ""))
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]
    lines = lines[:_SAMPLE_LINES]
    unquoted_lines = [re.sub(r'"[^"]*"', "", line) for line in lines]

    unquoted_text = "".join(unquoted_lines)
    least_count = _LEAST_PER_LINE * len(lines)
    frequent = [mark for mark in _SEPARATORS if unquoted_text.count(mark) >= least_count]
    beside_a_name = [mark for mark in _SEPARATORS if _sets_off_a_name(mark, lines, expected)]
    both = [mark for mark in beside_a_name if mark in frequent]
    candidates = both or beside_a_name or frequent or [" "]
    return max(candidates, key=lambda mark: _lines_of_equal_width(mark, unquoted_lines))


def _sets_off_a_name(separator: str, lines: list[str], expected: Collection[str]) -> bool:
    """Whether splitting at the separator gives a header that has an expected column."""
    header_count = 0
    for line in lines:
        cells = line.split(separator)
        if len(cells) > 1 and any(name_key(cell) in expected for cell in cells):
            header_count += 1
    return 0 < header_count <= max(1, _MOST_HEADER_SHARE * len(lines))


def _lines_of_equal_width(separator: str, lines: list[str]) -> int:
    """Return the largest number of lines that the separator splits into equally many cells."""
    lines_by_width = Counter(line.count(separator) for line in lines if separator in line)
    return max(lines_by_width.values(), default=0)


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield each row with the line on which it starts. Refuse a quote that is never closed."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    width = 0
    for cells in reader:
        spans_lines = reader.line_num > line
        if spans_lines and _has_swallowed_rows(cells, separator, width):
            raise InputError(
                f"A quote opens on line {line} and swallows the rows after it. "
                'Close it, or write a quote inside a cell as "".'
            )
        yield line, cells
        line = reader.line_num + 1
        width = max(width, len(cells))


def _has_swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Whether a quoted cell holds whole lines that look like rows of a table this wide."""
    for cell in cells:
        inner_lines = cell.split("\n")[1:-1]
        filled_lines = [line for line in inner_lines if line]
        look_like_rows = all(line.count(separator) >= width - 1 for line in filled_lines)
        # A line or two may be real text, unless the row also lacks cells.
        if filled_lines and look_like_rows and (len(inner_lines) > 2 or len(cells) < width):
            return True
    return False
