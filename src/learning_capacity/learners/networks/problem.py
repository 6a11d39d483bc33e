"""A user's module on a user's data: how it is fed, what it minimises, and what it predicts.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...data.containers import is_torch_dataset, take
from ...data.dataset import Dataset
from ...errors import InputError
from ...protocols.cell import Split, TrainAndTest
from .devices import is_out_of_memory
from .engines import Trainee
from .inputs import Cast, as_tensors, batch_loader, forward_for, map_tensors
from .loop import BatchLoss, plain_loss
from .losses import loss_for
from .modules import fresh_module, predict
from .recipe import Design
from .targets import targets_of

_FEWEST_TRIAL_ROWS = 8
_BATCHES_PER_PREDICTION = 4  # without gradients, so many fit into the memory of one


@dataclass(frozen=True)
class Rows:
    """Some rows, ready for the device. `inputs(positions)` returns a batch of them.

    `x` holds all their inputs, if those are a single tensor.
    """

    inputs: Callable[[np.ndarray], Any]
    y: Tensor
    weights: np.ndarray | None
    x: Tensor | None = None


class Problem:
    """Works out how to call the module and read its output, by trying a fresh one on a few rows.

    Those `trial` rows are always the same, so nothing here depends on which cells are trained.
    """

    def __init__(self, design: Design, data: Dataset, device: torch.device) -> None:
        self.design = design
        self.data = data
        self.device = device
        self.module = fresh_module(design.factory, 0, device).to(device)
        if not isinstance(design.factory, nn.Module) and design.factory() is design.factory():
            raise InputError("The factory returns the same module every time. Build a new one.")
        trainable = [weights for weights in self.module.parameters() if weights.requires_grad]
        if not trainable:
            raise InputError("The module has no trainable weights.")
        self.dtype = trainable[0].dtype
        self.targets = targets_of(data)

        trial_size = max(min(len(data) // 4, 2 * design.recipe.batch_size), _FEWEST_TRIAL_ROWS)
        self.trial = np.random.RandomState(0).permutation(len(data))[:trial_size]
        if design.prepare is None:
            self._load_batch = batch_loader(data.x, self.targets, self.module)
            batch = self._load_batch(self.trial)
        else:
            # Fitted on all rows only to learn the largest width. No scored model sees this fit.
            prepared = self._new_transformer(seed=0).fit_transform(data.x, self.targets.y)
            if hasattr(prepared, "tocsr"):
                prepared = prepared.tocsr()
            self._prepared_width = prepared.shape[1]
            batch = as_tensors(_dense(take(prepared, self.trial)))

        self._forward = forward_for(self.module, batch)
        self.cast, output = self._find_cast(batch)
        self.head = self.targets.fit_head(output, self.trial, design.loss is not None)
        self._all_rows: Rows | None = None
        self.trial_rows = self._rows(batch, self.trial)

    @property
    def is_plain(self) -> bool:
        """Whether the fast engines apply: one tensor in, one out, the default loss and SGD."""
        customisations = (self.design.optimizer, self.design.loss, self.data.training_weights)
        is_one_array = _is_array(self.data.x) or self.design.prepare is not None
        return is_one_array and self.head.is_plain and all(part is None for part in customisations)

    def rows_of(self, splits: Sequence[Split]) -> tuple[Rows, list[TrainAndTest]]:
        """Return the rows that these cells need, and each cell's positions among them."""
        if self.design.prepare is not None:
            return self._prepared_rows(splits)
        if self._all_rows is None:
            self._all_rows = self._whole_dataset()
        return self._all_rows, [(split.train, split.test) for split in splits]

    def trainee(self, rows: Rows, train: np.ndarray, seed: int) -> Trainee:
        """Return a fresh model, to be trained on the positions `train` among `rows`."""
        module = fresh_module(self.design.factory, seed, self.device).to(self.device)
        if any(map(nn.parameter.is_lazy, module.parameters())):
            self.predict(module, rows, train[:2])  # a first batch gives lazy layers their shapes
        trainee = Trainee(module.train(), train, seed)
        if self.design.optimizer:
            trainee.optimiser = self.design.optimizer(list(trainee.trainable().values()))
            if not isinstance(trainee.optimiser, torch.optim.Optimizer):
                raise InputError(
                    f"optimizer must return a torch optimiser, not {trainee.optimiser!r}."
                )
        return trainee

    def loss(self, trainee: Trainee, rows: Rows) -> BatchLoss:
        """Return the function from a batch's positions to this model's training loss."""
        if self.is_plain and rows.x is not None:
            return plain_loss(trainee.module, rows.x, rows.y)
        mean_weight = 1.0
        if rows.weights is not None:
            mean_weight = rows.weights[trainee.train].mean() or 1.0
        custom_loss = self.design.loss
        if isinstance(custom_loss, nn.Module):
            custom_loss = copy.deepcopy(custom_loss).to(self.device)
            if rows.weights is not None and hasattr(custom_loss, "reduction"):
                custom_loss.reduction = "none"  # type: ignore[assignment]

        def batch_loss(batch: np.ndarray) -> Tensor:
            output = self._forward(trainee.module, rows.inputs(batch))
            y = rows.y[batch]
            if custom_loss is None:
                losses = loss_for(y).by_row(self.head(output), y)
            else:
                losses = custom_loss(output, self.head.target_like(output, y))
            if rows.weights is None:
                return losses.mean()
            if losses.numel() != len(batch):
                raise InputError(
                    'With weights, the loss must give one value per row: reduction="none".'
                )
            relative_weights = torch.tensor(rows.weights[batch] / mean_weight).to(losses)
            return (losses.flatten() * relative_weights).mean()

        return batch_loss

    def outputs(self, module: nn.Module, inputs: Any) -> Tensor:
        """Return the module's logits, or for a regression its values, for a batch of inputs."""
        return self.head(self._forward(module, inputs))

    @torch.no_grad()
    def predict(self, module: nn.Module, rows: Rows, positions: np.ndarray) -> np.ndarray:
        """Return log-probabilities by class code, or values in the target's units."""
        if self.is_plain and rows.x is not None:
            return self.targets.predictions(predict(module, rows.x, positions))
        module.eval()
        batch_size = _BATCHES_PER_PREDICTION * self.design.recipe.batch_size
        outputs = []
        for batch in np.array_split(positions, math.ceil(len(positions) / batch_size)):
            outputs.append(self.outputs(module, rows.inputs(batch)).cpu())
        return self.targets.predictions(torch.cat(outputs).double())

    def _find_cast(self, batch: Any) -> tuple[Cast, Any]:
        """Try types for the integer inputs. Return the first cast that works, and the output."""
        layers = self.module.modules()
        if not isinstance(batch, Tensor):
            integer_dtypes = [None, torch.long, self.dtype]
        elif any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in layers):
            integer_dtypes = [torch.long, self.dtype]
        else:  # a single array of integers is mostly pixels or counts
            integer_dtypes = [self.dtype, None, torch.long]
        errors = []
        for integer_dtype in integer_dtypes:
            cast = Cast(self.device, self.dtype, integer_dtype)
            try:
                with torch.enable_grad():  # the head is found from the output's graph
                    return cast, self._forward(self.module.eval(), map_tensors(cast, batch))
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                errors.append(error)
        raise errors[0]

    def _whole_dataset(self) -> Rows:
        all_rows = np.arange(len(self.data))
        features = as_tensors(self.data.x) if _is_array(self.data.x) else None
        return self._rows(features, all_rows)

    def _prepared_rows(self, splits: Sequence[Split]) -> tuple[Rows, list[TrainAndTest]]:
        """Fit the transformer on each cell's training rows, and concatenate all the features."""
        blocks = []
        positions = []
        start = 0
        for split in splits:
            transformer = self._new_transformer(split.model_seed)
            train_features = self.data.features(split.train)
            blocks.append(transformer.fit_transform(train_features, self.targets.y[split.train]))
            blocks.append(transformer.transform(self.data.features(split.test)))
            middle = start + len(split.train)
            end = middle + len(split.test)
            positions.append((np.arange(start, middle), np.arange(middle, end)))
            start = end
        # Small training sets miss categories, so their one-hot codes are narrower.
        features = np.concatenate(
            [_padded(_dense(block), self._prepared_width) for block in blocks]
        )
        data_rows = np.concatenate([rows for split in splits for rows in (split.train, split.test)])
        return self._rows(as_tensors(features), data_rows), positions

    def _rows(self, features: Any, data_rows: np.ndarray) -> Rows:
        """Return these rows of the dataset. Unless `features` is a tensor, batches load lazily."""
        weights = self.data.training_weights
        if weights is not None:
            weights = weights[data_rows]
        y = self.targets.tensor(data_rows, self.device, self.dtype)
        if isinstance(features, Tensor):
            x = self.cast(features)
            return Rows(lambda positions: x[positions], y, weights, x)

        def load(positions: np.ndarray) -> Any:
            return map_tensors(self.cast, self._load_batch(data_rows[positions]))

        return Rows(load, y, weights)

    def _new_transformer(self, seed: int) -> Any:
        transformer = copy.deepcopy(self.design.prepare)
        seed_names = [name for name in transformer.get_params() if name.endswith("random_state")]
        return transformer.set_params(**dict.fromkeys(seed_names, seed))


def _dense(features: Any) -> np.ndarray:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)


def _padded(matrix: np.ndarray, width: int) -> np.ndarray:
    """Add columns of zeros, up to this width."""
    return np.pad(matrix, ((0, 0), (0, max(0, width - matrix.shape[1]))))


def _is_array(x: Any) -> bool:
    return hasattr(x, "shape") and not is_torch_dataset(x)
