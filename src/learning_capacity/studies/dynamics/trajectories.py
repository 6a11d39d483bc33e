"""Norm, direction and margin during training on two circles, for every variant and seed."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_circles
from torch import Tensor

from ..analyses import Trajectories
from . import network
from .network import Optimiser, build_optimiser
from .variants import Runs, all_variants

RADIUS_RATIO = 0.8


@dataclass
class History:
    """(steps + 1, runs) arrays, and the directions (records, runs, weights) at some steps."""

    rho: np.ndarray
    norm: np.ndarray
    margin: np.ndarray
    support: np.ndarray
    directions: np.ndarray


def run_trajectories(settings: Trajectories, seed: int, device: torch.device) -> pd.DataFrame:
    tables = [
        _run_stack(settings, optimiser, matrices, seed, device)
        for optimiser in ("adam", "descent")
        for matrices in settings.matrices
    ]
    return pd.concat(tables, ignore_index=True)


def circles(rows: int, seed: int) -> tuple[Tensor, Tensor]:
    """Noiseless points with a constant third input, and their signs, in random order."""
    points, labels = make_circles(rows, factor=RADIUS_RATIO, random_state=seed)
    x = np.vstack([points.T, np.ones(rows)])
    return torch.tensor(x, dtype=torch.float32), torch.tensor(2 * labels - 1, dtype=torch.float32)


def follow(runs: Runs, optimiser: Optimiser, x: Tensor, y: Tensor, grid: np.ndarray) -> History:
    """Train up to the last step of `grid`, and keep the directions at each step in it."""
    steps, recorded = int(grid[-1]), set(grid.tolist())
    rho, norm, margin = x.new_empty((3, steps + 1, len(runs.v[0])))
    support, snapshots = torch.empty_like(margin, dtype=torch.int64), []
    for step in range(steps + 1):
        weights = runs.weights()
        outputs, _, gradients = network.backpropagate(weights, x, y)
        rho[step], norm[step] = runs.rho_product(), network.norm_product(weights)
        margin[step], support[step] = (outputs[:, 0] * y).min(1)
        if step in recorded:
            snapshots.append(torch.cat([v.flatten(1) for v in network.directions(weights)], 1))
        if step < steps:
            runs.advance(gradients, optimiser)
    kept = (rho, norm, margin, support, torch.stack(snapshots))
    return History(*(array.cpu().numpy() for array in kept))


def separation(margin: np.ndarray) -> tuple[str, float]:
    """A run's status, and the step from which its margin stays positive to the end."""
    if not np.isfinite(margin).all():
        return "diverged", np.nan
    if margin[-1] <= 0:
        return "lost separation" if (margin > 0).any() else "never separated", np.nan
    return "separated", float(np.flatnonzero(margin <= 0).max(initial=-1) + 1)


def _run_stack(
    settings: Trajectories, optimiser: str, matrices: int, seed: int, device: torch.device
) -> pd.DataFrame:
    training, rows = getattr(settings, optimiser), settings.train_rows
    x, y = (part.to(device) for part in circles(rows + settings.test_rows, seed))
    pairs = list(product(all_variants(settings.penalties), range(settings.seeds)))
    index = pd.DataFrame([(*v, s) for v, s in pairs], columns=["variant", "penalty", "seed"])
    sizes = network.layer_sizes(len(x), settings.width, matrices)
    start = network.random_directions(sizes, [(seed, s) for s in index.seed])
    fixed = settings.fixed_rho ** (1 / matrices)
    rho = x.new_tensor(np.where(index.variant == "fixed_norm", fixed, training.initial_norm))
    variants = [variant for variant, _ in pairs]
    runs = Runs(variants, [rho.view(-1, 1, 1)] * matrices, [v.to(device) for v in start])

    grid = np.unique(np.linspace(0, training.steps, settings.records + 1).round().astype(int))
    history = follow(runs, build_optimiser(training), x[:, :rows].contiguous(), y[:rows], grid)
    right = network.forward(runs.weights(), x[:, rows:])[:, 0] * y[rows:] > 0
    index["status"], index["separated_at"] = zip(*map(separation, history.margin.T), strict=True)
    index["final_test_error"] = 1 - right.double().mean(1).cpu().numpy()
    index.insert(0, "matrices", matrices)
    index.insert(0, "optimiser", optimiser)
    return _tabulate(index, history, grid, matrices)


def _tabulate(index: pd.DataFrame, history: History, grid: np.ndarray, depth: int) -> pd.DataFrame:
    """A row for each run and step of the grid.

    One unconstrained run, the first that separates, is `traced`: it also has a row, off the grid,
    for every step at which its support vector changed.
    """
    changed = np.diff(history.support, axis=0, prepend=history.support[:1]) != 0
    plain = index[index.variant == "unconstrained"]
    traced = (plain.status == "separated").idxmax()

    def distance(variant: str) -> np.ndarray:
        """The root mean square over layers of ‖V_k - V_k*‖; V* ends that seed's `variant`."""
        final = history.directions[-1, index.variant == variant][index.seed]
        return np.linalg.norm(history.directions - final, axis=2) / np.sqrt(depth)

    distances = {"distance": distance("unconstrained"), "lagrange_distance": distance("lagrange")}
    tables = []
    for run in index.index:
        steps = np.union1d(grid, np.flatnonzero(changed[:, run])) if run == traced else grid
        columns = {
            "traced": run == traced,
            "on_grid": np.isin(steps, grid),
            "step": steps,
            "rho": history.rho[steps, run],
            "margin": history.margin[steps, run],
            "normalised_margin": history.margin[steps, run] / history.norm[steps, run],
            "support_changes": changed[:, run].cumsum()[steps],
            **{name: pd.Series(d[:, run], grid) for name, d in distances.items()},
        }
        tables.append(pd.DataFrame({**index.loc[run], **columns}, index=steps))
    return pd.concat(tables, ignore_index=True)
