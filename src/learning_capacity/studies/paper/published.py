"""The settings and the values that Chen, Chang and Chaudhari give, to set beside ours.

U is the held-out log-loss, which tables call `energy`. C = -N² dU/dN is the learning capacity,
where N is the size of the sample. κ sets how fast the synthetic data's eigenvalues decay.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...stats.interval import Interval
from ..curve import Curve

SMALLEST_SIZE = 200
LARGEST_SIZE = 50_000
EPOCHS = 200
LEARNING_RATE = 0.5
TREES = 1000
MODELS = 100  # at each size
# A table that ends below this size says nothing about the paper's large N.
LARGE_SIZE = 10_000
# The three tables of two classes, which Figures 6 and 7 show.
PLOTTED_TABLES = {"miniboone": "MiniBooNE", "higgs": "Higgs", "numerai": "Numerai"}
FIGURE4_SIZES = (200, 1000, 2000, 4000, 10_000, 50_000)
FIGURE4_P_VALUE = 0.005


def _plus_minus(value: float, half_width: float) -> Interval:
    return Interval(value, value - half_width, value + half_width)


FIGURE1_SLOPE = _plus_minus(-0.006, 0.002)


class Row(NamedTuple):
    """A row of Table 1. Each interval is a value with the ± that is printed beside it."""

    model: str
    data: str
    weights: int
    accuracy: Interval
    loss: Interval
    capacity: Interval


def _row(model: str, data: str, weights: int, *pairs: tuple[float, float]) -> Row:
    """Build a `Row` from the pairs (value, ±) of its accuracy, its loss and its capacity."""
    return Row(model, data, weights, *(_plus_minus(*pair) for pair in pairs))


# fmt: off
# By the names of the dataset and the learner. The pairs are the accuracy, U and C.
TABLE1 = {
    ("mnist", "fc-1-100"):
        _row("FC-1-100", "MNIST", 78_902, (0.976, 0.001), (0.09, 0.01), (609, 560)),
    ("mnist", "lenet"):
        _row("LeNet", "MNIST", 43_746, (0.989, 0.001), (0.04, 0.01), (231, 204)),
    ("cifar10", "allcnn"):
        _row("ALLCNN", "CIFAR-10", 262_238, (0.889, 0.003), (0.53, 0.02), (4571, 1700)),
    ("cifar10", "wide-resnet"):
        _row("Wide-ResNet", "CIFAR-10", 298_542, (0.937, 0.001), (0.43, 0.02), (5805, 1145)),
    ("kappa-0.1", "fc-1-100"):
        _row("FC-1-100", "κ = 0.1", 78_902, (0.937, 0.002), (0.20, 0.01), (1117, 221)),
    ("kappa-1", "fc-1-100"):
        _row("FC-1-100", "κ = 1", 78_902, (0.939, 0.002), (0.19, 0.01), (870, 338)),
    ("kappa-10", "fc-1-100"):
        _row("FC-1-100", "κ = 10", 78_902, (0.981, 0.003), (0.05, 0.00), (112, 39)),
    ("kappa-20", "fc-1-100"):
        _row("FC-1-100", "κ = 20", 78_902, (0.988, 0.003), (0.05, 0.00), (70, 19)),
}
# fmt: on

# An AI model read these off the main figure of the paper's second version. The losses are good to
# about 0.03, or 0.1 on CIFAR-10.
PLOTTED_SIZES = (200, 500, 1000, 2000, 4000, 10_000, 50_000)
PLOTTED_LOSSES = {
    ("mnist", "fc-1-10"): (1.08, 0.76, 0.75, 0.52, 0.35, 0.25, 0.13),
    ("mnist", "fc-1-50"): (0.94, 0.53, 0.45, 0.34, 0.27, 0.19, 0.10),
    ("mnist", "fc-1-100"): (0.83, 0.47, 0.44, 0.30, 0.24, 0.18, 0.09),
    ("mnist", "lenet"): (0.72, 0.37, 0.25, 0.16, 0.11, 0.08, 0.04),
    ("kappa-0.1", "fc-1-100"): (0.89, 0.99, 0.86, 0.74, 0.46, 0.29, 0.20),
    ("kappa-1", "fc-1-100"): (0.79, 0.84, 0.68, 0.50, 0.37, 0.28, 0.19),
    ("kappa-10", "fc-1-100"): (0.37, 0.25, 0.17, 0.12, 0.09, 0.08, 0.05),
    ("kappa-20", "fc-1-100"): (0.24, 0.16, 0.12, 0.08, 0.06, 0.05, 0.05),
    ("cifar10", "allcnn"): (2.9, 2.25, 1.8, 1.45, 1.3, 0.9, 0.53),
    ("cifar10", "wide-resnet"): (5.1, 4.15, 3.65, 2.5, 1.55, 1.0, 0.43),
}
# C at the largest size. The first two are from that figure too.
CAPACITIES = {
    ("mnist", "fc-1-10"): 1030.0,
    ("mnist", "fc-1-50"): 490.0,
    **{key: row.capacity.value for key, row in TABLE1.items()},
}
WEIGHTS_OF_FC_1_10 = 7892  # counted as Table 1 counts those of FC-1-100
# The paper's dataset in each of our experiments, which the quick scale replaces by a stand-in.
_DATASETS = {"mnist-printed": "mnist", "mnist": "mnist", "widths": "mnist", "cifar10": "cifar10"}


def key_of(curve: Curve) -> tuple[str, str]:
    """Return the (dataset, learner) under which the tables above list the paper's values.

    Our synthetic data comes as printed ("kappa-1") and calibrated to Table 1 ("teacher-1"). Both
    are compared with the same values.
    """
    dataset = _DATASETS.get(curve.experiment, curve.dataset)
    return dataset.replace("teacher-", "kappa-"), curve.learner


def plotted_loss(curve: Curve, size: float) -> float:
    """Return the authors' U for this curve, interpolated between the sizes of their figure."""
    return float(np.interp(np.log(size), np.log(PLOTTED_SIZES), PLOTTED_LOSSES[key_of(curve)]))


def plotted_chords(key: tuple[str, str]) -> pd.Series:
    """Return the C between the neighbouring losses of the authors' figure, by the larger N."""
    losses = pd.Series(PLOTTED_LOSSES[key], index=PLOTTED_SIZES)
    return (losses.diff() / (1 / losses.index.to_series()).diff()).dropna()


def plotted_table(key: tuple[str, str]) -> pd.DataFrame:
    """Return the authors' U at each plotted size, and in the last row their C."""
    table = pd.DataFrame({"N": PLOTTED_SIZES, "energy": PLOTTED_LOSSES[key], "capacity": np.nan})
    table.loc[table.index[-1], "capacity"] = CAPACITIES[key]
    return table
