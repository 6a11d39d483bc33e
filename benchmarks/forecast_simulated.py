"""Forecasts and plateaus where the truth is known: `python -m benchmarks.forecast_simulated`."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.lcdb_curves import show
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
PLATEAU = 50.0


def measure(
    truth: np.ndarray, n: np.ndarray, noise: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """A noisy curve, and the covariance that comes with it.

    `shared`: all sizes are off by the same 2% of the last U, and each by its own 0.05% at the
    last size, growing as 1/√N backwards. Otherwise each is off by its own 0.5%, likewise.
    """
    if noise == "exact":
        return truth, None
    own = truth[-1] * np.sqrt(n[-1] / n) * (0.0005 if noise == "shared" else 0.005)
    covariance = np.diag(own**2) + (noise == "shared") * (0.02 * truth[-1]) ** 2
    energy = truth + np.linalg.cholesky(covariance) @ rng.normal(size=len(n))
    return energy, None if noise == "unknown" else covariance


def forecasts(curve: Curve, noise: str, draws: int = 300) -> dict[str, float]:
    rng = np.random.default_rng(0)
    now, doubled, later = curve(SIZES[-1] * np.array([1, 2, 4]))
    rows = []
    for _ in range(1 if noise == "exact" else draws):
        forecaster = Forecaster(SIZES, *measure(curve(SIZES), SIZES, noise, rng))
        gain, forecast = forecaster.gain(), forecaster.forecast(4 * SIZES[-1])
        covered = gain.low <= now - doubled <= gain.high, forecast.low <= later <= forecast.high
        rows.append([*(100 * np.array(gain) / now), *covered])
    names = ["gain %", "low", "high", "gain covered", "4x covered"]
    means = dict(zip(names, np.mean(rows, axis=0), strict=True))
    return {"true gain %": 100 * (1 - doubled / now)} | means


def plateaus(fit: Callable, weighted: bool, draws: int = 40) -> dict[str, float]:
    rng = np.random.default_rng(0)
    n = 64.0 * 2 ** np.arange(10)
    growing = [0.2 + 2 * n**-0.5, 0.2 + 5 * n**-0.7, 3 * n**-0.3]
    start = time.process_time()
    false = [
        fit(n, *measure(truth, n, noise, rng), weighted=weighted).plateau is not None
        for truth in growing
        for noise in ("shared", "stderr", "unknown")
        for _ in range(draws // 2)
    ]
    level = sigmoid_energy(n, PLATEAU, 7.0, 1.5, 0.05)
    fits = [fit(n, *measure(level, n, "shared", rng), weighted=weighted) for _ in range(2 * draws)]
    found = [each.plateau for each in fits if each.plateau is not None]
    return {
        "growing curves": len(false),
        "false plateaus": sum(false),
        "sigmoid curves": len(fits),
        "plateaus": len(found),
        "covering": sum(plateau.low <= PLATEAU <= plateau.high for plateau in found),
        "seconds a fit": (time.process_time() - start) / (len(false) + len(fits)),
    }


def main() -> None:
    show(
        "The gain from doubling, in percent of U, and the forecast at 4x (means over draws)",
        {
            f"{name}; {noise}": forecasts(curve, noise)
            for name, curve in CURVES.items()
            for noise in ("exact", "shared", "stderr", "unknown")
        },
    )
    show(
        "Plateaus",
        {
            f"{fit.__name__}, weighted={weighted}": plateaus(fit, weighted)
            for fit in (fit_sigmoid, fit_polynomial)
            for weighted in (True, False)
        },
    )


if __name__ == "__main__":
    main()
