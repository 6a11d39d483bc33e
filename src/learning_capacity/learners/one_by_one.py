"""Learners whose cells are trained one at a time, each by one core, and spread over the cores."""

import os
import pickle
import random
import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import takewhile
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from ..data.containers import take
from ..data.dataset import Dataset
from ..origin import origin_here
from ..outcome import Outcome
from ..processes import end_with_parent
from ..protocols.cell import Split
from .base import Batches, Learner, ModelError, Work, recorded_warnings

WORKER_START_SECONDS = 3  # a smaller saving is lost while the workers import their libraries
_IDLE_SECONDS = 240  # joblib keeps idle workers a little longer than this
# The global generators and warning filters belong to one cell at a time, also under threads.
_ONE_CELL = threading.RLock()


@dataclass
class Task:
    """All that a worker is sent of one cell. `train` and `test` are data sets of its rows alone."""

    split: Split
    train: Dataset
    test: Dataset
    one_thread: bool
    scikit_config: dict[str, Any]


class OneByOne(Learner):
    name: str  # for messages
    engine: str  # for the origin of its cells
    workers_stay_until = 0.0

    @abstractmethod
    def outcome(self, task: Task) -> Outcome:
        """Fit and predict. The global generators are seeded, and errors and warnings are caught."""

    def train(self, data: Dataset, splits: Sequence[Split], work: Work) -> Batches:
        with closing(
            self._outcomes(data, splits, joblib.effective_n_jobs(work.n_jobs or -1))
        ) as done:
            for batch in done:
                yield batch
                work.advance(sum(split.cell.n for split, _ in batch))

    def _outcomes(self, data: Dataset, splits: Sequence[Split], workers: int) -> Batches:
        waiting = sorted(splits, key=lambda split: -split.cell.n)
        task_of = partial(_task, data, one_thread=workers > 1, config=_scikit_config())
        if workers == 1:
            yield from ([(split, self._run(task_of(split)))] for split in waiting[::-1])
            return
        # The smallest cells run here. They show early errors, and whether workers will pay.
        with threadpool_limits(1):
            seconds: list[float] = []
            while waiting and not _backend_is_the_users():
                if len(seconds) >= 3:
                    left = min(seconds[-3:]) * len(waiting)  # at the least, as the rest are larger
                    is_warm = time.monotonic() < OneByOne.workers_stay_until
                    saving = max(left, sum(seconds)) * (1 - 1 / workers)
                    if saving > WORKER_START_SECONDS / (10 if is_warm else 1):
                        break
                outcome = self._run(task_of(split := waiting.pop()))
                seconds.append(outcome.seconds)
                yield [(split, outcome)]
        unfinished = dict(enumerate(waiting))
        try:
            for index, outcome in (
                self._in_parallel(map(task_of, waiting), workers) if waiting else ()
            ):
                OneByOne.workers_stay_until = time.monotonic() + _IDLE_SECONDS
                yield [(unfinished.pop(index), outcome)]
        except TerminatedWorkerError as error:
            raise ModelError(
                f"{self.name} failed in the cell ({next(iter(unfinished.values())).cell}) or one "
                "beside it: its process crashed, or was killed for memory. Try fewer jobs at once."
            ) from error
        except (pickle.PicklingError, BrokenExecutor):  # the model cannot leave this process
            yield from self._outcomes(data, list(unfinished.values()), 1)

    def _in_parallel(self, tasks: Iterator[Task], workers: int) -> Iterator[tuple[int, Outcome]]:
        failures: list[ModelError] = []
        # A failure stops the dispatch, and lets the cells that are under way finish.
        calls = (
            joblib.delayed(self._guarded)(index, task)
            for index, task in enumerate(takewhile(lambda _: not failures, tasks))
        )
        with ExitStack() as stack:
            if not _backend_is_the_users():
                stack.enter_context(_own_workers())
            streams = joblib.parallel.get_active_backend()[0].supports_return_generator
            order = "generator_unordered" if streams else "list"
            for index, result in joblib.Parallel(workers, return_as=order, max_nbytes=None)(calls):
                if isinstance(result, ModelError):
                    failures.append(result)
                else:
                    yield index, result
        if failures:
            raise failures[0]

    def _guarded(self, index: int, task: Task) -> tuple[int, Outcome | ModelError]:
        try:
            return index, self._run(task)
        except ModelError as error:
            return index, error

    def _run(self, task: Task) -> Outcome:
        before, started = _torch_state(), time.perf_counter()
        try:
            with (
                _ONE_CELL,
                _seeded(task.split.model_seed),
                _configured(task.scikit_config),
                recorded_warnings() as said,
            ):
                outcome = self.outcome(task)
        except (Exception, SystemExit) as error:
            raise ModelError.of(self.name, task.split.cell, error) from error
        if _torch_state() != before:  # the model woke generators that could not be seeded
            return self._run(task)
        outcome.warnings += said
        outcome.seconds, outcome.origin = time.perf_counter() - started, origin_here(self.engine)
        return outcome


def start_workers(n_jobs: int | None) -> None:
    """For a long run of scikit-learn models: they load their libraries while this one trains."""
    if (workers := joblib.effective_n_jobs(n_jobs or -1)) == 1 or _backend_is_the_users():
        return
    load = joblib.delayed(_load)
    with _own_workers():
        parallel = joblib.Parallel(workers, return_as="generator_unordered", max_nbytes=None)
        loaded = parallel(
            load(f"{__package__}.scikit.{name}") for name in ["named", "learner"] * workers
        )
    threading.Thread(target=list, args=(loaded,), daemon=True).start()
    OneByOne.workers_stay_until = time.monotonic() + _IDLE_SECONDS


def _load(module: str) -> None:
    import_module(module)


def _own_workers() -> AbstractContextManager[Any]:
    watch = {"initializer": end_with_parent, "initargs": (os.getpid(),)}
    return joblib.parallel_config("loky", inner_max_num_threads=1, **watch)


def _task(data: Dataset, split: Split, one_thread: bool, config: dict[str, Any]) -> Task:
    def part(rows: np.ndarray) -> Dataset:
        groups, weights = (
            None if v is None else take(v, rows) for v in (data.groups, data.training_weights)
        )
        x, given = data.features(rows, split.train), data.targets(rows)
        return Dataset(x, data.y[rows], data.classes, groups, data.names, [], given, weights)

    train = part(split.train)
    train.unlabelled = data.unlabelled
    return Task(split, train, part(split.test), one_thread, config)


def _scikit_config() -> dict[str, Any]:
    """It belongs to one thread, so neither a worker nor joblib's dispatcher would see it."""
    return sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else {}


def _configured(config: dict[str, Any]) -> AbstractContextManager[None]:
    return import_module("sklearn").config_context(**config) if config else nullcontext()


def _backend_is_the_users() -> bool:
    return not isinstance(joblib.parallel.get_active_backend()[0], joblib.parallel.LokyBackend)


def _torch_state() -> tuple[bool, bool]:
    """Whether torch is loaded, and whether CUDA is."""
    torch: Any = sys.modules.get("torch")
    return torch is not None, torch is not None and torch.cuda.is_initialized()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that a model may draw from, and put them back afterwards."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        has_torch, has_cuda = _torch_state()
        if has_torch:
            torch = sys.modules["torch"]
            undo.enter_context(torch.random.fork_rng(range(has_cuda and torch.cuda.device_count())))
            (torch if has_cuda else torch.default_generator).manual_seed(seed)
        yield
