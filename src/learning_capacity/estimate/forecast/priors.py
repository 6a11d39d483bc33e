"""The constants of the forecast, from `benchmarks/tune_forecast.py`."""

from typing import NamedTuple


class Prior(NamedTuple):
    """The defaults are round guesses, from which the tuning starts.

    S is the curve's recent absolute slope, and the other symbols are those of `members.py`. A
    `spread` is the standard deviation of a logarithm.
    """

    slope_memory: float = 0.4  # S weighs the steps by exp(t / slope_memory)
    fast_mean: float = 0.6  # -E[fast] / S
    fast_sd: float = 0.3  # sd(fast) / S
    passing_sd: float = 0.05  # sd(passing) / S
    decay: float = 0.7  # the median λ
    decay_spread: float = 1.0
    straighten: float = 0.4  # p / λ, up to p = 1
    bend: float = 0.2  # the median σ / (λ S)
    least_bend: float = 0.1  # the median σ / S at λ = 0
    bend_spread: float = 0.5
    drift: float = 0.01  # the median ω; slow has mean -ω and standard deviation ω
    drift_spread: float = 2.0
    settling: float = 0.2  # the odds of a member that settles as 1/N ...
    settled: float = 0.3  # ... and the factor on its σ and ω
    noise: float = 0.005  # the median noise at the last point, where no errors are given
    noise_spread: float = 1.5
    scatter: float = 1.5  # on a dense curve, that noise over the scatter about a parabola
    unshared: float = 0.6  # the median share of a standard error that other sizes lack
    unshared_spread: float = 0.5
    attention: float = 2.0  # the power of the likelihood of a point at t = 0 ...
    memory: float = 1.5  # ... which falls as exp(t / memory)
    anchor: float = 0.3  # how much of the last point's estimated noise is taken off
    state_error: float = 1.0  # the scale of a member's error, over its standard deviation
    future_error: float = 0.7  # the same for the kicks that are still to come


# For curves whose points were measured apart, and for our own, whose sizes share their rows.
UNPAIRED = Prior(
    slope_memory=0.36,
    fast_mean=0.69,
    fast_sd=0.46,
    passing_sd=0.039,
    decay=0.86,
    decay_spread=2.1,
    straighten=0.41,
    bend=0.23,
    least_bend=0.066,
    bend_spread=0.39,
    drift=0.0094,
    drift_spread=2.2,
    settling=0.16,
    settled=0.37,
    noise=0.0043,
    noise_spread=1.8,
    scatter=2.3,
    unshared=0.53,
    unshared_spread=0.43,
    attention=3.0,
    memory=1.6,
    anchor=0.33,
    state_error=1.4,
    future_error=0.75,
)
PAIRED = Prior(
    slope_memory=0.39,
    fast_mean=0.35,
    fast_sd=0.49,
    passing_sd=0.026,
    decay=0.71,
    decay_spread=3.8,
    straighten=0.38,
    bend=0.19,
    least_bend=0.063,
    bend_spread=0.65,
    drift=0.0045,
    drift_spread=3.3,
    settling=0.92,
    settled=0.14,
    noise=0.005,
    noise_spread=1.5,
    scatter=1.5,
    unshared=1.2,
    unshared_spread=0.39,
    attention=4.1,
    memory=1.9,
    anchor=0.0,
    state_error=0.91,
    future_error=0.77,
)
