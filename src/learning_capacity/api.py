"""The Python interface: `estimate_capacity`, `fit_curve`, `compare` and `load`."""

import math
import os
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import fields
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .data.arrays import as_dataset, as_targets, looks_like_classes
from .errors import CapacityWarning, InputError, suggest
from .estimate.advice.decision import checked_threshold
from .estimate.energy import Aggregate
from .estimate.labels import positive_class
from .estimate.metric_curve import checked_goal, checked_metric
from .estimate.metrics import METRICS
from .estimate.unpaired import as_curve, refuse_scores
from .learners.scikit import traits
from .learners.user_model import learner_of
from .measure.cells import Cells
from .measure.rounds import Schedule, first_look, measure_in_rounds
from .progress import Progress, bar
from .protocols import PROTOCOLS
from .report.content import Report
from .report.verdict import best_of
from .results.comparison import compare
from .results.record import CurveRecord, RunFacts
from .results.result import Result
from .results.saved import read_saved
from .settings import MAX_ROWS
from .store.folder import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["compare", "estimate_capacity", "fit_curve", "load"]
MAX_REPLICATES = 10_000
_TASKS = ("classification", "regression")


class CapacityResult(Result):
    """A `Result` that can also draw itself, and show itself as a report."""

    def plot(self, ax: Any = None) -> "Figure":
        """The leading metric and C. `ax` is one Axes for the first, or a pair for both."""
        from .plots.results import plot_results
        from .report.figures import shown

        return plot_results([shown(self, self.record.metric)], ax)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write what `--out` writes, and return the path of the report's page."""
        from .report.folder import with_checks, write_folder

        return write_folder(with_checks(Report.of(self), Path(folder)), Path(folder))

    def _repr_html_(self) -> str:
        from .report.page import render_for_notebook

        return render_for_notebook(Report.of(self))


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
    first_answer: Callable[[CapacityResult], None] | None = None,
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
    `first_answer` is given a rough result after a few seconds, if the run has more to do.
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
    schedule = Schedule(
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

    def result_of(found: Aggregate) -> CapacityResult:
        record = CurveRecord.of(found, metric)
        notes = [*data.notes, *data.splitting, *filter(None, [kind.CAVEAT]), *found.warnings]
        return CapacityResult(name, notes, record, goal, threshold, RunFacts.of(found), found)

    if first_answer and (rough := first_look(cells, schedule, n_jobs)):
        with suppress(InputError):  # one fold may not define the metric
            first_answer(result_of(rough))
    with bar(name) if progress is True else nullcontext(progress or None) as report:
        *_, found = measure_in_rounds(cells, schedule, n_jobs, report)
    _announce((result := result_of(found)).warnings)
    return result


def load(folder: str | os.PathLike[str], model: str | None = None) -> CapacityResult:
    """What `save` or `--out` wrote. Of several models, the one so named, or else the best."""
    results = {result.name: result for result in read_saved(Path(folder))}
    if model is not None and model not in results:
        raise InputError(f"{folder} holds no model {model!r}. {suggest(model, results)}")
    result = best_of([*results.values()]) if model is None else results[model]
    return CapacityResult(*(getattr(result, own.name) for own in fields(Result)))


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
    record = CurveRecord.of_curve(sizes, values, errors, metric)
    return CapacityResult(name, _announce(notes), record, goal, threshold)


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
