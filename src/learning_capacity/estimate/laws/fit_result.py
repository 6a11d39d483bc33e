"""What a fit of a law to a learning curve returns."""

from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import InputError
from ...stats.interval import COLUMNS, Interval

Status = Literal["ok", "lack of fit", "too few sizes", "failed"]


class Law(Protocol):
    """A fitted law. Each method gives values at `n` and their gradients in the parameters."""

    def energy(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def capacity(self, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Band:
    """A law with its 95% band by the delta method: the half-width is |gradient @ spread|."""

    law: Law
    spread: np.ndarray
    resolution: float  # the narrowest half-width of U, for noiseless data

    def table(self, n: np.ndarray) -> pd.DataFrame:
        columns = {"n": n}
        for name, (value, gradient), narrowest in [
            ("energy", self.law.energy(n), self.resolution),
            ("capacity", self.law.capacity(n), self.resolution * n),
        ]:
            half = np.linalg.norm(gradient @ self.spread, axis=1)
            half = np.maximum(half, np.maximum(narrowest, 1e-12 * np.abs(value)))
            columns |= {name: value, f"{name}_low": value - half, f"{name}_high": value + half}
        # Both laws hold C at or above 0.
        columns["capacity_low"] = np.maximum(columns["capacity_low"], 0.0)
        return pd.DataFrame(columns)


@dataclass(frozen=True)
class CurveFit:
    """A law fitted to U(N). `plateau` is the limit of C, or None where it is not identified."""

    status: Status
    message: str
    parameters: dict[str, float] = field(default_factory=dict)
    lack_of_fit_p: float | None = None
    plateau: Interval | None = None
    bound: str = ""  # which limit of its parameters the fit sits on, if any
    band: Band | None = field(default=None, repr=False, compare=False)

    def predict(self, n: ArrayLike) -> pd.DataFrame:
        """U and C with 95% intervals that assume the law; no rows where there is no fit."""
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
        return cls(**vars(fit), table=fit.predict(sizes).map(lambda value: float(f"{value:.7g}")))

    def predict(self, n: ArrayLike) -> pd.DataFrame:
        return self.table.loc[self.table["n"].isin(np.ravel(n)), COLUMNS].reset_index(drop=True)


def too_few_sizes(law: str, needed: int, given: int) -> CurveFit:
    return CurveFit(
        "too few sizes",
        f"The {law} needs {needed} sizes and the curve has {given}, "
        "so the plateau is not identified.",
    )


def verdict(law: str, misfit: bool, plateau: Interval | None) -> tuple[Status, str]:
    """The status of a fit that ran, and the sentence that explains it."""
    if misfit:
        return "lack of fit", (
            f"The {law} misses the measured losses by more than their noise, "
            "so the plateau is not identified."
        )
    if plateau is None:
        return "ok", f"The {law} fits the curve, but the plateau is not identified by these sizes."
    value, low, high = (
        np.format_float_positional(x, precision=4, fractional=False, trim="-") for x in plateau
    )
    return "ok", f"The {law} fits the curve, and C levels off at {value} [{low}, {high}]."
