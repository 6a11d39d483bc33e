"""What a check of the suspects has found, and whether checking more beats buying rows.

A *suspect* is a row whose label the models dispute. The `worth` of the corrections is the number of
new random rows that would have gained as much.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..stats.interval import Interval
from ..wording import roughly

# The next suspects are taken to be errors as often as this last share of the checked ones, less
# this much again, as the list gets worse further down.
_LAST_SHARE = 0.25
_DECLINE = 0.5
# Checking goes first if a check is expected to be worth so many new rows.
_CLEARLY_CHEAPER = 1.5
_MOSTLY = 0.5


@dataclass(frozen=True, eq=False)
class Corrections:
    """For each checked suspect, in the order of the lists: whether its label has changed."""

    was_error: np.ndarray

    @property
    def errors(self) -> int:
        return int(self.was_error.sum())

    @property
    def is_counted(self) -> np.ndarray:
        """For each checked suspect, whether the measured models train on a correction of it.

        The test rows helped to pick the suspects, so the corrections lean towards their labels, and
        seem to gain more than they do on new rows. The real part of the gain is about as large as
        the share of suspects that were errors. So that share counts, spread evenly over the list.
        """
        counted_so_far = np.ceil(self.was_error.mean() * np.cumsum(self.was_error))
        return np.diff(counted_so_far, prepend=0) > 0

    def finding(self, worth: Interval | None) -> str:
        """Say how many suspects were errors, and what correcting them has been worth in rows."""
        checked = len(self.was_error)
        text = f"Of the first {checked:,} suspects, {self.errors / checked:.0%} were errors."
        if worth is None:
            return text
        return f"{text} Correcting them was worth {as_random_rows(worth)}."

    @property
    def last_hit_rate(self) -> float:
        """The share of errors among the last checks, but for the very last, which always is one."""
        count = max(round(_LAST_SHARE * len(self.was_error)), 1)
        last = self.was_error[-count - 1 : -1]
        return float(last.mean()) if len(last) else 0.0

    def rows_per_check(self, worth: Interval) -> float:
        """Return what checking one more suspect is expected to be worth in new rows."""
        # The worth of one correction, times the chance that the next check finds one.
        return max(worth.value, 0) / self.errors * self.last_hit_rate * _DECLINE

    def next_check(self, worth: Interval | None, suspects_left: int) -> int:
        """Return how many more suspects to check before buying, which may be none."""
        # Such checks also mend the score itself, whatever they do for the model.
        are_mostly_errors = self.last_hit_rate >= _MOSTLY
        is_cheaper = worth and worth.low > 0 and self.rows_per_check(worth) >= _CLEARLY_CHEAPER
        return min(len(self.was_error), suspects_left) if are_mostly_errors or is_cheaper else 0

    def price(self, worth: Interval | None) -> str:
        """Weigh checking more against buying."""
        text = f"Of the last that were checked, {self.last_hit_rate:.0%} were errors"
        if worth is None:
            return f"{text}."
        rows = f"{self.rows_per_check(worth):.1f}"
        return f"{text}, so a further check should be worth about {rows} new rows."

    def true_accuracy(
        self, probabilities: pd.DataFrame, y: np.ndarray, is_checked: np.ndarray
    ) -> tuple[float, float]:
        """Return bounds on the accuracy against true labels, from the labels as they are now.

        At worst, the model's own errors agree with a wrong label as often as labels were found
        wrong, and no unchecked label that it disputes is wrong. At best, none agrees, and those
        are wrong as often as the last checked ones were.
        """
        rows = probabilities.index
        is_error = probabilities.to_numpy().argmax(axis=1) != y[rows]
        error = is_error.mean()
        # Two binomial standard errors, of at least one mistake.
        margin = 2 * np.sqrt(max(error * (1 - error), 1 / len(rows)) / len(rows))
        unchecked_errors = np.mean(is_error & ~is_checked[rows]) * self.last_hit_rate
        wrong_share = min(self.errors / len(rows) + unchecked_errors, 0.5)
        hidden_errors = error * wrong_share / (1 - wrong_share)
        low = 1 - error - hidden_errors - margin
        high = 1 - error + unchecked_errors + margin
        return max(low, 0.0), min(high, 1.0)


def as_random_rows(worth: Interval) -> str:
    """Word a worth as "about 900 random rows (likely 300 to 2,400)"."""
    value, low, high = (roughly(max(rows, 0)) for rows in worth)
    return f"about {value} random rows (likely {low} to {high})"
