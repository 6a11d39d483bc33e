"""Any scikit-learn estimator or Pipeline as a learner."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ...data.containers import take
from ...data.dataset import Dataset
from ...errors import InputError
from ...files import checksum
from ...origin import is_of_this_software
from ...outcome import Outcome, training_sample
from ...protocols.cell import Split
from ...store.fingerprint import describe, is_fitted
from ..base import Batches, Work
from ..one_by_one import Job, OneByOne
from . import traits
from .adapter import TaskAdapter, Training
from .classification import ClassificationAdapter
from .labels import depends_on_labels
from .regression import RegressionAdapter
from .weights import require_weights

ADAPTERS: dict[str, TaskAdapter] = {
    "classification": ClassificationAdapter(),
    "regression": RegressionAdapter(),
}

# Parts of messages that only our small training sets cause.
_SIZE_WARNING = "number of unique classes is greater"
_SIZE_ERRORS = ("n_samples", "than the number of groups", "empty vocabulary", "no terms remain")


class ScikitLearner(OneByOne):
    """Fits a seeded copy of the estimator for each cell. The user's object is never changed."""

    engine = "scikit-learn"

    def __init__(self, estimator: Any) -> None:
        self.name = traits.name_of(estimator)
        try:
            self.estimator = clone(estimator, safe=False)
        except Exception as error:  # as for CatBoost with cat_features
            if any(map(is_fitted, traits.parts(estimator))):
                raise InputError(
                    f"{self.name} is fitted and cannot be cloned ({error}). Pass an unfitted one."
                ) from error
            self.estimator = estimator
        self._parameters = traits.parameters(self.estimator)
        self._is_from_libraries = traits.is_from_libraries(self.estimator)

    def identity(self, data: Dataset) -> Any:
        """Describe the model, with the labels and the groups only if they affect its results.

        So renaming the classes does not make most models train again.
        """
        extras: dict[str, Any] = {"labels": False, "column": False, "groups": False}
        if depends_on_labels(self.estimator):
            extras["labels"] = [repr(label) for label in data.names.tolist()]
            extras["column"] = np.ndim(data.given) > 1
        if data.groups is not None and traits.group_splitters(self.estimator):
            extras["groups"] = checksum(data.groups.tobytes())
        model = describe(self._new_model(seed=0, one_thread=True))
        return [model, extras] if any(extras.values()) else model

    def recognises(self, data: Dataset, stored: Outcome) -> bool | None:
        """Vouch for one of our own models, which nothing but a new version can change."""
        if traits.is_ours_alone(self.estimator) and is_of_this_software(stored.origin):
            return True
        return None

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        if data.training_weights is not None:
            require_weights(self.estimator)
        return super().train(data, splits, work)

    def outcome(self, job: Job) -> Outcome:
        adapter = ADAPTERS[job.train.task.name]
        sample = training_sample(len(job.train))
        try:
            with warnings.catch_warnings(record=True) as caught:
                fitted = adapter.fit(self.estimator, self._training(job, sample), job)
        except ValueError as error:
            if not self._is_due_to_size(error, job.train, adapter):
                raise
            return Outcome(status="untrainable", detail=str(error).strip().split("\n")[0])

        outcome = adapter.outcome(job, fitted.predictions[0], job.split.test, job.test.y)
        if len(fitted.predictions) > 1:
            sampled_rows = job.split.train[sample]
            outcome.training = adapter.outcome(
                job, fitted.predictions[1], sampled_rows, job.train.y[sample]
            )
        outcome.weights = fitted.weights
        outcome.leaves = fitted.leaves
        outcome.facts = fitted.facts
        for warning in caught:
            if issubclass(warning.category, ConvergenceWarning):
                outcome.detail = outcome.detail or "the solver stopped before it converged"
            elif _SIZE_WARNING not in str(warning.message):
                warnings.warn(warning.message, stacklevel=1)
        outcome.detail = fitted.detail or outcome.detail
        return outcome

    def _training(self, job: Job, sample: np.ndarray) -> Training:
        """Gather the job's data. The queries are the held-out rows, then a training `sample`."""
        train = job.train
        queries = [job.test.x]
        if self._is_from_libraries:  # a user's own code is asked about held-out rows alone
            queries.append(take(train.x, sample))
        return Training(
            new_model=lambda: self._new_model(job.split.model_seed, job.one_thread),
            x=train.x,
            y=train.given,
            queries=queries,
            weights=train.weights,
            groups=train.groups,
            unlabelled=train.unlabelled,
        )

    def _new_model(self, seed: int, one_thread: bool) -> Any:
        """Copy the estimator with every `random_state` set and, for `one_thread`, no `n_jobs`."""
        model = copy.deepcopy(self.estimator)
        changes: dict[str, int | None] = {}
        for name, value in self._parameters.items():
            short_name = name.rpartition("__")[2]
            if short_name == "random_state":
                changes[name] = seed
            elif short_name == "n_jobs" and one_thread and value not in (None, 1):
                changes[name] = None
        return model.set_params(**changes) if changes else model

    def _is_due_to_size(self, error: ValueError, train: Dataset, adapter: TaskAdapter) -> bool:
        """Whether an error comes from the size of the training set rather than from a fault."""
        neighbour_count = getattr(traits.final_step(self.estimator), "n_neighbors", None) or 0
        if neighbour_count > len(train) or adapter.is_due_to_size(error, train):
            return True
        return any(phrase in str(error).lower() for phrase in _SIZE_ERRORS)
