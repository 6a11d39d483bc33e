"""The sentences that tell the user how a table was read."""

import pandas as pd

from ..tasks import TASKS
from ..wording import counted
from .cell_text import quoted
from .columns import Column
from .row_numbers import first_row
from .target_column import Target

_MOST_LISTED = 12
_MOST_LISTED_BRIEFLY = 3
_MOST_BRIEF_NOTES = 2
_SEVERAL_LABELS = (
    "Cells hold several labels. Each set is one class, as multilabel metrics are not offered."
)
_KIND_TITLES = {
    "number": "Numbers",
    "date": "Dates",
    "category": "Categories",
    "text": "Free text",
    "image": "Images",
    "id": "Left out as ids, unless --keep names them",
    "constant": "Left out as constant",
    "empty": "Left out as empty",
}


def describe_target(name: str, target: Target, is_inferred: bool) -> list[str]:
    """Return the task, the target's classes or range, and the notes on how it was read."""
    remark = " (inferred; --task sets it)" if is_inferred else ""
    description = TASKS[target.task].describe(target.values)
    lines = [f"Task: {target.task}{remark}. {name!r} {description}", *target.notes]
    if target.has_several_labels:
        lines.append(_SEVERAL_LABELS)
    return lines


def describe_briefly(
    target_name: str,
    target: Target,
    is_inferred: bool,
    columns: dict[str, Column],
    file_notes: list[str],
) -> list[str]:
    """Return the task, and a few lines on the choices that a switch undoes."""
    switch = " (--task sets it)" if is_inferred else ""
    lines = [f"Task: {target.task} of {quoted([target_name])}{switch}."]
    if target.has_several_labels:
        lines.append(_SEVERAL_LABELS)
    ids = [name for name, column in columns.items() if column.kind == "id"]
    if ids:
        lines.append(f"Left out as ids: {quoted(ids, _MOST_LISTED_BRIEFLY)} (--keep undoes that).")
    lines += _describe_codes(columns, _MOST_LISTED_BRIEFLY)

    notes = file_notes + [note for column in columns.values() for note in column.notes]
    with_a_switch = [note for note in notes if " --" in note or "(--" in note]
    lines += with_a_switch[:_MOST_BRIEF_NOTES]
    if len(with_a_switch) > _MOST_BRIEF_NOTES:
        lines.append("--details lists more such choices.")
    return lines


def _describe_codes(columns: dict[str, Column], limit: int) -> list[str]:
    codes = [name for name, column in columns.items() if column.are_codes]
    if not codes:
        return []
    return [f"Numbers read as categories: {quoted(codes, limit)} (--keep undoes that)."]


def describe_blank_targets(cells: pd.Series) -> str:
    """Return the warning that the rows of these blank target cells were left out."""
    spellings = [text for text in cells.unique() if text]
    alternatives = f" or {quoted(spellings)}" if spellings else ""
    return (
        f"Left out {counted(len(cells), 'row')} whose target {cells.name!r} is blank{alternatives} "
        f"(the first is on {first_row(cells.index)})."
    )


def describe_columns(columns: dict[str, Column], dropped: list[str]) -> list[str]:
    """Return the columns of each kind, their units and blanks, and the notes on them."""
    lines = []
    for kind, title in _KIND_TITLES.items():
        names = [name for name, column in columns.items() if column.kind == kind]
        if names:
            lines.append(f"{title} ({len(names)}): {quoted(names, _MOST_LISTED)}.")
    lines += _describe_codes(columns, _MOST_LISTED)

    units = [f"{name!r} in {column.unit}" for name, column in columns.items() if column.unit]
    if units:
        ending = ", …" if len(units) > _MOST_LISTED else "."
        lines.append(f"Read with a unit: {', '.join(units[:_MOST_LISTED])}{ending}")

    blank_counts = {
        name: column.values.isna().sum() for name, column in columns.items() if column.is_feature
    }
    with_blanks = [name for name, count in blank_counts.items() if count]
    if with_blanks:
        total = sum(blank_counts.values())
        lines.append(f"Blank cells ({total:,}) in {quoted(with_blanks, _MOST_LISTED)}.")

    notes = [note for column in columns.values() for note in column.notes]
    lines += notes[:_MOST_LISTED]
    if len(notes) > _MOST_LISTED:
        unlisted = counted(len(notes) - _MOST_LISTED, "more note")
        lines.append(f"… and {unlisted} on how columns were read.")

    if dropped:
        lines.append(f"Dropped: {quoted(dropped, _MOST_LISTED)}.")
    return lines
