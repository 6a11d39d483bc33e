"""Finds the columns of a curve file that grow with the data, and so may share in its gain."""

import re
import shlex

import numpy as np
import pandas as pd

from ..errors import InputError
from .curve_names import column_key, is_measurement, is_repeat
from .curve_numbers import split_suffixes
from .number_text import parse_numbers
from .reading import FileStyle

_MODEL_SIZE = re.compile("param|modelsize|width|depth|layers|hidden|dmodel|embed")
# These grow because the data does, and change nothing about the model.
_FOLLOWS_FROM_THE_DATA = re.compile(
    "time|sec|minute|hour|duration|date|step|iter|update|batches|epoch|flop|compute|cost|price"
    "|frac|share|perc|pct|ratio|prop|rows|samples|examples|tokens|nominal|leaves|weights|memory"
    "|size|^n|index|unnamed|id$"
)
_FEWEST_SIZES = 3


def check_growing_columns(cells: pd.DataFrame, sizes: pd.Series, style: FileStyle) -> list[str]:
    """Refuse a model size that grows along one curve, and return a warning for any other column.

    `cells` has the curve's rows, in the columns that are not otherwise used.
    """
    warnings = []
    for name in cells:
        key = column_key(name)
        names_model_size = _MODEL_SIZE.search(key) is not None
        if is_repeat(name) or is_measurement(name):
            continue
        if _FOLLOWS_FROM_THE_DATA.search(key) and not names_model_size:
            continue
        means = _amounts(cells[name], style).groupby(sizes).mean().dropna()
        grows = len(means) >= _FEWEST_SIZES and means.is_monotonic_increasing
        if not grows or means.nunique() == 1:
            continue
        remedy = f"--size {shlex.quote(name)}"
        if names_model_size:
            raise InputError(
                f"{name!r} grows with the data, so the gain is not the data's alone. Pass {remedy} "
                "to fit both. If the model grows by itself, as a tree does, delete that column."
            )
        warnings.append(
            f"{name!r} grows with the data, and the forecast assumes that it goes on growing. "
            f"If it is the model's size, pass {remedy}."
        )
    return warnings


def _amounts(cells: pd.Series, style: FileStyle) -> pd.Series:
    """Read numbers such as 125M, with NaN for any other text."""
    numbers, factors = split_suffixes(cells)
    return factors * np.asarray(parse_numbers(numbers, style).values)
