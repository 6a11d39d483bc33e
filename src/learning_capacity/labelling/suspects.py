"""The labels that are likeliest to be wrong, by the models' held-out predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..estimate.wrong_labels import held_out_probabilities
from ..results.result import Result

_MOST_SUSPECTS = 5000
# Models whose error rate is within this factor of the best one's have a say.
_NEARLY_AS_GOOD = 1.15


def mean_probabilities(results: Sequence[Result], y: np.ndarray) -> pd.DataFrame | None:
    """Average the good models' held-out probabilities, or return None if none gives any."""
    tables = [held_out_probabilities(result.models) for result in results if result.models]
    usable = [table for table in tables if table is not None]
    if not usable:
        return None
    errors = [np.mean(table.to_numpy().argmax(axis=1) != y[table.index]) for table in usable]
    good = [
        table for table, e in zip(usable, errors, strict=True) if e <= _NEARLY_AS_GOOD * min(errors)
    ]
    return pd.concat(good).groupby(level=0).mean()


def suspects(probabilities: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """Return the rows whose label the models dispute, with the least likely labels first.

    The columns are the `suggested` class, and the `probability` of the label that the row has.
    """
    matrix = probabilities.to_numpy()
    labels = y[probabilities.index]
    of_label = matrix[np.arange(len(matrix)), labels]
    table = pd.DataFrame(
        {"suggested": matrix.argmax(axis=1), "probability": of_label}, probabilities.index
    )
    disputed = table[of_label < matrix.max(axis=1)]
    return disputed.sort_values("probability", kind="stable")[:_MOST_SUSPECTS]
