"""From what a user gave as `metric` to the metric."""

from typing import Any

from ...data.dataset import Dataset
from ...errors import InputError
from . import METRICS
from .base import Metric


def is_built_in(metric: Any) -> bool:
    """Whether it is the name of one of our own metrics."""
    return isinstance(metric, str) and metric in METRICS


def task_of_metric(metric: Any) -> str | None:
    """Name the task that a metric is for. None if it suits both, or if that is not known."""
    if metric is None:
        return None
    if is_built_in(metric):
        return None if METRICS[metric].task == "both" else METRICS[metric].task
    from .scorer_kinds import as_scorer  # it imports scikit-learn

    scorer = as_scorer(metric)
    if scorer.needs_classes:
        return "classification"
    return "regression" if isinstance(metric, str) else None


def find_metric(metric: Any, data: Dataset, positive: int | None) -> tuple[str, Metric]:
    """Return the name and the metric, or refuse one that cannot score this dataset.

    `positive` is the code of the class that a metric such as F1 is about.
    """
    if not is_built_in(metric):
        from .custom import custom_metric  # it imports scikit-learn

        custom = custom_metric(metric, data, positive)
        if custom.title in METRICS:
            return f"own {custom.title}", custom
        return custom.title, custom

    built_in = METRICS[metric]
    if not built_in.suits(data):
        suitable = ", ".join(name for name in METRICS if METRICS[name].suits(data))
        raise InputError(
            f"{metric} is for {built_in.task}, and this is {data.task.name}. Use one of "
            f"{suitable}, or set the task."
        )
    if built_in.check:
        built_in.check(data)
    return metric, built_in
