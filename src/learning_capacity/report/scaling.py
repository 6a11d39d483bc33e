"""The report of `fit --size`: its tables, its JSON and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..plots.style import house_style, panels, plain
from ..plots.tables import csv_text
from ..results.saved import SUMMARY
from ..results.scaling_law import ScalingLaw, ScalingPlan
from ..scaling.outlook import outlook
from ..settings import Json
from ..wording import large_number
from .as_json import strict_json
from .figures import as_png
from .folder import CAPACITIES, LAW_PLOT, PLAN_PLOT, write_files
from .text_tables import TextTable, interval


@dataclass(frozen=True, kw_only=True)
class ScalingReport:
    """A law, and perhaps a plan, for each group of runs."""

    source: Path
    laws: dict[str, ScalingLaw]
    plans: dict[str, ScalingPlan]
    forecast_sizes: Sequence[float]
    warnings: list[str]

    def advice(self, name: str) -> str:
        """Return the plan, or without prices what the same compute would bring."""
        return self.plans[name].summary if name in self.plans else self.laws[name].summary

    def parameter_table(self, name: str) -> TextTable:
        """Tabulate the parameters of one group's law, with their intervals."""
        parameters = self.laws[name].parameters.itertuples(index=False)
        return [["parameter", "value"], *([key, interval(*ends)] for key, *ends in parameters)]

    def outlook_table(self, name: str) -> TextTable:
        """Tabulate the forecasts for the largest run, and for each way to grow it."""
        law = self.laws[name]
        rows = [["", "size", "data", law.metric.title]]
        for option, size, n, *ends in outlook(law, self.forecast_sizes).itertuples(index=False):
            rows.append([option, large_number(size), large_number(n), interval(*ends)])
        return rows

    def as_json(self) -> str:
        laws = [self._entry(name) for name in self.laws]
        return strict_json({"laws": laws, "warnings": self.warnings})

    def write(self, folder: Path) -> None:
        """Write the JSON, the capacities and the plots, in place of an earlier report."""
        capacities = pd.concat({name: law.capacities for name, law in self.laws.items()})
        capacities = capacities.droplevel(1).rename_axis("name").reset_index()
        contents = {
            SUMMARY: f"{self.as_json()}\n".encode(),
            CAPACITIES: csv_text(capacities, float_format=None).encode(),
            LAW_PLOT: _one_under_the_other(self.laws, columns=2),
        }
        if self.plans:
            contents[PLAN_PLOT] = _one_under_the_other(self.plans, columns=1)
        write_files(folder, contents, [self.source])

    def _entry(self, name: str) -> Json:
        """Return one group's law, and its plan if it has one, for the JSON."""
        law = self.laws[name]
        entry: Json = {
            "name": name,
            "form": law.form,
            "formula": law.formula,
            "misfit": law.misfit,
            "parameters": law.parameters.to_dict("records"),
            "forecast": outlook(law, self.forecast_sizes).to_dict("records"),
            "capacities": law.capacities.to_dict("records"),
            "advice": self.advice(name),
        }
        if name in self.plans:
            plan = self.plans[name]
            keys = ("size", "n", "cost", "data_cost", "compute_cost", "meets_goal")
            entry["plan"] = {key: getattr(plan, key) for key in keys} | plan.forecast._asdict()
        return entry


def _one_under_the_other(plotted: Mapping[str, ScalingLaw | ScalingPlan], columns: int) -> bytes:
    """Return a PNG with a row of so many `columns` for each law or plan."""
    with house_style():
        figure, grid = panels(len(plotted), columns)
        figure.set_size_inches(9, 4 * len(plotted))
        for row, (name, subject) in zip(grid, plotted.items(), strict=True):
            subject.plot(row)
            if len(plotted) > 1:
                row[0].set_title(plain(name))
        return as_png(figure)
