"""Settings of data sets, one model per source."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from .base import Name, Strict


class _Source(Strict):
    label: str | None = None


class Images(_Source):
    source: Literal["mnist", "cifar10"]


class OpenMl(_Source):
    """`file` is the stem of a CSV in the data folder; the counts describe the whole table."""

    source: Literal["openml"]
    id: PositiveInt
    file: Name
    target: str
    rows: PositiveInt
    features: PositiveInt
    classes: Annotated[int, Field(ge=2)]
    missing: float | None = None


class Teacher(_Source):
    source: Literal["teacher"]
    kappa: NonNegativeFloat
    rows: Annotated[int, Field(ge=40)] = 50_000
    features: PositiveInt = 200
    hidden: PositiveInt = 1000
    seed: NonNegativeInt = 0
    spectrum: Literal["printed", "relative"] = "printed"
    scale: Annotated[float, Field(ge=1e-6, le=1e6)] = 1.0


class Bundled(_Source):
    """One of scikit-learn's own sets. For digits, `image` gives pictures of that side."""

    source: Literal["bundled"]
    name: Literal["digits", "breast_cancer", "wine", "iris", "diabetes"]
    parity: bool = False
    image: Literal[8, 16, 32] | None = None


class Table(_Source):
    """A user's own file, read as `learning-capacity estimate` reads it."""

    source: Literal["table"]
    path: str
    target: str
    groups: str | None = None
    drop: list[str] = Field(default_factory=list)
    task: Literal["classification", "regression"] | None = None


DatasetSettings = Annotated[
    Images | OpenMl | Teacher | Bundled | Table, Field(discriminator="source")
]
