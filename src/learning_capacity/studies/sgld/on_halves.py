"""SGLD's capacity on nested halves of the rows, which is precise enough for a small network.

The paper scores each size on other rows. That adds a noise of the order of √N to C, which hides
a C of ten. Here the chains follow the halving protocol, so all sizes share their held-out rows.

SGLD samples weights by gradient steps with noise. C is the learning capacity at N rows. A *split*
is one chain's training and held-out rows, of which `cell.n` train. A *replicate* is one choice of
held-out rows.
"""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import InputError
from ...learners.networks.devices import seed_generators
from ...learners.networks.engines import Trainee
from ...learners.networks.recipe import epoch_order
from ...protocols.cell import Split
from ...protocols.estimators.chords import measure_halving
from ...protocols.halving import SMALLEST_TRAINING_SET, Halving
from ...stats.interval import Interval
from ..classifier import Classifier, trainable_weights
from .chains import Chains, has_diverged

# They are tried in turn, until no chain diverges.
STEP_SIZES = (0.05, 0.005, 0.0005)
_HALVINGS = 3
_MOST_TEST_ROWS = 5000
_BATCH_SIZE = 64
# Every size takes the same steps. Too few samples then raise C by a share, and do not bend it.
_BURN_IN_STEPS = 300
_SAMPLES = 30
_STEPS_PER_SAMPLE = 40
# The prior's deviation, over the root mean square distance that training moves a weight.
_PRIOR_WIDTH = 2
_WEIGHTS_PER_STACK = 10_000_000


class _Diverged(Exception):
    """A chain has failed at this step size."""


def sgld_capacity(classifier: Classifier, data: Dataset, replicates: int, seed: int) -> Interval:
    """Return the capacity of the chains' mean prediction, at the largest training size."""
    largest = Halving().on_data(data, seed).sizes[0]
    protocol = Halving(
        replicates=replicates,
        min_rows=max(largest >> _HALVINGS, SMALLEST_TRAINING_SET),
        max_blocks=2,
        max_test_rows=_MOST_TEST_ROWS,
    )
    splits = sorted(protocol.on_data(data, seed).splits(), key=lambda split: -split.cell.n)
    for step_size in STEP_SIZES:
        try:
            losses = _held_out_losses(classifier, splits, step_size)
        except _Diverged:
            continue
        cells = [split.cell for split in splits]
        test_rows = [split.test for split in splits]
        return measure_halving(cells, losses, test_rows, groups=data.groups).capacity(largest)
    raise InputError(
        f"SGLD's chains diverged at every step size down to {STEP_SIZES[-1]}. Scale the inputs."
    )


def _held_out_losses(
    classifier: Classifier, splits: Sequence[Split], step_size: float
) -> list[np.ndarray]:
    """Return each split's loss on each held-out row. The splits are in order of falling size."""
    losses = []
    prior_std = None
    for stack in _stacks(classifier, splits):
        initial = []
        for split in stack:
            seed_generators(split.model_seed)
            initial.append(classifier.new_module())
        trained = copy.deepcopy(initial)
        classifier.train(
            [
                Trainee(module, split.train, split.model_seed)
                for module, split in zip(trained, stack, strict=True)
            ]
        )
        if prior_std is None:  # one prior serves all sizes
            # Any narrower, and a step would overshoot the prior's centre at the smallest size.
            narrowest = math.sqrt(step_size / splits[-1].cell.n)
            prior_std = max(_PRIOR_WIDTH * _typical_distance(initial, trained), narrowest)

        chains = Chains(
            initial,
            classifier.x,
            classifier.y,
            step_size=step_size,
            prior_std=prior_std,
            steps=len(splits) * (_BURN_IN_STEPS + _SAMPLES * _STEPS_PER_SAMPLE),
        )
        for module, start in zip(chains.modules, trained, strict=True):
            module.load_state_dict(start.state_dict())  # which spares them a long burn-in
        losses += _sample(chains, stack)
    return losses


def _stacks(classifier: Classifier, splits: Sequence[Split]) -> Iterator[list[Split]]:
    """Yield the splits in groups of one size, whose networks fit into memory together."""
    weights = sum(parameter.numel() for parameter in classifier.new_module().parameters())
    stack_size = max(1, _WEIGHTS_PER_STACK // weights)
    for n in dict.fromkeys(split.cell.n for split in splits):
        same_size = [split for split in splits if split.cell.n == n]
        for first in range(0, len(same_size), stack_size):
            yield same_size[first : first + stack_size]


@torch.no_grad()
def _typical_distance(initial: Sequence[nn.Module], trained: Sequence[nn.Module]) -> float:
    """Return the root mean square of how far training has moved each weight."""
    moves = [
        (after - trainable_weights(before)[name]).flatten()
        for before, module in zip(initial, trained, strict=True)
        for name, after in trainable_weights(module).items()
    ]
    return torch.cat(moves).square().mean().sqrt().item()


def _sample(chains: Chains, splits: Sequence[Split]) -> list[np.ndarray]:
    """Run the chains, and return the loss of each one's mean prediction on its held-out rows."""
    device = chains.x.device
    n = splits[0].cell.n
    generator = torch.Generator(device).manual_seed(splits[0].model_seed)
    batches = _endless_batches(splits)

    def advance(steps: int) -> None:
        for _ in range(steps):
            chains.step(torch.from_numpy(next(batches)).to(device), n, generator)

    advance(_BURN_IN_STEPS)
    samples: list[list[tuple[float, Tensor]]] = [[] for _ in splits]
    for _ in range(_SAMPLES):
        advance(_STEPS_PER_SAMPLE)
        for chain, split in enumerate(splits):
            samples[chain].append(chains.score_sample(chain, split.train, split.test))

    labels = chains.y.cpu()
    losses = []
    for split, chain_samples in zip(splits, samples, strict=True):
        training_losses, predictions = zip(*chain_samples, strict=True)
        log_p = torch.stack(predictions)  # of shape (samples, rows, classes)
        if has_diverged(float(np.mean(training_losses)), log_p, labels[split.train]):
            raise _Diverged
        log_mean = log_p.logsumexp(0) - math.log(_SAMPLES)
        log_p_of_labels = log_mean[np.arange(len(split.test)), labels[split.test]]
        losses.append(-log_p_of_labels.numpy())
    return losses


def _endless_batches(splits: Sequence[Split]) -> Iterator[np.ndarray]:
    """Yield the rows of each chain's next batch, epoch after epoch."""
    batches_per_epoch = math.ceil(splits[0].cell.n / _BATCH_SIZE)
    epoch = 0
    while True:
        shuffled = np.stack([epoch_order(split.train, split.model_seed, epoch) for split in splits])
        yield from np.array_split(shuffled, batches_per_epoch, axis=1)
        epoch += 1
