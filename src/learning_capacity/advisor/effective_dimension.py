"""`effective_dimension`: the paper's measures of a network's size, for the user's own network."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

from ..data.arrays import as_dataset
from ..data.dataset import Dataset
from ..errors import CapacityWarning, InputError
from ..learners.networks.learner import TorchLearner
from ..stats.interval import Interval
from ..studies.analyses import PacBayes
from ..studies.comparisons import mean_interval
from .estimate_capacity import estimate_capacity

_UNMEASURED = Interval(math.nan, math.nan, math.nan)
_USUAL_REPLICATES = 10
_SMALL_NETWORK = 200  # weights
_REPLICATES_OF_A_SMALL_NETWORK = 50
_PAC_BAYES_REPEATS = 5
_CURVATURE_ROWS = 10_000
_SEARCH_DRAWS = 20_000


def effective_dimension(
    learner: TorchLearner, X: Any, y: Any, n_jobs: int | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Measure how many of a network's weights the data puts to use, in the paper's three ways.

    All three are for a network that is trained on four fifths of the rows.

    Parameters
    ----------
    learner : TorchLearner
        The network and its training.
    X : array-like
        The inputs, in any form that `estimate_capacity` takes for a `TorchLearner`.
    y : array-like
        The labels. With real targets, only the weights and the capacity are measured.
    n_jobs : int, optional
        The cores to use; by default, all.
    seed : int
        The random seed for the splits and the networks.

    Returns
    -------
    DataFrame
        The columns are `measure`, its `value`, and the ends `low` and `high` of a 95% interval.
        There is a row for each of these measures:

        - `weights`: the number of trainable weights.
        - `capacity`: the learning capacity of the network as you train it. For a regular model,
          such as a logistic regression, it tends to half the number of free weights.
        - `sgld_capacity`: the same for the mean prediction of Langevin chains, which sample the
          weights from their posterior.
        - `pac_bayes`: the number of directions in which the data constrains the weights more than
          the best prior does. For a regular model, it tends to the number of free weights.

    Raises
    ------
    InputError
        If the data or the network cannot be used at all.

    Warns
    -----
    CapacityWarning
        If a measure cannot apply, as PAC-Bayes cannot to BatchNorm. Its row is then NaN, and the
        warning names the layer and the reason.

    Examples
    --------
    This logistic regression has 12 weights. Only the differences between its two outputs matter,
    so 6 of them are free.

    >>> import numpy as np
    >>> from torch import nn
    >>> from learning_capacity import TorchLearner, effective_dimension
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 5))
    >>> y = X[:, 0] + X[:, 1] + rng.logistic(size=2000) > 0
    >>> learner = TorchLearner(lambda: nn.Linear(5, 2), device="cpu")
    >>> values = effective_dimension(learner, X, y, n_jobs=1).set_index("measure")["value"]
    >>> values[["weights", "pac_bayes"]].tolist()
    [12.0, 6.0]
    >>> print(values[["capacity", "sgld_capacity"]].between(1.5, 6).all())
    True
    """
    if not isinstance(learner, TorchLearner):
        raise InputError(
            f"learner must be a TorchLearner, not {type(learner).__name__}. Wrap a network as "
            "TorchLearner(make_network). For any other model, use estimate_capacity."
        )
    replicates = _replicates_for(learner)
    with warnings.catch_warnings(record=True) as caught:
        result = estimate_capacity(learner, X, y, replicates=replicates, seed=seed, n_jobs=n_jobs)
    for warning in caught:  # so that each points to the caller's line
        warnings.warn(warning.message, stacklevel=2)
    weights = float(result.scores["weights"].iloc[-1])  # of the networks of the largest size
    curve = result.record.loss
    largest_size = curve.n[-1]
    assert result.facts
    data = as_dataset(X, y, task=result.facts.task, independent=False)

    from ..learners.networks.devices import resolve_device, training_context
    from ..studies.classifier import classifier_of
    from ..studies.sgld.on_halves import sgld_capacity

    device = resolve_device(learner.device)

    def by_sgld() -> Interval:
        classifier = classifier_of(learner.design, data, device, purpose="SGLD")
        return sgld_capacity(classifier, data, replicates, seed)

    def by_pac_bayes() -> Interval:
        return _pac_bayes_dimension(learner, data, int(largest_size), seed, device)

    with training_context(device, n_jobs):
        measures = {
            "weights": Interval(weights, weights, weights),
            "capacity": curve.capacity(largest_size),
            "sgld_capacity": _measure_or_warn("sgld_capacity", by_sgld),
            "pac_bayes": _measure_or_warn("pac_bayes", by_pac_bayes),
        }
    rows = [(measure, *interval) for measure, interval in measures.items()]
    return pd.DataFrame(rows, columns=["measure", "value", "low", "high"])


def _replicates_for(learner: TorchLearner) -> int:
    """Give a small network more replicates. Its capacity is noisier in proportion, and cheaper."""
    import torch

    from ..learners.networks.devices import training_context
    from ..learners.networks.modules import blaming_the_network, fresh_module

    with training_context(torch.device("cpu"), threads=1), blaming_the_network("as it was built"):
        parameters = list(fresh_module(learner.design.factory, seed=0).parameters())
    # Such a layer has no size until it sees data.
    if any(map(torch.nn.parameter.is_lazy, parameters)):
        return _USUAL_REPLICATES
    is_small = sum(weights.numel() for weights in parameters) <= _SMALL_NETWORK
    return _REPLICATES_OF_A_SMALL_NETWORK if is_small else _USUAL_REPLICATES


def _measure_or_warn(name: str, measure: Callable[[], Interval]) -> Interval:
    """Take a measure. If it cannot apply, warn and go on, as the others are still of use."""
    from ..learners.networks.modules import blaming_the_network

    try:
        with blaming_the_network(f"while {name} was measured"):
            return measure()
    except InputError as error:
        warnings.warn(f"{name} was not measured. {error}", CapacityWarning, stacklevel=3)
        return _UNMEASURED


def _pac_bayes_dimension(
    learner: TorchLearner, data: Dataset, n: int, seed: int, device: Any
) -> Interval:
    """Return the mean dimension of several networks that were trained on n rows."""
    from ..studies.pac_bayes.run import run_pac_bayes

    settings = PacBayes(
        dataset="data",
        learner="network",
        sizes=[n],
        repeats=_PAC_BAYES_REPEATS,
        curvature_rows=_CURVATURE_ROWS,
        search_draws=_SEARCH_DRAWS,
        draws=1,  # they serve the bound, and the dimension needs only the search
    )
    dimensions = run_pac_bayes(settings, learner.design, data, seed, device)["dimension"].dropna()
    if len(dimensions) < 2:
        raise InputError("Its networks diverged. Lower the learning rate.")
    mean, low, high = mean_interval(dimensions)
    return Interval(mean, max(low, 0), high)
