"""The joblib workers that train models: our own pool of processes, or a backend of the user's."""

import os
import pickle
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import joblib
from joblib.parallel import BACKENDS, LokyBackend, get_active_backend

from ..processes import end_with_parent, quick_imports

_IDLE_SECONDS = 240  # joblib keeps idle workers a little longer than this
_LOCAL_BACKENDS = ("loky", "threading", "sequential", "multiprocessing")
_warm_until = 0.0


def has_users_backend() -> bool:
    """Whether the caller has chosen a backend other than joblib's default, such as Dask."""
    backend, _ = get_active_backend()
    return not isinstance(backend, LokyBackend)


def cluster_backend_name() -> str | None:
    """Return the active backend's name if it is from another library, as Dask's and Ray's are."""
    backend, _ = get_active_backend()
    local_types = tuple(BACKENDS[name] for name in _LOCAL_BACKENDS if name in BACKENDS)
    return None if isinstance(backend, local_types) else type(backend).__name__


def require_picklable(payload: Any) -> None:
    """Raise `pickle.PicklingError` if the payload cannot be sent to a worker."""
    try:
        pickle.dumps(joblib.wrap_non_picklable_objects(payload))
    except Exception as error:  # each object refuses in its own way
        raise pickle.PicklingError(str(error)) from error


def parallel(worker_count: int, has_large_jobs: bool = False) -> joblib.Parallel:
    """Return a `joblib.Parallel` that gives results as they finish, if its backend can.

    Large jobs are not prepared ahead of a free worker, as each holds a copy of its rows.
    """
    queue = {"pre_dispatch": "n_jobs", "batch_size": 1} if has_large_jobs else {}
    with _backend_config():
        backend, _ = get_active_backend()
        return_as = "generator_unordered" if backend.supports_return_generator else "list"
        return joblib.Parallel(worker_count, return_as=return_as, max_nbytes=None, **queue)


def _backend_config() -> AbstractContextManager[Any]:
    """Keep the user's backend, or else use single-threaded processes that end with this one."""
    if has_users_backend():
        return nullcontext()
    return joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=end_with_parent, initargs=(os.getpid(),)
    )


def are_warm() -> bool:
    """Whether workers were used so recently that they are still running."""
    return time.monotonic() < _warm_until


def mark_warm() -> None:
    global _warm_until
    _warm_until = time.monotonic() + _IDLE_SECONDS


def start_workers(n_jobs: int | None) -> None:
    """Have the workers import scikit-learn in the background, ahead of a long run."""
    worker_count = joblib.effective_n_jobs(n_jobs or -1)
    if worker_count == 1 or has_users_backend() or are_warm():
        return
    modules = [f"{__package__}.scikit.named", f"{__package__}.scikit.learner"] * worker_count
    results = parallel(worker_count)(joblib.delayed(_import)(module) for module in modules)
    threading.Thread(target=list, args=(results,), daemon=True).start()
    mark_warm()


def _import(module: str) -> None:
    """Import a module without returning it, since a module cannot be pickled."""
    with quick_imports():
        import_module(module)
