"""LCDB's learning curves (Mohr, Viering, Loog and van Rijn), cut into forecasting tasks."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from learning_capacity.estimate.forecast.forecaster import Forecast, Forecaster
from learning_capacity.estimate.forecast.priors import Prior


class Task(NamedTuple):
    """The start of a curve, and a later point to predict."""

    data_set: int
    n: np.ndarray
    loss: np.ndarray
    stderr: np.ndarray | None
    target_n: float
    target_loss: float

    def forecast(self, prior: Prior | None = None, **options) -> Forecast:
        covariance = None if self.stderr is None else np.diag(self.stderr**2)
        forecaster = Forecaster(self.n, self.loss, covariance, prior=prior, **options)
        return forecaster.forecast(self.target_n)


def curves_folder() -> Path:
    return Path(os.environ.get("LEARNING_CAPACITY_DATA", "data")) / "curves"


def read_errors() -> pd.DataFrame:
    """The error rates of LCDB 1.1 (Yan, Mohr and Viering), as `loss`."""
    return read_curves("lcdb11_error.csv.gz").rename(columns={"error": "loss"})


def folds(curves: pd.DataFrame, count: int) -> dict[int, int]:
    """By data set."""
    shuffled = np.random.default_rng(0).permutation(np.unique(curves.openml_id))
    return {data_set: place % count for place, data_set in enumerate(shuffled)}


def read_curves(name: str = "lcdb_logloss.csv") -> pd.DataFrame:
    path = curves_folder() / name
    if not path.exists():
        sys.exit(
            f"{path} is missing. Set LEARNING_CAPACITY_DATA to the folder that holds curves/. "
            "The file has the columns openml_id, learner, n, loss or error, and stderr."
        )
    return pd.read_csv(path).sort_values("n")


def cut(
    curves: pd.DataFrame,
    horizon: float = 4,
    *,
    stderr: bool = True,
    stride: int = 1,
    end: float = 1.0,
    fewest: int = 4,
) -> list[Task]:
    """Predict the last point up to `end` times n_max from the sizes `horizon` times smaller."""
    tasks = []
    for (data_set, _), curve in curves.groupby(["openml_id", "learner"]):
        n, loss, error = curve[["n", "loss", "stderr"]].to_numpy(float).T
        target = np.flatnonzero(n <= end * n[-1])[-1]
        seen = np.flatnonzero(n <= n[target] / horizon)[::-stride][::-1]
        if len(seen) >= fewest and loss[target] > 0:
            errors = error[seen] if stderr else None
            tasks.append(Task(data_set, n[seen], loss[seen], errors, n[target], loss[target]))
    return tasks


def settings(curves: pd.DataFrame) -> dict[str, list[Task]]:
    """The main task first, then other horizons, missing errors and a coarser grid."""
    return {
        "4x": cut(curves, fewest=6),
        "4x, no stderr": cut(curves, stderr=False),
        "4x, every other size": cut(curves, stride=2),
        "2x": cut(curves, 2),
        "8x": cut(curves, 8),
        "16x": cut(curves, 16),
    }


def score(tasks: list[Task], forecasts: list[Forecast]) -> dict[str, float]:
    """The error is |log(predicted / actual)|, and the width is log(high / low).

    The interval score is Gneiting and Raftery's: the width, and 40 times any miss.
    """
    actual = np.array([task.target_loss for task in tasks])
    value, low, high = np.array(forecasts).T
    error = np.abs(np.log(value / actual))
    miss = np.maximum(np.log(low / actual), 0) + np.maximum(np.log(actual / high), 0)
    return {
        "curves": len(tasks),
        "median error": np.median(error),
        "mean error": error.mean(),
        "coverage": np.mean((low <= actual) & (actual <= high)),
        "median width": np.median(np.log(high / low)),
        "interval score": np.mean(np.log(high / low) + 40 * miss),
    }


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}", flush=True)
