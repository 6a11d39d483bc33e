"""Train stacks of unconstrained networks on images, and measure the binary ones.

A *stack* is several networks that train side by side: each layer is (networks, outputs, inputs).
`x` is (features, rows). A margin is y f(x), and ρ is the product of a network's layers' norms.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...errors import InputError
from ..analyses import Row, Training, most_training_rows
from . import network
from .bound import margin_bounds
from .network import Layers, Loss, build_optimiser

# These keep the random numbers for the splits and for the batches apart.
_SPLIT_STREAM = 1
_BATCH_STREAM = 2


class Start(NamedTuple):
    """What one network starts from."""

    train_rows: np.ndarray
    # The Frobenius norm of each matrix.
    norm: float
    # The numbers that seed its weights and its batches.
    seed: tuple[int, ...]


def image_inputs(data: Dataset, pool: int, device: torch.device) -> Tensor:
    """Return the pooled pixels and a constant in place of biases, with shape (features, rows)."""
    if not isinstance(data.x, np.ndarray) or data.x.ndim != 4 or data.classes < 2:
        raise InputError("The dynamics need images with classes. Name a dataset such as digits.")
    if pool > min(data.x.shape[2:]):
        raise InputError(f"pool is {pool}, but the images are {data.x.shape[2:]}. Lower it.")
    pixels = torch.nn.functional.avg_pool2d(torch.tensor(data.x, dtype=torch.float32), pool)
    return torch.cat([pixels.flatten(1), torch.ones(len(data), 1)], 1).to(device).T


def parity_signs(data: Dataset, device: torch.device) -> Tensor:
    """Return -1 for an even class code and 1 for an odd one, as the exponential loss is binary."""
    return torch.tensor(2 * (data.y % 2) - 1, dtype=torch.float32, device=device)


def hold_out(rows: int, train_rows: int, *seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training rows and the test rows. A small dataset still keeps a fifth to test."""
    train_rows = min(train_rows, most_training_rows(rows))
    order = np.random.default_rng([_SPLIT_STREAM, *seed]).permutation(rows)
    return order[:train_rows], order[train_rows:]


def train_networks(
    sizes: list[int],
    starts: Sequence[Start],
    x: Tensor,
    targets: Tensor,
    training: Training,
    loss: Loss = network.exponential_loss,
) -> Iterator[Layers]:
    """Train a network with these layer sizes from each start, and yield it as a stack of one.

    `targets` has the shape (outputs, rows). All the networks have the same number of rows.
    """
    row_count = len(starts[0].train_rows)
    batch_size = min(row_count, training.batch_size or row_count)
    stack_size = network.networks_per_stack(sizes, batch_size)
    for first in range(0, len(starts), stack_size):
        stack = starts[first : first + stack_size]
        norms = x.new_tensor([start.norm for start in stack]).view(-1, 1, 1)
        directions = network.random_directions(sizes, [start.seed for start in stack])
        weights = [norms * direction.to(x.device) for direction in directions]

        optimiser = build_optimiser(training)
        batches = _endless_batches(x, targets, stack, batch_size)
        for _ in range(training.steps):
            inputs, batch_targets = next(batches)
            _, _, gradients = network.backpropagate(weights, inputs, batch_targets, loss)
            for layer, step in zip(weights, optimiser.step(gradients), strict=True):
                layer += step
        for index in range(len(stack)):
            yield [layer[index : index + 1] for layer in weights]


def measure_binary(
    weights: Layers, x: Tensor, signs: Tensor, train: np.ndarray, test: np.ndarray
) -> tuple[Row, np.ndarray]:
    """Return one network's norm, margin, errors and bounds, and its log-loss on each test row.

    The exponential loss is least where f is half the log-odds, so p(y | x) = σ(2 y f).
    """
    outputs = network.forward(weights, x)[0, 0]  # the only network's only output, for each row
    margins = (outputs * signs).double().cpu().numpy()
    rho = network.norm_product(weights).item()
    if not (np.isfinite(margins).all() and np.isfinite(rho)):
        margins = np.full_like(margins, np.nan)
        rho = np.nan
    normalised_margins = margins[train] / rho
    is_wrong = np.heaviside(-margins, 1)  # NaN stays NaN
    radius = x[:, train].norm(dim=0).max().item()
    # Bounds on the test error: at the smallest margin, and at the margin that gives the least.
    hard_bound, best_bound = margin_bounds(normalised_margins, radius, len(weights))
    facts = {
        "weights": sum(layer.numel() for layer in weights),
        "rho": rho,
        "normalised_margin": normalised_margins.min(),
        "train_error": is_wrong[train].mean(),
        "test_error": is_wrong[test].mean(),
        "hard_bound": hard_bound,
        "best_bound": best_bound,
    }
    with np.errstate(invalid="ignore"):  # a diverged network's losses are NaN
        test_losses = np.logaddexp(0, -2 * margins[test])
    return {"status": status_of(facts), **facts}, test_losses


def status_of(facts: dict[str, float]) -> str:
    """Return "separated", "not separated" or "diverged" for what `measure_binary` found."""
    if np.isnan(facts["rho"]):
        return "diverged"
    return "separated" if facts["normalised_margin"] > 0 else "not separated"


def _endless_batches(
    x: Tensor, targets: Tensor, starts: Sequence[Start], batch_size: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield inputs and targets. Each network shuffles its own rows, whatever shares its stack."""

    def batch_of(rows: np.ndarray) -> tuple[Tensor, Tensor]:
        index = torch.from_numpy(rows).to(x.device)
        return x.T[index].mT, targets.T[index].mT.contiguous()

    all_rows = np.stack([start.train_rows for start in starts])
    row_count = all_rows.shape[1]
    if batch_size == row_count:
        yield from repeat(batch_of(all_rows))  # for ever, as a full batch needs no shuffle
    generators = [np.random.default_rng([*start.seed, _BATCH_STREAM]) for start in starts]
    while True:
        shuffled = np.stack(
            [rng.permutation(rows) for rng, rows in zip(generators, all_rows, strict=True)]
        )
        for first in range(0, row_count - batch_size + 1, batch_size):
            yield batch_of(shuffled[:, first : first + batch_size])
