"""A curve, its trend and its hints as the named numbers that the learned correction reads.

Throughout, t is log(N / largest size) and y is log(U / last U), so the curve ends at (0, 0). The
constants only bring each feature to a range of about ±1. After a change here, train the networks
again with `python -m benchmarks.pilots.train`.

U, or `energy`, is the held-out loss, or another metric's distance from its best value. The *trend*
is its Bayesian extrapolation. Errors are *paired* if they say how the sizes vary together.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .correction import Scales
from .hints import Hints
from .members import is_paired
from .run_features import run_features, squared_error_slope, training_floor
from .trend import Trend

FAMILIES = ("count", "rank", "root")
# A curve with less noise in y than this shows its own law, which needs no correction.
_CLEAN_NOISE = 0.002
# The slope is taken between these numbers of halvings below the largest size.
_HALVINGS = (0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5)
# Polynomials are fitted to the end of the curve, with weights exp(t / span): (span, degree).
_LOCAL_FITS = ((0.25, 1), (0.6, 1), (0.5, 2), (1.2, 2))
_FACTORS_AHEAD = (2, 4, 16)
_LARGEST_FEATURE = 5
# A run of our own counts as moving at least this fast, as even a flat one may start to fall.
_LEAST_PACE_OF_A_RUN = 0.04


@dataclass(frozen=True, eq=False)
class CurveFeatures:
    """The inputs of the correction for one curve."""

    n: np.ndarray
    energy: np.ndarray
    # The covariance of y, if the errors are known.
    covariance: np.ndarray | None
    trend: Trend
    hints: Hints

    @cached_property
    def values(self) -> dict[str, float]:
        """Every feature by its name."""
        values = {
            **self._shape_in_uncertainties(),
            **self._shape(),
            **self._precision(),
            **self._metric(),
            **self._of_run,
        }
        limit = _LARGEST_FEATURE
        return {name: min(max(float(value), -limit), limit) for name, value in values.items()}

    @cached_property
    def scales(self) -> Scales:
        """The quantities that the networks' coefficients multiply."""
        two_halvings = -np.log(4)
        # The slope of the line to (0, 0) from two halvings back, or from the first point.
        slope = np.interp(two_halvings, self._t, self._y) / max(self._t[0], two_halvings)
        error_slope = squared_error_slope(self.hints)
        pace = abs(slope) + abs(error_slope)
        if self._of_run["run: has held-out errors"]:
            pace += _LEAST_PACE_OF_A_RUN
        scales = Scales(
            uncertainty=self._uncertainty,
            pace=pace,
            slope=slope,
            error_slope=error_slope,
            floor=training_floor(self.hints),
            roughness=1 - 1 / (1 + (self._step_noise / _CLEAN_NOISE) ** 2),
        )
        return Scales(*np.clip(scales, -1, 1))

    def _shape_in_uncertainties(self) -> dict[str, float]:
        """Describe the curve and its trend, in units of the trend's uncertainty."""
        change, low, high = self._ahead[4]
        shape = {f"slope {start:g} to {end:g}": s for (start, end), s in self._slopes.items()}
        shape |= {f"trend at {factor}x": band[0] for factor, band in self._ahead.items()}
        shape["skew of the trend"] = high + low - 2 * change
        shape["lowest recent"] = self._recent.min()
        shape["wobble"] = np.abs(np.diff(self._recent)).sum() - abs(self._recent[0])
        for span, degree in _LOCAL_FITS:
            for power, coefficient in enumerate(self._local_fit(span, degree)):
                shape[f"fit over {span:g}, power {power}"] = coefficient
        return {
            f"relative {name}": np.arcsinh(value / self._uncertainty)
            for name, value in shape.items()
        }

    def _shape(self) -> dict[str, float]:
        """Describe the curve in plain units of y."""
        steps = [(0.5, 1), (1.5, 2), (2, 3), (3, 4)]
        shape = {f"slope {start:g} to {end:g}": self._slopes[start, end] for start, end in steps}
        shape["trend at 4x"] = self._ahead[4][0]
        shape["highest"] = self._y.max()
        shape["lowest"] = self._y.min()
        features = {name: np.arcsinh(10 * value) / 2 for name, value in shape.items()}
        has_peak = self._y.argmax() > 0
        features["peak"] = np.log1p(self._y.max()) * has_peak
        return features

    def _precision(self) -> dict[str, float]:
        """Describe how well the curve is known."""
        unit = self._uncertainty
        _, low, high = self._ahead[16]
        return {
            "uncertainty": np.log(10 * unit + 0.01) / 2,
            "noise of the level": np.log(self.trend.noise_sd[-1] / unit + 0.01) / 2,
            "noise of the last step": np.log(self._step_noise / unit + 0.01) / 2,
            "width at 16x": np.log((high - low) / unit + 0.01) - 2,
            "range of sizes": min(-self._t[0], 5) - 3,
            "recent points": np.log(np.clip(len(self._recent), 3, 20) / 3),
            "has no errors": self.covariance is None,
            "is paired": is_paired(self.covariance),
        }

    def _metric(self) -> dict[str, float]:
        """Describe the metric. Only a known one has known units, and sizes that are surely rows."""
        family = self.hints.family
        is_share = family in ("count", "rank")
        last = self.energy[-1]
        return {
            **{f"family {name}": family == name for name in FAMILIES},
            "log of the last share": is_share * np.log(last / 0.2),
            "last share": is_share * (2 * last - 0.5),
            "highest share": is_share * (4 * min(self.energy.max(), 1) - 2),
            "rows": bool(family) * np.clip(np.log(self.n[-1] / 1000), -4, 5) / 2,
        }

    @cached_property
    def _of_run(self) -> dict[str, float]:
        """The features that only a run of our own has. Each is 0 for any other curve."""
        baseline = self.hints.baseline if is_paired(self.covariance) else None
        return run_features(self.energy[-1], baseline, self.hints.meta_features)

    @cached_property
    def _t(self) -> np.ndarray:
        return np.log(self.n / self.n[-1])

    @cached_property
    def _y(self) -> np.ndarray:
        return np.log(self.energy / self.energy[-1])

    @cached_property
    def _recent(self) -> np.ndarray:
        """y over the last two doublings."""
        return self._y[self._t >= -np.log(4) - 0.01]  # the slack allows for sizes that were rounded

    @cached_property
    def _slopes(self) -> dict[tuple[float, float], float]:
        """dy/dt between each two neighbours of `_HALVINGS`."""
        t = -np.log(2) * np.array(_HALVINGS)
        slopes = np.diff(np.interp(t, self._t, self._y)) / np.diff(t)
        return dict(zip(pairwise(_HALVINGS), slopes, strict=True))

    @cached_property
    def _ahead(self) -> dict[int, np.ndarray]:
        """By the factor on the rows: the trend's change in y, its low end and its high end."""
        bands = self.trend.change(np.log(_FACTORS_AHEAD), from_measured=True)
        return dict(zip(_FACTORS_AHEAD, bands.T, strict=True))

    @cached_property
    def _uncertainty(self) -> float:
        """About the standard deviation of the trend at 4 times the rows."""
        _, low, high = self._ahead[4]
        return (high - low) / 4 + 1e-6  # 95% spans about 4 of them; it must not be 0

    @cached_property
    def _step_noise(self) -> float:
        """The standard error of the change in y over the last doubling."""
        if self.covariance is None:
            return self.trend.noise_sd[-1]
        at_half = np.abs(self._t[:-1] + np.log(2)).argmin()
        step = np.zeros(len(self.n))
        step[at_half] = 1
        step[-1] = -1
        return np.sqrt(step @ self.covariance @ step)

    def _local_fit(self, span: float, degree: int) -> np.ndarray:
        """Return the coefficients of a polynomial in t that heeds the last points most."""
        weights = np.exp(self._t / span)
        design = np.vander(self._t, degree + 1, increasing=True)
        # A tiny ridge, for curves with few points.
        gram = design.T * weights @ design + 1e-6 * np.eye(degree + 1)
        return np.linalg.solve(gram, design.T @ (weights * self._y))
