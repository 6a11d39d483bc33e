"""A learning curve as a config asks for it. Jobs are handed these, so pydantic is not imported."""

from typing import Any

from ...data.source import Source
from ...learners.kind import LearnerKind
from ...protocols.base import Protocol
from ...settings import Json, Settings
from ...store.typed_json import as_plain


class Scoring(Settings):
    """The keys of an experiment that say how its models are scored."""

    noise_std: float | None = None
    metric: str | None = None
    pos_label: Any = None
    probability_floor: bool = True
    calibration: bool = False


class Fitting(Settings):
    """The keys of an experiment that say what is worked out from its finished curves."""

    goal: float | None = None
    threshold: float | None = None
    estimate_paper_protocol: bool = False


class CurveSpec(Settings):
    """One learner on one dataset under one protocol.

    `experiment`, `dataset` and `learner` are names in the config. `source` is the dataset's entry,
    and `kind` the learner's.
    """

    experiment: str
    dataset: str
    learner: str
    source: Source
    kind: LearnerKind
    protocol: Protocol
    scoring: Scoring
    seed: int

    @property
    def names(self) -> tuple[str, str, str]:
        """What names the curve within its experiment."""
        return self.dataset, self.learner, self.protocol.name

    @property
    def name(self) -> str:
        return "/".join([self.experiment, *self.names])

    def settings(self) -> dict[str, Json]:
        """Return all settings that decide the curve's numbers, as energy.json holds them."""
        return as_plain(
            {
                "dataset": self.source.plain(),
                "learner": self.kind.plain(),
                "protocol": self.protocol.plain() | {"seed": self.seed},
                "scoring": self.scoring.plain(),
            }
        )
