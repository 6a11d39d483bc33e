"""Train the forecast's correction: `python -m benchmarks.pilots.train FOLDER`.

FOLDER is that of `benchmarks.trust`. Once that is filled, this takes about 5 minutes on one core,
and writes the package's networks.npz. Network k never sees fold k % 5 of the data sets.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from benchmarks.pilots.cases import HORIZONS, sources
from benchmarks.pilots.kept import FOLDS
from learning_capacity.estimate.forecast.correction import (
    COEFFICIENTS,
    FILE,
    coefficients,
    corrected,
)
from learning_capacity.estimate.forecast.features import OF_THE_RUN

NETWORKS, WIDTH = 4 * FOLDS, 48
STEPS, BATCH, RATE, DECAY = 1000, 256, 8e-3, 0.1
# There are many curves, but of few data sets, which noise keeps the networks from recognising.
NOISE, NOISE_OF_THE_RUN = 0.3, 0.4
TAIL, TAIL_WEIGHT = 0.015, 1.3  # a little under 2.5%, as new data sets surprise more
OF_THE_CHANGE = 0.5  # of the loss, where the true change is known; the rest is of the level
SHRINK = 0.8  # of the bends, which are fitted to the training curves a little too well


def as_tensors(folder):
    """Every case's numbers, and its weight."""
    rows, weights = [], []
    for share, cases in sources(folder).values():
        own = [_numbers(case) for case in cases if case.forecaster.features]
        rows, weights = rows + own, weights + [share / len(own)] * len(own)
    columns = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
    return {name: torch.tensor(column) for name, column in columns.items()}, np.array(weights)


def _numbers(case):
    forecaster, later = case.forecaster, np.resize(case.later, HORIZONS)
    t = np.resize(np.log(case.later_n / case.top), HORIZONS)
    band = forecaster.trend.change(t, from_measured=True)
    return forecaster.features._asdict() | {
        "fold": case.fold,
        "t": t,
        "noise": forecaster.noise[-1:],
        "band": band,
        "level": np.log(later / case.measured),
        "own band": band if np.isnan(case.now) else forecaster.trend.change(t, from_measured=False),
        "change": np.log(later / case.now),
    }


def cost(error, down, up, doubt, inner):
    """The quantile losses of the median, of 20% and 80%, and of the interval's ends.

    `inner` is how far out those two lie, as a share of the ends. Easy curves count for more.
    """

    def of_interval(share, tail):
        return (
            tail * share * (down + up)
            + (-error - share * down).relu()
            + (error - share * up).relu()
        )

    middle = error.abs() + of_interval(inner, 0.2) / 2
    return (
        middle * 3.2 * (0.1 / doubt) ** 0.6
        + TAIL_WEIGHT * of_interval(1, TAIL) * (0.1 / doubt) ** 0.25
    )


def loss(of, batch):
    of, units = of.movedim(-1, 0)[..., None], batch["units"].movedim(-1, 0)[..., None]
    t, noise, doubt = batch["t"], batch["noise"], units[0] * batch["t"] + 0.01
    change, down, up = corrected(of, t, batch["band"].movedim(-2, 0), units, torch)
    down, up = torch.hypot(down, noise), torch.hypot(up, noise)
    inner = 0.42 - 0.11 * (1 - noise**2 / (down * up).detach()) ** 2  # as in `Forecaster.chance`
    of_level = cost(batch["level"] - change, down, up, doubt, inner)
    change, down, up = corrected(of, t, batch["own band"].movedim(-2, 0), units, torch)
    of_change = cost(batch["change"].nan_to_num() - change, down, up, doubt, 0.31)
    return torch.lerp(of_level, of_change, OF_THE_CHANGE * ~batch["change"].isnan()).mean()


def train(cases, weights):
    torch.manual_seed(0)
    rng, count = np.random.default_rng(0), cases["values"].shape[1]
    linear, layers = torch.zeros(NETWORKS, count, COEFFICIENTS, requires_grad=True), []
    for inputs, outputs in pairwise([count, WIDTH, WIDTH, COEFFICIENTS]):
        scale = inputs**-0.5 * (0.02 if outputs == COEFFICIENTS else 1)
        layers += [
            scale * torch.randn(NETWORKS, inputs, outputs),
            torch.zeros(NETWORKS, 1, outputs),
        ]
    groups = [{"params": [linear]}, {"params": [layer.requires_grad_() for layer in layers]}]
    optimiser = torch.optim.AdamW(groups, RATE, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [0.6 * RATE, RATE], STEPS, pct_start=0.1
    )
    # The pilots are too few to teach a network their clues, so those also act linearly.
    of_run = torch.arange(count) >= count - OF_THE_RUN
    noise = torch.where(of_run, NOISE_OF_THE_RUN, NOISE)
    noise[-OF_THE_RUN:][:3] = 0.05  # these say which clues are known
    seen = [weights * (cases["fold"].numpy() != k % FOLDS) for k in range(NETWORKS)]
    draws = np.stack([rng.choice(len(own), (STEPS, BATCH), p=own / own.sum()) for own in seen], 1)
    for chosen in torch.tensor(draws):
        batch = {name: column[chosen] for name, column in cases.items()}
        values = batch["values"] + noise * torch.randn_like(batch["values"])
        optimiser.zero_grad()
        loss(coefficients(values, [linear * of_run[:, None], *layers], torch), batch).backward()
        torch.nn.utils.clip_grad_norm_([linear, *layers], 1)
        optimiser.step()
        schedule.step()
    networks = [layer.detach().numpy() for layer in (linear, *layers)]
    for layer in (networks[0], *networks[-2:]):
        layer[..., :4] *= SHRINK
    return networks


if __name__ == "__main__":
    torch.set_num_threads(1)
    networks = train(*as_tensors(Path(sys.argv[1])))
    np.savez_compressed(FILE, *(layer.astype(np.float16) for layer in networks))
