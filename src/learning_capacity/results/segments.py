"""Where the gain lies: a metric's curve for each segment of the rows, or for each class."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.arrays import in_order_of
from ..errors import CapacityWarning, InputError
from ..estimate.energy import Aggregate, Part
from ..estimate.metric_curve import AHEAD
from ..estimate.metrics import METRICS
from ..estimate.metrics.base import Metric
from .plan import MetricResult
from .record import CurveRecord, MetricRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SEGMENTS, FEWEST_ROWS = 200, 10
MIX = (
    "Sizes count the rows of all segments, and the forecasts are for more rows of the present mix. "
    "They do not show that rows for one segment alone would pay."
)


class Segments(dict[Any, MetricResult]):
    """From the largest segment to the smallest. `rows` counts each one's."""

    rows: dict[Any, int]

    @property
    def table(self) -> pd.DataFrame:
        """segment, rows, the value now and with 4 times the rows, their ends, and the metric."""
        return pd.DataFrame(
            {"segment": segment, "rows": self.rows[segment]}
            | own.forecast(own.present)._asdict()
            | dict(
                zip(
                    ("ahead", "ahead_low", "ahead_high"),
                    own.forecast(AHEAD * own.present),
                    strict=True,
                )
            )
            | {"metric": own.name}
            for segment, own in self.items()
        )

    def plot(self, ax: Any = None) -> "Figure":
        from ..plots.results import plot_segments

        return plot_segments(self, self.table, ax)


def checked_segments(segments: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes and their values. A blank is a segment of its own."""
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


def measure_segments(found: Aggregate, record: CurveRecord, segments: Any, name: str) -> Segments:
    data, result = found.data, Segments()
    codes, names = _by_row(found, segments)
    scored = found.scored_rows
    counts = np.bincount(codes[scored], minlength=len(names))
    pairs = pd.DataFrame({"segment": codes[scored], "y": data.y[scored]}).drop_duplicates()
    are_classes = data.classes and pairs["segment"].is_unique and pairs["y"].is_unique
    name, metric = found.metric_for(name)
    if are_classes and name in ("accuracy", "balanced_accuracy", "mcc"):
        name, metric = "recall", METRICS["recall"]
    is_about_one = not metric.foreign and (metric.has_positive_class or metric.family == "rank")
    result.rows, left_out = {}, []
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        part = Part(codes == code)
        if are_classes and is_about_one:
            part = Part(only_class=int(data.y[scored][codes[scored] == code][0]))
        if counts[code] >= FEWEST_ROWS and (own := _measured(found, metric, part)):
            label = None if are_classes else found.label_for(metric)
            curve = replace(record, clues=None).curve_of(
                name, MetricRecord(own, label, metric.own_scale)
            )
            result[names[code]], result.rows[names[code]] = curve, int(counts[code])
        else:
            left_out.append(str(names[code]))
    why = f"under {FEWEST_ROWS} held-out rows, or rows that do not define the {metric.title}"
    if not result:
        raise InputError(f"Every segment has {why}. Use larger ones, or another metric.")
    if left_out:
        note = (
            f"{len(left_out)} segment(s), such as {left_out[0]!r}, are left out: they have {why}."
        )
        warnings.warn(note, CapacityWarning, stacklevel=3)
    return result


def _by_row(found: Aggregate, segments: Any) -> tuple[np.ndarray, np.ndarray]:
    """They come for the rows as those were given or, with a test set, for its rows alone."""
    data = found.data
    kept = np.ones(len(data), bool) if data.kept is None else data.kept
    count = np.size(segments)
    if data.index is not None:
        segments = in_order_of(pd.DataFrame(index=data.index[-count:]), segments, "segments")
    is_of_test = data.test_rows and kept[len(kept) - count :].sum() == data.test_rows
    codes, names = checked_segments(segments, count if is_of_test else len(kept))
    return np.r_[np.full(len(kept) - len(codes), -1), codes][kept], names


def _measured(found: Aggregate, metric: Metric, part: Part) -> Any:
    try:
        own = found.measure_part(metric, part).measurement
    except InputError:
        return None
    return own.scaled(found.noise_std**-2) if metric is found.loss and found.noise_std else own
