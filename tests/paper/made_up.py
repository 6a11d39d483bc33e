"""Made-up curves and analyses whose capacity is known exactly, on the paper's nominal axis."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import integrate

from learning_capacity.estimate.laws.fit_result import TabulatedFit
from learning_capacity.protocols.paper import PAPER_SIZES
from learning_capacity.results.fits import Fits
from learning_capacity.results.record import CurveRecord
from learning_capacity.stats.unpaired import measure_unpaired
from learning_capacity.studies.curve import Curve
from learning_capacity.studies.numbers import AnalysisResult, Numbers
from learning_capacity.studies.setups import AnalysisSetup, CurveSetup

LARGEST = 50_000
SIZES = {"paper": np.array(PAPER_SIZES), "halving": LARGEST / 2.0 ** np.arange(9)[::-1]}
NETWORK = {"kind": "fc", "hidden": [100], "epochs": 200, "lr": 0.5}
FOREST = {"kind": "forest", "trees": 1000}


def power(capacity, exponent=0.0):
    """C(N), a power of N that ends at this capacity."""
    return lambda size: capacity * (size / LARGEST) ** exponent


def plateau(capacity, midpoint=3000):
    """C(N), a sigmoid that is flat at both ends of the paper's sizes."""
    return lambda size: capacity / (1 + (midpoint / size) ** 3)


def curves(
    experiment,
    dataset,
    learner,
    capacity,
    *,
    loss=0.1,
    settings=NETWORK,
    largest=LARGEST,
    noise=1e-6,
    scores=None,
    kappa=0,
    fit_offset=0.0,
    polynomial_factor=1.0,
    **setup,
):
    """A curve under each protocol, with the function `capacity`, and U = `loss` at N = 50,000."""
    made = []
    for protocol, all_sizes in SIZES.items():
        sizes = all_sizes[all_sizes <= largest]
        n = np.floor(0.8 * sizes + 1e-9).astype(int)
        sizes = n / 0.8
        losses = loss + np.array([_integral(capacity, size) for size in sizes])
        columns = {"n": n, "nominal_n": sizes, "weights": 80_000, "models": 5, "failed": 0}
        columns |= {"accuracy": 0.5, "accuracy_stderr": 1e-4} | (scores or {})
        record = CurveRecord(
            rows=LARGEST,
            measurement=measure_unpaired(n, losses, np.full(len(n), noise)),
            scores=pd.DataFrame(columns),
            protocol=protocol,
        )
        sigmoid = _fit(n, losses + fit_offset, capacity(sizes), noise)
        fits = Fits(
            regime="undetermined",
            slope=None,
            advice="",
            sigmoid=sigmoid,
            printed_sigmoid=sigmoid,
            weighted_sigmoid=sigmoid,
            polynomial=_fit(n, losses, polynomial_factor * capacity(sizes), noise),
        )
        entries = {"learner": settings, "dataset": {"kappa": kappa}}
        about = {"data_label": dataset, "learner_label": learner, "settings": entries} | setup
        curve_setup = CurveSetup(
            dataset=dataset, learner=learner, protocol=protocol, status="ok", **about
        )
        cells = partial(_cells, curve_setup, n, losses, noise)
        made.append(Curve(experiment, curve_setup, record, fits, cells))
    return made


def _integral(capacity, size):
    return integrate.quad(lambda x: capacity(np.exp(x)) / np.exp(x), *np.log([size, LARGEST]))[0]


def _fit(n, losses, capacities, noise):
    """A fit with these values on the nominal axis, and the errors that this noise would give."""
    errors = {"energy": 2 * noise, "capacity": 4 * noise * n + 0.01 * np.abs(capacities)}
    table = pd.DataFrame({"n": n, "energy": losses, "capacity": 0.8 * capacities})
    for name, error in errors.items():
        table[f"{name}_low"] = table[name] - error
        table[f"{name}_high"] = table[name] + error
    return TabulatedFit("ok", "", table=table)


def _cells(setup, n, losses, noise):
    """Five folds at each size. Most of their scatter is shared by all networks."""
    rng = np.random.default_rng(len(setup.learner))
    table = pd.DataFrame(
        {"n": size, "fold": fold, "energy": loss + fold / 100 + rng.normal(0, noise)}
        for size, loss in zip(n, losses, strict=True)
        for fold in range(5)
    )
    names = {"dataset": setup.dataset, "learner": setup.learner, "protocol": setup.protocol}
    return table.assign(bootstrap=0, used=True, **names)


def sweep(capacities, losses, **options):
    """Networks of 10,000 weights, 20,000 and so on, each with a flat C."""
    made = []
    for rank, (capacity, loss) in enumerate(zip(capacities, losses, strict=True), start=1):
        scores = {"weights": 10_000 * rank}
        made += curves(
            "widths", "mnist", "w" * rank, power(capacity), loss=loss, scores=scores, **options
        )
    return made


def pac_bayes(dimension):
    columns = ["epsilon", "epsilon_on_edge", "bound", "analytic_bound", "posterior_test_error"]
    row = {"status": "ok", "n": 20_000, "dimension": dimension} | dict.fromkeys(columns, 1.0)
    setup = AnalysisSetup(settings={}, status="ok", learner=NETWORK)
    return AnalysisResult("pac_bayes/fc", setup, pd.DataFrame([row]))


def sgld(capacity, floor):
    """Three chains of FC-1-100 with U = floor + capacity / N, in either form."""
    rows = [
        {"chain": chain, "n": 0.8 * size, "nominal_n": size, "status": "ok"}
        | dict.fromkeys(["energy", "energy_printed"], (floor + capacity / size) * (1 + chain / 1e3))
        for chain in range(3)
        for size in SIZES["halving"]
    ]
    settings = {"dataset": "mnist", "learner": "fc-1-100"}
    return AnalysisResult(
        "sgld/fc",
        AnalysisSetup(settings=settings, learner=NETWORK, status="ok"),
        pd.DataFrame(rows),
    )


def numbers_of(made_curves, analyses=()):
    setups = {}
    for curve in made_curves:
        setups.setdefault(curve.experiment, []).append(curve.setup)
    return Numbers("cpu", list(made_curves), list(analyses), setups)


def with_setup(made_curves, **changes):
    return [replace(curve, setup=replace(curve.setup, **changes)) for curve in made_curves]
