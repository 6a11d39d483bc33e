"""Data that needs no file: the synthetic teacher and scikit-learn's bundled sets."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from ..errors import InputError
from ..settings import MAX_ROWS, Count, Rule, Seed
from .dataset import Dataset
from .images import normalised
from .source import Extent, Source

MAX_TEACHER_VALUES = 200_000_000
_SMALLEST_SCALE = 1e-12  # smaller inputs would lead to denormal floats, and carry no signal
_BUNDLED = {
    "digits": Extent(1797, (64,), 10),
    "breast_cancer": Extent(569, (30,), 2),
    "wine": Extent(178, (13,), 3),
    "iris": Extent(150, (4,), 3),
    "diabetes": Extent(442, (10,), 0),
}


class Teacher(Source):
    """Gaussian inputs with decaying variances, labelled by a random network.

    The `printed` variances are ∝ exp(-κ i), and sum to the number of features d. The `relative`
    ones are exp(-κ i / d). `scale` multiplies the inputs once they are labelled, and then a
    share `flipped` of the labels is reversed.

    The teacher is tanh with no biases, so it is odd and the classes are balanced; one with ReLU
    and biases gives a single class at large κ.
    """

    source: str = "teacher"
    kappa: Annotated[float, Rule(ge=0)]
    rows: Annotated[int, Rule(ge=40, le=MAX_ROWS)] = 50_000
    features: Count = 200
    hidden: Count = 1000
    seed: Annotated[Seed, Rule(lt=2**32)] = 0
    spectrum: Literal["printed", "relative"] = "printed"
    scale: Annotated[float, Rule(ge=1e-6, le=1e6)] = 1.0
    flipped: Annotated[float, Rule(ge=0, le=0.5)] = 0.0

    def __post_init__(self) -> None:
        if self.features * max(self.rows, self.hidden) > MAX_TEACHER_VALUES:
            raise InputError(
                f"features times rows, or hidden, may be {MAX_TEACHER_VALUES:,} at most."
            )

    def extent(self) -> Extent:
        return Extent(self.rows, (self.features,), 2)

    def default_label(self) -> str:
        return f"teacher, κ = {self.kappa:g}"

    def load(self, folder: Path = Path(), download: bool = False) -> Dataset:
        rng, features = np.random.RandomState(self.seed), self.features
        first = rng.standard_normal((features, self.hidden)) / np.sqrt(features)
        second = rng.standard_normal((self.hidden, 2))
        if self.spectrum == "printed":
            variances = np.exp(-self.kappa * np.arange(features))
            scales = np.sqrt(features * variances / variances.sum())
        else:
            scales = np.sqrt(np.exp(-self.kappa * np.arange(features) / features))
        scales[scales < _SMALLEST_SCALE] = 0
        x = (rng.standard_normal((self.rows, features)) * scales + 0.0).astype(np.float32)
        parts = np.array_split(x, -(-self.rows // 2000))
        y = np.concatenate([(np.tanh(part @ first) @ second).argmax(1) for part in parts])
        if not 0.2 < y.mean() < 0.8:
            raise InputError(f"The teacher gave {y.mean():.0%} of the rows one class. Add rows.")
        y ^= rng.random(self.rows) < self.flipped
        return Dataset(x * np.float32(self.scale), y.astype(np.int64), 2)


class Bundled(Source):
    """One of scikit-learn's own sets. For digits, `image` gives pictures of that side."""

    STAND_IN = True

    source: str = "bundled"
    name: Literal["digits", "breast_cancer", "wine", "iris", "diabetes"]
    parity: bool = False
    image: Literal[8, 16, 32] | None = None

    def extent(self) -> Extent:
        rows, shape, classes = _BUNDLED[self.name]
        shape = (1, self.image, self.image) if self.image else shape
        return Extent(rows, shape, 2 if self.parity else classes)

    def default_label(self) -> str:
        return f"scikit-learn {self.name.replace('_', ' ')}" + (" even/odd" if self.parity else "")

    def load(self, folder: Path = Path(), download: bool = False) -> Dataset:
        from sklearn import datasets

        if self.name != "digits" and (self.image or self.parity):
            raise InputError(f"`image` and `parity` are for digits, not {self.name}. Remove them.")
        x, y = getattr(datasets, f"load_{self.name}")(return_X_y=True)
        if self.name == "diabetes":
            return Dataset(x.astype(np.float32), y.astype(float), 0)
        if self.image:
            zoom = self.image // 8
            x = normalised(x.astype(np.uint8).reshape(-1, 1, 8, 8).repeat(zoom, 2).repeat(zoom, 3))
        y = y.astype(np.int64) % 2 if self.parity else y.astype(np.int64)
        return Dataset(x.astype(np.float32), y, int(y.max()) + 1)
