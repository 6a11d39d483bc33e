"""All that depends on the task for a network: its head, its targets and its predictions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...errors import InputError
from .heads import (
    BinaryHead,
    Head,
    ValueHead,
    ends_in_linear_layer,
    find_key,
    has_shape,
    is_squashed_to_unit_range,
    select,
)


class Targets(ABC):
    """A dataset's targets, as a network is trained on them. `y` holds them, not yet rescaled."""

    y: np.ndarray

    def __init__(self, data: Dataset) -> None:
        self.data = data

    @abstractmethod
    def fit_head(self, output: Any, rows: np.ndarray, has_custom_loss: bool) -> Head:
        """Return the head for a fresh module that gave this output, with its graph, for `rows`.

        This may also set the units in which `tensor` gives the targets.
        """

    @abstractmethod
    def tensor(self, rows: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
        """Return the training targets of these rows. `dtype` is that of the module's weights."""

    @abstractmethod
    def predictions(self, output: Tensor) -> np.ndarray:
        """Convert a head's output to what `Task.outcome` takes."""

    @abstractmethod
    def summary(self, predictions: np.ndarray) -> np.ndarray:
        """Return one number per row of predictions, without a large offset that all rows share."""

    @abstractmethod
    def equals(self, values: np.ndarray, rows: np.ndarray) -> bool:
        """Whether these values, found in a user's torch Dataset, are the targets of `rows`."""

    def class_codes(self, purpose: str) -> np.ndarray:
        """Return the class codes, or refuse to serve a `purpose` that needs them."""
        raise InputError(f"{purpose} needs classes, and these targets are real numbers.")


class ClassTargets(Targets):
    """The module has an output for each class, in the sorted order of the labels."""

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.y = data.ranks[data.y]

    def fit_head(self, output: Any, rows: np.ndarray, has_custom_loss: bool) -> Head:
        class_count = self.data.task.outputs
        single_shapes = _single_output_shapes(len(rows))
        shapes: list[tuple[int, ...]] = [(len(rows), class_count)]
        if class_count == 2:
            shapes += single_shapes
        key = find_key(output, lambda part: has_shape(part, shapes))
        scores = select(output, key)
        is_single = has_shape(scores, single_shapes)
        if not has_shape(scores, shapes):
            remedy = ', or pass task="regression"' if is_single else ""
            raise _wrong_shape(scores, f"one logit for each of the {class_count} classes", remedy)
        if is_single:
            return BinaryHead(key, is_probability=is_squashed_to_unit_range(scores))
        sum_to_one = (scores.sum(1) - 1).abs().max() < 1e-5
        return Head(key, is_probability=bool((scores >= 0).all() and sum_to_one))

    def tensor(self, rows: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
        return torch.tensor(self.y[rows], device=device)

    def predictions(self, output: Tensor) -> np.ndarray:
        """Return log-probabilities, with the columns in the order of the class codes."""
        return output.log_softmax(1).numpy()[:, self.data.ranks]

    def summary(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[:, 0]

    def equals(self, values: np.ndarray, rows: np.ndarray) -> bool:
        """Whether the values group the rows as the classes do, under any labels."""
        return np.array_equal(pd.factorize(values)[0], pd.factorize(self.data.y[rows])[0])

    def class_codes(self, purpose: str) -> np.ndarray:
        return self.data.y


class RealTargets(Targets):
    """The module has one output. It may learn the target as (y - mean) / scale."""

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.y = data.y
        self.mean = 0.0
        self.scale = 1.0

    def fit_head(self, output: Any, rows: np.ndarray, has_custom_loss: bool) -> Head:
        shapes = _single_output_shapes(len(rows))
        key = find_key(output, lambda part: has_shape(part, shapes))
        values = select(output, key)
        if not has_shape(values, shapes):
            raise _wrong_shape(values, "one value", other_remedy=self._remedy_for_classes())
        head = ValueHead(key)

        # Standardising spares the user a learning rate that suits the target's units. But a custom
        # loss, a last activation or pretrained weights may already assume those units.
        if ends_in_linear_layer(values) and not has_custom_loss:
            initial = head(output).detach().cpu().numpy()
            is_pretrained = np.mean((initial - self.y[rows]) ** 2) < self.y[rows].var() / 4
            if not is_pretrained:
                self.mean = float(self.y.mean())
                self.scale = float(self.y.std()) or 1.0
        return head

    def _remedy_for_classes(self) -> str:
        """Say how to declare classes, as many whole numbers on few rows are read as a quantity."""
        if np.any(self.y % 1):
            return ""
        return (
            ". The targets were read as a quantity: if they are classes, give them as text, or "
            "set the task to classification"
        )

    def tensor(self, rows: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
        return torch.tensor((self.y[rows] - self.mean) / self.scale).to(device, dtype)

    def predictions(self, output: Tensor) -> np.ndarray:
        """Return values in the target's own units."""
        return output.numpy().ravel() * self.scale + self.mean

    def summary(self, predictions: np.ndarray) -> np.ndarray:
        return predictions - self.y.mean()

    def equals(self, values: np.ndarray, rows: np.ndarray) -> bool:
        return values.dtype.kind in "fiu" and np.allclose(values, self.y[rows], rtol=1e-4)


_TARGETS: dict[str, type[Targets]] = {"classification": ClassTargets, "regression": RealTargets}


def targets_of(data: Dataset) -> Targets:
    """Return the targets of this dataset, in the class for its task."""
    return _TARGETS[data.task.name](data)


def _single_output_shapes(row_count: int) -> list[tuple[int, ...]]:
    return [(row_count,), (row_count, 1)]


def _wrong_shape(output: Tensor, expected: str, other_remedy: str = "") -> InputError:
    return InputError(
        f"The module gives an output of shape {tuple(output.shape[1:])} per row, and must give "
        f"{expected}. Change its last layer{other_remedy}."
    )
