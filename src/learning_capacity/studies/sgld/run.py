"""The paper's Markov-chain estimate of U(N): SGLD on k folds, with rows added as it runs."""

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
from ...learners.networks.devices import seed_generators
from ...learners.networks.kinds import Network
from ...learners.networks.modules import class_tensors, predict
from ...learners.networks.recipe import epoch_order
from ...store.checkpoints import Checkpoints
from ..analyses import Row, Sgld
from .chains import Chains

COLUMNS = ["nominal_n", "n", "chain", "energy_printed", "energy", "accuracy", "status"]
_CALIBRATION_ROWS = 512
_ROWS_TO_BEAT_CHANCE = 1000


def run_sgld(
    settings: Sgld,
    network: Network,
    data: Dataset,
    seed: int,
    device: torch.device,
    checkpoints: Checkpoints | None = None,
) -> pd.DataFrame:
    """A row per size and chain. A chain that diverges stays so, with blank scores."""
    x, y = class_tensors(data, device, "SGLD")
    count, checkpoints = settings.chains, checkpoints or Checkpoints()
    sizes = sgld_sizes(settings, len(data))
    order = np.random.default_rng(seed).permutation(len(data))
    code = [settings.REVISION, network.revision() or network.fingerprint()]
    key = digest([code, settings.plain(), network.plain(), data.checksum, seed, device.type])
    seed_generators(seed)
    modules = [network.module(x.shape[1:], data.classes) for _ in range(count)]
    chains = Chains([m.to(device) for m in modules], x, settings.step_size, settings.prior_std)
    rows: list[Row] = []
    if saved := checkpoints.latest(key):
        state = np.load(io.BytesIO(saved[1]))
        chains.weights.copy_(torch.from_numpy(state["weights"]))
        rows = json.loads(state["rows"].item())
    for size in sizes[len(rows) // count :]:
        lost = {row["chain"] for row in rows if row["status"] == "diverged"}
        train, test = folds(order[:size], count)
        scores = _sample(chains, x, y, train, test, settings, seed) if len(lost) < count else {}
        for chain in range(count):
            row: Row = {"nominal_n": size, "n": train.shape[1], "chain": chain}
            sound = chain in scores and chain not in lost
            rows.append(row | (scores[chain] if sound else {"status": "diverged"}))
        np.savez(file := io.BytesIO(), weights=chains.weights.cpu().numpy(), rows=json.dumps(rows))
        checkpoints.save(key, len(rows) // count, file.getvalue())
    checkpoints.discard(key)
    return pd.DataFrame(rows, columns=COLUMNS)


def sgld_sizes(settings: Sgld, available: int) -> list[int]:
    """Evenly spaced in log N, and rounded so that the folds are equal."""
    exact = np.geomspace(settings.smallest, settings.largest, settings.size_count)
    rounded = np.unique(np.rint(exact / settings.chains).astype(int)) * settings.chains
    if rounded[0] > available:
        raise InputError(
            f"The smallest SGLD size is {rounded[0]:,}, and the data set has {available:,} rows. "
            "Lower `smallest`."
        )
    return rounded[rounded <= available].tolist()


def folds(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each chain's training and held-out rows. A row keeps its fold as more are appended."""
    dealt = rows.reshape(-1, count)
    return np.stack([np.delete(dealt, fold, axis=1).ravel() for fold in range(count)]), dealt.T


def energies(log_p: Tensor) -> dict[str, float]:
    """Eq. 17's mean(1 - p), and -log mean(p), from the labels' log p by (sample, row)."""
    log_mean = log_p.logsumexp(0) - math.log(len(log_p))
    return {"energy_printed": 1 - log_mean.exp().mean().item(), "energy": -log_mean.mean().item()}


def _sample(
    chains: Chains,
    x: Tensor,
    y: Tensor,
    train: np.ndarray,
    test: np.ndarray,
    settings: Sgld,
    seed: int,
) -> dict[int, Row]:
    """Run one size's epochs, and score the chains that did not diverge."""
    count, n = train.shape
    noise_seed, *seeds = np.random.SeedSequence([seed, n]).generate_state(count + 1).tolist()
    generator = torch.Generator(x.device).manual_seed(noise_seed)
    # Even batches: a short last one would shake the chain just before it is sampled.
    steps = min(math.ceil(n / settings.batch_size), n // 2)
    outputs, losses = [], torch.zeros(count)
    for epoch in range(settings.epochs):
        shuffled = [epoch_order(rows, s, epoch) for rows, s in zip(train, seeds, strict=True)]
        for batch in torch.from_numpy(np.stack(shuffled)).to(x.device).tensor_split(steps, dim=1):
            inputs = x.index_select(0, batch.flatten()).unflatten(0, batch.shape)
            chains.step(inputs, y[batch], n, generator)
        if epoch >= settings.epochs - settings.samples:
            for chain, module in enumerate(chains.modules):
                some = shuffled[chain][:_CALIBRATION_ROWS]
                fitted = chains.calibrate(chain, x[some])
                losses[chain] += torch.nn.functional.cross_entropy(fitted, y[some]).item()
                outputs.append(predict(module, x, test[chain]).log_softmax(1))
    log_p = torch.stack(outputs).unflatten(0, (-1, count))  # sample, chain, row, class
    labels, losses = y.cpu(), losses / settings.samples
    return {
        chain: _score(log_p[:, chain], labels[test[chain].copy()])
        for chain in range(count)
        if losses[chain] < _loss_limit(labels[train[chain]], log_p.shape[3])
        and log_p[:, chain].isfinite().all()
    }


def _loss_limit(labels: Tensor, classes: int) -> float:
    """The training loss past which a chain has failed, though BatchNorm or tanh keep it finite.

    On few rows a sound posterior is still close to its prior, and may do worse than a guess.
    """
    if len(labels) < _ROWS_TO_BEAT_CHANCE:
        return 3 * math.log(classes)
    return 0.99 * torch.special.entr(labels.bincount() / len(labels)).sum().item()


def _score(log_p: Tensor, truth: Tensor) -> Row:
    accuracy = (log_p.logsumexp(0).argmax(1) == truth).double().mean().item()
    of_labels = log_p[:, torch.arange(len(truth)), truth]
    return {**energies(of_labels), "accuracy": accuracy, "status": "ok"}
