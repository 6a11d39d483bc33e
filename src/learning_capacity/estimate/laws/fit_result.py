"""What a fit of a law to a learning curve returns.

U is the held-out loss with N training rows, and C = -N² dU/dN is the learning capacity. `energy` is
U.
"""

from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import InputError
from ...stats.interval import COLUMNS, Interval

Status = Literal["ok", "lack of fit", "too few sizes", "failed"]
_SAVED_DIGITS = 7


class Law(Protocol):
    """A fitted law. A gradient has a row for each size, and a column for each parameter."""

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss U at these sizes, and its gradient."""

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the capacity C at these sizes, and its gradient."""


@dataclass(frozen=True, eq=False)
class Band:
    """A law with its 95% band by the delta method: the half-width is |gradient @ spread|."""

    law: Law
    spread: np.ndarray
    # The narrowest half-width of U, for noiseless data.
    resolution: float

    def table(self, n: np.ndarray) -> pd.DataFrame:
        """Return U and C at these sizes, with their intervals."""
        energy = self._columns("energy", *self.law.energy(n), narrowest=self.resolution)
        capacity = self._columns("capacity", *self.law.capacity(n), narrowest=self.resolution * n)
        table = pd.DataFrame({"n": n, **energy, **capacity})
        table["capacity_low"] = table["capacity_low"].clip(lower=0)  # neither law has a C under 0
        return table

    def _columns(
        self, name: str, value: np.ndarray, gradient: np.ndarray, narrowest: float | np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the columns `name`, `name_low` and `name_high`.

        `narrowest` is the least half-width.
        """
        rounding_error = 1e-12 * np.abs(value)
        half_width = np.linalg.norm(gradient @ self.spread, axis=1)
        half_width = np.maximum(half_width, np.maximum(narrowest, rounding_error))
        return {name: value, f"{name}_low": value - half_width, f"{name}_high": value + half_width}


@dataclass(frozen=True)
class CurveFit:
    """A law that was fitted to the loss U(N).

    Attributes
    ----------
    status : str
        "ok", "lack of fit", "too few sizes" or "failed".
    message : str
        A sentence that explains the status.
    parameters : dict
        The law's parameters, by name.
    lack_of_fit_p : float or None
        The p-value of the residuals, where the curve's errors are known.
    plateau : Interval or None
        The limit of the capacity C, or None where the curve does not identify it.
    bound : str
        Which limit of its parameters the fit sits on, or "" if none.
    """

    status: Status
    message: str
    parameters: dict[str, float] = field(default_factory=dict)
    lack_of_fit_p: float | None = None
    plateau: Interval | None = None
    bound: str = ""
    band: Band | None = field(default=None, repr=False, compare=False)

    def predict(self, n: ArrayLike) -> pd.DataFrame:
        """Return U and C, with 95% intervals that assume the law.

        Parameters
        ----------
        n : float or array of float
            The numbers of training rows.

        Returns
        -------
        DataFrame
            A row for each size, or no rows if the fit failed.
        """
        sizes = np.atleast_1d(np.asarray(n, dtype=float))
        if not np.all(np.isfinite(sizes) & (sizes > 0)):
            raise InputError("A fit predicts only at positive, finite numbers of rows.")
        if self.band is None:
            return pd.DataFrame(columns=COLUMNS, dtype=float)
        return self.band.table(sizes)


@dataclass(frozen=True)
class TabulatedFit(CurveFit):
    """A fit as it is saved: `table` holds its predictions at some sizes."""

    table: pd.DataFrame = field(kw_only=True)

    @classmethod
    def of(cls, fit: CurveFit, sizes: np.ndarray) -> Self:
        """Tabulate a fit at these sizes."""
        table = fit.predict(sizes).map(lambda value: float(f"{value:.{_SAVED_DIGITS}g}"))
        return cls(**vars(fit), table=table)

    def predict(self, n: ArrayLike) -> pd.DataFrame:
        """Return the table's rows at these sizes."""
        is_wanted = self.table["n"].isin(np.ravel(n))
        return self.table.loc[is_wanted, COLUMNS].reset_index(drop=True)


def too_few_sizes(law: str, needed: int, measured: int) -> CurveFit:
    """Return the result of a fit that could not be tried."""
    return CurveFit(
        "too few sizes",
        f"The {law} needs {needed} sizes and the curve has {measured}, "
        "so the plateau is not identified.",
    )


def status_and_message(law: str, misfits: bool, plateau: Interval | None) -> tuple[Status, str]:
    """Return the status of a fit that ran, and the sentence that explains it.

    `misfits` says that the residuals exceed the noise. `plateau` is the limit of C, if the curve
    identifies it.
    """
    if misfits:
        return "lack of fit", (
            f"The {law} misses the measured losses by more than their noise, "
            "so the plateau is not identified."
        )
    if plateau is None:
        return "ok", f"The {law} fits the curve, but the plateau is not identified by these sizes."
    value, low, high = (
        np.format_float_positional(end, precision=4, fractional=False, trim="-") for end in plateau
    )
    return "ok", f"The {law} fits the curve, and C levels off at {value} [{low}, {high}]."
