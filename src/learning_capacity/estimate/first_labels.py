"""Scoring models against the labels as they first came, after some of those were corrected.

Only labels that a model disputed get checked. Scored against the corrected ones, it would be
forgiven each wrong label that it disagrees with, and keep the credit for each that it agrees with.

A dataset's `y` holds the corrected class codes, and `first_y` those from before the check.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..outcome import Outcome, Predictions, classified
from ..store.spill import DiskSpill, Outcomes
from .metrics.scored import Scored


def with_labels(data: Dataset, y: np.ndarray) -> Dataset:
    """Return the dataset with these class codes as its targets."""
    targets = pd.Series(data.task.decode(y), name=getattr(data.given, "name", None))
    return replace(data, y=y, given=targets)


def with_first_labels(data: Dataset) -> Dataset:
    """Return the dataset as it was before the corrections."""
    assert data.first_y is not None
    return replace(with_labels(data, data.first_y), first_y=None)


def rescored(data: Dataset, outcomes: Outcomes) -> Outcomes:
    """Return the same predictions, as if the rows had had their `first_y`."""
    spill = DiskSpill()
    return Outcomes((cell, spill.put(_rescored(data, outcomes[cell]))) for cell in outcomes)


def _rescored(data: Dataset, outcome: Outcome) -> Outcome:
    training = Predictions(**_arrays_against_first_labels(data, outcome.training))
    return replace(outcome, training=training, **_arrays_against_first_labels(data, outcome))


def _arrays_against_first_labels(data: Dataset, predictions: Predictions) -> dict:
    """Return the fields of the predictions, with the first label as each row's true class.

    Only the true class's log-probability (`score`) and those of its likeliest `rivals` are stored,
    so all the classes' are rebuilt, and divided anew between the two.
    """
    assert data.first_y is not None
    arrays = predictions.arrays()
    if not predictions.rivals.size:
        return arrays
    log_p = Scored(predictions, data).log_p
    # `log_p` is rounded to float32, so put the exact stored score back.
    log_p[np.arange(len(log_p)), data.y[predictions.rows]] = predictions.score
    first_y = data.first_y[predictions.rows]
    fresh = classified(predictions.rows, log_p, first_y, predicted=predictions.predicted).arrays()
    return arrays | {name: fresh[name] for name in ("score", "right", "rivals", "rival_scores")}
