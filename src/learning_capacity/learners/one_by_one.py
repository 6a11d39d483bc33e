"""The base of learners that train each cell on one core, and spread the cells over the cores.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import pickle
import random
import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import joblib
import numpy as np
import pyarrow as pa
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from ..data.containers import take
from ..data.dataset import Dataset
from ..origin import origin_here
from ..outcome import Outcome
from ..protocols.cell import Split
from . import workers
from .base import Batches, Learner, ModelError, Work, recorded_warnings

WORKER_START_SECONDS = 3  # a smaller saving is lost while the workers import their libraries
_TIMED_CELLS = 3
_SECONDS_TO_SEND_A_JOB = 0.003
_MANY_ROWS = 50_000
# A cell seeds the global generators and sets the warning filters, so threads must take turns.
_ONE_CELL_AT_A_TIME = threading.RLock()


@dataclass
class Job:
    """All that a worker needs to train one cell. `train` and `test` hold only that cell's rows."""

    split: Split
    train: Dataset
    test: Dataset
    one_thread: bool  # other cells are trained beside it
    scikit_config: dict[str, Any]


class OneByOne(Learner):
    """A subclass implements `outcome`, which trains one model."""

    name: str  # for messages
    engine: str  # recorded with each cell, as what trained it

    @abstractmethod
    def outcome(self, job: Job) -> Outcome:
        """Fit and predict. The global generators are seeded, and errors and warnings are caught."""

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        _release_memory(len(data))
        worker_count = joblib.effective_n_jobs(work.n_jobs or -1)
        largest_first = sorted(splits, key=lambda split: -split.cell.n)
        if worker_count == 1:
            batches = self._train_here(data, largest_first)
        else:
            batches = self._train_here_then_in_workers(data, largest_first, worker_count)
        with closing(batches):
            for batch in batches:
                yield batch
                work.advance(sum(split.cell.n for split, _ in batch))
                _release_memory(len(data))

    def _train_here(self, data: Dataset, largest_first: list[Split]) -> Batches:
        """Train all the cells in this process, the smallest first."""
        config = _scikit_config()
        for split in reversed(largest_first):
            job = make_job(data, split, one_thread=False, scikit_config=config)
            yield [(split, self._run(job))]

    def _train_here_then_in_workers(
        self, data: Dataset, waiting: list[Split], worker_count: int
    ) -> Batches:
        """Start with the smallest cells here. They show early errors, and whether workers pay."""
        config = _scikit_config()
        seconds: list[float] = []
        with threadpool_limits(1):
            while waiting and not _should_use_workers(seconds, len(waiting), worker_count):
                split = waiting.pop()
                outcome = self._run(make_job(data, split, one_thread=True, scikit_config=config))
                seconds.append(outcome.seconds)
                yield [(split, outcome)]
        if not waiting:
            return

        jobs = (make_job(data, split, one_thread=True, scikit_config=config) for split in waiting)
        unfinished = dict(enumerate(waiting))
        try:
            if workers.cluster_backend_name():  # Dask would wait for ever, and raise no error
                smallest = make_job(data, waiting[-1], one_thread=True, scikit_config=config)
                workers.require_picklable((self, smallest))
            for index, outcome in self._run_in_workers(jobs, worker_count, len(data)):
                workers.mark_warm()
                yield [(unfinished.pop(index), outcome)]
        except TerminatedWorkerError as error:
            suspect = next(iter(unfinished.values()))
            raise ModelError(
                f"{self.name} failed in the cell ({suspect.cell}) or one beside it: its process "
                "crashed, or was killed for memory. Try fewer jobs at once."
            ) from error
        except (pickle.PicklingError, BrokenExecutor):  # the model cannot leave this process
            yield from self._train_here(data, list(unfinished.values()))

    def _run_in_workers(
        self, jobs: Iterator[Job], worker_count: int, rows: int
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield each job's position and outcome as it finishes.

        After a failure no more jobs are sent, but those under way finish before it is raised.
        """
        failures: list[ModelError] = []

        def calls() -> Iterator[Any]:
            for index, job in enumerate(jobs):
                if failures:
                    return
                yield joblib.delayed(self._run_in_worker)(index, job)

        parallel = workers.parallel(worker_count, has_large_jobs=rows >= _MANY_ROWS)
        for index, result in parallel(calls()):
            if isinstance(result, ModelError):
                failures.append(result)
            else:
                yield index, result
        if failures:
            raise failures[0]

    def _run_in_worker(self, index: int, job: Job) -> tuple[int, Outcome | ModelError]:
        """Run a job, and return its error as a value so that joblib does not abort the others."""
        # Dask would send a model's own joblib calls back to the cluster, where they would wait for
        # ever behind the threads that wait for this cell to end.
        try:
            with joblib.parallel_config("threading", n_jobs=1):
                return index, self._run(job)
        except ModelError as error:
            return index, error

    def _run(self, job: Job) -> Outcome:
        """Train one cell reproducibly, and note its warnings, its time and what trained it."""
        with _ONE_CELL_AT_A_TIME:
            torch_state = _torch_state()
            started = time.perf_counter()
            try:
                with (
                    _seeded(job.split.model_seed),
                    _scikit_configured(job.scikit_config),
                    recorded_warnings() as messages,
                ):
                    outcome = self.outcome(job)
            except (Exception, SystemExit) as error:
                raise ModelError.of(self.name, job.split.cell, error) from error
            if _torch_state() != torch_state:  # it loaded generators that could not be seeded
                return self._run(job)
            outcome.seconds = time.perf_counter() - started
        outcome.warnings += messages
        outcome.origin = origin_here(self.engine)
        _release_memory(job.split.cell.n)
        return outcome


def _release_memory(rows: int) -> None:
    """Give freed memory back after work on many rows, or each process would keep its own peak."""
    if rows >= _MANY_ROWS:
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()  # this trims the C library's heap


def _should_use_workers(seconds: list[float], waiting_count: int, worker_count: int) -> bool:
    """Whether workers would save more time than they take to start, by the cells timed so far."""
    if workers.has_users_backend():
        return True
    if workers.are_warm():
        return bool(seconds) and seconds[-1] > _SECONDS_TO_SEND_A_JOB and waiting_count > 1
    if len(seconds) < _TIMED_CELLS:
        return False
    least_remaining = min(seconds[-_TIMED_CELLS:]) * waiting_count  # the waiting cells are larger
    saving = max(least_remaining, sum(seconds)) * (1 - 1 / worker_count)
    return saving > WORKER_START_SECONDS


def make_job(
    data: Dataset,
    split: Split,
    one_thread: bool = False,
    scikit_config: dict[str, Any] | None = None,
) -> Job:
    """Take one cell's rows out of the dataset."""

    def subset(rows: np.ndarray) -> Dataset:
        weights = data.training_weights
        return Dataset(
            x=data.features(rows, split.train),
            y=data.y[rows],
            classes=data.classes,
            groups=None if data.groups is None else take(data.groups, rows),
            labels=data.names,
            given=data.targets(rows),
            weights=None if weights is None else take(weights, rows),
        )

    train = subset(split.train)
    train.unlabelled = data.unlabelled
    return Job(split, train, subset(split.test), one_thread, scikit_config or {})


def _scikit_config() -> dict[str, Any]:
    """Return scikit-learn's settings. They belong to this thread, so a job must carry them."""
    if "sklearn" not in sys.modules:
        return {}
    return sys.modules["sklearn"].get_config()


@contextmanager
def _scikit_configured(config: dict[str, Any]) -> Iterator[None]:
    if not config:
        yield
        return
    with import_module("sklearn").config_context(**config):
        yield


def _torch_state() -> tuple[bool, bool]:
    """Return whether torch is loaded, and whether CUDA is."""
    torch: Any = sys.modules.get("torch")
    if torch is None:
        return False, False
    return True, torch.cuda.is_initialized()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that a model may draw from, and restore them afterwards."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        has_torch, has_cuda = _torch_state()
        torch: Any = sys.modules.get("torch")
        if has_cuda:
            undo.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
            torch.manual_seed(seed)
        elif has_torch:
            undo.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        yield
