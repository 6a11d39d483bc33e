"""What a curve or an analysis in `numbers/` was made from, and by what."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..data.source import Source
from ..learners.kind import LearnerKind
from ..origin import Origin
from ..protocols.base import Protocol
from ..settings import Json, Settings

NAMES = ["dataset", "learner", "protocol"]  # of a curve, within its experiment
Status = Literal["ok", "unavailable", "failed"]


def precision_of(learner: Json) -> str:
    """A learner's entry leaves it out at the default."""
    return str(learner.get("precision", "float32"))


class Scoring(Settings):
    """The keys of an experiment that say how its models are scored."""

    noise_std: float | None = None
    metric: str | None = None
    pos_label: Any = None
    probability_floor: bool = True
    calibration: bool = False


class Summing(Settings):
    """Some curves to sum up: each learner on each data set under each protocol."""

    datasets: dict[str, Source]
    learners: dict[str, LearnerKind]
    protocols: dict[str, Protocol]
    seed: int
    scoring: Scoring

    def entries(self, dataset: str, learner: str, protocol: str) -> dict[str, Json]:
        return {
            "dataset": self.datasets[dataset].plain(),
            "learner": self.learners[learner].plain(),
            "protocol": self.protocols[protocol].plain() | {"seed": self.seed},
            "scoring": self.scoring.plain(),
        }


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`rows` of the data set's `whole_rows` were at hand, and `checksum` is theirs.

    `revision` is that of the training code; for a learner that has none, its name in the store.
    """

    status: Status
    revision: str = ""
    rows: int | None = None
    whole_rows: int | None = None
    checksum: str | None = None
    origins: list[Origin] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CurveSetup(Setup):
    """The first three fields are names in the config, and `settings` holds their entries."""

    dataset: str
    learner: str
    protocol: str
    settings: dict[str, Json]
    data_label: str
    learner_label: str
    recipe: str = ""
    stand_in: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, str, str]:
        return self.dataset, self.learner, self.protocol


@dataclass(frozen=True, kw_only=True)
class AnalysisSetup(Setup):
    """`settings`, `learner` and `source` are entries of the config, and `data` is a label."""

    settings: Json
    learner: Json = field(default_factory=dict)
    source: Json = field(default_factory=dict)
    seed: int = 0
    data: str = ""
    learner_label: str = ""
