"""Finds columns that were made from the target, and so are not there when it is to be predicted.

A column is *late* if it is filled in only after some outcomes, as a date of cancellation is. A
*status* is a finer form of the classes, and a *band* is a range of a numeric target.
"""

import numpy as np
import pandas as pd

from ..codes import are_whole
from .ids import could_be_id
from .probe import group_sizes

_SLIPS = 0.02  # the share of rows that may break a rule
_FEW_VALUES = 20
_FEWEST_ROWS = 10  # for a pattern in them to mean something


class TargetCopies:
    """Tests columns against one target. A strong feature scatters about it, and a copy does not."""

    def __init__(self, target: np.ndarray, classify: bool) -> None:
        self.target = target
        self.has_classes = classify or len(np.unique(target)) < _FEW_VALUES
        if not self.has_classes:  # ranges of equally many rows take their place
            ranks = pd.Series(target).rank(method="min").to_numpy() - 1
            target = ranks * _FEW_VALUES // len(target)
        self.classes = pd.factorize(target)[0]

    def is_copy(self, values: pd.Series, is_date: bool) -> bool:
        """Whether the column is a function of the target or a finer status, or its blanks are."""
        is_blank = values.isna().to_numpy()
        # An outcome may empty a column too. But beside an amount, such as an income of 0, a blank
        # is likelier to mean "does not apply".
        if self._is_late(~is_blank) or (self.has_classes and self._is_late(is_blank)):
            return True
        if is_date:  # a target that follows a date is a trend
            return False
        if not self.has_classes:
            return _follows(values, self.target)
        codes = pd.factorize(values, sort=values.dtype == float, use_na_sentinel=False)[0]
        if _decides(self.classes, codes):
            return True
        if self.nearly_decides(values):  # as a serial number does, in rows sorted by class
            return are_whole(values) and bool((np.diff(values.sort_index()) > 0).all())
        if not _decides(codes, self.classes) or could_be_id(values):
            return False
        # The classes of a numeric status alternate. Those of a quantity lie between thresholds.
        changes = np.diff(pd.Series(self.classes).groupby(codes).median())
        most_thresholds = max(self.classes.max() + 1, len(changes) / 3)
        return bool(values.dtype != float or np.count_nonzero(changes) > most_thresholds)

    def is_late_amount(self, values: pd.Series) -> bool:
        """Whether it leaves its usual value, such as 0, only after some outcomes."""
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        # A column of up to three values is a flag or a status, and no amount.
        return codes.max() > 2 and self._is_late(codes != np.bincount(codes).argmax())

    def nearly_decides(self, values: pd.Series) -> bool:
        """Whether this number alone predicts the target. The data cannot say which came first."""
        if values.dtype != float or values.count() < max(50, len(values) / 2):
            return False
        in_order = values.to_numpy().argsort()[: values.count()]  # blanks sort last
        if self.has_classes:  # sorted by the number, each class is about one unbroken run
            changes_of_class = np.count_nonzero(np.diff(self.classes[in_order]))
            return changes_of_class <= self.classes.max() + 1
        ranks = self.target[in_order].argsort().argsort()
        rank_correlation = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
        return abs(rank_correlation) > 0.999

    def _is_late(self, is_marked: np.ndarray) -> bool:
        """Whether some outcomes are never marked, and all others in most of their rows."""
        sizes = np.bincount(self.classes)
        shares = np.bincount(self.classes, is_marked) / sizes
        is_never = shares < _SLIPS / 2
        if np.count_nonzero(~is_never & (shares < 0.5)) > (0 if self.has_classes else 1):
            return False  # one range of a quantity may hold the edge
        # A few rows decide nothing, unless they are much of a rare class.
        fewest = max(2 * _FEWEST_ROWS, min(_SLIPS * sizes.sum(), (sizes.sum() - sizes.max()) / 4))
        of_unmarked_outcomes = sizes[is_never].sum()
        marked_in_the_others = is_marked[~is_never[self.classes]].sum()
        return min(of_unmarked_outcomes, marked_in_the_others) >= fewest


def _decides(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether each code of `cause` has several rows, and nearly always one code of `effect`."""
    causes, effects = cause.max() + 1, effect.max() + 1
    if causes > len(cause) / _FEWEST_ROWS or effects > 2 * causes + _FEW_VALUES:
        return False
    table = np.zeros((causes, effects), int)
    np.add.at(table, (cause, effect), 1)
    errors = len(effect) - table.max(axis=1).sum()
    errors_of_a_constant = len(effect) - table.sum(axis=0).max()
    return errors_of_a_constant >= _FEWEST_ROWS and errors <= _SLIPS * errors_of_a_constant


def _follows(values: pd.Series, target: np.ndarray) -> bool:
    """Whether the column seldom turns as the target rises. Noise makes it turn at most rows."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    mean_targets = np.bincount(codes, target) / np.bincount(codes)
    in_order = np.lexsort((mean_targets[codes], target))  # a rounded target may straddle an edge
    codes = codes[in_order]
    sizes = np.sort(np.bincount(codes))
    if len(sizes) < _FEW_VALUES or values.dtype != float:  # bands, whose codes can only rise
        edges = np.flatnonzero(np.diff(codes))
        # A strong feature leaves gaps in the target between its values, and a band does not.
        gaps = np.convolve(np.diff(target[in_order]), np.ones(5), "same")
        # Enough rows lie outside the commonest value, and a value has three rows on average.
        is_used = len(codes) - sizes[-1] >= _FEWEST_ROWS and len(sizes) <= len(codes) / 3
        # Each value is about one unbroken run.
        is_band = is_used and len(edges) <= 1.1 * len(sizes)
        return bool(is_band and np.median(gaps[edges]) < 4 * np.median(gaps[gaps > 0]))
    numbers = values.to_numpy()[in_order]
    # A value that is three times as common as the second commonest.
    is_filler = group_sizes(codes) >= max(_FEWEST_ROWS, 3 * sizes[-2])  # such as 0 for "none"
    steps = np.diff(numbers[~np.isnan(numbers) & ~is_filler])
    signs = np.sign(steps[steps != 0])
    turns = np.count_nonzero(np.diff(signs))
    # A fifth of the rows must be left to judge by, and about one step in twenty may turn.
    return bool(len(steps) >= len(values) / 5 and turns <= 2 + 0.05 * len(signs))
