"""Learning curves, forecasts and the learning capacity C(N) = -N² dU/dN of any predictor.

The public names load on first use, so that a training job on a bare node imports only what it
needs and `--help` answers at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .advice.case import Decision
    from .advisor.advise import advise
    from .advisor.effective_dimension import effective_dimension
    from .advisor.estimate_capacity import estimate_capacity
    from .advisor.fit_curve import fit_curve
    from .errors import CapacityWarning, InputError
    from .estimate.metrics.own import own_metric
    from .learners.networks.learner import TorchLearner
    from .report.public import CapacityResult, Report, load
    from .results.check import Check
    from .results.comparison import Comparison, compare
    from .results.plan import MetricResult, Plan
    from .results.scaling_law import ScalingLaw, ScalingPlan, fit_scaling_law
    from .results.segments import Segments
    from .stats.interval import Interval

__all__ = [
    "CapacityResult",
    "CapacityWarning",
    "Check",
    "Comparison",
    "Decision",
    "InputError",
    "Interval",
    "MetricResult",
    "Plan",
    "Report",
    "ScalingLaw",
    "ScalingPlan",
    "Segments",
    "TorchLearner",
    "advise",
    "compare",
    "effective_dimension",
    "estimate_capacity",
    "fit_curve",
    "fit_scaling_law",
    "load",
    "own_metric",
]
_MODULES = {
    "CapacityResult": ".report.public",
    "CapacityWarning": ".errors",
    "Check": ".results.check",
    "Comparison": ".results.comparison",
    "Decision": ".advice.case",
    "InputError": ".errors",
    "Interval": ".stats.interval",
    "MetricResult": ".results.plan",
    "Plan": ".results.plan",
    "Report": ".report.public",
    "ScalingLaw": ".results.scaling_law",
    "ScalingPlan": ".results.scaling_law",
    "Segments": ".results.segments",
    "TorchLearner": ".learners.networks.learner",
    "advise": ".advisor.advise",
    "compare": ".results.comparison",
    "effective_dimension": ".advisor.effective_dimension",
    "estimate_capacity": ".advisor.estimate_capacity",
    "fit_curve": ".advisor.fit_curve",
    "fit_scaling_law": ".results.scaling_law",
    "load": ".report.public",
    "own_metric": ".estimate.metrics.own",
    "__version__": ".origin",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
