"""Any scikit-learn estimator or Pipeline as a learner, with cells spread over the cores."""

import copy
import math
import pickle
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from ...data.dataset import Dataset
from ...errors import InputError
from ...protocols import Split
from ...store import Outcome
from ..base import Batches, classified, regressed
from ..hardware import cpu_name
from ..identity import describe
from .votes import Prediction, final_step, fit_and_predict

_WORKER_START_SECONDS = 1.5  # less work than this is done before the workers would be ready


class ModelError(InputError):
    """The user's model raised an error in one cell."""


class ScikitLearner:
    def __init__(self, estimator: Any, identity: Any = None) -> None:
        self.estimator = clone(estimator, safe=False)  # unfitted; the original stays untouched
        self._identity = identity
        parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        self._seeded = [name for name in parameters if name.rpartition("__")[2] == "random_state"]
        self._threaded = [
            name
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "n_jobs" and value not in (None, 1)
        ]

    def identity(self) -> Any:
        return self._identity or describe(self._fresh(0, one_thread=True))

    def train(
        self,
        data: Dataset,
        splits: Sequence[Split],
        *,
        n_jobs: int | None,
        checkpoints: Path | None,
        advance: Callable[[float], None],
    ) -> Batches:
        with closing(self._outcomes(data, splits, joblib.effective_n_jobs(n_jobs or -1))) as done:
            for batch in done:
                yield batch
                advance(sum(split.cell.n for split, _ in batch))

    def _outcomes(self, data: Dataset, splits: Sequence[Split], workers: int) -> Batches:
        waiting = sorted(splits, key=lambda split: -split.cell.n)
        if workers == 1:
            yield from ([(split, self.train_one(data, split, False))] for split in waiting[::-1])
            return
        # The smallest cells run here. They show early errors, and whether workers will pay.
        with ThreadpoolController().limit(limits=1):
            spent, count = 0.0, 0
            while waiting:
                left = spent / max(count, 1) * len(waiting)  # at the least, as the rest are larger
                if count >= 3 and max(spent, left / 2) > _WORKER_START_SECONDS:
                    break
                split = waiting.pop()
                outcome = self.train_one(data, split)
                spent, count = spent + outcome.seconds, count + 1
                yield [(split, outcome)]
        finished: set[int] = set()
        try:
            for index, outcome in self._in_parallel(data, waiting, workers):
                finished.add(index)
                yield [(waiting[index], outcome)]
        except (pickle.PicklingError, BrokenExecutor):  # the model cannot leave this process
            rest = [split for index, split in enumerate(waiting) if index not in finished]
            yield from self._outcomes(data, rest, 1)

    def _in_parallel(
        self, data: Dataset, splits: Sequence[Split], workers: int
    ) -> Iterator[tuple[int, Outcome]]:
        if not splits:
            return
        failures: list[ModelError] = []
        # A failure stops the dispatch, and lets the cells that are under way finish.
        tasks = (
            joblib.delayed(_guarded)(self, index, split, _cut(data, split), data.classes)
            for index, split in enumerate(splits)
            if not failures
        )
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            pool = joblib.Parallel(workers, return_as="generator_unordered", max_nbytes=None)
            for index, result in pool(tasks):
                if isinstance(result, ModelError):
                    failures.append(result)
                else:
                    yield index, result
        if failures:
            raise failures[0]

    def train_one(self, data: Dataset, split: Split, one_thread: bool = True) -> Outcome:
        return self._train(split, _cut(data, split), data.classes, one_thread)

    def _fresh(self, seed: int, one_thread: bool) -> Any:
        model = copy.deepcopy(self.estimator)
        settings = dict.fromkeys(self._seeded, seed)
        settings |= dict.fromkeys(self._threaded if one_thread else (), None)
        return model.set_params(**settings) if settings else model

    def _train(self, split: Split, rows: tuple, classes: int, one_thread: bool) -> Outcome:
        x, y, x_test, y_test = rows
        model = self._fresh(split.model_seed, one_thread)
        started = time.perf_counter()
        try:
            with warnings.catch_warnings(record=True) as caught:  # else hundreds of repeats
                warnings.simplefilter("ignore")
                warnings.simplefilter("always", ConvergenceWarning)
                predicted = fit_and_predict(model, x, y, x_test, classify=classes > 0)
            if classes:
                outcome = _classified(split, predicted, y_test, classes)
            else:
                outcome = regressed(split.test, predicted.values, y_test)
        except Exception as error:
            if not _too_few_rows(error, model, y, classes):
                raise ModelError(
                    f"The model failed in the cell ({split.cell}): {type(error).__name__}: {error}"
                ) from error
            outcome = Outcome(status="untrainable", detail=str(error).strip().split("\n")[0])
        else:
            outcome.weights, outcome.leaves = predicted.weights, predicted.leaves
            if caught and outcome.status == "ok":
                outcome.detail = "the solver stopped before it converged"
        outcome.seconds, outcome.hardware = time.perf_counter() - started, cpu_name()
        return outcome


def _cut(data: Dataset, split: Split) -> tuple:
    train, test = split.train, split.test
    return data.features(train), data.y[train], data.features(test), data.y[test]


def _guarded(
    learner: ScikitLearner, index: int, split: Split, rows: tuple, classes: int
) -> tuple[int, Outcome | ModelError]:
    try:
        return index, learner._train(split, rows, classes, one_thread=True)
    except ModelError as error:
        return index, error


def _classified(split: Split, predicted: Prediction, y: np.ndarray, classes: int) -> Outcome:
    assert predicted.classes is not None
    seen = len(predicted.classes)
    p = np.zeros((len(y), classes))
    p[:, predicted.classes] = 1.0 if seen == 1 else predicted.values
    voters = predicted.voters
    if seen < classes and not np.any(voters):
        voters = split.cell.n  # a class absent from n rows gets the weight of 1/m of one more
    with np.errstate(divide="ignore", invalid="ignore"):
        return classified(split.test, np.log(p), y, voters)


def _too_few_rows(error: Exception, model: Any, y: np.ndarray, classes: int) -> bool:
    """Whether an error comes from the size of the training set rather than from a fault."""
    if not isinstance(error, ValueError):
        return False
    if getattr(final_step(model), "n_neighbors", -math.inf) > len(y):
        return True
    message = str(error).lower()
    about_classes = re.search(r"\b(class(es)?|folds?)\b|-fold", message)
    if classes and about_classes and np.bincount(y, minlength=classes).min() < 10:
        return True
    return any(phrase in message for phrase in ("n_samples", "empty vocabulary", "no terms remain"))
