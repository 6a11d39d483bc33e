"""Training stacks of unconstrained networks on images, and measuring the binary ones."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...errors import InputError
from ..analyses import Row, Training
from . import network
from .bound import margin_bounds
from .network import Layers, Loss, build_optimiser

_SPLIT_STREAM, _BATCH_STREAM = 1, 2


def image_inputs(data: Dataset, pool: int, device: torch.device) -> Tensor:
    """(features, rows): the pooled pixels and a constant, which stands in for the biases."""
    if not isinstance(data.x, np.ndarray) or data.x.ndim != 4 or data.classes < 2:
        raise InputError("The dynamics need images with classes. Name a data set such as digits.")
    if pool > min(data.x.shape[2:]):
        raise InputError(f"pool is {pool}, but the images are {data.x.shape[2:]}. Lower it.")
    pixels = torch.nn.functional.avg_pool2d(torch.tensor(data.x, dtype=torch.float32), pool)
    return torch.cat([pixels.flatten(1), torch.ones(len(data), 1)], 1).to(device).T


def parity_signs(data: Dataset, device: torch.device) -> Tensor:
    """-1 for an even class code and 1 for an odd one, as the exponential loss is binary."""
    return torch.tensor(2 * (data.y % 2) - 1, dtype=torch.float32, device=device)


def hold_out(rows: int, train_rows: int, *seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and test rows. A small data set still keeps a fifth for testing."""
    train_rows = min(train_rows, rows * 4 // 5)
    order = np.random.default_rng([_SPLIT_STREAM, *seed]).permutation(rows)
    return order[:train_rows], order[train_rows:]


def train_networks(
    sizes: list[int],
    norms: Sequence[float],
    seeds: Sequence[Sequence[int]],
    rows: Sequence[np.ndarray],
    x: Tensor,
    targets: Tensor,
    training: Training,
    loss: Loss = network.exponential_loss,
) -> Iterator[Layers]:
    """Network i, trained on `rows[i]` from matrices of norm `norms[i]`, as a stack of one.

    `targets` is (outputs, rows). All networks have the same number of rows.
    """
    size = min(len(rows[0]), training.batch_size or len(rows[0]))
    count = network.networks_per_stack(sizes, size)
    for first in range(0, len(seeds), count):
        chosen = slice(first, first + count)
        scale = x.new_tensor(norms[chosen]).view(-1, 1, 1)
        weights = [scale * v.to(x.device) for v in network.random_directions(sizes, seeds[chosen])]
        optimiser = build_optimiser(training)
        batches = _batches(x, targets, rows[chosen], seeds[chosen], size)
        for _ in range(training.steps):
            *_, gradients = network.backpropagate(weights, *next(batches), loss)
            for layer, step in zip(weights, optimiser.step(gradients), strict=True):
                layer += step
        for i in range(len(scale)):
            yield [layer[i : i + 1] for layer in weights]


def measure_binary(
    weights: Layers, x: Tensor, signs: Tensor, train: np.ndarray, test: np.ndarray
) -> tuple[Row, np.ndarray]:
    """One network's norm, margin, errors and bounds, and its log-loss on each test row.

    The exponential loss is least where f is half the log-odds, so p(y | x) = σ(2 y f).
    """
    margins = (network.forward(weights, x)[0, 0] * signs).double().cpu().numpy()
    rho = network.norm_product(weights).item()
    if not (np.isfinite(margins).all() and np.isfinite(rho)):
        margins, rho = np.full_like(margins, np.nan), np.nan
    radius = x[:, train].norm(dim=0).max().item()
    normalised, wrong = margins[train] / rho, np.heaviside(-margins, 1)
    hard_bound, best_bound = margin_bounds(normalised, radius, len(weights))
    facts = {
        "weights": sum(layer.numel() for layer in weights),
        "rho": rho,
        "normalised_margin": normalised.min(),
        "train_error": wrong[train].mean(),
        "test_error": wrong[test].mean(),
        "hard_bound": hard_bound,
        "best_bound": best_bound,
    }
    with np.errstate(invalid="ignore"):  # a diverged network's losses are NaN
        return {"status": status_of(facts), **facts}, np.logaddexp(0, -2 * margins[test])


def status_of(facts: dict[str, float]) -> str:
    if np.isnan(facts["rho"]):
        return "diverged"
    return "separated" if facts["normalised_margin"] > 0 else "not separated"


def _batches(
    x: Tensor,
    targets: Tensor,
    rows: Sequence[np.ndarray],
    seeds: Sequence[Sequence[int]],
    size: int,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless batches; each network shuffles its own rows, whatever shares its stack."""

    def take(chosen: np.ndarray) -> tuple[Tensor, Tensor]:
        index = torch.from_numpy(chosen).to(x.device)
        return x.T[index].mT, targets.T[index].mT.contiguous()

    if size == len(rows[0]):
        whole = take(np.stack(rows))
        while True:
            yield whole
    generators = [np.random.default_rng([*seed, _BATCH_STREAM]) for seed in seeds]
    while True:
        order = np.stack([rng.permutation(own) for rng, own in zip(generators, rows, strict=True)])
        for start in range(0, order.shape[1] - size + 1, size):
            yield take(order[:, start : start + size])
