"""The training runs that a scaling law is fitted to, checked and on a log scale.

P is a model's size and N its amount of data. `p` and `n`, as a pair, are their centred logarithms.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimate.metrics.base import Scale

FEWEST_RUNS = 6
MOST_RUNS = 100_000
_FEWEST_VALUES = 3
# Sizes and data are told apart if log N scatters so much about its line in log P.
_LEAST_SCATTER = 0.1


@dataclass(frozen=True, eq=False)
class Runs:
    """Arrays with an entry for each run or checkpoint, in an order that the input has no say in."""

    size: np.ndarray
    n: np.ndarray
    # The loss, or another metric's distance from its best value.
    loss: np.ndarray
    # Entries with one code are not independent, as a run's checkpoints are not.
    unit: np.ndarray

    @cached_property
    def mean_log_size(self) -> float:
        return float(np.log(self.size).mean())

    @cached_property
    def mean_log_n(self) -> float:
        return float(np.log(self.n).mean())

    def centred(self, size: Any, n: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the logarithms of sizes and rows, less their means over the runs."""
        return np.log(size) - self.mean_log_size, np.log(n) - self.mean_log_n

    @cached_property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs' own sizes and rows, `centred`."""
        return self.centred(self.size, self.n)

    @property
    def units(self) -> int:
        return len(np.unique(self.unit))

    @cached_property
    def data_per_size(self) -> float:
        """The slope of log N against log P."""
        p, n = self.points
        return float(p @ n / (p @ p))

    @property
    def is_ladder(self) -> bool:
        """Whether the data grows with the size in step, so that the two cannot be told apart."""
        p, n = self.points
        return bool(np.std(n - self.data_per_size * p) < _LEAST_SCATTER)


def tidy_runs(size: Any, n: Any, loss: Any, run: Any, scale: Scale) -> tuple[Runs, list[str]]:
    """Check a user's runs, and return them with any warnings.

    `run` names the run of which each entry is a checkpoint, or is None. `scale` says which values
    of the metric are best and worst.
    """
    columns = {
        "size": _numbers(size, "size"),
        "n": _numbers(n, "n"),
        "loss": _numbers(loss, "loss"),
    }
    if run is not None:
        columns["run"] = np.ravel(run).astype(str)
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"Give one value per run in each argument. Their lengths are {lengths}.")
    table = pd.DataFrame(columns)
    if len(table) > MOST_RUNS:
        raise InputError(f"There are {len(table):,} runs; the limit is {MOST_RUNS:,}. Thin them.")

    warnings = []
    is_usable = np.isfinite(table[["size", "n", "loss"]]).all(axis=1) & (table["n"] != 0)
    if not is_usable.all():
        warnings.append(f"Left out {(~is_usable).sum():,} run(s) with a blank, or with no data.")
    table = table[is_usable].sort_values(["size", "n", "loss"])
    _check_values(table, scale)
    # Without the runs' names, any two entries of one size may be checkpoints of one run.
    unit, _ = pd.factorize(table["size" if run is None else "run"])
    shortfall = scale.shortfall(table["loss"].to_numpy())
    return Runs(table["size"].to_numpy(), table["n"].to_numpy(), shortfall, unit), warnings


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.ravel(np.asarray(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers ({error}).") from None


def _check_values(table: pd.DataFrame, scale: Scale) -> None:
    """Refuse runs that are out of range, too few, or not improving, as no law would fit them."""
    if (table[["size", "n"]] <= 0).any(axis=None):
        raise InputError("The model sizes and the amounts of data must be above 0.")
    shortfall = scale.shortfall(table["loss"])
    if (shortfall <= 0).any() or (shortfall > scale.shortfall(scale.worst)).any():
        raise InputError(
            f"Each {scale.title} must lie between {scale.range[0]:g} and {scale.range[1]:g}, and "
            f"short of {scale.best:g}. Leave out the other runs, or name the right metric."
        )
    for column, name in (("size", "model size"), ("n", "amount of data")):
        if table[column].nunique() < _FEWEST_VALUES:
            raise InputError(
                f"The {name} takes only {table[column].nunique()} value(s), and a law in two "
                f"variables needs {_FEWEST_VALUES}. Add runs, or fit a curve for each model size."
            )
    if len(table.drop_duplicates(["size", "n"])) < FEWEST_RUNS:
        raise InputError(f"A law in two variables needs {FEWEST_RUNS} different runs. Add some.")
    log_compute = np.log(table["size"]) + np.log(table["n"])
    if not np.cov(log_compute, np.log(shortfall))[0, 1] < 0:
        raise InputError(
            f"The {scale.title} does not improve with larger models and more data, so there is no "
            "law to fit. If these are scores, name their metric, such as accuracy."
        )
