"""Forecasts and plateaus where the truth is known: `python -m benchmarks.forecast_simulated`."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.printing import show
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.laws.polynomial import fit_polynomial
from learning_capacity.estimate.laws.sigmoid import fit_sigmoid, sigmoid_energy

Curve = Callable[[np.ndarray], np.ndarray]
SIZES = 64.0 * 2 ** np.arange(7)
CURVES: dict[str, Curve] = {
    "least squares, p = 20": lambda n: 0.5 + 10 / (n - 21),
    "0.2 + 2 N^-0.5": lambda n: 0.2 + 2 * n**-0.5,
    "3 N^-0.3": lambda n: 3 * n**-0.3,
    "flat": lambda n: np.full(np.shape(n), np.log(2)),
}
NOISES = ("exact", "shared", "stderr", "unknown")
PLATEAU = 50.0


def measure(
    truth: np.ndarray, n: np.ndarray, noise: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a noisy curve, and the covariance that comes with it.

    With "shared" noise, all sizes are off by the same 2% of the last U, and each by another 0.05%
    at the last size, which grows as 1/√N backwards. Otherwise each is off by 0.5%, likewise.
    """
    if noise == "exact":
        return truth, None
    growth = truth[-1] * np.sqrt(n[-1] / n)
    if noise == "shared":
        covariance = np.diag((0.0005 * growth) ** 2) + (0.02 * truth[-1]) ** 2
    else:
        covariance = np.diag((0.005 * growth) ** 2)
    energy = truth + np.linalg.cholesky(covariance) @ rng.normal(size=len(n))
    return energy, None if noise == "unknown" else covariance


def score_forecasts(curve: Curve, noise: str, draws: int = 300) -> dict[str, float]:
    rng = np.random.default_rng(0)
    now, doubled, quadrupled = curve(SIZES[-1] * np.array([1, 2, 4]))
    rows = []
    for _ in range(1 if noise == "exact" else draws):
        forecaster = Forecaster(SIZES, *measure(curve(SIZES), SIZES, noise, rng))
        gain = forecaster.gain()
        forecast = forecaster.forecast(4 * SIZES[-1])
        rows.append(
            {
                "true gain %": 100 * (1 - doubled / now),
                "gain %": 100 * gain.value / now,
                "low": 100 * gain.low / now,
                "high": 100 * gain.high / now,
                "gain covered": gain.low <= now - doubled <= gain.high,
                "4x covered": forecast.low <= quadrupled <= forecast.high,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def count_plateaus(fit: Callable, weighted: bool, draws: int = 20) -> dict[str, int]:
    """Count the plateaus that a fit finds where C keeps growing, and where it levels off."""
    rng = np.random.default_rng(0)
    n = 64.0 * 2 ** np.arange(10)

    def plateau_of(truth, noise):
        return fit(n, *measure(truth, n, noise, rng), weighted=weighted).plateau

    growing = [0.2 + 2 * n**-0.5, 0.2 + 5 * n**-0.7, 3 * n**-0.3]
    of_growing = [
        plateau_of(truth, noise) for truth, noise, _ in product(growing, NOISES[1:], range(draws))
    ]
    levelling = sigmoid_energy(n, PLATEAU, 7.0, 1.5, 0.05)
    of_levelling = [plateau_of(levelling, "shared") for _ in range(4 * draws)]
    plateaus = [plateau for plateau in of_levelling if plateau is not None]
    return {
        "growing curves": len(of_growing),
        "false plateaus": sum(plateau is not None for plateau in of_growing),
        "sigmoid curves": len(of_levelling),
        "plateaus": len(plateaus),
        "covering": sum(plateau.low <= PLATEAU <= plateau.high for plateau in plateaus),
    }


def main() -> None:
    forecasts = {
        f"{name}; {noise}": score_forecasts(CURVES[name], noise)
        for name, noise in product(CURVES, NOISES)
    }
    show("The gain from doubling, in percent of U, and the forecast at 4x", forecasts)
    plateaus = {
        f"{fit.__name__}, weighted={weighted}": count_plateaus(fit, weighted)
        for fit, weighted in product((fit_sigmoid, fit_polynomial), (True, False))
    }
    show("Plateaus", plateaus)


if __name__ == "__main__":
    main()
