"""The default `mlp`: scikit-learn's network with one hidden layer, stopped early.

What is validated and kept is a running average of the weights. It is steadier than those of one
epoch, so the learning rate can be high and the epochs few.
"""

import copy
import math
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils import gen_batches

from .early_stopping import EarlyStopped, EarlyStoppedClassifier, EarlyStoppedRegressor, Rows

_SETTINGS = {"hidden_layer_sizes": (128,), "learning_rate_init": 0.02, "alpha": 0.1}
_LARGEST_BATCH = 1024
_ROWS_AT_ONCE = 2**14
_MOST_EPOCHS = 100
# Training stops after so many epochs that each fail to cut the validation loss by this share.
_PATIENCE = 5
_LEAST_GAIN = 0.003
# The share of the newest weights in the running average.
_NEWEST_SHARE = 0.3


class _Mlp(EarlyStopped):
    @abstractmethod
    def _new_network(self, **settings: Any) -> Any:
        """Return scikit-learn's network for this task."""

    @abstractmethod
    def _run_epoch(self, network: Any, rows: Rows) -> None:
        """Train the network once on each row."""

    @abstractmethod
    def _losses(self, network: Any, rows: Rows) -> np.ndarray:
        """Return the network's loss on each row."""

    def _train(self, rows: Rows) -> None:
        """Train with early stopping, and keep the best-scoring running average of the weights."""
        train, validation = rows.split()
        batch_size = min(round(4 * math.sqrt(len(rows.y))), _LARGEST_BATCH, len(train.y))
        # An integer would give every epoch the same order of the rows.
        rng = np.random.RandomState(self.random_state)
        network = self._new_network(batch_size=batch_size, random_state=rng, **_SETTINGS)

        averaged = None
        best_loss = math.inf
        epochs_without_gain = 0
        with _passing_on_ctrl_c(), config_context(skip_parameter_validation=True):
            for epoch in range(_MOST_EPOCHS):
                self._run_epoch(network, train)
                averaged = _moved_towards(averaged or network, network)
                loss = np.average(self._losses(averaged, validation), weights=validation.weights)
                has_gained = loss < (1 - _LEAST_GAIN) * best_loss
                epochs_without_gain = 0 if has_gained else epochs_without_gain + 1
                if loss < best_loss or epoch == 0:
                    best_loss = loss
                    self.best_estimator_ = averaged
                if epochs_without_gain == _PATIENCE:
                    break


class MlpClassifier(_Mlp, EarlyStoppedClassifier):
    def _new_network(self, **settings: Any) -> Any:
        return MLPClassifier(**settings)

    def _run_epoch(self, network: Any, rows: Rows) -> None:
        codes = np.arange(len(self.classes_))
        network.partial_fit(rows.x, rows.y, sample_weight=rows.weights, classes=codes)

    def _losses(self, network: Any, rows: Rows) -> np.ndarray:
        return -np.log(_probabilities(network, rows.x)[np.arange(len(rows.y)), rows.y])

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return _probabilities(self.best_estimator_, x)


class MlpRegressor(_Mlp, EarlyStoppedRegressor):
    def _new_network(self, **settings: Any) -> Any:
        return MLPRegressor(**settings)

    def _run_epoch(self, network: Any, rows: Rows) -> None:
        network.partial_fit(rows.x, rows.y, sample_weight=rows.weights)

    def _losses(self, network: Any, rows: Rows) -> np.ndarray:
        return (_in_chunks(network.predict, rows.x) - rows.y) ** 2

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return _in_chunks(self.best_estimator_.predict, x)


def _probabilities(network: Any, x: np.ndarray) -> np.ndarray:
    """Return the probabilities. One that single precision has rounded to 0 is made positive."""
    probabilities = _in_chunks(network.predict_proba, x).astype(float) + np.finfo(np.float32).eps
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def _in_chunks(predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """Predict some rows at a time, as the hidden layer's output for all would take much memory."""
    return np.concatenate([predict(x[rows]) for rows in gen_batches(x.shape[0], _ROWS_AT_ONCE)])


def _moved_towards(averaged: Any, network: Any) -> Any:
    """Return a copy of the averaged network, one step nearer to the network that is in training."""
    moved = copy.copy(network)
    for name in ("coefs_", "intercepts_"):
        layers = zip(getattr(averaged, name), getattr(network, name), strict=True)
        setattr(moved, name, [old + _NEWEST_SHARE * (new - old) for old, new in layers])
    return moved


@contextmanager
def _passing_on_ctrl_c() -> Iterator[None]:
    """Let Ctrl-C through, which scikit-learn would turn into a warning and a half-trained model."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Training interrupted by user")
        try:
            yield
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
