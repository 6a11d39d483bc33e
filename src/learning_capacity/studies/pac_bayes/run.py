"""Trains a network at each size and certifies a Gaussian posterior about it."""

from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...learners.networks.devices import seed_generators
from ...learners.networks.engines import Trainee
from ...learners.networks.kinds import Network
from ...learners.networks.modules import class_tensors
from ...learners.networks.recipe import Recipe
from ...learners.networks.stacked import choose_engine, train_stack
from ..analyses import PacBayes, Row
from . import formulas
from .curvature import kronecker_curvature, spectrum
from .formulas import best_candidate
from .posterior import Posterior

COLUMNS = [
    *("n", "seed", "weights", "status", "epsilon", "epsilon_on_edge", "dimension", "rank"),
    *("kappa", "squared_distance", "kl", "analytic_bound", "analytic_bound_unitless", "bound"),
    *("posterior_train_error", "posterior_test_error"),
]


def run_pac_bayes(
    settings: PacBayes, network: Network, data: Dataset, seed: int, device: torch.device
) -> pd.DataFrame:
    """A row per size and repeat, whose number is the column `seed`. All other rows test it."""
    _check(settings, network, data)
    x, y = class_tensors(data, device, "A PAC-Bayes bound")
    rows = []
    for n, repeat in product(sorted(set(settings.sizes)), range(settings.repeats)):
        train, test = np.split(np.random.default_rng([seed, repeat]).permutation(len(y)), [n])
        model_seed, *seeds = np.random.SeedSequence([seed, repeat, n]).generate_state(4).tolist()
        seed_generators(model_seed)
        module = network.module(x.shape[1:], data.classes).to(device)
        distance = _train(Trainee(module, train, model_seed), x, y, network.recipe)
        weights = sum(p.numel() for p in module.parameters())
        rows.append({"n": n, "seed": repeat, "weights": weights, "squared_distance": distance})
        if np.isfinite(distance):
            rows[-1] |= _certify(settings, module, distance, x, y, train, test, seeds)
        else:
            rows[-1] |= {"status": "diverged", "epsilon_on_edge": False}
    return pd.DataFrame(rows, columns=COLUMNS)


def _check(settings: PacBayes, network: Network, data: Dataset) -> None:
    if network.has_batch_norm:
        raise InputError(
            f"This {network.kind} network has BatchNorm, whose statistics depend on the data "
            "and escape the prior, so no PAC-Bayes bound would hold. Use lenet, or fc with "
            "batch_norm: false."
        )
    if max(settings.sizes) >= len(data):
        raise InputError(
            f"The PAC-Bayes size {max(settings.sizes):,} leaves none of the {len(data):,} rows "
            "for testing. Choose smaller sizes."
        )


def _train(trainee: Trainee, x: Tensor, y: Tensor, recipe: Recipe) -> float:
    """Train in place, and return ‖w - w₀‖²."""
    network, batch = trainee.module, trainee.train[: recipe.batch_size]
    initial = [p.detach().clone() for p in network.parameters()]
    train_stack(choose_engine(network, x[batch], y[batch]), [trainee], x, y, recipe)
    moves = [p.detach() - start for p, start in zip(network.parameters(), initial, strict=True)]
    return sum(move.square().sum().item() for move in moves)


def _certify(
    settings: PacBayes,
    network: nn.Sequential,
    distance: float,
    x: Tensor,
    y: Tensor,
    train: np.ndarray,
    test: np.ndarray,
    seeds: list[int],
) -> Row:
    n, draws, some = len(train), settings.draws, train[: settings.curvature_rows]
    search_seed, train_seed, test_seed = seeds
    blocks = kronecker_curvature(network, x[some], y[some])
    values = spectrum(blocks)
    grid = formulas.epsilon_grid(settings.epsilon_min, settings.epsilon_max).tolist()
    kls = [formulas.kl_from_prior(values, n, epsilon, distance) for epsilon in grid]
    limits = [formulas.complexity(kl, n, j, settings.delta) for j, kl in enumerate(kls, 1)]

    def error(index: int, rows: np.ndarray, count: int, seed: int) -> float:
        return Posterior(network, blocks, n, grid[index]).sampled_error(x, y, rows, count, seed)

    # Candidates share their random numbers, which keeps noise out of the comparison. The winner
    # gets fresh ones, or the choice would bias its error.
    best = best_candidate(limits, lambda j: error(j, train, settings.search_draws, search_seed))
    epsilon, train_error = grid[best], error(best, train, draws, train_seed)
    eq_9 = values, n, epsilon, distance
    return {
        "status": "ok",
        "epsilon": epsilon,
        "epsilon_on_edge": best in (0, len(grid) - 1),
        "dimension": formulas.effective_dimension(values, n, epsilon),
        "rank": np.count_nonzero(values),
        "kappa": formulas.decay_rate(values, n, epsilon),
        "kl": kls[best],
        "analytic_bound": formulas.analytic_bound(*eq_9),
        "analytic_bound_unitless": formulas.analytic_bound(*eq_9, unit=epsilon),
        "bound": formulas.certified_error(
            train_error, draws, settings.sampling_delta, limits[best]
        ),
        "posterior_train_error": train_error,
        "posterior_test_error": error(best, test, draws, test_seed),
    }
