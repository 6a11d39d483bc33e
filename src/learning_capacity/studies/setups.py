"""What a curve or an analysis in `numbers/` was made from, and by what."""

from dataclasses import dataclass, field
from typing import Literal

from ..settings import Json
from ..store.origin import Origin

Status = Literal["ok", "unavailable", "failed"]


@dataclass(frozen=True, kw_only=True)
class CurveSetup:
    """The first three fields are names in the config, and `settings` holds their entries."""

    dataset: str
    learner: str
    protocol: str
    settings: dict[str, Json]
    status: Status
    data_label: str
    learner_label: str
    recipe: str = ""
    stand_in: bool = False
    rows: int | None = None
    whole_rows: int | None = None
    checksum: str | None = None
    origins: list[Origin] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class AnalysisSetup:
    """`settings` and `learner` are entries of the config. `data` is the data set's label."""

    settings: Json
    learner: Json = field(default_factory=dict)
    seed: int = 0
    status: Status
    data: str = ""
    learner_label: str = ""
    checksum: str | None = None
    origins: list[Origin] = field(default_factory=list)
