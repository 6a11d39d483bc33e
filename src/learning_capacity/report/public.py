"""The results and reports that users hold, which can also draw, save and show themselves."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..errors import InputError, suggest
from ..results.ranking import best_of
from ..results.result import Result
from ..results.saved import read_saved
from .content import ReportContent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class CapacityResult(Result):
    """One model's learning curve, with its forecast, its capacity and its advice.

    `n` is always a number of training rows, and intervals are 95%. `metric()` gives the curve in
    the leading metric, or in any other. `curve`, `chords` and the two fits are about the log-loss
    U, which they call `energy`, and the learning capacity C = -n² dU/dn.

    In a notebook, a result shows itself as a table with the advice.

    Attributes
    ----------
    name : str
        The model's name.
    warnings : list of str
        What qualifies the result.
    """

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(**{field.name: getattr(result, field.name) for field in fields(Result)})

    def plot(self, ax: Any = None) -> "Figure":
        """Draw the leading metric with its forecast, and beside it the capacity.

        Parameters
        ----------
        ax : matplotlib.axes.Axes or a pair of them, optional
            One Axes for the metric alone, or a pair for both. By default it is a new figure.

        Examples
        --------
        >>> from learning_capacity import fit_curve
        >>> figure = fit_curve([100, 200, 400, 800], [0.6, 0.5, 0.43, 0.38], stderr=0.01).plot()
        >>> len(figure.axes)
        2
        """
        from ..plots.results import plot_results
        from .figures import plotted

        curve = plotted(self, self.record.metric)
        if self.models:
            curve = curve._replace(training=self.training())
        return plot_results([curve], ax)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write a report and its tables, which `load` reopens. Return the path of its page.

        Parameters
        ----------
        folder : path
            Where to write. An earlier report there is replaced, and your own files are not.

        Examples
        --------
        >>> import tempfile
        >>> from learning_capacity import fit_curve
        >>> result = fit_curve([100, 200, 400, 800], [0.6, 0.5, 0.43, 0.38], stderr=0.002)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(folder).name
        'report.html'
        """
        return self._as_report().save(folder)

    def _repr_html_(self) -> str | None:
        return self._as_report()._repr_html_()

    def _as_report(self) -> "Report":
        guards = self.facts.guards if self.facts else []
        return Report(
            source=self.name,
            summary=[f"{self.name}, on {self.record.rows:,.0f} rows."],
            warnings=[text for text in self.warnings if text not in guards],
            results={self.name: self},
            guards=guards,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(ReportContent):
    """What `advise` returns: one decision, and the results behind it.

    Attributes
    ----------
    results : dict
        From each model's name to its `CapacityResult`.
    summary : list of str
        How the data was read.
    guards : list of str
        What was done against leaks.
    warnings : list of str
        What qualifies the results.
    page : pathlib.Path or None
        The report's web page, if `out` was given.
    """

    results: dict[str, CapacityResult]
    page: Path | None = None

    @property
    def to_label(self) -> "pd.DataFrame | None":
        """The unlabelled rows to label next, with their index, and a column `chosen_by`.

        It is None unless there are such rows, and the decision is to buy or `batch` was given.
        """
        return self.lists.to_label

    @property
    def to_check(self) -> "pd.DataFrame | None":
        """The labelled rows that the models dispute, with the likeliest errors first.

        They have the further columns `suggested_label` and `probability_of_label`. It is None for
        a quantity, and for models that give no probabilities.
        """
        return self.lists.to_check

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the web page, the plots and the tables. Return the path of the page.

        Parameters
        ----------
        folder : path
            Where to write. An earlier report there is replaced, and your own files are not.

        Examples
        --------
        >>> import tempfile
        >>> from sklearn.datasets import load_wine
        >>> from learning_capacity import advise
        >>> table = load_wine(as_frame=True).frame
        >>> report = advise(table, "target", model="linear", replicates=5, n_jobs=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     report.save(folder).name
        'report.html'
        """
        if self.waiting:
            raise InputError(f"There is nothing to save yet. {self.waiting.headline}")
        page = self.written_to(Path(folder)).page
        assert page
        return page

    def written_to(self, folder: Path) -> Self:
        """Write the report, and return it with its page and its checks of earlier forecasts."""
        from .folder import earlier_checks, write_folder

        report = replace(self, checks=earlier_checks(self, folder))
        return replace(report, page=write_folder(report, folder))

    def __repr__(self) -> str:
        return f"<Report: {self.decision.text}>"

    def _repr_html_(self) -> str | None:
        from .page import render_for_notebook

        return None if self.waiting else render_for_notebook(self)


def load(folder: str | os.PathLike[str], model: str | None = None) -> CapacityResult:
    """Reopen a result that `save`, `out` or `--out` wrote.

    It holds the log-loss, and each metric that was asked for before it was saved. `by` and other
    metrics need the models' predictions, which it lacks. A pickle of a result keeps those, and the
    targets, but not the features.

    Parameters
    ----------
    folder : path
        The report's folder.
    model : str, optional
        The name of one of its models. By default it is the best.

    Returns
    -------
    CapacityResult

    Examples
    --------
    >>> import tempfile
    >>> from learning_capacity import fit_curve, load
    >>> result = fit_curve([100, 200, 400, 800], [0.6, 0.5, 0.43, 0.38], stderr=0.01)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = result.save(folder)
    ...     load(folder).advice == result.advice
    True
    """
    results = {result.name: result for result in read_saved(Path(folder))}
    if model is None:
        return CapacityResult.of(best_of(list(results.values())))
    if model not in results:
        raise InputError(f"{folder} holds no model {model!r}. {suggest(model, results)}")
    return CapacityResult.of(results[model])
