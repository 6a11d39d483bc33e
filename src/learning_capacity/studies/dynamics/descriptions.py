"""The words that say where an experiment's table came from, and a figure with those words."""

from collections.abc import Callable

import pandas as pd

from ...plots.style import mark_missing, panels
from ..drawing import Drawn
from ..numbers import AnalysisResult, Numbers

OPTIMISERS = {"adam": "Adam", "descent": "gradient descent"}
# In the table of trajectories, the columns that name a setting, a variant in it, and one run.
SETTING_COLUMNS = ["optimiser", "matrices"]
VARIANT_COLUMNS = [*SETTING_COLUMNS, "variant", "penalty"]
RUN_COLUMNS = [*VARIANT_COLUMNS, "seed"]


def experiment_of(result: AnalysisResult) -> str:
    """Return "trajectories", "normalisation", "width" or "link"."""
    return result.name.removeprefix("dynamics/")


def figure_of(
    experiment: str, draw: Callable[[AnalysisResult], Drawn]
) -> Callable[[Numbers], Drawn]:
    """Return the function of an output, which draws this experiment or says that it is missing."""

    def output(numbers: Numbers) -> Drawn:
        (result,) = (r for r in numbers.analyses("dynamics") if experiment_of(r) == experiment)
        footnote = f"Scale {numbers.scale}. {describe(result)}"
        if result.table.empty:
            figure, ((axes,),) = panels(1, 1)
            mark_missing(axes, [why_missing(result)])
            return Drawn(figure, pd.DataFrame({"missing": [why_missing(result)]}), footnote)
        drawn = draw(result)
        return drawn._replace(footnote=f"{drawn.footnote} {footnote}")

    return output


def why_missing(result: AnalysisResult) -> str:
    return f"{result.settings.get('dataset', 'the data')} was unavailable"


def describe(result: AnalysisResult) -> str:
    """Say what the data, the networks and their training were, and what became of them."""
    if result.table.empty:
        return f"Missing: {why_missing(result)}."
    if experiment_of(result) == "trajectories":
        return _describe_circles(result)
    return _describe_images(result)


def tally(statuses: pd.Series) -> str:
    """Count each status, as in "30 separated, 2 diverged"."""
    return ", ".join(f"{count} {status}" for status, count in statuses.value_counts().items())


def setting_name(optimiser: str, matrices: int) -> str:
    return f"{OPTIMISERS[optimiser]}, {matrices} matrices"


def _describe_circles(result: AnalysisResult) -> str:
    settings = result.settings
    descent = settings["descent"]
    statuses = result.table.drop_duplicates(RUN_COLUMNS)["status"]
    return (
        f"Two circles, {settings['train_rows']:,} training rows; width {settings['width']}; "
        f"{settings['seeds']} seeds; full batch; Adam at {settings['adam']['rate']:g}, gradient "
        f"descent at {descent['rate']:g} with steps no longer than {descent['longest_step']:g}. "
        f"Runs: {tally(statuses)}."
    )


def _describe_images(result: AnalysisResult) -> str:
    """Describe an experiment on images: its data, rows, network, training and statuses."""
    settings = result.settings
    table = result.table

    data = result.setup.data
    if experiment_of(result) != "normalisation":
        data += ", even against odd"
    if settings["pool"] > 1:
        data += f", pooled {settings['pool']}×{settings['pool']}"

    if experiment_of(result) == "link":
        rows = f"halving, {settings['replicates']} replicates, up to {table['n'].max():,} training"
    else:
        rows = f"{settings['seeds']} seeds, {table['train_rows'].max():,} training"
    rows += f" and {table['test_rows'].max():,} test rows"

    network = f"{settings['matrices']} matrices"
    if "width" in settings:
        network += f" of width {settings['width']}"

    training = settings["training"]
    batch = f"batches of {training['batch_size']}" if training["batch_size"] else "full batch"
    recipe = (
        f"{OPTIMISERS[training['optimiser']]} at {training['rate']:g}, "
        f"{training['steps']:,} steps, {batch}"
    )
    return f"{data}; {rows}; {network}; {recipe}. Networks: {tally(table['status'])}."
