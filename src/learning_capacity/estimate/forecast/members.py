"""The Gaussian processes that the trend averages, and the noise that each expects.

With t = log(N / largest size), each member models z = U^p / p, which is log U at p = 0, with slope

    dz/dt = exp(-λt) (fast + σ B₁(t)) + exp(-2λt) passing + (slow + ω B₂(t)).

B₁ and B₂ are Brownian motions that start at t = 0. λ = p = 0 is a power law, and λ = p = 1 a curve
that settles as 1/N. The members differ in λ, σ, ω and the size of the noise.

U is the held-out loss with N training rows, and y is usually log U. λ is the rate at which the
slope decays. A *prior* holds the tuned constants from which the members' parameters are spread.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .priors import Prior

COUNT = 128
# The parts of a member's state. The last is the noise on the last measured point.
FAST, PASSING, SLOW, LAST_NOISE = range(4)
LEAST_SLOPE = 1e-4
_LARGEST_DECAY = 3.0
# The prior states the drift and the unknown noise at this slope. They go as its fourth root.
_TYPICAL_SLOPE = 0.1
# With this many points within two doublings of the size, the noise shows in their scatter.
_DENSE_POINTS = 12
# This share of the noise is common to close sizes, and fades only over this span of t.
_LASTING_SHARE = 0.5
LASTING_SPAN = 0.15

# A rank-1 lattice spreads the members evenly over the prior, with no random numbers.
_UNIFORM = (np.arange(COUNT)[:, None] * np.array([1, 25, 35, 47]) % COUNT + 0.5) / COUNT
# A quarter of the members settle as 1/N.
SETTLES = _UNIFORM[:, 0] > 0.75
# Each member's place in the prior, as a standard normal score.
_DECAY_SCORE = special.ndtri(np.where(SETTLES, 0.5, _UNIFORM[:, 0] / 0.75))
_DRIFT_SCORE, _NOISE_SCORE, _BEND_SCORE = special.ndtri(_UNIFORM[:, 1:]).T


@dataclass(frozen=True, eq=False)
class Members:
    """Each array has an entry for each member."""

    decay: np.ndarray  # λ
    power: np.ndarray  # p
    bend: np.ndarray  # σ
    drift: np.ndarray  # ω

    @classmethod
    def of(cls, prior: Prior, slope: float, is_logarithmic: bool) -> Self:
        """Return the members for a curve of this recent absolute slope. Off a log scale, p is 0."""
        decay = prior.decay * np.exp(prior.decay_spread * _DECAY_SCORE)
        decay = np.where(SETTLES, 1.0, np.minimum(decay, _LARGEST_DECAY))
        power = np.where(SETTLES, 1.0, np.minimum(prior.straighten * decay, 1))
        calm = np.where(SETTLES, prior.settled, 1.0)
        median_bend = slope * np.hypot(prior.bend * decay, prior.least_bend)
        return cls(
            decay=decay,
            power=is_logarithmic * power,
            bend=calm * median_bend * np.exp(prior.bend_spread * _BEND_SCORE),
            drift=calm * _activity(slope) * prior.drift * np.exp(prior.drift_spread * _DRIFT_SCORE),
        )

    def design(self, t: np.ndarray, slow_decay: float = 0.0) -> np.ndarray:
        """Return the effect on z(t) - z(0), by member, time and part of the state.

        With a `slow_decay`, the slow slope fades at that rate too.
        """
        decay = self.decay[:, None]
        design = np.zeros((COUNT, len(t), 4))
        design[:, :, FAST] = damped(decay, t)
        design[:, :, PASSING] = damped(2 * decay, t)
        design[:, :, SLOW] = damped(slow_decay, t) if slow_decay else t
        return design

    def wandering(self, t: np.ndarray) -> np.ndarray:
        """Return the covariance of z that the Brownian motions cause, at t that descend from 0.

        Each motion gives the slope one kick in the middle of every step.
        """
        steps = -np.diff(t, prepend=0.0)
        middles = t + steps / 2
        kicks = np.tri(len(t)) * np.sqrt(steps)
        at_ends = damped(self.decay[:, None], t)
        at_middles = damped(self.decay[:, None], middles)
        fast = self.bend[:, None, None] * (at_ends[:, :, None] - at_middles[:, None, :]) * kicks
        slow = (t[:, None] - middles) * kicks
        return fast @ fast.mT + self.drift[:, None, None] ** 2 * (slow @ slow.T)


def damped(rate: np.ndarray | float, t: np.ndarray) -> np.ndarray:
    """Return ∫₀ᵗ exp(-rate u) du, capped far back so that no one term swamps the others."""
    return -np.expm1(np.minimum(-rate * t, 12.0)) / rate


def is_paired(covariance: np.ndarray | None) -> bool:
    """Whether the errors say how the sizes vary together."""
    return covariance is not None and bool(np.any(np.triu(covariance, 1)))


def expected_noise(
    t: np.ndarray, y: np.ndarray, covariance: np.ndarray | None, prior: Prior, slope: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a covariance of y, and the factor by which each member scales its standard deviations.

    Close sizes share their rows, and often a training run. So however many points a stretch of the
    curve has, part of its noise does not average away.

    The noise comes from the stated `covariance` if there is one, else from the scatter of a dense
    curve, and else from the prior, with a variance that falls as 1/N. `slope` is the curve's recent
    absolute slope.
    """
    spread = np.exp(prior.unshared_spread * _NOISE_SCORE)
    if covariance is not None:
        factors = prior.unshared * spread
        if is_paired(covariance):
            return covariance, factors
        sd = np.sqrt(np.diag(covariance))
    elif np.count_nonzero(t > -np.log(4)) >= _DENSE_POINTS:
        factors = spread
        sd = prior.scatter * _scatter(t, y)
    else:
        factors = _activity(slope) * prior.noise * np.exp(prior.noise_spread * _NOISE_SCORE)
        sd = np.exp(-t / 2)
    lasting = _LASTING_SHARE * np.exp(-np.abs(t - t[:, None]) / LASTING_SPAN)
    correlation = np.maximum(lasting, np.eye(len(t)))
    return np.outer(sd, sd) * correlation, factors


def _activity(slope: float) -> float:
    """Return the factor on the prior's drift and noise: a steeper curve has more of both."""
    return (slope / _TYPICAL_SLOPE) ** 0.25


def _scatter(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return, at each point, the scatter of y about parabolas that span two doublings."""
    by_centre = {}
    for centre in -np.log(2) * np.arange(5, 0, -1):
        # The slack keeps a point that is exactly one doubling away.
        is_near = np.abs(t - centre) < 1.001 * np.log(2)
        if np.count_nonzero(is_near) >= _DENSE_POINTS:
            parabola = np.polynomial.Polynomial.fit(t[is_near], y[is_near], 2)
            residuals = y[is_near] - parabola(t[is_near])
            by_centre[centre] = max(np.std(residuals, ddof=3), LEAST_SLOPE / 10)
    return np.interp(t, list(by_centre), list(by_centre.values()))
