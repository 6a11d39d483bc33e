"""The words that say where an experiment's table came from, and a figure with those words."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from ...plots.style import mark_missing, panels
from ..numbers import Numbers, Run

OPTIMISERS = {"adam": "Adam", "descent": "gradient descent"}
RUN = ["optimiser", "matrices", "variant", "penalty", "seed"]
Drawn = tuple[Figure, pd.DataFrame, str]


def figure_of(part: str, draw: Callable[[Run], Drawn]) -> Callable[[Numbers], Drawn]:
    """An output that draws this part's table, or says that it is missing."""

    def output(numbers: Numbers) -> Drawn:
        run = numbers.run(f"dynamics/{part}")
        if run.table.empty:
            figure, places = panels(1, 1)
            mark_missing(places[0, 0], [missing(run)])
            plotted, how = pd.DataFrame({"missing": [missing(run)]}), ""
        else:
            figure, plotted, how = draw(run)
        return figure, plotted, f"Scale {numbers.scale}. {source(run)} {how}".strip()

    return output


def missing(run: Run) -> str:
    return f"{run.settings.get('dataset', 'the data')} was unavailable"


def source(run: Run) -> str:
    """The data, the networks and their training, and what became of them."""
    if run.table.empty:
        return f"Missing: {missing(run)}."
    if run.name == "dynamics/trajectories":
        return _circles(run)
    settings, training, table = run.settings, run.settings["training"], run.table
    task = "" if run.name == "dynamics/normalisation" else ", even against odd"
    pooled = f", pooled {settings['pool']}×{settings['pool']}" if settings["pool"] > 1 else ""
    if run.name == "dynamics/link":
        rows = f"halving, {settings['replicates']} replicates, up to {table.n.max():,} training"
    else:
        rows = f"{settings['seeds']} seeds, {table.train_rows.max():,} training"
    width = f" of width {settings['width']}" if "width" in settings else ""
    batch = f"batches of {training['batch_size']}" if training["batch_size"] else "full batch"
    return (
        f"{run.setup.data}{task}{pooled}; {rows} and {table.test_rows.max():,} test rows; "
        f"{settings['matrices']} matrices{width}; {OPTIMISERS[training['optimiser']]} at "
        f"{training['rate']:g}, {training['steps']:,} steps, {batch}. "
        f"Networks: {tally(table.status)}."
    )


def _circles(run: Run) -> str:
    settings, statuses = run.settings, run.table.drop_duplicates(RUN).status
    adam, descent = settings["adam"], settings["descent"]
    return (
        f"Two circles, {settings['train_rows']:,} training rows; width {settings['width']}; "
        f"{settings['seeds']} seeds; full batch; Adam at {adam['rate']:g}, gradient descent at "
        f"{descent['rate']:g} with steps no longer than {descent['longest_step']:g}. "
        f"Runs: {tally(statuses)}."
    )


def tally(statuses: pd.Series) -> str:
    return ", ".join(f"{count} {status}" for status, count in statuses.value_counts().items())


def setting_name(optimiser: str, matrices: int) -> str:
    return f"{OPTIMISERS[optimiser]}, {matrices} matrices"
