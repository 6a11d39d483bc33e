"""Train the forecast's correction: `python -m benchmarks.pilots.train FOLDER`.

FOLDER is that of `benchmarks.trust`. Once that is filled, this takes about 5 minutes on one core,
and writes the package's networks.npz. Network k never sees fold k % 5 of the datasets.
"""

import sys
import warnings
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from benchmarks.pilots.cases import HORIZONS, Case, sources
from benchmarks.published_curves import FOLDS
from learning_capacity.estimate.forecast.correction import Change, Coefficients, Scales, corrected
from learning_capacity.estimate.forecast.networks import FILE, Networks
from learning_capacity.estimate.forecast.run_features import PREFIX

# Each source's share of the training.
SHARES = {
    "pilots": 0.25,
    "hard problems": 0.08,
    "LCDB's errors": 0.32,
    "LCDB's losses": 0.13,
    "fine-tuning": 0.06,
    "medical": 0.02,
    "peaks": 0.05,
    "laws": 0.07,
    "dense curves": 0.02,
}
NETWORKS = 4 * FOLDS
WIDTH = 48
STEPS = 1000
BATCH = 256
LEARNING_RATE = 8e-3
WEIGHT_DECAY = 0.1
# There are many curves, but of few datasets. Noise on the features keeps the networks from
# recognising those. A run's features get more, and the flags that say which are known get little.
NOISE = 0.3
NOISE_OF_A_RUN = 0.4
NOISE_OF_A_FLAG = 0.05
# The interval aims at tails a little under 2.5%, as new datasets surprise more.
TAIL = 0.015
TAIL_WEIGHT = 1.3
# Where the true change is known, this share of the loss is for it, and the rest for the level.
SHARE_OF_THE_CHANGE = 0.5
# These coefficients fit the training curves a little too well, and are shrunk afterwards.
SHRUNK = ("quick_bend", "middling_bend", "slow_bend", "stretch")
SHRINKAGE = 0.8

Batch = dict[str, torch.Tensor]


def as_numbers(case: Case) -> dict:
    """Return what training needs of a case. Changes and targets are in log U."""
    forecaster = case.forecaster
    later = np.resize(case.later, HORIZONS)
    t = np.resize(np.log(case.later_n / case.top), HORIZONS)
    return {
        "fold": case.fold,
        "features": list(forecaster.features.values.values()),
        "scales": forecaster.features.scales,
        "t": t,
        "noise": forecaster.noise[-1:],
        "trend from measured": forecaster.trend.change(t, from_measured=True),
        "target from measured": np.log(later / case.measured),
        "trend from truth": forecaster.trend.change(t, from_measured=False),
        "target from truth": np.log(later / case.true_at_top),
    }


def training_set(folder: Path) -> tuple[list[str], Batch, np.ndarray]:
    """Return the features' names, all cases as one batch, and each case's source."""
    rows = []
    source_of_row = []
    for source, cases in sources(folder).items():
        for case in cases:
            if case.forecaster.features:
                names = list(case.forecaster.features.values)
                rows.append(as_numbers(case))
                source_of_row.append(source)
    batch = {key: torch.tensor(np.array([row[key] for row in rows], np.float32)) for key in rows[0]}
    return names, batch, np.array(source_of_row)


def quantile_loss(forecast: Change, target, typical_error, inner_share):
    """Return the quantile losses of the median, of 20% and 80%, and of the interval's ends.

    `inner_share` is how far out 20% and 80% lie, as a share of the ends. Easy curves, which have a
    small `typical_error`, count for more.
    """
    error = target - forecast.value

    def of_interval(share, tail):
        width = share * (forecast.below + forecast.above)
        miss = (-error - share * forecast.below).relu() + (error - share * forecast.above).relu()
        return tail * width + miss

    ease = 0.1 / typical_error
    of_middle = error.abs() + of_interval(inner_share, 0.2) / 2
    return 3.2 * ease**0.6 * of_middle + TAIL_WEIGHT * ease**0.25 * of_interval(1, TAIL)


def loss(outputs: torch.Tensor, batch: Batch) -> torch.Tensor:
    coefficients = Coefficients(*outputs.movedim(-1, 0)[..., None])
    scales = Scales(*batch["scales"].movedim(-1, 0)[..., None])
    t = batch["t"]
    noise = batch["noise"]
    typical_error = scales.uncertainty * t + 0.01

    def forecast_by(trend: torch.Tensor) -> Change:
        value, low, high = trend.movedim(-2, 0)
        return corrected(Change(value, value - low, high - value), t, coefficients, scales, torch)

    value, below, above = forecast_by(batch["trend from measured"])
    level = Change(value, torch.hypot(below, noise), torch.hypot(above, noise))
    # The tails are lighter where noise makes up more of the interval, as in `Forecaster.chance`.
    share_of_shape = 1 - noise**2 / (level.below * level.above).detach()
    inner_share = 0.42 - 0.11 * share_of_shape**2
    of_level = quantile_loss(level, batch["target from measured"], typical_error, inner_share)

    true_change = batch["target from truth"]
    change = forecast_by(batch["trend from truth"])
    of_change = quantile_loss(change, true_change.nan_to_num(), typical_error, inner_share=0.31)
    return torch.lerp(of_level, of_change, SHARE_OF_THE_CHANGE * ~true_change.isnan()).mean()


def untrained(names: list[str]) -> Networks:
    """Return networks whose outputs are near 0, so that training starts from the trend."""
    outputs = len(Coefficients._fields)
    weights = []
    biases = []
    for fan_in, fan_out in pairwise([len(names), WIDTH, WIDTH, outputs]):
        weights.append(torch.randn(NETWORKS, fan_in, fan_out) / fan_in**0.5)
        biases.append(torch.zeros(NETWORKS, 1, fan_out))
    weights[-1] *= 0.02
    return Networks(names, torch.zeros(NETWORKS, len(names), outputs), weights, biases)


def batches(folds: np.ndarray, source_of_row: np.ndarray) -> torch.Tensor:
    """Draw the indices of the cases, by step and network."""
    weights = np.zeros(len(folds))
    for source, share in SHARES.items():
        weights[source_of_row == source] = share / np.sum(source_of_row == source)
    rng = np.random.default_rng(0)
    draws = []
    for network in range(NETWORKS):
        allowed = weights * (folds != network % FOLDS)
        draws.append(rng.choice(len(folds), (STEPS, BATCH), p=allowed / allowed.sum()))
    return torch.tensor(np.stack(draws, axis=1))


def train(names: list[str], cases: Batch, source_of_row: np.ndarray) -> Networks:
    torch.manual_seed(0)
    networks = untrained(names)
    layers = [*networks.weights, *networks.biases]
    parameters = [array.requires_grad_() for array in (networks.linear, *layers)]
    groups = [{"params": [networks.linear]}, {"params": layers}]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    rates = [0.6 * LEARNING_RATE, LEARNING_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, STEPS, pct_start=0.1)

    # The pilots are too few to teach a network a run's features, so those also act linearly.
    is_of_run = torch.tensor([name.startswith(PREFIX) for name in names])
    is_flag = torch.tensor([name.startswith(PREFIX + "has ") for name in names])
    noise = torch.where(is_of_run, NOISE_OF_A_RUN, NOISE).masked_fill(is_flag, NOISE_OF_A_FLAG)

    for chosen in batches(cases["fold"].numpy(), source_of_row):
        batch = {key: column[chosen] for key, column in cases.items()}
        features = batch["features"] + noise * torch.randn_like(batch["features"])
        masked = replace(networks, linear=networks.linear * is_of_run[:, None])
        optimiser.zero_grad()
        loss(masked.outputs(features, torch), batch).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()
        schedule.step()

    for array in parameters:
        array.requires_grad_(False)
    shrunk = [Coefficients._fields.index(name) for name in SHRUNK]
    for array in (networks.linear, networks.weights[-1], networks.biases[-1]):
        array[..., shrunk] *= SHRINKAGE
    return networks


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    train(*training_set(Path(sys.argv[1]))).save(FILE)
