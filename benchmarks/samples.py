"""Functions that draw a dataset of so many rows from a known population."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.pilots.tables import data_folder


class Sample(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None


def normal_noise(rng, rows):
    return rng.standard_normal(rows)


def student_noise(rng, rows):
    return rng.standard_t(3, rows)


def lognormal_noise(rng, rows):
    return rng.lognormal(size=rows)


def labels_from(logit, rng):
    """Draw labels of 0 and 1 with these log-odds."""
    return (logit + rng.logistic(size=len(logit)) > 0).astype(int)


def linear(rng, rows, features=20, noise=normal_noise):
    x = rng.standard_normal((rows, features))
    return Sample(x, x.sum(1) / 2 + noise(rng, rows))


def power_law(rng, rows):
    """A linear target of 64 features whose scales fall as 1/i."""
    x = rng.standard_normal((rows, 64)) / np.arange(1, 65)
    return Sample(x, x.sum(1) + rng.standard_normal(rows) / 2)


def grouped(rng, rows, size):
    """Groups of one size. Half the variance of the features and of the noise is the group's."""
    groups = np.arange(rows) // size
    of_row, of_group = rng.standard_normal((2, rows, 11))
    mixed = (of_row + of_group[groups]) / np.sqrt(2)
    noise = mixed[:, 0]
    x = mixed[:, 1:]
    return Sample(x, x.sum(1) / 3 + noise, groups)


def uneven_groups(rng, rows):
    """Groups of about 10 rows and of very unequal sizes, each with an offset of its own."""
    groups = np.repeat(np.arange(rows), rng.geometric(0.1, rows))[:rows]
    of_row, of_group = rng.standard_normal((2, rows, 25))
    x = 0.8 * of_row[:, 1:] + 0.6 * of_group[groups, 1:]
    return Sample(x, labels_from(x.sum(1) / 2 + of_group[groups, 0], rng), groups)


def zipf_classes(rng, rows):
    """Twelve Gaussian classes whose shares fall as 1/i."""
    shares = 1 / np.arange(1, 13)
    y = rng.choice(12, rows, p=shares / shares.sum())
    centres = np.random.default_rng(0).standard_normal((12, 10))
    return Sample(0.8 * centres[y] + rng.standard_normal((rows, 10)), y)


def curved(rng, rows):
    """Two classes with a curved boundary in 4 of 12 features."""
    x = rng.standard_normal((rows, 12))
    logit = 2 * (x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] / 2)
    return Sample(x, labels_from(logit, rng))


def rare_positives(rng, rows, offset):
    """A logistic problem. A larger offset gives fewer positives."""
    x = rng.standard_normal((rows, 10))
    return Sample(x, labels_from(x.sum(1) / 2 - offset, rng))


def coin_flips(rng, rows):
    return Sample(rng.standard_normal((rows, 4)), rng.integers(2, size=rows))


def random_features(rng, rows):
    """Friedman's first function, seen through 100 cosines, with skewed noise."""
    x = rng.random((rows, 5))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]
    fixed = np.random.default_rng(0)
    cosines = np.cos(x @ fixed.normal(0, 1.5, (5, 100)) + fixed.uniform(0, 2 * np.pi, 100))
    return Sample(cosines, y + rng.gamma(2, 0.7, rows))


def real_rows(rng, rows, table, columns=None):
    """Random rows of a real table, which stands for the population, and its first columns."""
    x, y = _standardised_table(table)
    chosen = rng.choice(len(y), rows, replace=False)
    return Sample(x[chosen, :columns], y[chosen])


@cache
def _standardised_table(name):
    path = next((data_folder() / "tables").glob(f"{name}*.csv.gz"))
    frame = pd.read_csv(path).dropna()
    x = frame.iloc[:, :-1].to_numpy(float)
    y = frame.iloc[:, -1].to_numpy()
    if name == "california":
        y = y / y.std()
    else:
        _, y = np.unique(y, return_inverse=True)
    return (x - x.mean(0)) / np.maximum(x.std(0), 1e-9), y
