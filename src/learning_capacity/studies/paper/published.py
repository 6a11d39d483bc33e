"""The values that Chen, Chang and Chaudhari give, to set beside ours."""

from typing import Any, NamedTuple

from ..numbers import Curve

PAPER_SIZE, PAPER_EPOCHS, PAPER_RATE, PAPER_TREES = 50_000, 200, 0.5, 1000
# U, model-read from the main figure of the paper's second version. On all but CIFAR-10, the reading
# is good to about 0.03.
CIFAR_READING_ERROR = 0.1
PLOTTED_SIZES = (200, 500, 1000, 2000, 4000, 10_000, 50_000)
PLOTTED = {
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
SLOPE, SLOPE_ERROR = -0.006, 0.002  # of C against the weights, in Figure 1
PAPER_SLOPE = f"{SLOPE} ± {SLOPE_ERROR}"
NARROWEST_CAPACITY = 1030  # of FC-1-10 at the largest N, from the same figure as PLOTTED


class Published(NamedTuple):
    """A row of Table 1 in Chen, Chang and Chaudhari; each pair is a value and its ±."""

    model: str
    data: str
    accuracy: tuple[float, float]
    energy: tuple[float, float]
    weights: int
    capacity: tuple[float, float]


def _synthetic(kappa: str, accuracy: Any, energy: Any, capacity: Any) -> Published:
    return Published("FC-1-100", f"teacher, κ = {kappa}", accuracy, energy, 78_902, capacity)


PUBLISHED = {
    ("mnist", "fc-1-100"): Published(
        "FC-1-100", "MNIST", (0.976, 0.001), (0.09, 0.01), 78_902, (609, 560)
    ),
    ("mnist", "lenet"): Published(
        "LeNet", "MNIST", (0.989, 0.001), (0.04, 0.01), 43_746, (231, 204)
    ),
    ("cifar10", "allcnn"): Published(
        "ALLCNN", "CIFAR-10", (0.889, 0.003), (0.53, 0.02), 262_238, (4571, 1700)
    ),
    ("cifar10", "wide-resnet"): Published(
        "Wide-ResNet", "CIFAR-10", (0.937, 0.001), (0.43, 0.02), 298_542, (5805, 1145)
    ),
    ("kappa-0.1", "fc-1-100"): _synthetic("0.1", (0.937, 0.002), (0.20, 0.01), (1117, 221)),
    ("kappa-1", "fc-1-100"): _synthetic("1", (0.939, 0.002), (0.19, 0.01), (870, 338)),
    ("kappa-10", "fc-1-100"): _synthetic("10", (0.981, 0.003), (0.05, 0.00), (112, 39)),
    ("kappa-20", "fc-1-100"): _synthetic("20", (0.988, 0.003), (0.05, 0.00), (70, 19)),
}


def published_key(curve: Curve) -> tuple[str, str]:
    """Both readings of the synthetic data stand beside the same rows."""
    return curve.dataset.replace("teacher-", "kappa-"), curve.learner
