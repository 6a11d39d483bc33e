"""What a user asks about a learning curve. Python, the command and a config all come this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from ..data.dataset import Dataset
from ..errors import InputError
from ..protocols.base import Protocol
from .metrics.lookup import find_metric


@dataclass(frozen=True, kw_only=True)
class Question:
    """The fields are arguments of `estimate_capacity`."""

    # A name, a scorer or a function. `goal` and `threshold` are in its units.
    metric: Any = None
    goal: float | None = None
    threshold: float | None = None
    pos_label: Any = None
    noise_std: float | None = None
    trust_labels: bool = False

    def metric_for(self, data: Dataset, has_probabilities: bool = True) -> Any:
        """Return the metric that was asked for, or else the default for this dataset."""
        if self.metric is not None:
            return self.metric
        return data.task.default_metric if has_probabilities else data.task.plain_metric

    def settled(
        self, data: Dataset, protocol: type[Protocol], models: Sequence[Any] = ()
    ) -> "Question":
        """Fill in the default metric, or refuse what cannot be answered before any training.

        It also checks the goal and the threshold against the metric's range, and that each of the
        `models` can give the metric.
        """
        task = data.task
        if self.metric is None and task.default_metric == "log_loss":
            _refuse_ambiguous_goal(self.goal)
        if self.threshold is not None and not protocol.TAKES_THRESHOLD:
            raise InputError("With order, the advice is about older rows, and takes no threshold.")
        task.check_noise_std(self.noise_std)

        without_probabilities = []
        if task.has_probabilities:
            without_probabilities = [model for model in models if _lacks_predict_proba(model)]
        asked = self.metric_for(data, has_probabilities=not without_probabilities)
        positive = task.positive_class(data.y, self.pos_label)
        _, metric = find_metric(asked, data, positive)
        for model in without_probabilities:
            can_rank = positive is not None and hasattr(model, "decision_function")
            metric.check_without_probabilities(has_decisions=can_rank)
        return replace(
            self,
            metric=asked,
            goal=None if self.goal is None else metric.checked_goal(self.goal),
            threshold=None if self.threshold is None else metric.checked_threshold(self.threshold),
        )


def _refuse_ambiguous_goal(goal: object) -> None:
    """Refuse a goal such as 0.9, which is likelier meant as an accuracy than as a log-loss."""
    if isinstance(goal, Real) and 0.5 <= float(goal) <= 1:
        raise InputError(
            f"The goal {goal:g} could be a score or a log-loss. Name its metric, such as "
            "accuracy, roc_auc or log_loss."
        )


def _lacks_predict_proba(model: Any) -> bool:
    from ..learners.scikit.traits import gives_only_votes  # it imports scikit-learn

    return gives_only_votes(model)
