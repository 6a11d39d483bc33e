"""The stored table of one experiment, and the words that say where it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...files import read_json

OPTIMISERS = {"adam": "Adam", "descent": "gradient descent"}
RUN = ["optimiser", "matrices", "variant", "penalty", "seed"]


@dataclass(frozen=True, eq=False)
class Results:
    """`table` is empty where the data set was unavailable."""

    part: str
    table: pd.DataFrame
    settings: dict[str, Any]
    data: str

    @property
    def missing(self) -> str:
        return f"{self.settings.get('dataset', 'the data')} was unavailable"

    def source(self) -> str:
        """The data, the networks and their training, and what became of them."""
        if self.table.empty:
            return f"Missing: {self.missing}."
        if self.part == "trajectories":
            return self._circles()
        settings, training, table = self.settings, self.settings["training"], self.table
        task = "" if self.part == "normalisation" else ", even against odd"
        pooled = f", pooled {settings['pool']}×{settings['pool']}" if settings["pool"] > 1 else ""
        if self.part == "link":
            rows = f"halving, {settings['replicates']} replicates, up to {table.n.max():,} training"
        else:
            rows = f"{settings['seeds']} seeds, {table.train_rows.max():,} training"
        width = f" of width {settings['width']}" if "width" in settings else ""
        batch = f"batches of {training['batch_size']}" if training["batch_size"] else "full batch"
        return (
            f"{self.data}{task}{pooled}; {rows} and {table.test_rows.max():,} test rows; "
            f"{settings['matrices']} matrices{width}; {OPTIMISERS[training['optimiser']]} at "
            f"{training['rate']:g}, {training['steps']:,} steps, {batch}. "
            f"Networks: {tally(table.status)}."
        )

    def _circles(self) -> str:
        settings, statuses = self.settings, self.table.drop_duplicates(RUN).status
        adam, descent = settings["adam"], settings["descent"]
        return (
            f"Two circles, {settings['train_rows']:,} training rows; width {settings['width']}; "
            f"{settings['seeds']} seeds; full batch; Adam at {adam['rate']:g}, gradient descent at "
            f"{descent['rate']:g} with steps no longer than {descent['longest_step']:g}. "
            f"Runs: {tally(statuses)}."
        )


def load_results(numbers: Path, part: str) -> Results:
    about = read_json(numbers / "dynamics" / f"{part}.json")
    path = numbers / "dynamics" / f"{part}.csv.gz"
    table = pd.read_csv(path) if about["status"] == "ok" else pd.DataFrame()
    return Results(part, table, about["settings"], about["data"])


def tally(statuses: pd.Series) -> str:
    return ", ".join(f"{count} {status}" for status, count in statuses.value_counts().items())


def setting_name(optimiser: str, matrices: int) -> str:
    return f"{OPTIMISERS[optimiser]}, {matrices} matrices"
