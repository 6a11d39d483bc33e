"""Datasets that need no file: the synthetic teacher's, and those that scikit-learn bundles."""

import math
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
_ROWS_AT_ONCE = 2000
_DIGIT_SIDE = 8
_BUNDLED = {
    "digits": Extent(1797, (64,), 10),
    "breast_cancer": Extent(569, (30,), 2),
    "wine": Extent(178, (13,), 3),
    "iris": Extent(150, (4,), 3),
    "diabetes": Extent(442, (10,), 0),
}


class Teacher(Source):
    """Gaussian inputs with decaying variances, labelled by a random network, the teacher.

    With the `spectrum` "printed", as in the paper, the variance of feature i is ∝ exp(-κ i), and
    they sum to the number of features d. With "relative" it is exp(-κ i / d). `scale` multiplies
    the inputs once they are labelled, and then a share `flipped` of the labels is reversed.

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
        rng = np.random.RandomState(self.seed)
        hidden_weights = rng.standard_normal((self.features, self.hidden)) / np.sqrt(self.features)
        output_weights = rng.standard_normal((self.hidden, 2))
        x = rng.standard_normal((self.rows, self.features)) * self._standard_deviations()
        x = (x + 0.0).astype(np.float32)  # adding 0.0 turns -0.0 into 0.0, for the checksum
        batches = np.array_split(x, math.ceil(self.rows / _ROWS_AT_ONCE))
        logits = [np.tanh(batch @ hidden_weights) @ output_weights for batch in batches]
        y = np.concatenate(logits).argmax(axis=1)
        if not 0.2 < y.mean() < 0.8:
            raise InputError(f"The teacher gave {y.mean():.0%} of the rows one class. Add rows.")
        y ^= rng.random(self.rows) < self.flipped
        return Dataset(x * np.float32(self.scale), y.astype(np.int64), classes=2)

    def _standard_deviations(self) -> np.ndarray:
        positions = np.arange(self.features)
        if self.spectrum == "printed":
            decay = np.exp(-self.kappa * positions)
            variances = self.features * decay / decay.sum()
        else:
            variances = np.exp(-self.kappa * positions / self.features)
        deviations = np.sqrt(variances)
        deviations[deviations < _SMALLEST_SCALE] = 0
        return deviations


class Bundled(Source):
    """One of scikit-learn's own datasets.

    For the digits, `image` gives images with that many pixels a side, and `parity` makes the
    classes even and odd.
    """

    STAND_IN = True

    source: str = "bundled"
    name: Literal["digits", "breast_cancer", "wine", "iris", "diabetes"]
    parity: bool = False
    image: Literal[8, 16, 32] | None = None

    def extent(self) -> Extent:
        rows, shape, classes = _BUNDLED[self.name]
        if self.image:
            shape = (1, self.image, self.image)
        if self.parity:
            classes = 2
        return Extent(rows, shape, classes)

    def default_label(self) -> str:
        label = f"scikit-learn {self.name.replace('_', ' ')}"
        return f"{label} even/odd" if self.parity else label

    def load(self, folder: Path = Path(), download: bool = False) -> Dataset:
        from sklearn import datasets

        if self.name != "digits" and (self.image or self.parity):
            raise InputError(f"`image` and `parity` are for digits, not {self.name}. Remove them.")
        x, y = getattr(datasets, f"load_{self.name}")(return_X_y=True)
        if self.image:
            pixels = x.astype(np.uint8).reshape(-1, 1, _DIGIT_SIDE, _DIGIT_SIDE)
            zoom = self.image // _DIGIT_SIDE
            x = normalised(pixels.repeat(zoom, axis=2).repeat(zoom, axis=3))
        if self.parity:
            y = y % 2
        y = y.astype(np.int64 if y.dtype.kind == "i" else float)  # the same on every platform
        return Dataset(x.astype(np.float32), y, self.extent().classes)
