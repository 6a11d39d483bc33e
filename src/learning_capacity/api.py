"""The Python interface: `estimate_capacity`, `fit_curve` and `compare`."""

import math
import os
import time
import warnings
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any

import numpy as np

from .comparison import Comparison, difference_curve, find_crossings, paired_difference
from .data.arrays import as_dataset, as_targets, looks_like_classes
from .errors import CapacityWarning, InputError, suggest
from .estimate.decision import checked_threshold
from .estimate.labels import positive_class
from .estimate.metric_curve import MetricCurve, checked_goal, checked_metric
from .estimate.metrics import METRICS
from .estimate.pooling import Pooled, Replicate
from .estimate.unpaired import as_curve, measure_unpaired, refuse_scores
from .learners.scikit import traits
from .learners.user_model import learner_of
from .measure.cells import Cells
from .measure.rounds import Plan, measure_in_rounds
from .progress import Progress, bar
from .protocols import PROTOCOLS
from .result import CapacityResult
from .settings import MAX_ROWS
from .store.folder import Store

MAX_REPLICATES = 10_000
_TASKS = ("classification", "regression")


def estimate_capacity(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    protocol: str | None = None,
    replicates: int = 10,
    rtol: float | None = None,
    max_replicates: int = 100,
    task: str | None = None,
    noise_std: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    name: str | None = None,
    progress: Progress | bool | None = True,
    metric: str | None = None,
    goal: float | None = None,
    pos_label: Any = None,
    order: Any = None,
    sample_weight: Any = None,
    max_rows: int | None = None,
    budget: float | None = None,
    threshold: float | None = None,
    independent: bool = False,
    weight_scores_only: bool = False,
) -> CapacityResult:
    """Train `model` on ever smaller subsets of (X, y), and measure U(N) and C(N).

    `model` is a scikit-learn estimator or Pipeline, a `TorchLearner`, or a function
    `fit_predict(X_train, y_train, X_test, seed)`.
    A replicate holds out one fifth of the rows, or of the `groups`. With `rtol`, replicates
    are added five at a time until the interval of C at the largest size is within that share of
    C, `max_replicates` is reached, or more would not help. `n_jobs=None` uses all cores. `cache`
    names a folder that keeps finished cells. `progress(done, total)` is told the rows trained.

    The advice leads with `metric`, and says what reaching `goal` in it would take. More data pays
    if doubling it gains over `threshold` in that metric; by default, 1% of the way to its best
    value. With `order`, models are scored only on later rows. `max_rows` limits the largest
    training set, and `budget` the seconds spent.

    Copies of a row stay on one side of each split, unless the rows are said to be `independent`.
    `sample_weight` reaches the model's training too, unless `weight_scores_only` is set.
    """
    started = time.monotonic()
    protocol = protocol or ("halving" if order is None else "forward")
    kind = PROTOCOLS[protocol]
    _check_options(
        replicates, rtol, max_replicates, task, noise_std, seed, n_jobs, max_rows, budget
    )
    if rtol is not None and (kind.IN_TIME or not kind.NESTED):
        raise InputError("rtol needs the halving protocol, whose intervals cover. Leave one out.")
    if threshold is not None and kind.IN_TIME:
        raise InputError("With order, the advice is about older rows, and takes no threshold.")
    task = task or traits.declared_task(model) or METRICS[metric or "log_loss"].task
    if task == "both":
        task = _TASKS[not looks_like_classes(as_targets(y))]
    classify = task == "classification"
    if classify and noise_std is not None:
        raise InputError("noise_std is for regression, and this is classification. Leave it out.")
    if metric is None and classify and isinstance(goal, Real) and 0.5 <= goal <= 1:
        raise InputError(
            f"The goal {goal:g} could be a score or a log-loss. Name its metric, such as accuracy, "
            "roc_auc or log_loss."
        )
    metric = metric or ("log_loss" if classify else "rmse")
    checked_metric(metric, classify)
    goal = None if goal is None else checked_goal(metric, goal)
    threshold = checked_threshold(metric, threshold)
    learner = learner_of(model, classify)
    data = as_dataset(
        X,
        y,
        classify,
        groups=groups,
        weights=sample_weight,
        order=order,
        pairwise=traits.is_pairwise(model),
        semi_supervised=traits.is_semi_supervised(model),
        weight_scores_only=weight_scores_only,
        independent=independent or kind.AS_PRINTED,
    )
    cells = Cells(learner, data, None if cache is None else Store(os.fspath(cache)))

    positive_class(data, pos_label)  # refuses a wrong one before any training
    name = name or traits.name_of(model)
    plan = Plan(
        protocol,
        replicates,
        rtol,
        max_replicates,
        seed,
        noise_std,
        pos_label,
        max_rows,
        budget,
        started,
    )
    with bar(name) if progress is True else nullcontext(progress or None) as report:
        *_, found = measure_in_rounds(cells, plan, n_jobs, report)
    notes = _announce([*data.notes, *data.splitting, *filter(None, [kind.CAVEAT]), *found.warnings])
    result = CapacityResult(name, notes, found.measurement, found, True, metric, goal, threshold)
    result.metric()  # now, so that its warnings and errors come with the run
    return result


def fit_curve(
    n: Any,
    loss: Any,
    stderr: Any = None,
    *,
    name: str = "curve",
    metric: str | None = None,
    goal: float | None = None,
    threshold: float | None = None,
) -> CapacityResult:
    """The capacity, forecast and advice for a curve of held-out loss against training rows.

    With another `metric`, `loss` holds its values. There is then no capacity. Without one, a
    curve that looks like a score is refused.
    """
    scale = METRICS[metric or "log_loss"]
    sizes, values, errors, notes = as_curve(n, loss, stderr)
    if metric is None:
        refuse_scores(values, str(getattr(loss, "name", "")))
    metric = metric or "log_loss"
    low, high = sorted([scale.best, scale.worst])
    if metric != "log_loss" and not low <= values.min() <= values.max() <= high:
        raise InputError(
            f"The {scale.title} runs from {low:g} to {high:g}, and this curve from "
            f"{values.min():g} "
            f"to {values.max():g}. Give shares for percentages, and undo any change of sign."
        )
    goal = None if goal is None else checked_goal(metric, goal)
    threshold = checked_threshold(metric, threshold)
    measurement = measure_unpaired(sizes, scale.shortfall(values), errors)
    return CapacityResult(
        name, _announce(notes), measurement, None, errors is not None, metric, goal, threshold
    )


def compare(
    result_a: CapacityResult, result_b: CapacityResult, *, metric: str | None = None
) -> Comparison:
    """A metric of a minus that of b, at their common sizes and beyond; by default, the leading one.

    Two `halving` results on the same rows and seed are paired row by row, which cancels most of
    the noise. The losses of regressions are put on the smaller of their two σ.
    """
    results = (result_a, result_b)
    if not all(isinstance(result, CapacityResult) for result in results):
        raise InputError("compare takes two results of estimate_capacity or fit_curve.")
    if len({r.noise_std is None for r in results if r._aggregate}) > 1:
        raise InputError(
            "One result is a classification and the other a regression, so their losses are in "
            "different units. Estimate both with the same task."
        )
    if metric is None and result_a._lead != result_b._lead:
        raise InputError(
            f"One result leads with {result_a._lead} and the other with {result_b._lead}. Say "
            "which to compare them in, with metric=."
        )
    metric = metric or result_a._lead
    sigma = min(
        (r.noise_std for r in results if r.noise_std and metric == "log_loss"), default=None
    )
    a, b = (
        MetricCurve(
            metric,
            r.metric(metric)._shortfall.scaled(
                (r.noise_std / sigma) ** 2 if r.noise_std and sigma else 1
            ),
            r._errors_known,
            r.metric(metric).pos_label,
        )
        for r in results
    )
    sizes, *places = np.intersect1d(a._shortfall.n, b._shortfall.n, return_indices=True)
    pairs = _shared_replicates(result_a, result_b, metric)
    if not len(sizes):
        raise InputError("The two curves have no size in common. Measure both on the same rows.")
    sign = 1 if METRICS[metric].best < METRICS[metric].worst else -1
    if len(pairs) > 1 and (found := result_a._aggregate):
        pooled = paired_difference(pairs, places, found.data.groups, found.protocol.IN_TIME)
        curve = difference_curve(sizes, pooled, sign / (sigma or 1) ** 2)
    else:
        own = list(zip((a._shortfall, b._shortfall), places, strict=True))
        first, second = (m.energy[at] for m, at in own)
        noise = np.add(*(m.energy_covariance[np.ix_(at, at)] for m, at in own))
        freedom = min(float(np.min(m.freedom)) for m, _ in own)
        curve = difference_curve(sizes, Pooled(first - second, noise, 0 * noise, freedom), sign)
    names = (result_a.name, result_b.name)
    if names[0] == names[1]:
        names = (f"the first {names[0]}", f"the second {names[1]}")
    return Comparison(names, curve, find_crossings(curve), len(pairs) > 1, sigma, (a, b))


def _shared_replicates(
    a: CapacityResult, b: CapacityResult, metric: str
) -> list[tuple[Replicate, Replicate]]:
    if not (a._aggregate and b._aggregate):
        return []
    if a.metric(metric).pos_label != b.metric(metric).pos_label:
        raise InputError("The two results have different positive classes. Give one pos_label.")
    first, second = (
        own.measure(METRICS[metric]).replicates for own in (a._aggregate, b._aggregate)
    )
    pairs = [(first[key], second[key]) for key in sorted(first.keys() & second.keys())]
    same = a._aggregate.protocol.name == b._aggregate.protocol.name
    for name in ("y", "weights"):
        same &= np.array_equal(getattr(a._aggregate.data, name), getattr(b._aggregate.data, name))
    if not same or not all(np.array_equal(one.rows, other.rows) for one, other in pairs):
        raise InputError(
            "The two results were not measured on the same rows. Estimate both with the same y, "
            "groups, weights, protocol, limits and seed. Where only one X has copies of rows, give "
            "both the same groups."
        )
    return pairs


def _announce(notes: list[str]) -> list[str]:
    for note in notes:
        warnings.warn(note, CapacityWarning, stacklevel=3)
    return notes


def _check_options(
    replicates: int,
    rtol: float | None,
    max_replicates: int,
    task: str | None,
    noise_std: float | None,
    seed: int,
    n_jobs: int | None,
    max_rows: int | None,
    budget: float | None,
) -> None:
    if task is not None and task not in _TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(str(task), _TASKS)}")
    counts = [
        ("replicates", replicates, 1, MAX_REPLICATES),
        ("max_replicates", max_replicates, 1, MAX_REPLICATES),
        ("seed", seed, 0, 2**128),
        ("max_rows", MAX_ROWS if max_rows is None else max_rows, 32, MAX_ROWS),
    ]
    for option, count, least, most in counts:
        if not isinstance(count, Integral) or not least <= int(count) <= most:
            raise InputError(
                f"{option} must be a whole number from {least} to {most:,}, not {count!r}."
            )
    for option, amount in [("rtol", rtol), ("noise_std", noise_std), ("budget", budget)]:
        if amount is not None and not (isinstance(amount, Real) and 0 < amount < math.inf):
            raise InputError(f"{option} must be a number above 0, not {amount!r}.")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of cores, or None for all, not {n_jobs!r}.")
