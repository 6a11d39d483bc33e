"""From a file of training runs at several model sizes to a report."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import CapacityWarning, InputError
from ..report.scaling import ScalingReport
from ..results.scaling_law import fit_scaling_law
from ..tables.runs_file import GivenRuns
from .listener import Listener


def advise_on_runs(
    path: Path,
    runs: GivenRuns,
    *,
    listener: Listener,
    form: str,
    forecast: Sequence[float],
    plan_options: Mapping[str, Any],
) -> ScalingReport:
    """Fit a law to each group of runs. With any `plan_options` for `law.plan`, plan too."""
    if plan_options and "cost_per_flop" not in plan_options:
        raise InputError(
            "A plan weighs compute against data, so it needs --cost-per-flop. For a GPU, that is "
            "its price per hour over 3,600 times the operations per second that it reaches."
        )
    laws = {}
    plans = {}
    all_warnings = list(runs.warnings)
    for name, group in runs.groups.items():
        prefix = f"{name}: " if len(runs.groups) > 1 else ""
        try:
            # The law keeps its warnings, which are shown below with the group's name.
            with warnings.catch_warnings(action="ignore", category=CapacityWarning):
                laws[name] = fit_scaling_law(
                    group["size"],
                    group["n"],
                    group["value"],
                    form=form,
                    run=group.get("run"),
                    metric=runs.metric,
                )
            if plan_options and laws[name].runs.is_ladder:
                all_warnings.append(f"{prefix}No plan can divide the money between size and data.")
            elif plan_options:
                plans[name] = laws[name].plan(**plan_options)
        except InputError as error:
            raise InputError(f"{prefix}{error}") from error
        all_warnings += [prefix + text for text in laws[name].warnings]

    loss_count = sum(len(law.runs.loss) for law in laws.values())
    sizes = {size for law in laws.values() for size in law.runs.size}
    summary = [f"{path.name}: {loss_count:,} results, for {len(sizes):,} model sizes.", *runs.notes]
    listener.show_input(summary, brief_summary=summary, warnings=all_warnings)
    return ScalingReport(
        source=path, laws=laws, plans=plans, forecast_sizes=forecast, warnings=all_warnings
    )
