"""A Bayesian average of damped trends: how far y = log U moves beyond the largest size.

With t = log(N / largest size), each member of the average is a Gaussian process for z = U^p / p,
which is y at p = 0, with slope

    dz/dt = exp(-λt) (fast + σ B₁(t)) + exp(-2λt) passing + (slow + ω B₂(t)).

B₁ and B₂ are Brownian motions that start at t = 0. λ = p = 0 is a power law, and λ = p = 1 a curve
that settles as 1/N. The members differ in λ, σ, ω and the size of the noise. They see only
differences from the last point, so noise that all sizes share drops out. Each forecasts by
Student's t with 3 degrees of freedom, as errors of extrapolation are heavy-tailed.
"""

import numpy as np
from scipy import special

from .priors import Prior

MEMBERS = 128
SLOW_DECAY = 0.05  # ahead of the data even the slow slope fades
WINDOW = 4.3  # points further back than this in t, about 74-fold, are not used
LEAST_SLOPE = 1e-4
STEEPEST_FALL, STEEPEST_RISE = 1.0, 0.1  # limits on the mean slope ahead; 1 is U ∝ 1/N
TYPICAL_SLOPE = 0.1  # drift and unknown noise are stated at this S, and go as its fourth root
SHAPE_DOUBT = 0.02  # of the change: even a perfect power law may bend tomorrow
DENSE_POINTS = 12  # so many in the last two doublings show their own noise
LASTING_SHARE, LASTING_SPAN = 0.5, 0.15  # this much of the noise fades only over this much of t

# A rank-1 lattice spreads the members evenly over the prior, with no random numbers.
_UNIFORM = (np.arange(MEMBERS)[:, None] * np.array([1, 25, 35, 47]) % MEMBERS + 0.5) / MEMBERS
_DRIFT_SCORE, _NOISE_SCORE, _BEND_SCORE = special.ndtri(_UNIFORM[:, 1:]).T
_SETTLES = _UNIFORM[:, 0] > 0.75
_DECAY_SCORE = special.ndtri(np.where(_SETTLES, 0.5, _UNIFORM[:, 0] / 0.75))
FREEDOM = 3
QUANTILE = float(special.stdtrit(FREEDOM, 0.975))
_LEVELS = np.array([0.5, 0.025, 0.975])[:, None]
_SCORES = QUANTILE * np.array([0, -1, 1])[:, None, None]


class Trend:
    """The posterior after y at increasing t ≤ 0, with the covariance of y or None.

    Where y is not `logarithmic`, every member has p = 0.
    """

    def __init__(
        self,
        t: np.ndarray,
        y: np.ndarray,
        covariance: np.ndarray | None,
        prior: Prior,
        logarithmic: bool,
    ) -> None:
        merge = _merging(t)
        self._prior, self._start, self._step = prior, merge[0] @ t, merge[0] @ y - y[-1]
        back, levels = merge[1:] @ t - self._start, (merge - merge[0]) @ y
        steps = -np.diff(back, prepend=0.0)
        recent = np.exp((back - back[0]) / prior.slope_memory)
        slope = recent @ np.abs(np.diff(levels)) / (recent @ steps) + LEAST_SLOPE
        activity = (slope / TYPICAL_SLOPE) ** 0.25
        self._draw_members(slope, activity, logarithmic)
        noise, noise_scale = _noise(t, y, covariance, prior, activity)

        # Each member's own view: its z, and the covariance of z's differences with the last level.
        powered = np.clip(self._power[:, None] * levels, -10, 10)
        rise = levels[1:] * special.exprel(powered[:, 1:])
        stretch = noise_scale[:, None] * np.exp(powered)
        own = stretch[:, :, None] * (merge @ noise @ merge.T) * stretch[:, None, :]
        with_last = own[:, 1:, 0] - own[:, :1, 0]

        # The state is (fast, passing, slow, the last level's noise).
        zero, one = np.zeros(MEMBERS), np.ones(MEMBERS)
        mean = np.column_stack([-prior.fast_mean * slope * one, zero, -self._drift, zero])
        sd = [prior.fast_sd * slope * one, prior.passing_sd * slope * one, self._drift, zero]
        variance = np.column_stack(sd) ** 2
        design = self._design(back, 0.0)
        cross = design * variance[:, None, :]
        total = (
            cross @ design.mT
            + self._wandering(back, steps)
            + (own[:, 1:, 1:] - own[:, :1, 1:] - with_last[:, :, None])
        )
        cross[:, :, 3], variance[:, 3] = with_last, own[:, 0, 0]
        root = np.linalg.cholesky(total * (1 + 1e-9 * np.eye(len(back))))
        surprise = rise[:, :, None] - design @ mean[:, :, None]
        solved = np.linalg.solve(root, np.concatenate([surprise, cross], axis=-1))
        surprise, cross = solved[:, :, 0], solved[:, :, 1:]
        self._state = mean + np.einsum("mk,mks->ms", surprise, cross)
        self._state_covariance = variance[:, :, None] * np.eye(4) - cross.mT @ cross

        # Cholesky splits the likelihood into each point given the later ones. Late points count
        # most, since the start of a real curve says little about its end.
        widths = np.diagonal(root, axis1=1, axis2=2)
        log_likelihood = -(surprise**2) / 2 - np.log(widths) + powered[:, 1:]
        powers = prior.attention * np.exp(back / prior.memory)
        self._weights = special.softmax(log_likelihood @ powers + _SETTLES * np.log(prior.settling))
        known = covariance is not None
        self.noise_sd = np.sqrt(np.diag(noise) * (1.0 if known else self._weights @ noise_scale**2))

    def change(self, ahead: np.ndarray, *, from_measured: bool) -> np.ndarray:
        """Rows of y(t) - y(0), its low end and its high end, at each t ≥ 0 in `ahead`.

        y(0) is the trend's own, or with `from_measured` the last point, noise and all. That noise
        fades over the first steps, so that the forecast still starts at the point.
        """
        prior, t = self._prior, ahead - self._start
        faded = -np.expm1(-ahead / LASTING_SPAN) * from_measured
        start = self._design(np.array([-self._start]), SLOW_DECAY)
        design = self._design(t, SLOW_DECAY) - (1 - faded[:, None]) * start
        design[:, :, 3] = -prior.anchor * faded
        means = np.einsum("mts,ms->mt", design, self._state)
        unknown = np.maximum(((design @ self._state_covariance) * design).sum(-1), 0)
        # Kicks still to come add about (effect of a kick now)² t/3, exactly so at λ = 0.
        fast, slow = self._bend[:, None] * design[:, :, 0], self._drift[:, None] * design[:, :, 2]
        kicks = fast**2 * _damped(2 * self._decay[:, None], t) + slow**2 * t
        scales = np.sqrt(prior.doubt**2 * unknown + prior.future**2 * kicks / 3)

        power = self._power[:, None]
        ratio = np.maximum(1 + power * means, 0.05)  # (U / the last U)^p, which cannot pass 0
        means = np.where(power > 0, np.log(ratio) / np.maximum(power, 1e-300), means)
        # Steep falls and rises seldom last. What is not believed still widens the interval.
        believed = np.clip(means, -STEEPEST_FALL * t, STEEPEST_RISE * t)
        doubts = (scales / np.sqrt(ratio)) ** 2 + (SHAPE_DOUBT * means) ** 2 * t
        scales = np.sqrt(doubts + ((means - believed) / 3) ** 2)
        return mixture_quantiles(self._weights, believed, scales) + self._step * faded

    def _draw_members(self, slope: float, activity: float, logarithmic: bool) -> None:
        prior = self._prior
        decay = np.minimum(prior.decay * np.exp(prior.decay_spread * _DECAY_SCORE), 3.0)
        self._decay, calm = np.where(_SETTLES, 1.0, decay), np.where(_SETTLES, prior.settled, 1.0)
        self._power = logarithmic * np.where(_SETTLES, 1.0, np.minimum(prior.straighten * decay, 1))
        bend = slope * np.hypot(prior.bend * self._decay, prior.least_bend)
        self._bend = calm * bend * np.exp(prior.bend_spread * _BEND_SCORE)
        self._drift = calm * activity * prior.drift * np.exp(prior.drift_spread * _DRIFT_SCORE)

    def _design(self, t: np.ndarray, slow_decay: float) -> np.ndarray:
        """By member, time and part of the state: its effect on z(t) - z(0)."""
        design, decay = np.zeros((MEMBERS, len(t), 4)), self._decay[:, None]
        design[:, :, 0], design[:, :, 1] = _damped(decay, t), _damped(2 * decay, t)
        design[:, :, 2] = _damped(slow_decay, t) if slow_decay else t
        return design

    def _wandering(self, back: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The covariance from the Brownian motions: a kick to the slope amid every step."""
        middles, kicks = back + steps / 2, np.tri(len(back)) * np.sqrt(steps)
        at_ends, at_middles = (_damped(self._decay[:, None], t) for t in (back, middles))
        fast = self._bend[:, None, None] * (at_ends[:, :, None] - at_middles[:, None, :]) * kicks
        slow = (back[:, None] - middles) * kicks
        return fast @ fast.mT + self._drift[:, None, None] ** 2 * (slow @ slow.T)


def is_paired(covariance: np.ndarray | None) -> bool:
    """Whether the errors say how the sizes vary together."""
    return covariance is not None and bool(np.any(np.triu(covariance, 1)))


def _damped(rate: np.ndarray | float, t: np.ndarray) -> np.ndarray:
    """∫₀ᵗ exp(-rate u) du, capped far back so that no one term swamps the others."""
    return -np.expm1(np.minimum(-rate * t, 12.0)) / rate


def _noise(
    t: np.ndarray, y: np.ndarray, covariance: np.ndarray | None, prior: Prior, activity: float
) -> tuple[np.ndarray, np.ndarray]:
    """A covariance of y, and the factor by which each member scales its root.

    Close sizes share their rows, and often a training run. So however many points a stretch of the
    curve has, part of its noise does not average away.
    """
    if covariance is None and np.count_nonzero(t > -np.log(4)) >= DENSE_POINTS:
        sd, scale = prior.scatter * _scatter(t, y), np.exp(prior.own_spread * _NOISE_SCORE)
    elif covariance is None:
        sd = np.exp(-t / 2)
        scale = activity * prior.noise * np.exp(prior.noise_spread * _NOISE_SCORE)
    else:
        sd = np.sqrt(np.diag(covariance))
        scale = prior.own_share * np.exp(prior.own_spread * _NOISE_SCORE)
        if is_paired(covariance):
            return covariance, scale
    lasting = LASTING_SHARE * np.exp(-np.abs(t - t[:, None]) / LASTING_SPAN)
    return np.outer(sd, sd) * np.maximum(lasting, np.eye(len(t))), scale


def _scatter(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At each point, the scatter of y about parabolas that span two doublings."""
    found = {}
    for centre in -np.log(2) * np.arange(5, 0, -1):
        if np.count_nonzero(near := np.abs(t - centre) < 1.001 * np.log(2)) >= DENSE_POINTS:
            smooth = np.polynomial.Polynomial.fit(t[near], y[near], 2)(t[near])
            found[centre] = max(np.std(y[near] - smooth, ddof=3), LEAST_SLOPE / 10)
    return np.interp(t, list(found), list(found.values()))


def _merging(t: np.ndarray) -> np.ndarray:
    """Rows that average the points in bins of half a doubling, from the last one backwards.

    A fine grid then weighs no more than a coarse one, and costs no more.
    """
    bins = np.round(-t / min(np.log(2) / 2, -t[0] / 8))
    members = np.unique(bins)[:, None] == bins
    rows = members / members.sum(axis=1, keepdims=True)
    return rows[: max(3, np.count_nonzero(rows @ t > -WINDOW))]


def student_share(score: np.ndarray | float) -> np.ndarray:
    """The distribution function, in a closed form that is many times faster than scipy's."""
    x = np.clip(score, -1e100, 1e100) / np.sqrt(FREEDOM)
    return 0.5 + (x / (1 + x * x) + np.arctan(x)) / np.pi


def mixture_quantiles(weights: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The median and the ends of the 95% interval (rows), for each column of members."""
    matter = weights > 1e-9 * weights.max()
    weights, centres, scales = weights[matter], centres[matter], scales[matter] + 1e-150
    own = centres + _SCORES * scales
    low, high = own.min(1), own.max(1)

    def excess(x: np.ndarray) -> np.ndarray:
        return weights @ student_share((x[:, None] - centres) / scales) - _LEVELS

    for _ in range(18):
        under = excess(middle := (low + high) / 2) < 0
        low, high = np.where(under, middle, low), np.where(under, high, middle)
    below, above = excess(low), excess(high)
    return low + (high - low) * np.clip(-below / np.maximum(above - below, 1e-300), 0, 1)
