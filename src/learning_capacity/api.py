"""The Python interface: `estimate_capacity`, `fit_curve` and `compare`."""

import math
import os
import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np

from .data.arrays import as_dataset, as_targets, looks_like_classes
from .errors import CapacityWarning, InputError, suggest
from .estimate.comparison import Comparison, difference_curve, find_crossings
from .estimate.halving import Replicate, pool
from .estimate.unpaired import as_curve, measure_unpaired
from .learners.scikit import traits
from .learners.user_model import learner_of
from .measure import Cells
from .progress import Progress
from .protocols import PROTOCOLS
from .result import CapacityResult
from .rounds import Plan, measure_in_rounds
from .store import Store

MAX_REPLICATES = 10_000
_TASKS = ("classification", "regression")


def estimate_capacity(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    protocol: str = "halving",
    replicates: int = 10,
    rtol: float | None = None,
    max_replicates: int = 100,
    task: str | None = None,
    noise_std: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    name: str | None = None,
    progress: Progress | None = None,
) -> CapacityResult:
    """Train `model` on ever smaller subsets of (X, y), and measure U(N) and C(N).

    `model` is a scikit-learn estimator or Pipeline, or a `TorchLearner`; it is copied for every
    cell. A replicate holds out one fifth of the rows, or of the `groups`. With `rtol`, replicates
    are added five at a time until the interval of C at the largest size is within that share of
    C, `max_replicates` is reached, or more would not help. `n_jobs=None` uses all cores. `cache`
    names a folder that keeps finished cells. `progress(done, total)` is told the rows trained.
    """
    kind = PROTOCOLS[protocol]
    _check_options(replicates, rtol, max_replicates, task, noise_std, seed, n_jobs)
    if rtol is not None and not kind.NESTED:
        raise InputError("rtol needs the halving protocol, whose intervals cover. Leave one out.")
    task = task or traits.declared_task(model) or _TASKS[not looks_like_classes(as_targets(y))]
    classify = task == "classification"
    if classify and noise_std is not None:
        raise InputError("noise_std is for regression, and this is classification. Leave it out.")
    learner = learner_of(model, classify)
    expects = {
        "pairwise": traits.is_pairwise(model),
        "semi_supervised": traits.is_semi_supervised(model),
    }
    data = as_dataset(X, y, classify, groups=groups, **expects)
    cells = Cells(learner, data, None if cache is None else Store(os.fspath(cache)))

    plan = Plan(protocol, replicates, rtol, max_replicates, seed, noise_std)
    *_, found = measure_in_rounds(cells, plan, n_jobs, progress)
    notes = _announce([*data.notes, *filter(None, [kind.CAVEAT]), *found.warnings])
    return CapacityResult(name or traits.name_of(model), notes, found.measurement, found)


def fit_curve(n: Any, loss: Any, stderr: Any = None, *, name: str = "curve") -> CapacityResult:
    """The capacity, forecast and advice for a curve of held-out loss against training rows."""
    sizes, energy, errors, notes = as_curve(n, loss, stderr)
    measurement = measure_unpaired(sizes, energy, errors)
    return CapacityResult(name, _announce(notes), measurement, _errors_known=errors is not None)


def compare(result_a: CapacityResult, result_b: CapacityResult) -> Comparison:
    """U of a minus U of b at their common sizes, and where the curves cross.

    Two `halving` results on the same rows and seed are paired row by row, which cancels most of
    the noise. Regressions are put on the smaller of their two σ.
    """
    results = (result_a, result_b)
    if not all(isinstance(result, CapacityResult) for result in results):
        raise InputError("compare takes two results of estimate_capacity or fit_curve.")
    if len({r.noise_std is None for r in results if r._aggregate}) > 1:
        raise InputError(
            "One result is a classification and the other a regression, so their losses are in "
            "different units. Estimate both with the same task."
        )
    sizes, *places = np.intersect1d(
        result_a._measurement.n, result_b._measurement.n, return_indices=True
    )
    keys = _shared_replicates(result_a, result_b)
    if not len(sizes):
        raise InputError("The two curves have no size in common. Measure both on the same rows.")
    sigma = min((r.noise_std for r in results if r.noise_std), default=None)
    if len(keys) > 1:
        a, b = (r._aggregate.losses.replicates for r in results if r._aggregate)
        differences = [
            Replicate(
                a[key].rows,
                (a[key].contributions[places[0]] - b[key].contributions[places[1]])
                / (sigma or 1) ** 2,
            )
            for key in keys
        ]
        groups = result_a._aggregate.data.groups if result_a._aggregate else None
        curve = difference_curve(sizes, *pool(differences, groups), len(keys) - 1)
    else:
        scaled = [
            r._measurement.scaled((r.noise_std / sigma) ** 2 if r.noise_std and sigma else 1)
            for r in results
        ]
        energies = [m.energy[at] for m, at in zip(scaled, places, strict=True)]
        noise = [m.energy_covariance[np.ix_(at, at)] for m, at in zip(scaled, places, strict=True)]
        freedom = min(m.freedom for m in scaled)
        total = noise[0] + noise[1]
        curve = difference_curve(sizes, energies[0] - energies[1], total, 0 * total, freedom)
    names = (result_a.name, result_b.name)
    if names[0] == names[1]:
        names = (f"the first {names[0]}", f"the second {names[1]}")
    return Comparison(names, curve, find_crossings(curve), len(keys) > 1, sigma)


def _shared_replicates(a: CapacityResult, b: CapacityResult) -> list[tuple[int, int]]:
    if not (a._aggregate and b._aggregate):
        return []
    first, second = a._aggregate.losses.replicates, b._aggregate.losses.replicates
    keys = sorted(first.keys() & second.keys())
    same = a._aggregate.protocol.name == b._aggregate.protocol.name
    same &= np.array_equal(a._aggregate.data.y, b._aggregate.data.y)
    if not same or not all(np.array_equal(first[key].rows, second[key].rows) for key in keys):
        raise InputError(
            "The two results were not measured on the same rows. Estimate both with the same y, "
            "groups, protocol and seed."
        )
    return keys


def _announce(notes: list[str]) -> list[str]:
    for note in notes:
        warnings.warn(note, CapacityWarning, stacklevel=3)
    return notes


def _check_options(
    replicates: int,
    rtol: float | None,
    max_replicates: int,
    task: str | None,
    noise_std: float | None,
    seed: int,
    n_jobs: int | None,
) -> None:
    if task is not None and task not in _TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(str(task), _TASKS)}")
    counts = [
        ("replicates", replicates, 1, MAX_REPLICATES),
        ("max_replicates", max_replicates, 1, MAX_REPLICATES),
        ("seed", seed, 0, 2**128),
    ]
    for option, count, least, most in counts:
        if not isinstance(count, Integral) or not least <= int(count) <= most:
            raise InputError(
                f"{option} must be a whole number from {least} to {most:,}, not {count!r}."
            )
    for option, amount in [("rtol", rtol), ("noise_std", noise_std)]:
        if amount is not None and not (isinstance(amount, Real) and 0 < amount < math.inf):
            raise InputError(f"{option} must be a number above 0, not {amount!r}.")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of cores, or None for all, not {n_jobs!r}.")
