"""Norm, direction and margin during training on two circles, for every variant and seed.

A layer's weights are W_k = ρ_k V_k: a norm times a direction. A *variant* is a way to train the
two, and a *run* is one variant from one seed. A row's margin is y f(x), and the *support vector* is
the row with the smallest. `grid` holds the steps that are recorded.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_circles
from torch import Tensor

from ..analyses import AdamRun, DescentRun, Trajectories
from . import network
from .network import Optimiser, build_optimiser
from .variants import Runs, Variant, all_variants

RADIUS_RATIO = 0.8


@dataclass
class History:
    """What a stack of runs went through. The arrays have a row for each step, from 0."""

    # Π ρ_k, and Π ‖W_k‖. They differ only under a penalty.
    rho: np.ndarray
    norm: np.ndarray
    # The smallest margin, and the training row that has it.
    margin: np.ndarray
    support: np.ndarray
    # At the recorded steps only, with the shape (records, runs, weights).
    directions: np.ndarray


def run_trajectories(settings: Trajectories, seed: int, device: torch.device) -> pd.DataFrame:
    """Return a row for each recorded step of each run, for both optimisers and every depth."""
    tables = []
    trainings: dict[str, AdamRun | DescentRun] = {
        "adam": settings.adam,
        "descent": settings.descent,
    }
    for optimiser, training in trainings.items():
        for matrices in settings.matrices:
            table = _run_stack(settings, training, matrices, seed, device)
            table.insert(0, "matrices", matrices)
            table.insert(0, "optimiser", optimiser)
            tables.append(table)
    return pd.concat(tables, ignore_index=True)


def circles(rows: int, seed: int) -> tuple[Tensor, Tensor]:
    """Return noiseless points with a constant third input, and their signs, in random order."""
    points, labels = make_circles(rows, factor=RADIUS_RATIO, random_state=seed)
    x = np.vstack([points.T, np.ones(rows)])
    return torch.tensor(x, dtype=torch.float32), torch.tensor(2 * labels - 1, dtype=torch.float32)


def follow(runs: Runs, optimiser: Optimiser, x: Tensor, y: Tensor, grid: np.ndarray) -> History:
    """Train up to the last step of `grid`, and keep the directions at each step in it."""
    last_step = int(grid[-1])
    recorded_steps = set(grid.tolist())
    run_count = len(runs.v[0])
    rho, norm, margin = x.new_empty((3, last_step + 1, run_count))
    support = torch.empty_like(margin, dtype=torch.int64)
    directions = []
    for step in range(last_step + 1):
        weights = runs.weights()
        outputs, _, gradients = network.backpropagate(weights, x, y)
        rho[step] = runs.rho_product()
        norm[step] = network.norm_product(weights)
        row_margins = outputs[:, 0] * y  # of shape (runs, rows), as there is one output
        margin[step], support[step] = row_margins.min(1)
        if step in recorded_steps:
            directions.append(torch.cat([v.flatten(1) for v in network.directions(weights)], 1))
        if step < last_step:
            runs.advance(gradients, optimiser)
    return History(
        rho=rho.cpu().numpy(),
        norm=norm.cpu().numpy(),
        margin=margin.cpu().numpy(),
        support=support.cpu().numpy(),
        directions=torch.stack(directions).cpu().numpy(),
    )


def separation(margin: np.ndarray) -> tuple[str, float]:
    """Return a run's status, and the step from which its margin stays positive to the end."""
    if not np.isfinite(margin).all():
        return "diverged", np.nan
    if margin[-1] <= 0:
        status = "lost separation" if (margin > 0).any() else "never separated"
        return status, np.nan
    last_unseparated = np.flatnonzero(margin <= 0).max(initial=-1)
    return "separated", float(last_unseparated + 1)


def _run_stack(
    settings: Trajectories,
    training: AdamRun | DescentRun,
    matrices: int,
    seed: int,
    device: torch.device,
) -> pd.DataFrame:
    """Train every variant from every seed, by one optimiser and at one depth."""
    train = slice(settings.train_rows)
    test = slice(settings.train_rows, None)
    x, y = (part.to(device) for part in circles(settings.train_rows + settings.test_rows, seed))
    about_runs = pd.DataFrame(
        {"variant": variant.name, "penalty": variant.penalty, "seed": repeat}
        for variant in all_variants(settings.penalties)
        for repeat in range(settings.seeds)
    )

    sizes = network.layer_sizes(len(x), settings.width, matrices)
    directions = network.random_directions(sizes, [(seed, repeat) for repeat in about_runs["seed"]])
    fixed_norm = settings.fixed_rho ** (1 / matrices)  # of each layer
    norms = np.where(about_runs["variant"] == "fixed_norm", fixed_norm, training.initial_norm)
    runs = Runs(
        variants=list(map(Variant, about_runs["variant"], about_runs["penalty"])),
        rho=[x.new_tensor(norms).view(-1, 1, 1)] * matrices,
        v=[direction.to(device) for direction in directions],
    )

    grid = np.unique(np.linspace(0, training.steps, settings.records + 1).round().astype(int))
    history = follow(runs, build_optimiser(training), x[:, train].contiguous(), y[train], grid)
    statuses, separation_steps = zip(*map(separation, history.margin.T), strict=True)
    test_margins = network.forward(runs.weights(), x[:, test])[:, 0] * y[test]
    is_correct = test_margins > 0
    about_runs["status"] = statuses
    about_runs["separated_at"] = separation_steps
    about_runs["final_test_error"] = 1 - is_correct.double().mean(1).cpu().numpy()
    return _tabulate(about_runs, history, grid, matrices)


def _tabulate(
    about_runs: pd.DataFrame, history: History, grid: np.ndarray, matrices: int
) -> pd.DataFrame:
    """Return a row for each run and each step of the grid.

    One unconstrained run, the first that separates, is `traced`. It also has a row, off the grid,
    for every step at which its support vector changed.
    """
    has_changed = np.diff(history.support, axis=0, prepend=history.support[:1]) != 0
    unconstrained = about_runs[about_runs["variant"] == "unconstrained"]
    traced_run = (unconstrained["status"] == "separated").idxmax()

    def distances_from(variant: str) -> np.ndarray:
        """The root mean square over layers of ‖V_k - V_k*‖, where V* ends that seed's `variant`."""
        final_by_seed = history.directions[-1, about_runs["variant"] == variant]
        differences = history.directions - final_by_seed[about_runs["seed"]]
        return np.linalg.norm(differences, axis=2) / np.sqrt(matrices)

    from_unconstrained = distances_from("unconstrained")
    from_lagrange = distances_from("lagrange")
    tables = []
    for run in about_runs.index:
        steps = grid
        if run == traced_run:
            steps = np.union1d(grid, np.flatnonzero(has_changed[:, run]))
        columns = {
            **about_runs.loc[run],
            "traced": run == traced_run,
            "on_grid": np.isin(steps, grid),
            "step": steps,
            "rho": history.rho[steps, run],
            "margin": history.margin[steps, run],
            "normalised_margin": history.margin[steps, run] / history.norm[steps, run],
            "support_changes": has_changed[:, run].cumsum()[steps],
            "distance": pd.Series(from_unconstrained[:, run], grid),
            "lagrange_distance": pd.Series(from_lagrange[:, run], grid),
        }
        tables.append(pd.DataFrame(columns, index=steps))
    return pd.concat(tables, ignore_index=True)
