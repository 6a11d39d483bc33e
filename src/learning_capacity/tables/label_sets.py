"""Targets with several labels in a cell, such as "billing|delivery"."""

import re

import pandas as pd

LABEL_SEPARATOR = "|"

# The first three seldom stand inside a name.
_SURE_SEPARATORS = ("|", ";", "#")
_OTHER_SEPARATORS = (",", "+", "&", "/", " and ", " ")
_LIST = re.compile(r"\[.*\]|\{.*\}")


def merged_label_sets(labels: pd.Series) -> pd.Series | None:
    """Give the cells with the same set of labels one spelling. None if no cell holds several."""
    spellings = list(labels.unique())
    are_lists = all(_LIST.fullmatch(spelling) for spelling in spellings)
    for separator in _SURE_SEPARATORS + _OTHER_SEPARATORS:
        sets = [_split(spelling, separator) for spelling in spellings]
        alone = {label for parts in sets if len(parts) == 1 for label in parts}
        combined = {label for parts in sets if len(parts) > 1 for label in parts}
        is_sure = separator in _SURE_SEPARATORS or (are_lists and separator == ",")
        alone_count = len(combined & alone)
        is_reordered = bool(combined) and len(set(sets)) < len(sets)
        # "very good" beside "good" has one of these signs, and "A/B" beside "B/A" another.
        signs = [is_sure, is_reordered, alone_count > 1, alone_count == len(combined) > 1]
        if sum(signs) >= 2:
            first_spellings = dict(reversed(list(zip(sets, spellings, strict=True))))
            merged = {
                text: first_spellings[parts] for text, parts in zip(spellings, sets, strict=True)
            }
            return labels.astype(object).map(merged)
    return None


def _split(cell: str, separator: str) -> frozenset[str]:
    parts = (part.strip(" []{}'\"") for part in cell.split(separator))
    return frozenset(part for part in parts if part)
