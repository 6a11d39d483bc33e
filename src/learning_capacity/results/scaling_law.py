"""`fit_scaling_law`, and the law and the plan that users hold."""

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ..errors import CapacityWarning, InputError, suggest
from ..estimate.metrics import METRICS
from ..scaling.outlook import describe
from ..scaling.plan import Choice, Costs
from ..scaling.runs import tidy_runs
from ..scaling.surface import FORMS, Surface

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ScalingPlan(Choice):
    """The model size and the amount of data to choose, with what they cost and should bring."""

    def plot(self, ax: Any = None) -> "Figure":
        """Draw the law's contours in the plane of data and size, with the runs and the plan.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default it is a new figure.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([1e6, 4e6, 16e6], [1e8, 4e8, 16e8])
        >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28)
        >>> len(law.plan(max_cost=10, cost_per_flop=2e-18).plot().axes)
        1
        """
        from ..plots.scaling import plot_choice

        return plot_choice(self, ax)


@dataclass(frozen=True, eq=False, repr=False)
class ScalingLaw(Surface):
    """The loss as a function of the model's size and the amount of data. Intervals are 95%.

    Attributes
    ----------
    form : str
        The form that was fitted.
    warnings : list of str
        What qualifies the law, such as that the runs cannot tell size from data.
    """

    warnings: list[str]

    @property
    def summary(self) -> str:
        """In words, what more data and what a larger model would bring for the same compute."""
        return describe(self)

    def plan(
        self,
        goal: float | None = None,
        max_cost: float | None = None,
        *,
        cost_per_flop: float,
        cost_per_row: float = 0.0,
        rows_in_hand: float = 0.0,
        max_rows: float | None = None,
        epochs: float = 1.0,
    ) -> ScalingPlan:
        """Find the cheapest size and amount of data for a goal, or the best for a sum of money.

        With both, it is the cheapest for the goal if the money allows that. Training is taken to
        cost 6 × size × rows × epochs floating-point operations. A row is a unit of `n`, such as a
        token.

        Parameters
        ----------
        goal : float, optional
            A value of the metric to reach.
        max_cost : float, optional
            The most to spend on data and compute together.
        cost_per_flop : float
            What one operation costs, in any currency.
        cost_per_row : float
            What one new row costs.
        rows_in_hand : float
            The rows that you have already, which cost nothing.
        max_rows : float, optional
            The most data that exists.
        epochs : float
            How often the runs passed over their rows.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([1e7, 4e7, 16e7], [1e9, 4e9, 16e9])
        >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28)
        >>> plan = law.plan(max_cost=200, cost_per_flop=2e-18)
        >>> f"{plan.size:.0e} weights, {plan.n:.0e} tokens"
        '6e+08 weights, 3e+10 tokens'
        """
        costs = Costs(
            cost_per_flop=cost_per_flop,
            cost_per_row=cost_per_row,
            rows_in_hand=rows_in_hand,
            max_rows=math.inf if max_rows is None else max_rows,
            epochs=epochs,
        )
        return ScalingPlan(law=self, costs=costs, goal=goal, max_cost=max_cost)

    def plot(self, ax: Any = None) -> "Figure":
        """Draw the runs with the law, and beside them the capacity for each size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes or a pair of them, optional
            One Axes for the runs alone, or a pair for both. By default it is a new figure.

        Examples
        --------
        >>> import numpy as np
        >>> from learning_capacity import fit_scaling_law
        >>> size, n = np.meshgrid([1e6, 4e6, 16e6], [1e8, 4e8, 16e8])
        >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28)
        >>> law.plot().axes[0].get_xlabel()
        'data n'
        """
        from ..plots.scaling import plot_law

        return plot_law(self, ax)

    def __repr__(self) -> str:
        return f"<{self.formula}, with a mean error of {self.misfit:.1%}>"


def fit_scaling_law(
    size: ArrayLike,
    n: ArrayLike,
    loss: ArrayLike,
    *,
    form: str = "tempered",
    run: ArrayLike | None = None,
    metric: str = "log_loss",
) -> ScalingLaw:
    """Fit the held-out loss of many runs against their model's size and their amount of data.

    The law is L = E + (A / size^alpha + B / n^beta)^gamma.

    Parameters
    ----------
    size : array-like
        Each run's model size, such as its number of weights. At least 3 must differ.
    n : array-like
        Each run's amount of data, such as its rows or tokens. At least 3 must differ.
    loss : array-like
        Each run's held-out loss, or its value of `metric`. There must be 6 runs or more.
    form : {"tempered", "additive", "coupled"}
        `"additive"` is the usual law, with gamma = 1, and `"coupled"` fits gamma freely. The
        default takes gamma halfway between the two, which extrapolates best.
    run : array-like, optional
        The run that each entry is a checkpoint of. By default, all entries of one size are taken
        to depend on each other, as checkpoints do.
    metric : str
        The name of the metric that `loss` holds. A score's distance from its best value is fitted.

    Returns
    -------
    ScalingLaw

    Examples
    --------
    >>> import numpy as np
    >>> from learning_capacity import fit_scaling_law
    >>> size, n = np.meshgrid([1e6, 4e6, 16e6], [1e8, 4e8, 16e8])
    >>> law = fit_scaling_law(size, n, 1.7 + 400 / size**0.34 + 410 / n**0.28, form="additive")
    >>> law.parameters["value"].round(2).tolist()
    [1.7, 400.0, 410.0, 0.34, 0.28]
    """
    if form not in FORMS:
        raise InputError(f"There is no form {form!r}. {suggest(str(form), FORMS)}")
    runs, notes = tidy_runs(size, n, loss, run, METRICS[metric])
    law = ScalingLaw(runs, form, METRICS[metric], notes)
    law.warnings.extend(law.caveats)
    for text in law.warnings:
        warnings.warn(text, CapacityWarning, stacklevel=2)
    return law
