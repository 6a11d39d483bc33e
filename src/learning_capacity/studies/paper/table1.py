"""Table 1: each network at its largest size, beside the paper's values.

U is the held-out loss, C the learning capacity, and p the number of weights. A `View` reads the
results by one method: the paper's, or the best evidence. A curve `is_estimate` if it was inferred
from models of another protocol.
"""

from typing import Any

import pandas as pd

from ...stats.interval import Interval
from ...wording import listed
from ..comparisons import scaled
from ..curve import Curve
from ..formatting import plus_minus, ranged
from . import published
from .methods import PROTOCOL_VALUES, View, data_name

_COLUMNS = (
    "Architecture",
    "Dataset",
    "N",
    "Accuracy (%)",
    "Paper's accuracy",
    "Test loss U",
    "Paper's U",
    "Weights p",
    "Capacity C",
    "Paper's C",
    "C/p (%)",
)
# By the prefix of its columns in the CSV file, each quantity of a `Curve` and of a published row.
_QUANTITIES = {"accuracy": "accuracy", "energy": "loss", "capacity": "capacity"}


def table1(view: View) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return the table as it is shown, the same for a CSV file, and its footnote."""
    curves = view.image_networks() + view.curves("synthetic")
    ours = {published.key_of(curve): curve for curve in curves}
    pairs = [(row, ours.get(key)) for key, row in published.TABLE1.items()]
    shown = pd.DataFrame(_shown_row(row, curve) for row, curve in pairs)
    numbers = pd.DataFrame(_csv_row(row, curve) for row, curve in pairs)
    return shown, numbers, _footnote(view, [curve for _, curve in pairs if curve])


def _shown_row(theirs: published.Row, curve: Curve | None) -> dict[str, str]:
    """Return a row as text: our values, if we have the `curve`, beside the paper's (`theirs`)."""
    row = {"Architecture": theirs.model, "Dataset": theirs.data}
    if curve is None:
        row["N"] = "missing"
    else:
        capacity = curve.capacity()
        row |= {
            "Dataset": data_name(curve) + (" (estimated)" if curve.is_estimate else ""),
            "N": f"{curve.largest_size:,.0f}",
            "Accuracy (%)": _accuracy(curve.accuracy()),
            "Test loss U": plus_minus(curve.loss(), ".3f"),
            "Weights p": f"{curve.weights:,}",
            "Capacity C": ranged(capacity, ".0f"),
            "C/p (%)": f"{100 * curve.capacity_per_weight().value:.1f}".replace("-", "−"),
        }
    row |= {
        "Paper's accuracy": _accuracy(theirs.accuracy),
        "Paper's U": plus_minus(theirs.loss, ".2f"),
        "Paper's C": plus_minus(theirs.capacity, ",.0f"),
    }
    return {column: row.get(column, "") for column in _COLUMNS}


def _accuracy(accuracy: Interval) -> str:
    """Format it in percent, with a second decimal where one would show an error of 0."""
    in_percent = scaled(accuracy, 100)
    return plus_minus(in_percent, ".1f" if in_percent.high - in_percent.low >= 0.1 else ".2f")


def _csv_row(theirs: published.Row, curve: Curve | None) -> dict[str, Any]:
    """Return a row as numbers: our values, if we have the `curve`, beside the paper's."""
    row: dict[str, Any] = {"model": theirs.model, "data": theirs.data, "status": "missing"}
    if curve:
        row |= {
            "data": curve.data_label,
            "status": "estimated" if curve.is_estimate else "ok",
            "source": PROTOCOL_VALUES[curve.protocol],
            "estimator": curve.estimator,
            "recipe": curve.setup.recipe,
            "N": round(curve.largest_size),
            "weights": curve.weights,
            "capacity_per_weight": curve.capacity_per_weight().value,
        }
        for prefix, quantity in _QUANTITIES.items():
            row |= _interval_columns(prefix, getattr(curve, quantity)())
    row["published_weights"] = theirs.weights
    for prefix, quantity in _QUANTITIES.items():
        row |= _interval_columns(f"published_{prefix}", getattr(theirs, quantity))
    return row


def _interval_columns(prefix: str, interval: Interval) -> dict[str, float]:
    return {prefix: interval.value, f"{prefix}_low": interval.low, f"{prefix}_high": interval.high}


def _footnote(view: View, curves: list[Curve]) -> str:
    """Say how C was read, where its fit misses, and how our runs differ from the paper's."""
    notes = [
        "The paper's values have its own ±. A model trains on four fifths of N.",
        view.method.description,
    ]
    fits = [curve.fit for curve in curves if curve.fit and not curve.is_estimate]
    misfits = sum(fit.status == "lack of fit" for fit in fits)
    if misfits:
        notes.append(
            f"It misses U by more than the error in {misfits} of {len(fits)} measured curves."
        )
    slower = [
        f"{curve.learner_label} has the learning rate {curve.learner_settings['lr']:g}"
        for curve in view.mnist_networks()
        if curve.learner_settings["lr"] != published.LEARNING_RATE
    ]
    if slower:
        notes.append(f"{listed(slower)}, as ours trains badly at the printed one.")
    notes.append(
        "For the synthetic data, the paper lists MNIST's number of weights. Ours is for 200 inputs."
    )
    return " ".join([*notes, view.numbers.describe(curves)])
