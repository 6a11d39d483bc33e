"""Trains a network at each size and certifies a Gaussian posterior about it."""

from dataclasses import fields
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...learners.networks.architectures import build_network
from ...learners.networks.class_tensors import class_tensors
from ...learners.networks.devices import resolve_device, seed_generators, training_context
from ...learners.networks.engines import Trainee
from ...learners.networks.recipe import Recipe
from ...learners.networks.stacked import choose_engine, train_stack
from . import formulas
from .curvature import kronecker_curvature, spectrum
from .posterior import Posterior
from .search import best_candidate

COLUMNS = [
    *("n", "seed", "weights", "status", "epsilon", "epsilon_on_edge", "dimension", "rank"),
    *("kappa", "squared_distance", "kl", "analytic_bound", "analytic_bound_unitless", "bound"),
    *("posterior_train_error", "posterior_test_error"),
]


def run_pac_bayes(
    settings: dict[str, Any], learner: dict[str, Any], data: Dataset, *, seed: int, device: str
) -> pd.DataFrame:
    """A row per size and repeat, whose number is the column `seed`.

    `settings` holds every field of `PacBayesSettings`. Rows that do not train are the test rows.
    """
    _check(settings, learner, data)
    where = resolve_device(device)
    x, y = class_tensors(data, where, "A PAC-Bayes bound")
    recipe = Recipe(**{f.name: learner[f.name] for f in fields(Recipe) if f.name in learner})
    rows = []
    with training_context(where, None):
        for n, repeat in product(sorted(set(settings["sizes"])), range(settings["repeats"])):
            train, test = np.split(np.random.default_rng([seed, repeat]).permutation(len(y)), [n])
            model_seed, *seeds = (
                np.random.SeedSequence([seed, repeat, n]).generate_state(4).tolist()
            )
            seed_generators(model_seed)
            network = build_network(learner, x.shape[1:], data.classes).to(where)
            distance = _train(Trainee(network, train, model_seed), x, y, recipe)
            weights = sum(p.numel() for p in network.parameters())
            rows.append({"n": n, "seed": repeat, "weights": weights, "squared_distance": distance})
            if np.isfinite(distance):
                rows[-1] |= _certify(settings, network, distance, x, y, train, test, seeds)
            else:
                rows[-1] |= {"status": "diverged", "epsilon_on_edge": False}
    return pd.DataFrame(rows, columns=COLUMNS)


def _check(settings: dict[str, Any], learner: dict[str, Any], data: Dataset) -> None:
    if learner["kind"] not in ("fc", "lenet") or (
        learner["kind"] == "fc" and learner["batch_norm"]
    ):
        raise InputError(
            f"This {learner['kind']} network has BatchNorm, whose statistics depend on the data "
            "and escape the prior, so no PAC-Bayes bound would hold. Use lenet, or fc with "
            "batch_norm: false."
        )
    if max(settings["sizes"]) >= len(data):
        raise InputError(
            f"The PAC-Bayes size {max(settings['sizes']):,} leaves none of the {len(data):,} rows "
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
    settings: dict[str, Any],
    network: nn.Sequential,
    distance: float,
    x: Tensor,
    y: Tensor,
    train: np.ndarray,
    test: np.ndarray,
    seeds: list[int],
) -> dict[str, Any]:
    n, draws, some = len(train), settings["draws"], train[: settings["curvature_rows"]]
    search_seed, train_seed, test_seed = seeds
    blocks = kronecker_curvature(network, x[some], y[some])
    values = spectrum(blocks)
    grid = formulas.epsilon_grid(settings["epsilon_min"], settings["epsilon_max"]).tolist()
    kls = [formulas.kl_from_prior(values, n, epsilon, distance) for epsilon in grid]
    limits = [formulas.complexity(kl, n, j, settings["delta"]) for j, kl in enumerate(kls, 1)]

    def error(index: int, rows: np.ndarray, count: int, seed: int) -> float:
        return Posterior(network, blocks, n, grid[index]).sampled_error(x, y, rows, count, seed)

    # Candidates share their random numbers, which keeps noise out of the comparison. The winner
    # gets fresh ones, or the choice would bias its error.
    best = best_candidate(limits, lambda j: error(j, train, settings["search_draws"], search_seed))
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
            train_error, draws, settings["sampling_delta"], limits[best]
        ),
        "posterior_train_error": train_error,
        "posterior_test_error": error(best, test, draws, test_seed),
    }
