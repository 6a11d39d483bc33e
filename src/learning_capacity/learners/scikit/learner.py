"""Any scikit-learn estimator or Pipeline as a learner."""

import copy
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ...data.containers import take
from ...data.dataset import Dataset, codes_by_label
from ...errors import InputError
from ...files import checksum
from ...outcome import Outcome, classified, regressed, training_sample
from ...protocols.cell import Split
from ...store.fingerprint import describe, is_fitted
from ..base import Batches, Work
from ..one_by_one import OneByOne, Task
from . import traits
from .votes import Fitted, Prediction, final_step, fit_and_predict
from .weights import require_weights

_FEW_OF_A_CLASS = 10
_MANY_CLASSES = "number of unique classes is greater"  # a warning that only our small sizes cause


class ScikitLearner(OneByOne):
    engine = "scikit-learn"

    def __init__(self, estimator: Any) -> None:
        self.name = traits.name_of(estimator)
        try:
            self.estimator = clone(estimator, safe=False)  # unfitted; the original stays untouched
        except Exception as error:  # as for CatBoost with cat_features
            if any(map(is_fitted, traits.parts(estimator))):
                raise InputError(
                    f"{self.name} is fitted and cannot be cloned ({error}). Pass an unfitted one."
                ) from error
            self.estimator = estimator
        self._parameters = traits.parameters(self.estimator)
        self._is_from_libraries = traits.is_from_libraries(self.estimator)

    def identity(self, data: Dataset) -> Any:
        """What the model is blind to is left out, so that renamed labels find the same cells."""
        knows_labels = traits.knows_labels(self.estimator)
        groups = data.groups if traits.group_splitters(self.estimator) else None
        more = {
            "labels": knows_labels and list(map(repr, data.names.tolist())),
            "column": knows_labels and np.ndim(data.given) > 1,
            "groups": groups is not None and checksum(groups.tobytes()),
        }
        model = describe(self._fresh(0, one_thread=True))
        return [model, more] if any(more.values()) else model

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        if data.training_weights is not None:
            require_weights(self.estimator)
        return super().train(data, splits, work)

    def outcome(self, task: Task) -> Outcome:
        train, test = task.train, task.test
        try:
            with warnings.catch_warnings(record=True) as caught:
                fitted = self._classify(task) if train.classes else self._predict(task)
        except ValueError as error:
            if not _too_few_rows(error, self.estimator, train):
                raise
            return Outcome(status="untrainable", detail=str(error).strip().split("\n")[0])
        outcome = _outcome(task, fitted.predictions[0], task.split.test, test.y)
        for own in fitted.predictions[1:]:
            sample = training_sample(len(train))
            outcome.training = _outcome(task, own, task.split.train[sample], train.y[sample])
        outcome.weights, outcome.leaves, outcome.facts = fitted.weights, fitted.leaves, fitted.facts
        for warning in caught:
            if issubclass(warning.category, ConvergenceWarning):
                outcome.detail = outcome.detail or "the solver stopped before it converged"
            elif _MANY_CLASSES not in str(warning.message):
                warnings.warn(warning.message, stacklevel=1)
        outcome.detail = fitted.detail or outcome.detail
        return outcome

    def _classify(self, task: Task) -> Fitted:
        """Predictions whose `classes` are codes. A class with too few rows counts as absent."""
        y, rows = task.train.y, np.arange(len(task.train))
        counts = np.bincount(y, minlength=task.train.classes)
        while True:
            try:
                fitted = self._under_some_names(task, rows)
                break
            except Exception as error:
                present = np.flatnonzero(counts)
                rarest = present[counts[present].argmin()]
                if len(present) == 1:
                    sizes = (len(task.test), len(training_sample(len(y))))
                    fitted = Fitted([Prediction(np.ones((size, 1)), present) for size in sizes])
                    break
                is_rare = counts[rarest] < min(_FEW_OF_A_CLASS, len(y) / 4 / task.train.classes)
                if not (is_rare and _is_about_classes(error)):
                    raise
                rows, counts[rarest] = rows[y[rows] != rarest], 0
        if len(rows) < len(y):
            fitted.detail = "a class had too few rows to be trained on, and counted as absent"
        return fitted

    def _under_some_names(self, task: Task, rows: np.ndarray) -> Fitted:
        """With the user's labels. A model that refuses them gets 0, 1, 2 and so on."""
        train, refusal = task.train, None
        for names in traits.namings(self.estimator, train.names, train.ranks, train.y[rows]):
            given = take(train.given, rows) if names is train.names else names[train.y[rows]]
            try:
                with warnings.catch_warnings(record=True) as caught:
                    fitted = self._predict(task, rows, given, names)
            except Exception as error:
                refusal = refusal or error
                continue
            for warning in caught:
                warnings.warn(warning.message, stacklevel=1)
            if refusal and not traits.takes_only_codes(self.estimator):
                said = f"It refused the labels ({refusal}), and got codes in their sorted order."
                warnings.warn(said, stacklevel=1)
            return replace(fitted, predictions=[_as_codes(p, names) for p in fitted.predictions])
        assert refusal
        raise refusal

    def _predict(self, task: Task, rows: Any = None, y: Any = None, names: Any = None) -> Fitted:
        train = task.train
        asked = [task.test.x]
        if self._is_from_libraries:  # a user's own code is asked about held-out rows alone
            asked.append(take(train.x, training_sample(len(train))))
        model, x = self._fresh(task.split.model_seed, task.one_thread), train.x
        y, groups, weights = train.given if y is None else y, train.groups, train.weights
        if rows is not None and len(rows) < len(train):
            x = take(x, rows)
            groups, weights = (None if v is None else take(v, rows) for v in (groups, weights))
            if traits.is_pairwise(model):
                x, asked = x[:, rows], [each[:, rows] for each in asked]
        if names is not None and names is not train.names:
            model = traits.with_codes(
                model, dict(zip(train.names.tolist(), names.tolist(), strict=True))
            )
        if train.unlabelled is not None:
            x, y = _with_unlabelled(x, np.ravel(y), train.unlabelled)
        for name, splitter in traits.group_splitters(model).items() if groups is not None else ():
            model.set_params(**{name: list(splitter.split(x, y, groups))})
        return fit_and_predict(model, x, y, asked, train.classes > 0, weights)

    def _fresh(self, seed: int, one_thread: bool) -> Any:
        model, changes = copy.deepcopy(self.estimator), dict[str, int | None]()
        for name, value in self._parameters.items():
            own_name = name.rpartition("__")[2]
            if own_name == "random_state":
                changes[name] = seed
            elif own_name == "n_jobs" and one_thread and value not in (None, 1):
                changes[name] = None
        return model.set_params(**changes) if changes else model


def _with_unlabelled(x: Any, y: np.ndarray, more: Any) -> tuple[Any, np.ndarray]:
    if sparse.issparse(x):
        both = sparse.vstack([x, more], format="csr")
    elif isinstance(x, list):
        both = x + more
    else:
        both = pd.concat([x, more]) if hasattr(x, "iloc") else np.concatenate([x, more])
    return both, np.append(
        y if y.dtype.kind in "fi" else y.astype(object), [-1] * np.shape(more)[0]
    )


def _as_codes(predicted: Prediction, names: np.ndarray) -> Prediction:
    """Find the class behind each column."""
    values, labels = np.asarray(predicted.values), np.asarray(predicted.classes)
    if len(labels) == 1:
        values = np.ones((len(values), 1))
    elif values.ndim == 2 and len(labels) < values.shape[1] and labels.dtype.kind in "iu":
        labels = np.arange(values.shape[1])  # a network has outputs for classes it has not seen
    if values.shape[1:] != labels.shape:
        raise InputError(f"predict_proba gave the shape {values.shape} for {len(labels)} classes.")
    code_of = codes_by_label(names)
    codes = np.array([code_of.get(label, -1) for label in labels.tolist()])
    if (codes < 0).all():
        raise InputError(f"It predicts the classes {labels.tolist()}, and y holds none of them.")
    coded = replace(predicted, values=values[:, codes >= 0], classes=codes[codes >= 0])
    if predicted.chosen is not None:
        places, chosen = pd.factorize(predicted.chosen, use_na_sentinel=False)
        coded.chosen = np.array([code_of.get(label, -1) for label in chosen.tolist()])[places]
        if (coded.chosen < 0).all() or len(coded.chosen) != len(values):  # it gives no labels
            coded.chosen = None
    return coded


def _outcome(task: Task, predicted: Prediction, rows: np.ndarray, y: np.ndarray) -> Outcome:
    if predicted.classes is None:
        return regressed(rows, predicted.values, y)
    classes, voters = task.test.classes, predicted.voters
    p = np.zeros((len(y), classes))
    p[:, predicted.classes] = predicted.values
    if len(predicted.classes) < classes and not np.any(voters):
        voters = task.split.cell.n  # a class absent from n rows gets the weight of 1/m of one more
    with np.errstate(divide="ignore", invalid="ignore"):
        outcome = classified(rows, np.log(p), y, voters, task.test.ranks, predicted.chosen)
    decisions = predicted.decisions
    if classes == 2 and decisions is not None and decisions.shape == outcome.score.shape:
        outcome.decisions = decisions if predicted.classes[-1] == 1 else -decisions
    return outcome


def _is_about_classes(error: Exception) -> bool:
    pattern = r"\b(class(es)?|folds?|n_samples_fit)\b|-fold"
    return isinstance(error, ValueError) and bool(re.search(pattern, str(error).lower()))


def _too_few_rows(error: ValueError, model: Any, train: Dataset) -> bool:
    """Whether an error comes from the size of the training set rather than from a fault."""
    if (getattr(final_step(model), "n_neighbors", None) or 0) > len(train):
        return True
    fewest = np.bincount(train.y, minlength=train.classes).min() if train.classes else math.inf
    phrases = ("n_samples", "than the number of groups", "empty vocabulary", "no terms remain")
    return (fewest < _FEW_OF_A_CLASS and _is_about_classes(error)) or any(
        phrase in str(error).lower() for phrase in phrases
    )
