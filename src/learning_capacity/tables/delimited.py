"""The bytes of a CSV or TSV file as numbered rows: encoding, separator and quotes."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from ..errors import InputError

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_MARKS = [
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
]
_SAMPLE_CHARACTERS = 500_000


def decode(data: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "UTF-8")
    head = data[:2000]
    if encoding == "UTF-8" and head.count(0) > len(head) / 3:
        encoding = "UTF-16-LE" if head[1::2].count(0) > head[::2].count(0) else "UTF-16-BE"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "UTF-8":
            raise InputError(f"It is not valid {encoding}. Save it again as UTF-8 CSV.") from None
        # Escapes keep apart the labels that differ only in a byte that Windows-1252 lacks.
        encoding = "Windows-1252"
        text = data.removeprefix(codecs.BOM_UTF8).decode(encoding, errors="backslashreplace")
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", text[:2000])) > 0.02 * len(text[:2000]):
        raise InputError("It is not a table. Give a CSV, TSV, Parquet or xlsx file.")
    if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<\?xml|<!doctype|<html)', text[:200], re.IGNORECASE):
        raise InputError("It holds JSON, XML or HTML. Save the table as CSV, Parquet or xlsx.")
    return text.removeprefix("\ufeff"), encoding


def find_separator(text: str) -> str:
    """The separator that cuts the most lines into one same number of cells.

    Commas lose a tie because they also occur in numbers, and spaces are a last resort.
    """
    if declared := re.match(r'"?sep=([\t;|,])"?[\r\n]', text, re.IGNORECASE):
        return declared[1]
    sample = text[:_SAMPLE_CHARACTERS]
    scores = {separator: _regularity(sample, separator) for separator in SEPARATORS}
    spaces, _ = scores.pop(" ")
    best = max(scores, key=scores.__getitem__)
    return " " if spaces > 0.6 and scores[best][0] < 0.3 else best


def _regularity(sample: str, separator: str) -> tuple[float, int]:
    widths = []
    for _, cells in _records(sample, separator):
        if any(cell.strip() for cell in cells) and not cells[0].startswith("#"):
            widths.append(len(cells))
        if len(widths) == 200:
            break
    usual = Counter(width for width in widths if width > 1).most_common(1)
    return (usual[0][1] / len(widths), usual[0][0]) if usual else (0.0, 0)


def _records(text: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows, refusing a stray quote that would swallow the lines after it."""
    previous: Row = (0, [])
    usual_width = 0
    for row in _records(text, separator):
        if row[0] > previous[0] + 1:
            _check_quotes(previous, separator, usual_width)
        usual_width = max(usual_width, len(row[1]))
        previous = row
        yield row
    _check_quotes(previous, separator, usual_width)


def _check_quotes(row: Row, separator: str, width: int) -> None:
    line, cells = row
    for cell in cells:
        swallowed = cell.split("\n")[1:-1]
        like_rows = all(part.count(separator) >= width - 1 for part in swallowed if part)
        if any(swallowed) and like_rows and (len(swallowed) > 2 or len(cells) != width):
            raise InputError(
                f"A quote opens on line {line} and swallows the rows after it. "
                'Close it, or write a quote inside a cell as "".'
            )
