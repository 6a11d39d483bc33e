"""All that was measured of one learning curve, with no model and no data in it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.advice.diagnosis import Diagnosis, diagnose
from ..estimate.energy import Aggregate
from ..estimate.forecast.clues import Clues
from ..estimate.metric_curve import Pilot
from ..estimate.metrics import METRICS
from ..estimate.metrics.base import Scale
from ..estimate.training import clues_of
from ..estimate.unpaired import measure_unpaired
from ..protocols import PROTOCOLS
from ..stats.measurement import Measurement
from .plan import MetricResult

_RARE_SHARE = 0.2  # under this, accuracy says little of the rarer class


@dataclass(frozen=True, eq=False)
class MetricRecord:
    shortfall: Measurement
    pos_label: str | None = None
    scale: Scale | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveRecord:
    """The API, the report and the workflow share it, and `energy.json` holds its fields.

    `measurement` is U. The advice leads with `metric`, and if that is another, `shortfall` is its
    distance from its best value. A curve that someone else measured has no `protocol` and no
    `diagnosis`, and U only if that is what they measured.
    """

    rows: float  # at hand: a model for use would be trained on all of them
    measurement: Measurement | None
    scores: pd.DataFrame
    protocol: str | None = None
    metric: str = "log_loss"
    shortfall: Measurement | None = None
    pos_label: str | None = None
    errors_known: bool = True
    noise_std: float | None = None
    diagnosis: Diagnosis | None = None
    other_losses: dict[str, Measurement] = field(default_factory=dict)
    groups: int | None = None
    clues: Clues | None = None
    scale: Scale | None = None  # of a metric that is not among METRICS

    @classmethod
    def of(cls, found: Aggregate, asked: Any) -> Self:
        """The metric's own warnings join those of `found`."""
        (name, metric), shortfall, data = found.metric_for(asked), None, found.data
        if name != "log_loss":
            shortfall, _, notes = found.measure(metric)
            found.warnings += [note for note in notes if note not in found.warnings]
        rows = len(data) - data.test_rows
        return cls(
            rows=rows,
            measurement=found.measurement,
            scores=found.scores,
            protocol=found.protocol.name,
            metric=name,
            shortfall=shortfall,
            pos_label=found.label_for(metric),
            scale=metric.own_scale,
            noise_std=found.noise_std,
            diagnosis=diagnose(found),
            groups=None
            if data.groups is None or data.groups_were_found
            else len(set(data.groups[:rows])),
            clues=clues_of(found),
        )

    @classmethod
    def of_curve(cls, n: np.ndarray, values: np.ndarray, stderr: Any, metric: str) -> Self:
        """Of one that someone else measured."""
        measured = measure_unpaired(n, METRICS[metric].shortfall(values), stderr)
        return cls(
            rows=float(n[-1]),
            measurement=measured if metric == "log_loss" else None,
            scores=pd.DataFrame({"n": n}),
            metric=metric,
            shortfall=None if metric == "log_loss" else measured,
            errors_known=stderr is not None,
        )

    @cached_property
    def lead(self) -> MetricResult:
        own = MetricRecord(self.shortfall or self.loss, self.pos_label, self.scale)
        return self.curve_of(self.metric, own)

    def curve_of(self, name: str, own: MetricRecord) -> MetricResult:
        pilot = Pilot(self.rows, self.groups, self.in_time, self.clues)
        return MetricResult(name, own.shortfall, self.errors_known, own.pos_label, pilot, own.scale)

    @property
    def loss(self) -> Measurement:
        if self.measurement is None:
            raise InputError(
                f"This curve holds {self.metric}, and no log-loss. Use result.metric()."
            )
        return self.measurement

    @property
    def in_time(self) -> bool:
        return self.protocol is not None and PROTOCOLS[self.protocol].IN_TIME

    @property
    def as_printed(self) -> bool:
        return self.protocol is not None and PROTOCOLS[self.protocol].AS_PRINTED


@dataclass(frozen=True, eq=False, kw_only=True)
class RunFacts:
    """What a user's run knows beyond its record, and keeps when it is saved.

    `smoothed` counts the models whose votes were smoothed. `metrics` and the tables of `training`
    are those that were measured before the result was saved.
    """

    task: str
    cells: pd.DataFrame
    target: str = ""
    columns: list[str] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)
    smoothed: int = 0
    familiar: str = ""
    metrics: dict[str, MetricRecord] = field(default_factory=dict)
    training: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, found: Aggregate) -> Self:
        data = found.data
        is_lopsided = data.classes == 2 and np.bincount(data.y).min() < _RARE_SHARE * len(data)
        names = getattr(data.x, "column_names", getattr(data.x, "columns", ()))
        return cls(
            task="classification" if data.classes else "regression",
            cells=found.cells,
            target=str(getattr(data.given, "name", "")),
            columns=[*map(str, names)] or [str(getattr(data.x, "shape", ())[1:])],
            guards=data.splitting,
            smoothed=found.smoothed if found.has_probabilities else 0,
            familiar="roc_auc" if is_lopsided else found.score,
        )

    def is_about_the_same(self, other: "RunFacts") -> bool:
        """A column may come or go with more rows, as when it was constant."""
        shared = len({*self.columns} & {*other.columns})
        is_same = (self.task, self.target) == (other.task, other.target)
        return is_same and 2 * shared >= max(len(self.columns), len(other.columns))
