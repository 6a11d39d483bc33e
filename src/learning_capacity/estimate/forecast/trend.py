"""A Bayesian average of damped trends: how far y = log U moves beyond the largest size.

t is log(N / largest size). The members of the average are the Gaussian processes of `members.py`,
for z = U^p / p. They see only differences from the last point, so noise that all sizes share drops
out. Each forecasts by Student's t.

U is the held-out loss. A member's *state* is the three parts of its slope, `FAST`, `PASSING` and
`SLOW`, and the noise on the last point. Arrays have the members along their first axis.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .members import (
    COUNT,
    FAST,
    LAST_NOISE,
    LASTING_SPAN,
    LEAST_SLOPE,
    PASSING,
    SETTLES,
    SLOW,
    Members,
    damped,
    expected_noise,
)
from .mixture import mixture_quantiles
from .priors import Prior

# Ahead of the data, even the slow slope fades at this rate.
_SLOW_DECAY = 0.05
# Points further back than this in t, which is about 74-fold, are not used.
_WINDOW = 4.3
# The limits on the mean slope ahead. A fall of 1 is U ∝ 1/N.
_STEEPEST_FALL = 1.0
_STEEPEST_RISE = 0.1
# Even a perfect power law may bend tomorrow, by this share of its change.
_SHAPE_ERROR = 0.02


class _Posterior(NamedTuple):
    """Each member's state after the data, and how likely it finds each point."""

    mean: np.ndarray
    covariance: np.ndarray
    log_likelihoods: np.ndarray


class Trend:
    """The posterior after y at increasing t ≤ 0, with the covariance of y or None."""

    def __init__(
        self,
        t: np.ndarray,
        y: np.ndarray,
        covariance: np.ndarray | None,
        prior: Prior,
        is_logarithmic: bool,
    ) -> None:
        self._prior = prior
        # From here on the points are averaged in bins, and run backwards from the last bin.
        binning = _binning(t)
        last_bin, earlier_bins = binning[0], binning[1:]
        self._last_bin_t = last_bin @ t
        self._last_bin_y = last_bin @ y - y[-1]
        earlier_t = earlier_bins @ t - self._last_bin_t
        levels = (binning - last_bin) @ y

        slope = _recent_slope(earlier_t, levels, prior.slope_memory)
        self._members = Members.of(prior, slope, is_logarithmic)
        noise, noise_factors = expected_noise(t, y, covariance, prior, slope)
        noise_by_member = noise_factors[:, None, None] ** 2 * (binning @ noise @ binning.T)
        self._posterior = self._condition(earlier_t, levels, noise_by_member, slope)

        # Late points count most, since the start of a real curve says little about its end.
        powers = prior.attention * np.exp(earlier_t / prior.memory)
        log_odds = self._posterior.log_likelihoods @ powers + SETTLES * np.log(prior.settling)
        self._weights = special.softmax(log_odds)

        noise_variance = np.diag(noise)
        if covariance is None:
            noise_variance = noise_variance * (self._weights @ noise_factors**2)
        # The standard deviation of each measured y.
        self.noise_sd = np.sqrt(noise_variance)

    def change(self, ahead: np.ndarray, *, from_measured: bool) -> np.ndarray:
        """Return rows of y(t) - y(0), its low end and its high end, at each t ≥ 0 in `ahead`.

        y(0) is the trend's own, or with `from_measured` the last point, noise and all. That noise
        fades over the first steps, so that the forecast still starts at the point.
        """
        t = ahead - self._last_bin_t
        faded = -np.expm1(-ahead / LASTING_SPAN) * from_measured
        z_means, z_scales = self._forecast_of_z(t, faded)

        power = self._members.power[:, None]
        ratio = np.maximum(1 + power * z_means, 0.05)  # (U / the last U)^p, which cannot pass 0
        # Back from z to y. At p = 0 the two are the same.
        means = np.where(power > 0, np.log(ratio) / np.maximum(power, 1e-300), z_means)
        # Steep falls and rises seldom last. What is not believed still widens the interval.
        believed = np.clip(means, -_STEEPEST_FALL * t, _STEEPEST_RISE * t)
        variances = (
            z_scales**2 / ratio + (_SHAPE_ERROR * means) ** 2 * t + ((means - believed) / 3) ** 2
        )
        quantiles = mixture_quantiles(self._weights, believed, np.sqrt(variances))
        return quantiles + self._last_bin_y * faded

    def _condition(
        self, t: np.ndarray, levels: np.ndarray, noise: np.ndarray, slope: float
    ) -> _Posterior:
        """Condition each member on the `levels` of y: the last bin's 0, then those at t < 0."""
        prior = self._prior
        members = self._members

        # The data as each member sees it: z, and the noise on its differences from the last bin.
        log_stretch = np.clip(members.power[:, None] * levels, -10, 10)  # of dz/dy
        # (exp(p y) - 1) / p, which is y at p = 0.
        z = levels[1:] * special.exprel(log_stretch[:, 1:])
        stretch = np.exp(log_stretch)
        z_noise = stretch[:, :, None] * noise * stretch[:, None, :]
        noise_with_last = z_noise[:, 1:, 0] - z_noise[:, :1, 0]
        noise_of_differences = z_noise[:, 1:, 1:] - z_noise[:, :1, 1:] - noise_with_last[:, :, None]

        # The prior of the state, whose parts are independent.
        mean = np.zeros((COUNT, 4))
        mean[:, FAST] = -prior.fast_mean * slope
        mean[:, SLOW] = -members.drift
        variance = np.zeros((COUNT, 4))
        variance[:, FAST] = (prior.fast_sd * slope) ** 2
        variance[:, PASSING] = (prior.passing_sd * slope) ** 2
        variance[:, SLOW] = members.drift**2
        variance[:, LAST_NOISE] = z_noise[:, 0, 0]

        design = members.design(t)
        with_state = design * variance[:, None, :]  # the covariance of z with the state
        of_z = with_state @ design.mT + members.wandering(t) + noise_of_differences
        with_state[:, :, LAST_NOISE] = noise_with_last

        # Cholesky splits the likelihood into each point given the later ones.
        root = np.linalg.cholesky(of_z * (1 + 1e-9 * np.eye(len(t))))
        residuals = z[:, :, None] - design @ mean[:, :, None]
        whitened = np.linalg.solve(root, np.concatenate([residuals, with_state], axis=-1))
        scores = whitened[:, :, 0]
        loadings = whitened[:, :, 1:]
        sds = np.diagonal(root, axis1=1, axis2=2)
        return _Posterior(
            mean=mean + np.einsum("mk,mks->ms", scores, loadings),
            covariance=variance[:, :, None] * np.eye(4) - loadings.mT @ loadings,
            log_likelihoods=-(scores**2) / 2 - np.log(sds) + log_stretch[:, 1:],
        )

    def _forecast_of_z(self, t: np.ndarray, faded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the scale of the change in z, by member and time.

        `faded` is the share of the last point's noise that is gone by each time.
        """
        prior = self._prior
        members = self._members
        at_last_point = members.design(np.array([-self._last_bin_t]), _SLOW_DECAY)
        design = members.design(t, _SLOW_DECAY) - (1 - faded[:, None]) * at_last_point
        design[:, :, LAST_NOISE] = -prior.anchor * faded
        means = np.einsum("mts,ms->mt", design, self._posterior.mean)
        of_the_state = np.maximum(((design @ self._posterior.covariance) * design).sum(-1), 0)

        # Kicks still to come add about (effect of a kick now)² t/3, exactly so at λ = 0.
        fast_kick = members.bend[:, None] * design[:, :, FAST]
        slow_kick = members.drift[:, None] * design[:, :, SLOW]
        of_kicks = (fast_kick**2 * damped(2 * members.decay[:, None], t) + slow_kick**2 * t) / 3
        return means, np.sqrt(
            prior.state_error**2 * of_the_state + prior.future_error**2 * of_kicks
        )


def _binning(t: np.ndarray) -> np.ndarray:
    """Return rows that average the points in bins of half a doubling, from the last one backwards.

    A fine grid then weighs no more than a coarse one, and costs no more.
    """
    width = min(np.log(2) / 2, -t[0] / 8)  # narrower on a short curve, which still gets 8
    bins = np.round(-t / width)
    is_in_bin = np.unique(bins)[:, None] == bins
    rows = is_in_bin / is_in_bin.sum(axis=1, keepdims=True)
    in_window = np.count_nonzero(rows @ t > -_WINDOW)
    return rows[: max(3, in_window)]


def _recent_slope(t: np.ndarray, levels: np.ndarray, memory: float) -> float:
    """Return the mean absolute slope of y, with weights that fall as exp(t / memory)."""
    steps = -np.diff(t, prepend=0.0)
    weights = np.exp((t - t[0]) / memory)
    return weights @ np.abs(np.diff(levels)) / (weights @ steps) + LEAST_SLOPE
