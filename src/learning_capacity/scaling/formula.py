"""The law L = E + (A / P^α + B / N^β)^γ, for a model of size P that is trained on N rows.

With γ = 1 it is the additive law of Hoffmann et al. It is computed as

    L = E + (S^(1/γ) + D^(1/γ))^γ,  with  S = exp(a - αγ p)  and  D = exp(b - βγ n),

where p and n are log P and log N less their means over the runs. So S and D are what the size
alone, and the data alone, would add to the loss, and their parameters hardly depend on γ.
"""

from typing import NamedTuple

import numpy as np


class Terms(NamedTuple):
    """The parameters that are fitted. Each may be an array, to hold many laws at once."""

    floor: np.ndarray  # E
    size_level: np.ndarray  # a
    data_level: np.ndarray  # b
    size_slope: np.ndarray  # αγ
    data_slope: np.ndarray  # βγ
    coupling: np.ndarray  # γ

    def log_excess(self, p: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return log(L - E), and the share of the sum in the law that is due to the data."""
        of_size = (self.size_level - self.size_slope * p) / self.coupling
        of_data = (self.data_level - self.data_slope * n) / self.coupling
        log_sum = np.logaddexp(of_size, of_data)
        return self.coupling * log_sum, np.exp(of_data - log_sum)

    def loss(self, p: np.ndarray, n: np.ndarray) -> np.ndarray:
        """Return L at these points."""
        log_excess, _ = self.log_excess(p, n)
        return self.floor + np.exp(log_excess)

    def fall_per_log_n(self, p: np.ndarray, n: np.ndarray) -> np.ndarray:
        """Return -dL/d(log N), which is the capacity C over N."""
        log_excess, data_share = self.log_excess(p, n)
        return np.exp(log_excess) * data_share * self.data_slope

    def n_for(self, p: np.ndarray, loss: float) -> np.ndarray:
        """Return the n at which each size reaches a loss, or infinity where it never does."""
        if loss <= self.floor:
            return np.full(np.shape(p), np.inf)
        log_excess = np.log(loss - self.floor)
        size_share = np.exp((self.size_level - self.size_slope * p - log_excess) / self.coupling)
        with np.errstate(divide="ignore"):
            log_data_term = log_excess + self.coupling * np.log(np.maximum(1 - size_share, 0))
        return (self.data_level - log_data_term) / self.data_slope

    def log_loss_and_gradient(self, p: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return log L, and its derivatives by the six parameters, of shape (runs, 6)."""
        log_excess, data_share = self.log_excess(p, n)
        size_share = 1 - data_share
        loss = self.floor + np.exp(log_excess)
        size_term = self.size_level - self.size_slope * p
        data_term = self.data_level - self.data_slope * n
        mean_term = size_share * size_term + data_share * data_term
        of_log_excess = [
            size_share,
            data_share,
            -p * size_share,
            -n * data_share,
            (log_excess - mean_term) / self.coupling,
        ]
        excess_share = np.exp(log_excess) / loss
        gradient = np.column_stack([1 / loss, *(excess_share * part for part in of_log_excess)])
        return np.log(loss), gradient

    def as_published(self, mean_log_size: float, mean_log_n: float) -> dict[str, np.ndarray]:
        """Return E, log A, log B, α, β and γ, for sizes and rows in their own units."""
        alpha = self.size_slope / self.coupling
        beta = self.data_slope / self.coupling
        return {
            "E": self.floor,
            "A": self.size_level / self.coupling + alpha * mean_log_size,
            "B": self.data_level / self.coupling + beta * mean_log_n,
            "alpha": alpha,
            "beta": beta,
            "gamma": self.coupling,
        }
