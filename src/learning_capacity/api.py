"""The Python interface: `estimate_capacity`, `fit_curve`, `compare` and `load`."""

import os
import time
import warnings
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .data.arrays import as_dataset, as_targets, looks_like_classes
from .errors import CapacityWarning, InputError, suggest
from .estimate.advice.decision import checked_threshold
from .estimate.metric_curve import checked_goal
from .estimate.metrics import METRICS
from .estimate.unpaired import as_curve, refuse_scores
from .learners.scikit import traits
from .measure.rounds import Schedule
from .progress import Progress, bar
from .protocols import PROTOCOLS
from .report.content import Report
from .report.verdict import best_of
from .results.comparison import compare
from .results.estimation import Estimation, Question
from .results.record import CurveRecord
from .results.result import Result
from .results.saved import read_saved
from .store.folder import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["compare", "estimate_capacity", "fit_curve", "load"]
_TASKS = ("classification", "regression")


class CapacityResult(Result):
    """A `Result` that can also draw itself, and show itself as a report."""

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(*(getattr(result, own.name) for own in fields(Result)))

    def plot(self, ax: Any = None) -> "Figure":
        """The leading metric and C. `ax` is one Axes for the first, or a pair for both."""
        from .plots.results import plot_results
        from .report.figures import shown

        own = shown(self, self.record.metric)
        return plot_results([own._replace(training=self.training()) if self.models else own], ax)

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
    metric: Any = None,
    goal: float | None = None,
    pos_label: Any = None,
    order: Any = None,
    sample_weight: Any = None,
    max_rows: int | None = None,
    budget: float | None = None,
    threshold: float | None = None,
    independent: bool = False,
    weight_scores_only: bool = False,
    test: Any = None,
    cv: Any = None,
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
    With `test=(X_test, y_test)` every model is scored on those rows, and with `cv` on its splits.
    """
    protocol = protocol or ("halving" if order is None else "forward")
    limits = max_rows, budget, time.monotonic()
    schedule = Schedule(
        protocol, replicates, rtol, max_replicates, seed, noise_std, pos_label, *limits
    )
    if task is not None and task not in _TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(str(task), _TASKS)}")
    is_built_in = isinstance(metric, str) and metric in METRICS
    task = task or traits.declared_task(model) or (METRICS[metric].task if is_built_in else "both")
    classify = looks_like_classes(as_targets(y)) if task == "both" else task == "classification"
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
        independent=independent or PROTOCOLS[protocol].AS_PRINTED,
        test=test,
        cv=cv,
    )
    name, store = name or traits.name_of(model), None if cache is None else Store(os.fspath(cache))
    work = Estimation(name, model, data, Question(metric, goal, threshold), schedule, store, n_jobs)
    with bar(name) if progress is True else nullcontext(progress or None) as report:
        result = work.run(work.schedule, report)
    _announce(result.warnings)
    return CapacityResult.of(result)


def load(folder: str | os.PathLike[str], model: str | None = None) -> CapacityResult:
    """What `save` or `--out` wrote. Of several models, the one so named, or else the best."""
    results = {result.name: result for result in read_saved(Path(folder))}
    if model is not None and model not in results:
        raise InputError(f"{folder} holds no model {model!r}. {suggest(model, results)}")
    result = best_of([*results.values()]) if model is None else results[model]
    return CapacityResult.of(result)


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
    goal = None if goal is None else checked_goal(scale, goal)
    threshold = checked_threshold(scale, threshold)
    record = CurveRecord.of_curve(sizes, values, errors, metric)
    return CapacityResult(name, _announce(notes), record, goal, threshold)


def _announce(notes: list[str]) -> list[str]:
    for note in notes:
        warnings.warn(note, CapacityWarning, stacklevel=3)
    return notes
