"""Two tables that the paper lacks: the leak in a single model, and MNIST with ten classes.

The leak is that the paper's protocol tests a model on some rows that it trained on. U is the
held-out loss, the column `energy`.
"""

from typing import NamedTuple

import pandas as pd

from ...stats.interval import Interval, interval_columns
from ..comparisons import scaled
from ..curve import Curve
from ..drawing import joined
from ..formatting import plus_minus
from ..numbers import Numbers
from ..setups import precision_of
from . import published
from .methods import PROTOCOL_TITLES

_PARTS_OF_THE_FOLD = {
    "all": "the whole test fold",
    "seen": "test rows that it trained on",
    "unseen": "test rows that it did not",
}
_NORMAL_QUANTILE = 1.96


class _Scores(NamedTuple):
    """A row of the table of ten classes."""

    model: str
    classes: int
    rate: float
    source: str
    accuracy: Interval
    loss: Interval


def memorisation(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return the table as it is shown, the same for a CSV file, and its footnote."""
    results = [result for result in numbers.analyses("memorisation") if result.ok]
    table = joined(result.table.assign(model=result.setup.learner_label) for result in results)
    if not results:
        return pd.DataFrame({"Model": ["missing"]}), table, f"Scale {numbers.scale}."
    shown = pd.DataFrame(
        {
            "Model": f"{row['model']}, {row['epochs']} epochs",
            "Scored on": _PARTS_OF_THE_FOLD[row["part"]],
            "Rows": f"{row['rows']:,}",
            "Accuracy (%)": plus_minus(scaled(_interval(row, "accuracy"), 100), ".1f"),
            "U": plus_minus(_interval(row, "energy"), ".3f"),
        }
        for _, row in table.iterrows()
    )
    notes = [
        f"One {result.setup.learner_label} on {result.setup.data}, at N = "
        f"{result.settings['size']:,}, in {precision_of(result.setup.learner)}."
        for result in results
    ]
    notes += ["The 95% intervals are over rows alone.", f"Scale {numbers.scale}."]
    return shown, table, " ".join(notes)


def _interval(row: pd.Series, column: str) -> Interval:
    half_width = _NORMAL_QUANTILE * row[f"{column}_stderr"]
    return Interval(row[column], row[column] - half_width, row[column] + half_width)


def ten_classes(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return the table as it is shown, the same for a CSV file, and its footnote."""
    curves = numbers.curves("mnist-printed", "mnist", "ten-classes")
    rows = []
    for (dataset, _), theirs in published.TABLE1.items():
        if dataset != "mnist":
            continue
        rate = published.LEARNING_RATE
        rows.append(_Scores(theirs.model, 2, rate, "the paper", theirs.accuracy, theirs.loss))
        rows += [_scores_of(curve) for curve in curves if curve.learner_label == theirs.model]

    labels = pd.DataFrame(rows)[["model", "classes", "rate", "source"]]
    accuracies = [row.accuracy for row in rows]
    losses = [row.loss for row in rows]
    table = labels.assign(
        **interval_columns("accuracy", accuracies), **interval_columns("energy", losses)
    )
    shown = labels.astype(str).rename(columns=str.capitalize)
    shown["Accuracy (%)"] = [plus_minus(scaled(accuracy, 100), ".2f") for accuracy in accuracies]
    shown["U"] = [plus_minus(loss, ".3f") for loss in losses]
    return shown, table, f"All are at the largest size. {numbers.describe(curves)}"


def _scores_of(curve: Curve) -> _Scores:
    return _Scores(
        model=curve.learner_label,
        classes=10 if curve.experiment == "ten-classes" else 2,
        rate=curve.learner_settings["lr"],
        source=f"ours, {PROTOCOL_TITLES[curve.protocol]}",
        accuracy=curve.accuracy(),
        loss=curve.loss(),
    )
