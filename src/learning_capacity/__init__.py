"""The learning capacity C(N) = -N² dU/dN of any predictor, with intervals.

The public names load on first use, so that a training job on a bare node imports only what it
needs and `--help` answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import compare, estimate_capacity, fit_curve
    from .learners.networks.learner import TorchLearner

__version__ = "0.1.0"
__all__ = ["TorchLearner", "compare", "estimate_capacity", "fit_curve"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = ".learners.networks.learner" if name == "TorchLearner" else ".api"
    return getattr(import_module(home, __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
