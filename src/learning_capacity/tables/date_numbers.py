"""Dates that look like numbers, such as 01.2005 and 31012005. As numbers, they are out of order."""

import pandas as pd

from .cell_text import BLANK_AMONG_NUMBERS, is_among
from .date_text import REMEDY, parse_dates, sample_cells
from .reading import FileStyle, Reading
from .row_numbers import first_cell

_YEAR = r"((?:19|20)[0-9]{2})"
_STARTS_OR_ENDS_WITH_A_YEAR = r"^(?:19|20)[0-9]{2}\.|.(?:19|20)[0-9]{2}$"
# Each pattern, with its replacement in an ordinary form.
_YEAR_LAST_SHAPES = {
    rf"(0?[1-9]|1[0-2])[.,]?{_YEAR}": r"\1/\2",  # 01.2005
    rf"(0?[1-9]|[12][0-9]|3[01])([0-3][0-9]){_YEAR}": r"\1/\2/\3",  # 31012005
}
_YEAR_POINT_MONTH = rf"{_YEAR}\.(?:[1-9]|1[0-2])"


def parse_number_like_dates(cells: pd.Series, style: FileStyle) -> Reading | None:
    """Return the column as days if all of it is such dates, and else None."""
    sample = sample_cells(cells)
    sample = sample[~is_among(sample, BLANK_AMONG_NUMBERS)]
    if sample.str.contains(_STARTS_OR_ENDS_WITH_A_YEAR).sum() <= len(sample) / 2:
        return None

    filled = cells[~is_among(cells, BLANK_AMONG_NUMBERS)]
    ambiguity = ""
    rewritten = _rewrite_year_last(filled)
    if rewritten is None:
        if not _count_months_after_a_point(filled):
            return None
        rewritten = filled.str.replace(".", "-", regex=False)
        ambiguity = _october_ambiguity(filled)

    reading = parse_dates(rewritten.reindex(cells.index, fill_value=""), style)
    if reading is not None:
        reading.ambiguity = reading.ambiguity or ambiguity
    return reading


def _rewrite_year_last(cells: pd.Series) -> pd.Series | None:
    """Return 01.2005 as 01/2005 and 31012005 as 31/01/2005, or None if the cells are amounts."""
    # Saved as a number, 01.2000 becomes 1.2, and 01.2010 becomes 1.201.
    cells = cells.mask(cells.str.fullmatch(r"[0-9]{1,2}[.,]2"), cells + "000")
    cells = cells.mask(cells.str.fullmatch(r"[0-9]{1,2}[.,][0-9]{3}"), cells + "0")
    for shape, replacement in _YEAR_LAST_SHAPES.items():
        if cells.str.fullmatch(shape).all() and _are_unlike_amounts(cells):
            return cells.str.replace(f"^{shape}$", replacement, regex=True)
    return None


def _are_unlike_amounts(cells: pd.Series) -> bool:
    """Whether a cell has a leading zero, or the first digits vary while the last stay years."""
    if cells.str.startswith("0").any():
        return True
    prefix_count = cells.str[:-4].nunique()
    year_count = cells.str[-4:].nunique()
    has_several_months_and_years = prefix_count >= 3 and year_count >= 2
    return cells.nunique() >= 8 and (prefix_count > 12 or has_several_months_and_years)


def _count_months_after_a_point(cells: pd.Series) -> bool:
    """Whether the cells run on from 2005.9 to 2005.10 and 2005.11, as no decimals do."""
    months = _months(cells)
    runs_past_nine = months >= {"9", "11"} or months >= {"1", "9", "10"}
    return runs_past_nine and bool(cells.str.fullmatch(_YEAR_POINT_MONTH).all())


def _october_ambiguity(cells: pd.Series) -> str:
    """Return an error message if 2005.10 has lost its 0 and looks like January, and else ""."""
    months = _months(cells)
    if "10" in months or "1" not in months:
        return ""
    example = first_cell(cells, cells.str.endswith(".1").to_numpy(bool))
    return f"{cells.name!r} is ambiguous: {example} could be January or October. {REMEDY}"


def _months(cells: pd.Series) -> set[str]:
    return set(cells.str[len("2005.") :].unique())
