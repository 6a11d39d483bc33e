"""All that was measured of one learning curve, with no model and no data in it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import pandas as pd

from ..errors import InputError
from ..estimate.advice.diagnosis import Diagnosis, diagnose
from ..estimate.energy import Aggregate
from ..estimate.measurement import Measurement
from ..estimate.metric_curve import MetricCurve
from ..estimate.metrics import METRICS
from ..protocols import PROTOCOLS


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

    @classmethod
    def of(cls, found: Aggregate, metric: str) -> Self:
        """The metric's own warnings join those of `found`."""
        shortfall = None
        if metric != "log_loss":
            shortfall, _, notes = found.measure(METRICS[metric])
            found.warnings += [note for note in notes if note not in found.warnings]
        return cls(
            rows=len(found.data),
            measurement=found.measurement,
            scores=found.scores,
            protocol=found.protocol.name,
            metric=metric,
            shortfall=shortfall,
            pos_label=found.label_for(METRICS[metric]),
            noise_std=found.noise_std,
            diagnosis=diagnose(found),
        )

    @cached_property
    def lead(self) -> MetricCurve:
        shortfall = self.shortfall or self.loss
        return MetricCurve(self.metric, shortfall, self.errors_known, self.pos_label)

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
