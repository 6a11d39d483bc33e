"""A user's module on a user's data: how it is fed, what it minimises, and what it predicts."""

import copy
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
from .inputs import Types, batches_of, calling, checked_features, on_tensors
from .loop import BatchLoss, plain_loss
from .modules import fresh_module, predict
from .outputs import find_head, losses_by_row, own_losses
from .recipe import Design


@dataclass(frozen=True)
class Rows:
    """Some rows, ready for the device. `x` holds their inputs, if those are one tensor."""

    inputs: Callable[[np.ndarray], Any]
    y: Tensor
    weights: np.ndarray | None
    x: Tensor | None = None


class Problem:
    """All is found from one fresh module on the same few `trial` rows, whatever the cells are."""

    def __init__(self, design: Design, data: Dataset, device: torch.device) -> None:
        self.design, self.data, self.device = design, data, device
        factory = design.factory
        self.module = fresh_module(factory, 0, device).to(device)
        if not isinstance(factory, nn.Module) and factory() is factory():
            raise InputError("The factory returns the same module every time. Build a new one.")
        if not (weights := [p for p in self.module.parameters() if p.requires_grad]):
            raise InputError("The module has no trainable weights.")
        self.dtype = weights[0].dtype
        self.y = data.ranks[data.y] if data.classes else data.y  # outputs follow the sorted labels
        count = max(min(len(data) // 4, 2 * design.recipe.batch_size), 8)
        self.trial = np.random.RandomState(0).permutation(len(data))[:count]

        if design.prepare is None:
            self._batch = batches_of(data, self.module)
            batch = self._batch(self.trial)
        else:
            whole = self._preparation(0).fit_transform(data.x, self.y)
            whole = whole.tocsr() if hasattr(whole, "tocsr") else whole
            self._width = whole.shape[1]
            batch = checked_features(_dense(take(whole, self.trial)))
        self._call = calling(self.module, batch)
        self.types, output = self._try_types(batch)
        self.head = find_head(output, len(self.trial), data.classes)
        self._centre, self._spread = self._units(self.head(output).detach().cpu().numpy())
        self._shared: Rows | None = None
        self.trial_rows = self._rows(batch, self.trial)

    @property
    def is_plain(self) -> bool:
        """Whether it is one tensor in, logits or a value out, the usual loss and SGD."""
        own = (self.design.optimizer, self.design.loss, self.data.training_weights)
        is_one_array = _is_array(self.data.x) or self.design.prepare is not None
        return is_one_array and self.head.is_plain and all(part is None for part in own)

    def rows_of(self, splits: Sequence[Split]) -> tuple[Rows, list[TrainAndTest]]:
        """The rows that these cells need, and where each one's lie among them."""
        if self.design.prepare is None:
            self._shared = self._shared or self._all_rows()
            return self._shared, [(split.train, split.test) for split in splits]
        features, places, start = [], [], 0
        for split in splits:
            prepare = self._preparation(split.model_seed)
            own = self.data.features(split.train)
            features.append(prepare.fit_transform(own, self.y[split.train]))
            features.append(prepare.transform(self.data.features(split.test)))
            rows = start + np.arange(len(split.train) + len(split.test))
            places.append((rows[: len(split.train)], rows[len(split.train) :]))
            start += len(rows)
        # Small training sets miss categories, so their one-hot codes are narrower.
        padded = [
            np.pad(_dense(part), ((0, 0), (0, max(0, self._width - part.shape[1]))))
            for part in features
        ]
        source = np.concatenate([rows for split in splits for rows in (split.train, split.test)])
        return self._rows(checked_features(np.concatenate(padded)), source), places

    def trainee(self, rows: Rows, train: np.ndarray, seed: int) -> Trainee:
        module = fresh_module(self.design.factory, seed, self.device).to(self.device)
        if any(map(nn.parameter.is_lazy, module.parameters())):
            self.predict(module, rows, train[:2])
        trainee = Trainee(module.train(), train, seed)
        if self.design.optimizer:
            trainee.optimiser = self.design.optimizer(list(trainee.trainable().values()))
            if not isinstance(trainee.optimiser, torch.optim.Optimizer):
                raise InputError(
                    f"optimizer must return a torch optimiser, not {trainee.optimiser!r}."
                )
        return trainee

    def loss(self, trainee: Trainee, rows: Rows) -> BatchLoss:
        if self.is_plain and rows.x is not None:
            return plain_loss(trainee.module, rows.x, rows.y)
        mean_weight = 1.0 if rows.weights is None else rows.weights[trainee.train].mean() or 1.0
        own = self.design.loss
        if isinstance(own, nn.Module):
            own = copy.deepcopy(own).to(self.device)
            if rows.weights is not None and hasattr(own, "reduction"):
                own.reduction = "none"  # type: ignore[assignment]

        def loss(batch: np.ndarray) -> Tensor:
            output, y = self._call(trainee.module, rows.inputs(batch)), rows.y[batch]
            if own is None:
                losses = losses_by_row(self.head(output), y)
            else:
                losses = own_losses(own, self.head, output, y)
            if rows.weights is None:
                return losses.mean()
            if losses.numel() != len(batch):
                raise InputError(
                    'With weights, the loss must give one value per row: reduction="none".'
                )
            shares = torch.tensor(rows.weights[batch] / mean_weight).to(losses)
            return (losses.flatten() * shares).mean()

        return loss

    @torch.no_grad()
    def predict(self, module: nn.Module, rows: Rows, chosen: np.ndarray) -> np.ndarray:
        """Log-probabilities by the classes' codes, or values in the target's units."""
        if self.is_plain and rows.x is not None:
            output = predict(module, rows.x, chosen)
        else:
            module.eval()
            parts = np.array_split(chosen, -(-len(chosen) // (4 * self.design.recipe.batch_size)))
            outputs = (self._call(module, rows.inputs(part)) for part in parts)
            output = torch.cat([self.head(each).cpu() for each in outputs]).double()
        if self.data.classes:
            return output.log_softmax(1).numpy()[:, self.data.ranks]
        return output.numpy().ravel() * self._spread + self._centre

    def _try_types(self, batch: Any) -> tuple[Types, Any]:
        """The first that the module takes. One array of integers is mostly pixels or counts."""
        layers = self.module.modules()
        if not isinstance(batch, Tensor):
            options = [None, torch.long, self.dtype]
        elif any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in layers):
            options = [torch.long, self.dtype]
        else:
            options = [self.dtype, None, torch.long]
        first = None
        for whole in options:
            types = Types(self.device, self.dtype, whole)
            try:
                with torch.enable_grad():
                    return types, self._call(self.module.eval(), on_tensors(types, batch))
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                first = first or error
        assert first
        raise first

    def _units(self, untrained: np.ndarray) -> tuple[float, float]:
        """A target is standardised, so that the rate need not follow its units.

        Not where the module, its weights or the user's loss already know those units.
        """
        y = self.data.y
        if self.data.classes or self.design.loss or not self.head.is_linear:
            return 0.0, 1.0
        is_trained = np.mean((untrained - y[self.trial]) ** 2) < y[self.trial].var() / 4
        return (0.0, 1.0) if is_trained else (float(y.mean()), float(y.std()) or 1.0)

    def _all_rows(self) -> Rows:
        everything = np.arange(len(self.data))
        if _is_array(self.data.x):
            return self._rows(checked_features(self.data.x), everything)
        return Rows(
            lambda rows: on_tensors(self.types, self._batch(rows)),
            self._targets(everything),
            self.data.training_weights,
        )

    def _rows(self, features: Any, source: np.ndarray) -> Rows:
        """`source` says which of the data's rows each is."""
        weights = self.data.training_weights
        weights, y = None if weights is None else weights[source], self._targets(source)
        if isinstance(features, Tensor):
            x = self.types(features)
            return Rows(lambda rows: x[rows], y, weights, x)
        return Rows(lambda rows: on_tensors(self.types, self._batch(source[rows])), y, weights)

    def _targets(self, rows: np.ndarray) -> Tensor:
        if self.data.classes:
            return torch.tensor(self.y[rows], device=self.device)
        return torch.tensor((self.y[rows] - self._centre) / self._spread).to(
            self.device, self.dtype
        )

    def _preparation(self, seed: int) -> Any:
        prepare = copy.deepcopy(self.design.prepare)
        seeded = (name for name in prepare.get_params() if name.endswith("random_state"))
        return prepare.set_params(**dict.fromkeys(seeded, seed))


def _dense(features: Any) -> np.ndarray:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)


def _is_array(x: Any) -> bool:
    return hasattr(x, "shape") and not is_torch_dataset(x)
