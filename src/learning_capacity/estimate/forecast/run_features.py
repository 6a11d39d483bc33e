"""The correction's features that only a run of our own has, from its `MetaFeatures`.

The constants only bring each feature to a range of about ±1.

Those hold the models' mean squared errors on `held_out` and on `training` rows, and the `scatter`
of a row's error between models. They run from the largest size down, so an index counts halvings. U
is the held-out loss.
"""

import math

import numpy as np

from .hints import Hints
from .meta_features import SIZES, MetaFeatures

PREFIX = "run: "
_UNKNOWN = MetaFeatures(np.empty(0), np.empty(0), np.empty(0), classes=0)


def run_features(
    last_energy: float, baseline: float | None, meta: MetaFeatures | None
) -> dict[str, float]:
    """Return the features by name. One that is unknown is 0, and three flags say which are.

    `last_energy` is U at the largest size, and `baseline` is U for ignoring the features.
    """
    features = {"skill": math.nan}
    if baseline and baseline > 0:
        features["skill"] = math.log(last_energy / baseline)
    features |= _of_errors(meta or _UNKNOWN)
    features["classes"] = math.log(max(meta.classes, 2) / 2) / 2 if meta else 0
    features["is regression"] = bool(meta and meta.classes == 0)
    features["has baseline"] = math.isfinite(features["skill"])
    features["has held-out errors"] = math.isfinite(features["fall 1"])
    features["has training errors"] = math.isfinite(features["training share"])
    return {PREFIX + name: value if math.isfinite(value) else 0 for name, value in features.items()}


def squared_error_slope(hints: Hints) -> float:
    """Return the slope in log-log of the held-out squared error over two halvings, or 0."""
    held_out = _padded((hints.meta_features or _UNKNOWN).held_out)
    if not (held_out[:3] > 0).all():
        return 0.0
    return _in_the_metric(math.log(held_out[0] / held_out[2]) / math.log(4), hints)


@np.errstate(divide="ignore", invalid="ignore")
def training_floor(hints: Hints) -> float:
    """Return the fall in log U that is left for least squares, or 0 if it is not known.

    Least squares ends at the geometric mean of its training and its held-out error.
    """
    meta = hints.meta_features or _UNKNOWN
    training_share = _padded(meta.training)[0] / _padded(meta.held_out)[0]
    if not math.isfinite(training_share):
        return 0.0
    return _in_the_metric(math.log(np.clip(training_share, 0.1, 0.999)) / 2, hints)


@np.errstate(divide="ignore", invalid="ignore")
def _of_errors(meta: MetaFeatures) -> dict[str, float]:
    """Describe the squared errors. A number counts the halvings below the largest size."""
    held_out = _padded(meta.held_out)
    # The largest size has one model in a replicate, and so no scatter.
    scatter = _padded(np.append(np.nan, meta.scatter))
    scatter_share = scatter[1] / held_out[1]
    training_share = _padded(meta.training) / held_out

    features = {
        "scatter share": 4 * scatter_share - 1,
        "log of the scatter share": np.log(scatter_share + 0.01) + 2,
        "training share": 2 * training_share[0] - 1,
        "log of the gap to training": np.log(1.05 - min(training_share[0], 1)),
    }
    for step in (1, 2, 3):
        features[f"fall {step}"] = np.arcsinh(10 * np.log(held_out[step] / held_out[step - 1]))
    for step in (1, 2):
        change = training_share[step] - training_share[step - 1]
        features[f"change of the training share {step}"] = 5 * change
    for step in (2, 3):
        # Where the scatter falls as 1/n, the model has all that it can learn in sight.
        rate = np.clip(np.log(scatter[step] / scatter[step - 1]), -0.2, 1)
        features[f"fall of the scatter {step}"] = 4 * rate - 1.2
    return features


def _padded(by_size: np.ndarray) -> np.ndarray:
    """Fill up with NaN for the sizes that a run does not have."""
    return np.append(by_size, np.full(SIZES, np.nan))[:SIZES]


def _in_the_metric(log_change: float, hints: Hints) -> float:
    """Convert a change in the log of a squared error to one in the log of the metric."""
    return log_change / 2 if hints.family == "root" else log_change
