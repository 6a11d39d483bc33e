"""How a scikit-learn classifier is fitted, even on a few rows that lack some of the classes."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin

from ...data.containers import take
from ...data.dataset import Dataset, codes_by_label
from ...errors import InputError
from ...outcome import VOTES_ONLY, Outcome, classified, training_sample
from ..one_by_one import Job
from . import labels, traits
from .adapter import Fitted, Prediction, TaskAdapter, Training
from .fitting import fit_and_predict
from .votes import predict_classes

_FEW_OF_A_CLASS = 10
_ABOUT_CLASSES = re.compile(r"\b(class(es)?|folds?|n_samples_fit)\b|-fold")


class ClassificationAdapter(TaskAdapter):
    """Calls `predict_proba` where there is one. Its predictions name classes by their codes."""

    predict_methods = ("predict", "predict_proba")

    def check(self, model: Any) -> None:
        if traits.declared_task(model) == "regression":
            raise InputError(
                f"{traits.name_of(model)} is a regressor. Use a classifier, or set the task."
            )
        super().check(model)

    def fit(self, estimator: Any, training: Training, job: Job) -> Fitted:
        """Fit, and while the model refuses a rare class, leave that class out and try again."""
        y = job.train.y
        rows = np.arange(len(y))
        counts = np.bincount(y, minlength=job.train.classes)
        rare_count = min(_FEW_OF_A_CLASS, len(y) / 4 / job.train.classes)
        while True:
            try:
                fitted = self._fit_under_some_labels(estimator, training, job.train, rows)
                break
            except Exception as error:
                present = np.flatnonzero(counts)
                if len(present) == 1:
                    fitted = _always_predicting(present, job)
                    break
                rarest = present[counts[present].argmin()]
                if counts[rarest] >= rare_count or not _is_about_classes(error):
                    raise
                rows = rows[y[rows] != rarest]
                counts[rarest] = 0
        if len(rows) < len(y):
            fitted.detail = "a class had too few rows to be trained on, and counted as absent"
        return fitted

    def _fit_under_some_labels(
        self, estimator: Any, training: Training, train: Dataset, rows: np.ndarray
    ) -> Fitted:
        """Fit on these rows with the user's labels or, if the model refuses them, with codes."""
        training = _on_rows(training, rows, estimator)
        refusal = None
        for names in labels.namings(estimator, train.names, train.ranks, train.y[rows]):
            try:
                with warnings.catch_warnings(record=True) as caught:
                    fitted = fit_and_predict(_with_labels(training, names, train, rows), self)
            except Exception as error:
                refusal = refusal or error
                continue
            for warning in caught:  # those of failed attempts are dropped
                warnings.warn(warning.message, stacklevel=1)
            if refusal and not labels.takes_only_codes(estimator):
                warnings.warn(
                    f"It refused the labels ({refusal}), and got codes in their sorted order.",
                    stacklevel=1,
                )
            predictions = [_with_codes(prediction, names) for prediction in fitted.predictions]
            return replace(fitted, predictions=predictions)
        assert refusal
        raise refusal

    def predict(self, model: Any, y: Any, queries: list[Any]) -> Fitted:
        if isinstance(traits.final_step(model), DensityMixin):
            raise InputError(
                "It has no classes_: its probabilities are of clusters. Use a classifier."
            )
        classes = model.classes_ if hasattr(model, "classes_") else np.unique(y)
        facts = {} if hasattr(model, "predict_proba") else {VOTES_ONLY: 1.0}
        return Fitted([predict_classes(model, x, classes) for x in queries], facts=facts)

    def forest_targets(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        classes, codes = np.unique(np.ravel(y), return_inverse=True)
        return codes, classes

    def outcome(self, job: Job, prediction: Prediction, rows: np.ndarray, y: np.ndarray) -> Outcome:
        class_count = job.test.classes
        probabilities = np.zeros((len(y), class_count))
        probabilities[:, prediction.classes] = prediction.values
        voters = prediction.voters
        if len(prediction.classes) < class_count and not np.any(voters):
            # Counting the training rows as voters has the absent class's probability of 0 smoothed.
            voters = job.split.cell.n
        with np.errstate(divide="ignore", invalid="ignore"):
            outcome = classified(
                rows, np.log(probabilities), y, voters, job.test.ranks, prediction.chosen
            )
        decisions = prediction.decisions
        if class_count == 2 and decisions is not None and decisions.shape == outcome.score.shape:
            # They are stored as scores for the class with code 1.
            outcome.decisions = decisions if prediction.classes[-1] == 1 else -decisions
        return outcome

    def is_due_to_size(self, error: ValueError, train: Dataset) -> bool:
        fewest = np.bincount(train.y, minlength=train.classes).min()
        return fewest < _FEW_OF_A_CLASS and _is_about_classes(error)


def _is_about_classes(error: Exception) -> bool:
    """Whether the error is of the kind that a class with too few rows causes."""
    return isinstance(error, ValueError) and _ABOUT_CLASSES.search(str(error).lower()) is not None


def _always_predicting(only_class: np.ndarray, job: Job) -> Fitted:
    """Return certainty of the only class, for the held-out rows and the sample of training rows."""
    row_counts = (len(job.test), len(training_sample(len(job.train))))
    return Fitted([Prediction(np.ones((count, 1)), only_class) for count in row_counts])


def _on_rows(training: Training, rows: np.ndarray, estimator: Any) -> Training:
    """Keep only these rows of the features, the weights and the groups."""
    if len(rows) == len(training.y):
        return training
    x = take(training.x, rows)
    queries = training.queries
    if traits.is_pairwise(estimator):  # a precomputed kernel has a column for each training row
        x = x[:, rows]
        queries = [query[:, rows] for query in queries]
    return replace(
        training,
        x=x,
        queries=queries,
        weights=None if training.weights is None else take(training.weights, rows),
        groups=None if training.groups is None else take(training.groups, rows),
    )


def _with_labels(
    training: Training, names: np.ndarray, train: Dataset, rows: np.ndarray
) -> Training:
    """Call the class with code i `names[i]`, in the targets and in the model's parameters."""
    if names is train.names:
        return replace(training, y=take(train.given, rows))
    new_names = dict(zip(train.names.tolist(), names.tolist(), strict=True))
    return replace(
        training,
        y=names[train.y[rows]],
        new_model=lambda: labels.rename_in_parameters(training.new_model(), new_names),
    )


def _with_codes(prediction: Prediction, names: np.ndarray) -> Prediction:
    """Replace the labels in a prediction by their positions in `names`. Drop unknown ones."""
    values = np.asarray(prediction.values)
    column_labels = np.asarray(prediction.classes)
    has_extra_columns = values.ndim == 2 and len(column_labels) < values.shape[1]
    if len(column_labels) == 1:
        values = np.ones((len(values), 1))
    elif has_extra_columns and column_labels.dtype.kind in "iu":
        column_labels = np.arange(values.shape[1])  # a network has outputs for unseen classes
    if values.shape[1:] != column_labels.shape:
        raise InputError(
            f"predict_proba gave the shape {values.shape} for {len(column_labels)} classes."
        )

    code_of = codes_by_label(names)
    codes = np.array([code_of.get(label, -1) for label in column_labels.tolist()])
    is_known = codes >= 0
    if not is_known.any():
        raise InputError(
            f"It predicts the classes {column_labels.tolist()}, and y holds none of them."
        )
    chosen = _chosen_codes(prediction.chosen, code_of, row_count=len(values))
    return replace(prediction, values=values[:, is_known], classes=codes[is_known], chosen=chosen)


def _chosen_codes(chosen: Any, code_of: dict[Any, int], row_count: int) -> np.ndarray | None:
    """Return the codes of what `predict` returned, or None if that was not a label per row."""
    if chosen is None:
        return None
    positions, distinct = pd.factorize(chosen, use_na_sentinel=False)
    codes = np.array([code_of.get(label, -1) for label in distinct.tolist()])[positions]
    if (codes < 0).all() or len(codes) != row_count:
        return None
    return codes
