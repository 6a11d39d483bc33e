"""The paper's Markov-chain estimate of U(N): SGLD on k folds, with rows added as it runs.

U is the held-out loss, which the table calls `energy`. Each chain holds out one fold. `nominal_n`
is N, the rows of all folds, and `n` those that a chain trains on.
"""

import io
import json
import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...errors import InputError
from ...files import digest
from ...learners.kind import LearnerKind
from ...learners.networks.devices import seed_generators
from ...learners.networks.recipe import epoch_order
from ...store.checkpoints import Checkpoints
from ..analyses import Row, Sgld, network_revision
from ..classifier import classifier_of
from .chains import Chains, has_diverged

COLUMNS = ["nominal_n", "n", "chain", "energy_printed", "energy", "accuracy", "status"]


def run_sgld(
    settings: Sgld,
    network: LearnerKind,
    data: Dataset,
    seed: int,
    device: torch.device,
    checkpoints: Checkpoints | None = None,
) -> pd.DataFrame:
    """Return a row for each size and chain. A chain that diverges stays so, with blank scores."""
    classifier = classifier_of(network, data, device, purpose="SGLD")
    sizes = sgld_sizes(settings, len(data))
    row_order = np.random.default_rng(seed).permutation(len(data))
    checkpoints = checkpoints or Checkpoints()
    code = [settings.REVISION, network_revision(network, data)]
    key = digest([code, settings.plain(), network.plain(), data.checksum, seed, device.type])

    seed_generators(seed)
    modules = [classifier.new_module() for _ in range(settings.chains)]
    chains = Chains(
        modules,
        classifier.x,
        classifier.y,
        step_size=settings.step_size,
        prior_std=settings.prior_std,
        steps=settings.chains * sum(sizes) * settings.epochs // settings.batch_size,
    )
    rows = _restore(chains, checkpoints, key)
    finished_sizes = len(rows) // settings.chains
    for size in sizes[finished_sizes:]:
        diverged = {row["chain"] for row in rows if row["status"] == "diverged"}
        train, test = folds(row_order[:size], settings.chains)
        scores = {}
        if len(diverged) < settings.chains:
            scores = _sample_one_size(chains, train, test, settings, seed)
        for chain in range(settings.chains):
            row: Row = {"nominal_n": size, "n": train.shape[1], "chain": chain}
            if chain in scores and chain not in diverged:
                rows.append(row | scores[chain])
            else:
                rows.append(row | {"status": "diverged"})
        _save(chains, rows, checkpoints, key)
    checkpoints.discard(key)
    return pd.DataFrame(rows, columns=COLUMNS)


def sgld_sizes(settings: Sgld, available_rows: int) -> list[int]:
    """Return sizes that are evenly spaced in log N, and rounded so that the folds are equal."""
    exact = np.geomspace(settings.smallest, settings.largest, settings.size_count)
    rounded = np.rint(exact / settings.chains).astype(int) * settings.chains
    # A size that only the rounding takes past the data is rounded down instead.
    fits = np.minimum(np.rint(exact), rounded) <= available_rows
    if not fits.any():
        raise InputError(
            f"The smallest SGLD size is {rounded[0]:,}, and the dataset has {available_rows:,} "
            "rows. Lower `smallest`."
        )
    most_rows = available_rows - available_rows % settings.chains
    return np.unique(np.minimum(rounded[fits], most_rows)).tolist()


def folds(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each chain's training and held-out rows. A row keeps its fold as more are appended."""
    dealt = rows.reshape(-1, count)
    train = np.stack([np.delete(dealt, fold, axis=1).ravel() for fold in range(count)])
    return train, dealt.T


def energies(log_p: Tensor) -> dict[str, float]:
    """Return two held-out losses, from the log-probabilities of the labels by (sample, row).

    Let p be a label's probability, averaged over the samples. `energy` is the mean of -log p over
    the rows. `energy_printed` is the mean of 1 - p, which the paper's Eq. 17 prints in its place.
    """
    log_mean = log_p.logsumexp(0) - math.log(len(log_p))
    return {"energy_printed": 1 - log_mean.exp().mean().item(), "energy": -log_mean.mean().item()}


def _restore(chains: Chains, checkpoints: Checkpoints, key: str) -> list[Row]:
    """Set the chains to their checkpoint, if they have one, and return the rows up to it."""
    checkpoint = checkpoints.latest(key)
    if checkpoint is None:
        return []
    _, content = checkpoint
    state = np.load(io.BytesIO(content))
    chains.weights.copy_(torch.from_numpy(state["weights"]))
    return json.loads(state["rows"].item())


def _save(chains: Chains, rows: list[Row], checkpoints: Checkpoints, key: str) -> None:
    """Save the chains' weights and the table so far, numbered by the sizes that are finished."""
    buffer = io.BytesIO()
    np.savez(buffer, weights=chains.weights.cpu().numpy(), rows=json.dumps(rows))
    checkpoints.save(key, len(rows) // len(chains.modules), buffer.getvalue())


def _sample_one_size(
    chains: Chains,
    train: np.ndarray,
    test: np.ndarray,
    settings: Sgld,
    seed: int,
) -> dict[int, Row]:
    """Run one size's epochs, and return the scores of the chains that did not diverge.

    `train` and `test` have a row of indices for each chain.
    """
    device = chains.x.device
    count, n = train.shape
    noise_seed, *order_seeds = np.random.SeedSequence([seed, n]).generate_state(count + 1).tolist()
    generator = torch.Generator(device).manual_seed(noise_seed)
    # The batches are of equal size, as a short last one would shake the chain just before it is
    # sampled. Each has at least two rows, which BatchNorm needs.
    steps_per_epoch = min(math.ceil(n / settings.batch_size), n // 2)

    samples: list[list[tuple[float, Tensor]]] = [[] for _ in range(count)]
    for epoch in range(settings.epochs):
        shuffled = np.stack([epoch_order(train[c], order_seeds[c], epoch) for c in range(count)])
        for batches in torch.from_numpy(shuffled).to(device).tensor_split(steps_per_epoch, dim=1):
            chains.step(batches, n, generator)
        if epoch >= settings.epochs - settings.samples:
            for chain in range(count):
                samples[chain].append(chains.score_sample(chain, shuffled[chain], test[chain]))

    labels = chains.y.cpu()
    scores = {}
    for chain in range(count):
        training_losses, predictions = zip(*samples[chain], strict=True)
        log_p = torch.stack(predictions)
        if not has_diverged(float(np.mean(training_losses)), log_p, labels[train[chain]]):
            scores[chain] = _score(log_p, labels[test[chain].copy()])
    return scores


def _score(log_p: Tensor, labels: Tensor) -> Row:
    """Score a chain's predictions, which have the shape (samples, rows, classes)."""
    accuracy = (log_p.logsumexp(0).argmax(1) == labels).double().mean().item()
    log_p_of_labels = log_p[:, torch.arange(len(labels)), labels]
    return {**energies(log_p_of_labels), "accuracy": accuracy, "status": "ok"}
