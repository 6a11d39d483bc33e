"""What each curve or analysis in `numbers/` was made from: its settings, data and code."""

from dataclasses import dataclass, field
from typing import Literal

from ..origin import Origin
from ..settings import Json

# The fields, and the columns of cells.csv.gz, that name a curve within its experiment.
NAMES = ["dataset", "learner", "protocol"]
Status = Literal["ok", "unavailable", "failed"]


def precision_of(learner: Json) -> str:
    """Return the number format in a learner's settings, which leave it out at the default."""
    return str(learner.get("precision", "float32"))


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What curves and analyses both note.

    `rows` of the dataset's `whole_rows` were at hand, and `checksum` is the hash of those.
    `revision` is that of the training code. For a learner that has none, it is the hash under
    which the store knows the model.
    """

    status: Status
    revision: str = ""
    rows: int | None = None
    whole_rows: int | None = None
    checksum: str | None = None
    origins: list[Origin] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CurveSetup(Setup):
    """The part of an entry of energy.json that says what was trained.

    `dataset`, `learner` and `protocol` are names in the config, and `settings` holds their entries.
    """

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
    """The content of the JSON file beside an analysis's table.

    `settings`, `learner` and `source` are entries of the config, and `data` is the data's label.
    """

    settings: Json
    learner: Json = field(default_factory=dict)
    source: Json = field(default_factory=dict)
    seed: int = 0
    data: str = ""
    learner_label: str = ""
