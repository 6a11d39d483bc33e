"""The cost of training on this machine, from a few small models of the very same kind."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..data.catalogue import Extent
from ..data.dataset import Dataset
from ..data.locations import Unavailable, data_folder
from ..data.prepare import load
from ..learners.build import learner_from_spec
from ..learners.networks.learner import NetworkLearner
from ..protocols import FOLDS, Cell, Split
from ..settings.learners import FullyConnected
from .cost import held_out_rows, network_seconds
from .jobs import Job, plain
from .study import Study, as_argument

_SAMPLE_TREES, _SAMPLE_ROWS, _STAND_IN_ROWS = 10, 4096, 6000
_NETWORK_SAMPLE_SECONDS = 0.6
_DENSE_STAND_IN = Extent(_SAMPLE_ROWS, (784,), 2)


class Stopwatch:
    def __init__(self, study: Study) -> None:
        self.settings, self.jobs = study.settings, study.training.values()
        self.data = cache(self._load)
        self._rates: dict[str, Any] = {}

    def _load(self, dataset: str) -> Dataset | None:
        """The data set if it is at hand; planning downloads nothing."""
        spec = plain(self.settings.datasets[dataset])
        try:
            return load(spec, data_folder(self.settings.data_dir), download=False)[0]
        except Unavailable:
            return None

    def is_absent(self, dataset: str) -> bool:
        return self.data(dataset) is None

    def cells(self, job: Job, cells: Sequence[Cell]) -> float:
        assert job.dataset and job.extent
        learner, data = job.spec["learner"], self.data(job.dataset)
        extent = job.extent._replace(rows=len(data)) if data else job.extent
        n = np.array([cell.n for cell in cells])
        test = np.array([held_out_rows(cell, extent) for cell in cells])
        if "epochs" in learner:
            fixed, per_row, per_test_row = self._network_rates(job, self._most_steps(job))
            return float(np.sum(fixed + per_row * learner["epochs"] * n + per_test_row * test))
        sizes, fitting, scoring = self._estimator_rates(job)
        repeats = learner.get("trees", 1) / min(learner.get("trees", 1), _SAMPLE_TREES)
        return repeats * float(
            np.sum(_extend(sizes, fitting, n) + test * _extend(sizes, scoring, n))
        )

    def analysis(self, job: Job) -> float:
        """The modelled cost, corrected by how fast this network really trains here."""
        if job.spec["learner"] is None:  # the dynamics' own networks are dense too
            dense = plain(FullyConnected(kind="fc", hidden=[100]))
            job = replace(job, dataset=None, spec={"learner": dense}, extent=_DENSE_STAND_IN)
        assert job.extent
        modelled = network_seconds(job.spec["learner"], job.extent, 1)
        return job.seconds * self._network_rates(job, 1)[1] / modelled

    def _most_steps(self, job: Job) -> int:
        """Of the largest job like this one. It decides whether a kernel gets compiled."""
        alike = (
            j
            for j in self.jobs
            if (j.dataset, j.spec["learner"]) == (job.dataset, job.spec["learner"])
        )
        learner = job.spec["learner"]
        return max(j.rows for j in alike) * learner["epochs"] // learner["batch_size"] + 1

    def _sample(self, job: Job) -> Dataset:
        assert job.extent
        return (self.data(job.dataset) if job.dataset else None) or _noise(job.extent)

    def _network_rates(self, job: Job, planned_steps: int) -> tuple[float, float, float]:
        """Seconds per model, per training row and epoch, and per scored row."""
        assert job.extent
        learner = job.spec["learner"]
        layout = {key: learner.get(key) for key in ("kind", "hidden", "batch_norm", "batch_size")}
        key = as_argument([layout, job.dataset, planned_steps])
        if key not in self._rates:
            data, models = self._sample(job), FOLDS if learner["kind"] == "fc" else 1
            if isinstance(data.x, np.ndarray):
                data = Dataset(data.x[:_SAMPLE_ROWS], data.y[:_SAMPLE_ROWS], data.classes)
            batch = min(learner["batch_size"], len(data))
            step = models * network_seconds(learner, job.extent, batch)
            steps = int(np.clip(_NETWORK_SAMPLE_SECONDS / step, 2, 400))
            per_epoch = min(steps, len(data) // batch)
            n, epochs = per_epoch * batch, math.ceil(steps / per_epoch)

            def seconds(epochs: int, n: int, test: int) -> float:
                return self._seconds(
                    learner | {"epochs": epochs}, data, n, test, models, planned_steps
                )

            seconds(1, batch, 2)  # imports and first-call costs
            short = seconds(1, n, 2)
            # A kernel is faster than the model of the cost, and a brief sample is a noisy one.
            epochs = max(epochs, round(_NETWORK_SAMPLE_SECONDS / (models * short)))
            long = seconds(1 + epochs, n, 2)
            per_row = max(long - short, long / (2 + epochs)) / (epochs * n)
            fixed = max(short - per_row * n, 0)
            scored = min(4 * n, len(data))
            scoring = seconds(1, batch, scored) - fixed - per_row * batch
            self._rates[key] = fixed, per_row, max(scoring / scored, per_row / 10)
        return self._rates[key]

    def _estimator_rates(self, job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At three sizes, the seconds per fit and per scored row."""
        learner = dict(job.spec["learner"])
        key = as_argument([learner, job.dataset])
        if key not in self._rates:
            if "trees" in learner:
                learner["trees"] = min(learner["trees"], _SAMPLE_TREES)
            data = self._sample(job)
            top = min(_SAMPLE_ROWS, len(data) * 4 // 5)
            sizes, test = np.array([max(top // 32, min(32, top // 4)), top // 2, top]), top // 2
            self._seconds(learner, data, sizes[0], 2, 1)
            fitting, both = (
                np.array([self._seconds(learner, data, n, rows, 1) for n in sizes])
                for rows in (2, test)
            )
            self._rates[key] = sizes, fitting, np.maximum(both - fitting, 1e-6) / test
        return self._rates[key]

    def _seconds(
        self,
        spec: dict[str, Any],
        data: Dataset,
        n: int,
        test: int,
        models: int,
        planned_steps: int | None = None,
    ) -> float:
        order = np.random.default_rng(0).permutation(len(data))
        splits = [Split(Cell(n, n, 0, 0, 0, i), order[:n], order[-test:], i) for i in range(models)]
        learner = learner_from_spec(spec, data, self.settings.device)
        if isinstance(learner, NetworkLearner):
            learner.planned_steps = planned_steps
        with threadpool_limits(1):
            batches = learner.train(
                data, splits, n_jobs=1, checkpoints=None, advance=lambda _: None
            )
            return sum(outcome.seconds for batch in batches for _, outcome in batch) / models


def _extend(sizes: np.ndarray, seconds: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Between the measured sizes, a straight line; beyond them, their slope times log N."""
    seconds = np.maximum.accumulate(seconds)
    slope = (seconds[-1] - seconds[0]) / (sizes[-1] - sizes[0])
    beyond = np.maximum(n - sizes[-1], 0) * slope * np.log(n) / np.log(sizes[-1])
    return np.interp(n, sizes, seconds) + beyond


def _noise(extent: Extent) -> Dataset:
    rng, rows = np.random.default_rng(0), min(extent.rows, _STAND_IN_ROWS)
    x = rng.standard_normal((rows, *extent.shape), dtype=np.float32)
    signal = x.reshape(rows, -1)[:, 0] + rng.standard_normal(rows)
    return Dataset(x, (signal.argsort().argsort() * extent.classes) // rows, extent.classes)
