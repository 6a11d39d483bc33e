"""All that was measured of one learning curve, with no model and no data in it.

The fields' names are keys of `energy.json` and `saved.json`.

U is the held-out log-loss. The *leading* metric is the one that the advice is in, and a *shortfall*
is a metric's distance from its best value.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.sketch import row_sketch
from ..errors import InputError
from ..estimate.diagnosis import Diagnosis, diagnose
from ..estimate.evaluation import Evaluation
from ..estimate.forecast.meta_features import MetaFeatures
from ..estimate.metric_curve import Pilot
from ..estimate.metrics import METRICS
from ..estimate.metrics.base import Scale
from ..estimate.training import meta_features
from ..protocols import PROTOCOLS
from ..protocols.base import Protocol
from ..stats.interval import Interval
from ..stats.measurement import Measurement
from ..stats.unpaired import measure_unpaired
from .plan import MetricResult


@dataclass(frozen=True, eq=False)
class MetricRecord:
    """One metric's curve, as its distance from the best value."""

    shortfall: Measurement
    # The class that the metric is about, if it is about one.
    pos_label: str | None = None
    # The scale of a metric that is not built in.
    scale: Scale | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveRecord:
    """Python, the report and the workflow all work from this."""

    # The rows in hand, on all of which a model for real use would be trained.
    rows: float
    # The loss U. A curve that someone else measured in another metric has none.
    measurement: Measurement | None
    # For each size, the accuracy or RMSE, and counts of models.
    scores: pd.DataFrame
    # The protocol's name, or None for a curve that someone else measured.
    protocol: str | None = None
    # The leading metric. Unless it is the loss, the next three fields are its `MetricRecord`.
    metric: str = "log_loss"
    shortfall: Measurement | None = None
    pos_label: str | None = None
    scale: Scale | None = None
    # Whether the errors were measured or stated, and not guessed from the curve's roughness.
    errors_known: bool = True
    # For a regression, the σ of the loss.
    noise_std: float | None = None
    diagnosis: Diagnosis | None = None
    # The "floored" or "calibrated" loss, where an experiment asks for it.
    other_losses: dict[str, Measurement] = field(default_factory=dict)
    # The number of the user's groups among the rows.
    groups: int | None = None
    # What the forecast reads beside the curve, such as the error on the training rows.
    clues: MetaFeatures | None = None
    # The share of labels that look wrong, if that is clearly large.
    wrong_labels: Interval | None = None

    @classmethod
    def of(cls, models: Evaluation, leading_metric: Any) -> Self:
        """Summarise trained models, and add the leading metric's warnings to `models.warnings`."""
        name, metric = models.find_metric(leading_metric)
        shortfall = None
        if name != "log_loss":
            measured = models.curve(metric)
            shortfall = measured.measurement
            models.warnings += [text for text in measured.warnings if text not in models.warnings]
        return cls(
            rows=models.data.rows_in_hand,
            measurement=models.loss,
            scores=models.scores,
            protocol=models.protocol.name,
            metric=name,
            shortfall=shortfall,
            pos_label=models.positive_label(metric),
            scale=metric.custom_scale,
            noise_std=models.noise_std,
            diagnosis=diagnose(models),
            groups=models.data.groups_in_hand,
            clues=meta_features(models),
        )

    @classmethod
    def of_curve(
        cls, n: np.ndarray, values: np.ndarray, stderr: np.ndarray | None, metric: str
    ) -> Self:
        """Hold a curve that someone else measured."""
        measured = measure_unpaired(n, METRICS[metric].shortfall(values), stderr)
        is_loss = metric == "log_loss"
        return cls(
            rows=float(n[-1]),
            measurement=measured if is_loss else None,
            scores=pd.DataFrame({"n": n}),
            metric=metric,
            shortfall=None if is_loss else measured,
            errors_known=stderr is not None,
        )

    @property
    def loss(self) -> Measurement:
        """The curve of U, or an error if there is none."""
        if self.measurement is None:
            raise InputError(
                f"This curve holds {self.metric}, and no log-loss. Use result.metric()."
            )
        return self.measurement

    @property
    def protocol_class(self) -> type[Protocol]:
        """The protocol. A curve that someone else measured has the base class's defaults."""
        if self.protocol is None:
            return Protocol
        return PROTOCOLS[self.protocol]

    @property
    def as_printed(self) -> bool:
        """Whether it was measured by the paper's protocol."""
        return self.protocol_class.FOLLOWS_THE_PAPER

    @cached_property
    def lead(self) -> MetricResult:
        """The leading metric's curve."""
        leading = MetricRecord(self.shortfall or self.loss, self.pos_label, self.scale)
        return self.curve_of(self.metric, leading)

    def curve_of(self, name: str, metric: MetricRecord) -> MetricResult:
        """Return the curve of a metric that was measured on the same models."""
        return MetricResult(
            name=name,
            shortfall=metric.shortfall,
            pilot=Pilot(
                rows=self.rows,
                groups=self.groups,
                more_rows=self.protocol_class.MORE_ROWS,
                meta_features=self.clues,
                loss=self.measurement,
                diagnosis=self.diagnosis,
                wrong_labels=self.wrong_labels,
            ),
            errors_known=self.errors_known,
            pos_label=metric.pos_label,
            scale=metric.scale,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class RunFacts:
    """What a user's run knows beyond its record, and keeps when it is saved."""

    task: str
    # A row for each trained model.
    cells: pd.DataFrame
    # The names of the target and the features, by which a later run knows the same problem.
    target: str = ""
    columns: list[str] = field(default_factory=list)
    # Some hashes of rows, by which a later run knows whether it holds these rows too.
    sketch: list[int] = field(default_factory=list)
    # What was done against leaks.
    guards: list[str] = field(default_factory=list)
    # The number of models whose votes were smoothed.
    smoothed: int = 0
    # A metric that people know, to show in place of a loss in nats.
    familiar: str = ""
    # The other metrics, and the scores on training rows, that were asked for before it was saved.
    metrics: dict[str, MetricRecord] = field(default_factory=dict)
    training: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, models: Evaluation) -> Self:
        """Note the facts of a run, while its data is still at hand."""
        data = models.data
        return cls(
            task=data.task.name,
            cells=models.cells,
            target=str(getattr(data.given, "name", "")),
            columns=_column_names(data.x),
            sketch=row_sketch(data),
            guards=data.split_notes,
            smoothed=models.smoothed if models.has_probabilities else 0,
            familiar=data.task.familiar_metric(data.y),
        )

    def is_same_problem(self, other: "RunFacts") -> bool:
        """Whether the target and most columns are the same. More rows may add or drop a column."""
        if (self.task, self.target) != (other.task, other.target):
            return False
        shared = set(self.columns) & set(other.columns)
        return 2 * len(shared) >= max(len(self.columns), len(other.columns))


def _column_names(x: Any) -> list[str]:
    """Return a table's column names. For an array, the shape of a row stands in for them."""
    names = getattr(x, "column_names", getattr(x, "columns", ()))
    if len(names):
        return [str(name) for name in names]
    return [str(getattr(x, "shape", ())[1:])]
