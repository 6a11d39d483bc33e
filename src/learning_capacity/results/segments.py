"""Where the gain lies: a metric's curve for each segment of the rows, or for each class.

A curve's `present` is the size that counts as now: usually the rows in hand.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.per_row import in_order_of
from ..errors import CapacityWarning, InputError
from ..estimate.evaluation import Evaluation
from ..estimate.metric_curve import AHEAD
from ..estimate.models import Segment
from ..stats.interval import interval_columns
from .plan import MetricResult
from .record import CurveRecord, MetricRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SEGMENTS = 200
FEWEST_ROWS = 10
MIX = (
    "Sizes count the rows of all segments, and the forecasts are for more rows of the present mix. "
    "They do not show that rows for one segment alone would pay."
)
# Within one class, these say nothing or the same as that class's recall.
_REPLACED_BY_RECALL = ("accuracy", "balanced_accuracy", "mcc")


class Segments(dict[Any, MetricResult]):
    """A dictionary from each segment to its curve, from the largest segment to the smallest.

    Attributes
    ----------
    rows : dict
        The number of held-out rows in each segment.
    """

    def __init__(self) -> None:
        self.rows: dict[Any, int] = {}

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment: its `rows`, its `value` now, and `ahead` with 4 times the rows."""
        curves = list(self.values())
        now = pd.DataFrame(curve.forecast(curve.present) for curve in curves)
        ahead = [curve.forecast(AHEAD * curve.present) for curve in curves]
        return pd.DataFrame(
            {
                "segment": list(self),
                "rows": list(self.rows.values()),
                **now,
                **interval_columns("ahead", ahead),
                "metric": curves[0].name,
            }
        )

    def plot(self, ax: Any = None) -> "Figure":
        """Draw a few segments as curves, and many as their values now and ahead.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default it is a new figure.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from learning_capacity import estimate_capacity
        >>> X, y = load_wine(return_X_y=True)
        >>> result = estimate_capacity(GaussianNB(), X, y, metric="accuracy", replicates=5)
        >>> len(result.by(y).plot().axes)
        1
        """
        from ..plots.segments import plot_segments

        return plot_segments(self, self.table, ax)


def encode_segments(segments: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a code for each row, and the segment of each code. A blank is a segment too."""
    values = pd.Series(np.ravel(np.asarray(segments, dtype=object)))
    if len(values) != rows:
        raise InputError(
            f"There are {rows:,} rows, and {len(values):,} segments. Give one per row."
        )
    codes, names = pd.factorize(values.where(values.notna(), "(blank)"))
    if len(names) > MOST_SEGMENTS:
        raise InputError(
            f"There are {len(names):,} segments; the limit is {MOST_SEGMENTS}. Join some."
        )
    return codes, np.asarray(names)


def measure_segments(
    models: Evaluation, record: CurveRecord, segments: Any, metric_name: str
) -> Segments:
    """Measure a metric in each segment that has enough held-out rows to define it.

    `segments` has a value for each row, and `record` holds the whole dataset's measurements. Where
    the segments are the classes themselves, each is scored as a class.
    """
    codes, names = _codes_by_row(models.data, segments)
    scored = models.scored_rows
    # By segment, its class. There is none unless the segments are the classes.
    class_of = models.data.task.class_of_each_segment(codes[scored], models.data.y[scored])
    if class_of and metric_name in _REPLACED_BY_RECALL:
        metric_name = "recall"
    metric_name, metric = models.find_metric(metric_name)
    pos_label = None if class_of else models.positive_label(metric)
    record = replace(record, clues=None)  # they describe the whole dataset

    result = Segments()
    left_out = []
    for code, segment in _largest_first(models, codes):
        try:
            if len(segment.rows) < FEWEST_ROWS:
                raise InputError("too few rows")
            if class_of and metric.is_per_class:  # this class against the rest takes all rows
                measured = models.measure(metric, only_class=class_of[code])
            else:
                measured = models.measure(metric, segment)
        except InputError:
            left_out.append(str(names[code]))
            continue
        shortfall = measured.measurement.scaled(models.unit_factor(metric))
        result[names[code]] = record.curve_of(
            metric_name, MetricRecord(shortfall, pos_label, metric.custom_scale)
        )
        result.rows[names[code]] = len(segment.rows)

    reason = f"under {FEWEST_ROWS} held-out rows, or rows that do not define the {metric.title}"
    if not result:
        raise InputError(f"Every segment has {reason}. Use larger ones, or another metric.")
    if left_out:
        warnings.warn(
            f"{len(left_out)} segment(s), such as {left_out[0]!r}, are left out: they have "
            f"{reason}.",
            CapacityWarning,
            stacklevel=3,
        )
    return result


def _codes_by_row(data: Dataset, segments: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return a segment's code for each row of the dataset, and the segment of each code.

    `segments` has a value for each row that the user gave, or for each test row alone. In that
    case the other rows get the code -1.
    """
    is_kept = np.ones(len(data), bool) if data.kept is None else data.kept
    count = np.size(segments)
    if data.index is not None:
        segments = in_order_of(pd.DataFrame(index=data.index[-count:]), segments, "segments")
    # The test rows come last. Rows without a target were given, and are not kept.
    covers_test_set = data.test_rows and is_kept[len(is_kept) - count :].sum() == data.test_rows
    codes, names = encode_segments(segments, count if covers_test_set else len(is_kept))
    padded = np.pad(codes, (len(is_kept) - len(codes), 0), constant_values=-1)
    return padded[is_kept], names


def _largest_first(models: Evaluation, codes: np.ndarray) -> Iterator[tuple[int, Segment]]:
    """Yield each segment that has a held-out row, with its code."""

    def positions_by_code(rows: np.ndarray) -> dict[int, np.ndarray]:
        return pd.Series(rows).groupby(codes[rows]).indices

    overall = positions_by_code(models.scored_rows)
    by_replicate = {key: positions_by_code(rows) for key, rows in models.held_out.items()}
    none = np.empty(0, int)
    for code in sorted(overall, key=lambda code: -len(overall[code])):
        positions = {key: by_code.get(code, none) for key, by_code in by_replicate.items()}
        yield code, Segment(models.scored_rows[overall[code]], positions)
