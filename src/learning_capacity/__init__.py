"""The learning capacity C(N) = -N² dU/dN of any predictor, with intervals.

The public names load on first use, so that a training job on a bare node imports only what it
needs and `--help` answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import compare, estimate_capacity, fit_curve, load
    from .estimate.metrics.scorers import own_metric
    from .learners.networks.learner import TorchLearner

__all__ = ["TorchLearner", "compare", "estimate_capacity", "fit_curve", "load", "own_metric"]
_HOMES = dict.fromkeys(__all__, ".api") | {
    "TorchLearner": ".learners.networks.learner",
    "own_metric": ".estimate.metrics.scorers",
    "__version__": ".origin",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
