"""`estimate_capacity`: the learning curve of one model, on arrays."""

import os
import time
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from ..data.arrays import as_dataset
from ..data.dataset import Dataset
from ..data.per_row import as_targets
from ..errors import CapacityWarning, InputError
from ..estimate.metrics import METRICS
from ..estimate.metrics.lookup import is_built_in
from ..estimate.question import Question
from ..learners.scikit import traits
from ..measure.schedule import Schedule
from ..progress import Progress, bar
from ..protocols import PROTOCOLS, default_protocol
from ..report.public import CapacityResult
from ..results.estimation import Estimation
from ..store.folder import Store
from ..tasks import TASKS, infer_task


def estimate_capacity(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: Any = None,
    goal: float | None = None,
    threshold: float | None = None,
    pos_label: Any = None,
    trust_labels: bool = False,
    task: str | None = None,
    noise_std: float | None = None,
    groups: Any = None,
    test: Any = None,
    cv: Any = None,
    order: Any = None,
    independent: bool = False,
    keep: Sequence[str] = (),
    sample_weight: Any = None,
    weight_scores_only: bool = False,
    protocol: str | None = None,
    seed: int = 0,
    replicates: int | None = None,
    trainings: int | None = None,
    rtol: float | None = None,
    max_replicates: int = 100,
    max_rows: int | None = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress | bool | None = True,
    name: str | None = None,
) -> CapacityResult:
    """Measure one model's learning curve and its capacity, by training it on subsets of the rows.

    Parameters
    ----------
    model : estimator, TorchLearner or function
        A scikit-learn estimator or Pipeline, a `TorchLearner`, or a function
        `fit_predict(X_train, y_train, X_test, seed)`.
    X : array-like
        Whatever the model takes: an array, a pandas, polars or Arrow frame, a sparse matrix, or a
        list of texts.
    y : array-like
        The targets. A Series whose index is that of `X` in another order is paired by the index,
        or refused where that is in doubt.
    metric : str, scorer or function, optional
        The metric that the advice, the plot and the report lead with. By default it is the
        log-loss; for a regression the RMSE; and for a classifier without probabilities the
        accuracy.
    goal : float, optional
        A value of that metric to reach. One from 0.5 to 1 needs its `metric` named.
    threshold : float, optional
        The least gain in the metric that is worth doubling the data for. By default it is 3% of
        the way to the metric's best value.
    pos_label : optional
        Of two classes, the one that F1, recall, precision and average precision are about. By
        default it is 1, true or yes, and else the rarer.
    trust_labels : bool
        Never ask for a check of the labels, however many look wrong.
    task : {"classification", "regression"}, optional
        By default it follows from the model, the metric or `y`.
    noise_std : float, optional
        The σ of a regression's loss (y - f(x))² / (2σ²). By default it is the model's RMSE.
    groups : array-like, optional
        Rows that share a value, such as a patient's, are never on both sides of a split.
    test : tuple, optional
        `(X_test, y_test)`. Every model is scored on these, and all of `X` may train. `groups` and
        `sample_weight` cover `X` alone, or `X` and then the test rows.
    cv : int, splitter or list, optional
        A number of shuffled folds, a scikit-learn splitter, or up to 200 pairs of indices. Each
        split is a replicate.
    order : array-like, optional
        A time, a rank or an ordered category for each row. Models are then scored only on later
        rows.
    independent : bool
        Split single rows at random, whatever the guards against leaks find.
    keep : list of str, optional
        Columns of `X` that no guard may touch. One that follows from the target is otherwise
        refused, as it cannot be hidden from the model.
    sample_weight : array-like, optional
        Weights for the scores and for the model's `fit`. A model that takes none is refused.
    weight_scores_only : bool
        Train without the weights.
    protocol : {"halving", "forward", "paper"}, optional
        How the rows are split. By default it is `"halving"`, or `"forward"` with an `order`.
        `"paper"` is the paper's Eq. 15, with one seed for each fold.
    seed : int
        The random seed for the splits and the models.
    replicates : int, optional
        How often the curve is measured, each time with another held-out fifth. By default it is 10
        up to 2,500 rows, 5 up to 20,000, and fewer beyond that.
    trainings : int, optional
        For a costly model: train at most so many models, from 4 up. They are those that tell most
        about the forecast. With a `cache`, asking for more later trains only the new ones.
    rtol : float, optional
        Add replicates until the half-width of the capacity's interval at the largest size is this
        share of it, or until more would not help.
    max_replicates : int
        The limit for `rtol`. A warning says when the target was missed, and why.
    max_rows : int, optional
        The largest training set.
    budget : float, optional
        The seconds to spend. It learns what a model costs, and trains the most telling that fit.
    n_jobs : int, optional
        The cores to use; by default, all. A backend that you set with `joblib.parallel_config`,
        such as Dask, is used.
    cache : path, optional
        A folder that keeps finished models' predictions, so that a later call trains only what is
        new.
    progress : bool or function
        Whether to draw a bar in a terminal or a notebook. A function is called with the work done
        and its total.
    name : str, optional
        The model's name in plots and comparisons. By default it is that of its class.

    Returns
    -------
    CapacityResult

    Raises
    ------
    InputError
        If the data or an argument cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from learning_capacity import estimate_capacity
    >>> X, y = load_digits(return_X_y=True)
    >>> result = estimate_capacity(
    ...     KNeighborsClassifier(3), X, y, metric="accuracy", replicates=5, n_jobs=1
    ... )
    >>> result.metric().curve["n"].tolist()
    [89, 179, 359, 718, 1437]
    >>> round(result.metric().forecast(4000).value, 2)
    0.99
    """
    schedule = Schedule(
        protocol=protocol or default_protocol(is_ordered=order is not None),
        replicates=replicates,
        trainings=trainings,
        rtol=rtol,
        max_replicates=max_replicates,
        seed=seed,
        max_rows=max_rows,
        budget=budget,
        started=time.monotonic(),
    )
    follows_the_paper = schedule.protocol_class.FOLLOWS_THE_PAPER  # no guard may change its split
    data = as_dataset(
        X,
        y,
        task=_task_of(model, metric, y) if task is None else TASKS[task].name,
        groups=groups,
        weights=sample_weight,
        order=order,
        pairwise=traits.is_pairwise(model),
        semi_supervised=traits.is_semi_supervised(model),
        weight_scores_only=weight_scores_only,
        independent=independent or follows_the_paper,
        keep=[keep] if isinstance(keep, str) else keep,
        test=test,
        cv=cv,
    )
    if order is None and data.order is not None:  # a guard found a drift, and ordered the rows
        has_shuffle_options = bool(protocol or rtol or threshold)
        schedule = _in_time_order(schedule, data, has_shuffle_options)
    estimation = Estimation(
        name or traits.name_of(model),
        model,
        data,
        question=Question(
            metric=metric,
            goal=goal,
            threshold=threshold,
            pos_label=pos_label,
            noise_std=noise_std,
            trust_labels=trust_labels,
        ),
        schedule=schedule,
        store=None if cache is None else Store(os.fspath(cache)),
        n_jobs=n_jobs,
    )
    with _progress_function(progress, estimation.name) as show:
        result = estimation.run(progress=show)
    for text in result.warnings:
        warnings.warn(text, CapacityWarning, stacklevel=2)
    return CapacityResult.of(result)


def _in_time_order(schedule: Schedule, data: Dataset, has_shuffle_options: bool) -> Schedule:
    """Return the schedule for a time order that the user did not ask for.

    Options that were given for shuffled rows are refused, rather than dropped in silence.
    """
    protocol = default_protocol(is_ordered=True)
    if has_shuffle_options and schedule.protocol != protocol:
        guard_finding = data.split_notes[-1]
        raise InputError(f"{guard_finding} That takes no protocol, rtol or threshold.")
    replicates = schedule.replicates
    if replicates is not None:
        replicates = max(replicates, PROTOCOLS[protocol].FEWEST_REPLICATES)
    return replace(schedule, protocol=protocol, replicates=replicates)


def _task_of(model: Any, metric: Any, y: Any) -> str:
    """Name the task that the model is for, or else the metric, or else what the targets suggest."""
    declared = traits.declared_task(model)
    if declared:
        return declared
    if is_built_in(metric) and METRICS[metric].task in TASKS:
        return METRICS[metric].task
    return infer_task(as_targets(y))


def _progress_function(
    progress: Progress | bool | None, title: str
) -> AbstractContextManager[Progress | None]:
    """Provide a bar for True, the user's own function, or None for no progress."""
    if progress is True:
        return bar(title)
    return nullcontext(progress or None)
