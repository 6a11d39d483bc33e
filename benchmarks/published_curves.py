"""Learning curves that others have published, cut into forecasting tasks.

They are files in the folder curves/ under $LEARNING_CAPACITY_DATA. Each reader gives a table of
`dataset`, `learner`, `n`, `loss` and `stderr`. The curves of one `dataset` are related, and so they
share a fold.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.pilots.tables import data_folder
from learning_capacity.estimate.forecast.forecaster import Forecast, Forecaster

FOLDS = 5
# Models of one family share their pretraining.
_MODEL_FAMILIES = r"(?i)(opt|cerebras|lamini|mgpt|mt5|t5|switch|bart|gpt2|phi)"


class Task(NamedTuple):
    """The start of a curve, and a later point to predict."""

    dataset: object
    n: np.ndarray
    loss: np.ndarray
    stderr: np.ndarray | None
    target_n: float
    target_loss: float

    @property
    def covariance(self) -> np.ndarray | None:
        return None if self.stderr is None else np.diag(self.stderr**2)

    def forecast(self, **options) -> Forecast:
        """Forecast the later point. The options are those of `Forecaster`."""
        return Forecaster(self.n, self.loss, self.covariance, **options).forecast(self.target_n)


def read(name: str) -> pd.DataFrame:
    path = data_folder() / "curves" / name
    if not path.exists():
        sys.exit(f"{path} is missing. Set LEARNING_CAPACITY_DATA to the folder that holds curves/.")
    return pd.read_csv(path).sort_values("n")


def lcdb_losses() -> pd.DataFrame:
    """Return the log-losses of LCDB (Mohr, Viering, Loog and van Rijn)."""
    return read("lcdb_logloss.csv").rename(columns={"openml_id": "dataset"})


def lcdb_errors() -> pd.DataFrame:
    """Return the error rates of LCDB 1.1 (Yan, Mohr and Viering)."""
    return read("lcdb11_error.csv.gz").rename(columns={"openml_id": "dataset", "error": "loss"})


def fine_tuning() -> pd.DataFrame:
    """Return the losses of 30 language models that were fine-tuned on FLAN (Lin et al.)."""
    curves = read("finetuning_flan.csv").query("n > 0")
    families = curves["model"].str.extract(_MODEL_FAMILIES, expand=False).str.lower()
    return curves.assign(dataset=families, learner=curves["model"], stderr=np.nan)


def medical() -> pd.DataFrame:
    """Return 1 - AUC of classifiers of medical images (Harvey, Chen, Kent and Hughes)."""
    runs = read("harvey_medical_auroc.csv").rename(columns={"label_index": "learner"})
    shortfalls = (1 - runs["test_auroc"]).groupby([runs["dataset"], runs["learner"], runs["n"]])
    return shortfalls.agg(loss="mean", stderr="sem").reset_index()


def each_curve(curves: pd.DataFrame):
    """Yield each curve's dataset, sizes, losses, and standard errors or None."""
    for (dataset, _), curve in curves.groupby(["dataset", "learner"]):
        n, loss, stderr = curve[["n", "loss", "stderr"]].to_numpy(float).T
        yield dataset, n, loss, None if np.isnan(stderr).any() else stderr


def is_usual(n: np.ndarray, loss: np.ndarray) -> bool:
    """Whether it is like what people bring, which tiny tables and curves that reach 0 are not."""
    return n[-1] > 2000 and loss.min() > 0.005


def folds(curves: pd.DataFrame) -> dict[object, int]:
    """Return each dataset's fold."""
    shuffled = np.random.default_rng(0).permutation(np.unique(curves["dataset"]))
    return {dataset: index % FOLDS for index, dataset in enumerate(shuffled)}


def cut(
    curves: pd.DataFrame,
    horizon: float = 4,
    *,
    has_errors: bool = True,
    stride: int = 1,
    end: float = 1.0,
    fewest_points: int = 4,
) -> list[Task]:
    """Predict the last point up to `end` times the top size, from `horizon` times fewer rows."""
    tasks = []
    for dataset, n, loss, stderr in each_curve(curves):
        target = np.searchsorted(n, end * n[-1], side="right") - 1
        early = np.flatnonzero(n <= n[target] / horizon)
        seen = early[(len(early) - 1) % stride :: stride]
        if len(seen) >= fewest_points and loss[target] > 0:
            errors = stderr[seen] if has_errors and stderr is not None else None
            tasks.append(Task(dataset, n[seen], loss[seen], errors, n[target], loss[target]))
    return tasks


def settings(curves: pd.DataFrame) -> dict[str, list[Task]]:
    """Return the main tasks first, then other horizons, missing errors and a coarser grid."""
    return {
        "4x": cut(curves, fewest_points=6),
        "4x, no stderr": cut(curves, has_errors=False),
        "4x, every other size": cut(curves, stride=2),
        "2x": cut(curves, 2),
        "8x": cut(curves, 8),
        "16x": cut(curves, 16),
    }


def score(tasks: list[Task], forecasts: list[Forecast]) -> dict[str, float]:
    """Score forecasts. The error is |log(predicted / actual)|, and the width is log(high / low).

    The interval score is Gneiting and Raftery's: the width, and 40 times any miss.
    """
    actual = np.array([task.target_loss for task in tasks])
    value, low, high = np.array(forecasts).T
    error = np.abs(np.log(value / actual))
    width = np.log(high / low)
    miss = np.maximum(np.log(low / actual), 0) + np.maximum(np.log(actual / high), 0)
    return {
        "curves": len(tasks),
        "median error": np.median(error),
        "mean error": error.mean(),
        "too little": np.mean(value > actual),
        "coverage": np.mean(miss == 0),
        "median width": np.median(width),
        "interval score": np.mean(width + 40 * miss),
    }
