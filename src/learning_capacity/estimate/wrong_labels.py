"""Whether many labels look wrong, by the held-out predictions of a curve's largest models.

Where the outcome is random by nature, as with churn, a model errs on the rows that it is unsure of,
and seldom on those that it is surest of. Wrong labels are just as common among the surest rows. So
the error there is a floor under the share of wrong labels, if it is a large part of all the error.
"""

import numpy as np
import pandas as pd
from scipy import special

from ..stats.interval import Interval
from .metrics.scored import Scored
from .models import TrainedModels

_SUREST_SHARE = 0.3
_FEWEST_SUREST_ROWS = 50
# Many labels are wrong from this share on, and if half of that is beyond doubt.
_MANY = 0.05
# The error on the surest rows must be at least this share of that on all rows,
_LEAST_FLATNESS = 0.45
# and that at most this share of the error from always giving the commonest label.
_MOST_OF_BASELINE = 0.55
# The weaker a model, the more of its own errors reach its surest rows. So the first of those shares
# must also be so many times the second.
_BEYOND_WEAKNESS = 1.25
_MOST_ROWS = 50_000
_MOST_PROBABILITIES = 20_000_000


def held_out_probabilities(models: TrainedModels) -> pd.DataFrame | None:
    """Return each scored row's probability of each class, averaged over the largest models.

    The index holds the rows. It is None for a quantity, and for a model without probabilities.
    """
    data = models.data
    if not (data.task.has_probabilities and models.has_probabilities and models.has_every_class):
        return None
    top = max(cell.n for cell in models.kept)
    most_rows = min(_MOST_ROWS, _MOST_PROBABILITIES // data.classes)
    parts: list[pd.DataFrame] = []
    for cell in models.kept:
        if cell.n == top and sum(map(len, parts)) < most_rows:
            outcome = models.outcomes[cell]
            parts.append(pd.DataFrame(np.exp(Scored(outcome, data).log_p), outcome.rows))
    return pd.concat(parts).groupby(level=0).mean()


def share_of_wrong_labels(models: TrainedModels) -> Interval | None:
    """Estimate the share of wrong labels, or return None unless it is clearly large."""
    probabilities = held_out_probabilities(models)
    if probabilities is None:
        return None
    y = models.data.y[probabilities.index]
    is_error = probabilities.to_numpy().argmax(axis=1) != y
    surest = np.argsort(-probabilities.max(axis=1).to_numpy(), kind="stable")
    surest = surest[: round(_SUREST_SHARE * len(y))]
    if len(surest) < _FEWEST_SUREST_ROWS:
        return None

    errors = is_error[surest].sum()
    share = errors / len(surest)
    # Jeffreys' interval.
    low, high = special.betaincinv(errors + 0.5, len(surest) - errors + 0.5, [0.025, 0.975])
    baseline_error = 1 - np.bincount(y).max() / len(y)
    is_many = share >= _MANY and low >= _MANY / 2
    if not is_many or not baseline_error:
        return None
    share_of_baseline = is_error.mean() / baseline_error
    least_flatness = max(_LEAST_FLATNESS, _BEYOND_WEAKNESS * share_of_baseline)
    is_flat = share >= least_flatness * is_error.mean()
    has_learnt = share_of_baseline <= _MOST_OF_BASELINE
    if not (is_flat and has_learnt):
        return None
    return Interval(float(share), float(low), float(high))
