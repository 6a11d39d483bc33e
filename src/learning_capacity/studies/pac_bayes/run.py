"""Train a network at each size, and certify a Gaussian posterior about it."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...learners.kind import LearnerKind
from ...learners.networks.devices import seed_generators
from ...learners.networks.engines import Trainee
from ...learners.networks.recipe import Design
from ..analyses import PacBayes, Row
from ..classifier import Classifier, classifier_of, describe_layer, trainable_weights
from . import formulas
from .curvature import curvature_of
from .posterior import NetworkPerRow, Posterior, WholeNetworks

COLUMNS = [
    "n",
    "seed",
    "weights",
    "status",
    "epsilon",
    "epsilon_on_edge",
    "dimension",
    "rank",
    "kappa",
    "squared_distance",
    "kl",
    "analytic_bound",
    "analytic_bound_unitless",
    "bound",
    "posterior_train_error",
    "posterior_test_error",
]


class _Seeds(NamedTuple):
    """The seeds of one network, and of its posterior's draws for each purpose."""

    model: int
    search: int
    train_error: int
    test_error: int


def run_pac_bayes(
    settings: PacBayes,
    network: LearnerKind | Design,
    data: Dataset,
    seed: int,
    device: torch.device,
) -> pd.DataFrame:
    """Return a row for each size and repeat, whose number is the column `seed`."""
    if max(settings.sizes) >= len(data):
        raise InputError(
            f"The PAC-Bayes size {max(settings.sizes):,} leaves none of the {len(data):,} rows "
            "for testing. Choose smaller sizes."
        )
    classifier = classifier_of(network, data, device, purpose="A PAC-Bayes bound")
    _refuse_learned_buffers(classifier)
    rows = []
    for n, repeat in product(sorted(set(settings.sizes)), range(settings.repeats)):
        # A repeat has one order at every size, so its training sets are nested.
        order = np.random.default_rng([seed, repeat]).permutation(len(data))
        train, test = np.split(order, [n])
        seeds = _Seeds(*np.random.SeedSequence([seed, repeat, n]).generate_state(4).tolist())
        row = _train_and_certify(settings, classifier, train, test, seeds)
        rows.append({"n": n, "seed": repeat, **row})
    return pd.DataFrame(rows, columns=COLUMNS)


@torch.no_grad()
def _refuse_learned_buffers(classifier: Classifier) -> None:
    """Refuse a layer that learns from the data in anything but its weights, as BatchNorm does."""
    module = classifier.new_module().train()
    before = {name: buffer.clone() for name, buffer in module.named_buffers()}
    module(classifier.x[: max(classifier.recipe.batch_size, 2)])
    names = [
        name.rpartition(".")[0]
        for name, buffer in module.named_buffers()
        if not torch.equal(buffer, before[name])
    ]
    # A BatchNorm without running statistics takes them from the test batch, which is no better.
    names += [name for name, layer in module.named_modules() if "BatchNorm" in type(layer).__name__]
    if names:
        raise InputError(
            f"The layer {describe_layer(module, names[0])} takes statistics from the data. A "
            "prior on the weights does not cover those, so no PAC-Bayes bound would hold. Use "
            "LayerNorm or GroupNorm in its place, or for a learner of the kind fc, set "
            "batch_norm: false."
        )


def _train_and_certify(
    settings: PacBayes, classifier: Classifier, train: np.ndarray, test: np.ndarray, seeds: _Seeds
) -> Row:
    """Train one network, and return its row of the table, with a PAC-Bayes bound on its error."""
    seed_generators(seeds.model)
    module = classifier.new_module()
    initial = {
        name: weights.detach().clone() for name, weights in trainable_weights(module).items()
    }
    classifier.train([Trainee(module, train, seeds.model)])
    squared_distance = sum(
        (weights.detach() - initial[name]).square().sum().item()
        for name, weights in trainable_weights(module).items()
    )
    row: Row = {
        "weights": sum(weights.numel() for weights in initial.values()),
        "squared_distance": squared_distance,
    }
    if not np.isfinite(squared_distance):
        return row | {"status": "diverged", "epsilon_on_edge": False}
    certificate = _certify(
        settings,
        classifier,
        module,
        squared_distance=squared_distance,
        train=train,
        test=test,
        seeds=seeds,
    )
    return row | certificate


def _certify(
    settings: PacBayes,
    classifier: Classifier,
    module: nn.Module,
    *,
    squared_distance: float,
    train: np.ndarray,
    test: np.ndarray,
    seeds: _Seeds,
) -> Row:
    """Search the prior's precision ε for the least bound, and return what follows from it.

    The posterior is a Gaussian about the trained weights, which have moved by the root of
    `squared_distance`. Only `bound` is a guarantee on its error. The analytic bounds are the
    paper's Eq. 9, and `dimension` counts the directions in which the data outweigh the prior.
    """
    x = classifier.x
    y = classifier.y
    n = len(train)
    curvature_rows = train[: settings.curvature_rows]
    curvature = curvature_of(module, x[curvature_rows], y[curvature_rows])
    eigenvalues = curvature.spectrum()

    grid = formulas.epsilon_grid(settings.epsilon_min, settings.epsilon_max).tolist()
    kls = [formulas.kl_from_prior(eigenvalues, n, epsilon, squared_distance) for epsilon in grid]
    # For each ε, how far the theorem lets the true error lie from the training error.
    limits = [formulas.complexity(kl, n, index + 1, settings.delta) for index, kl in enumerate(kls)]
    kind = NetworkPerRow if NetworkPerRow.suits(module, curvature, x[:2]) else WholeNetworks

    def posterior_at(index: int) -> Posterior:
        return kind(module, curvature, n, grid[index])

    # Candidates share their random numbers, which keeps noise out of the comparison. The winner
    # gets fresh ones, or the choice would bias its error.
    def search_error(index: int) -> float:
        return posterior_at(index).sampled_error(x, y, train, settings.search_draws, seeds.search)

    best = formulas.best_candidate(limits, search_error)
    epsilon = grid[best]
    posterior = posterior_at(best)
    train_error = posterior.sampled_error(x, y, train, settings.draws, seeds.train_error)
    networks = posterior.networks_in(settings.draws)
    return {
        "status": "ok",
        "epsilon": epsilon,
        "epsilon_on_edge": best in (0, len(grid) - 1),
        "dimension": formulas.effective_dimension(eigenvalues, n, epsilon),
        "rank": np.count_nonzero(eigenvalues),
        "kappa": formulas.decay_rate(eigenvalues, n, epsilon),
        "kl": kls[best],
        "analytic_bound": formulas.analytic_bound(eigenvalues, n, epsilon, squared_distance),
        "analytic_bound_unitless": formulas.analytic_bound(
            eigenvalues, n, epsilon, squared_distance, unit=epsilon
        ),
        "bound": formulas.certified_error(
            train_error, networks, settings.sampling_delta, limits[best]
        ),
        "posterior_train_error": train_error,
        "posterior_test_error": posterior.sampled_error(
            x, y, test, settings.draws, seeds.test_error
        ),
    }
