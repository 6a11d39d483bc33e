"""From a user's table to a dataset. `advise`, the command and a config all come this way."""

from ..tables.user_table import UserTable
from .arrays import as_dataset
from .dataset import Dataset


def dataset_of(
    table: UserTable, weight_scores_only: bool = False, semi_supervised: bool = False
) -> Dataset:
    """Encode a table that has been read and guarded."""
    data = as_dataset(
        table.features,
        table.y,
        table.task,
        groups=table.split_groups,
        order=table.order,
        weights=table.weights,
        weight_scores_only=weight_scores_only,
        semi_supervised=semi_supervised,
        test_rows=table.test_rows,
    )
    data.groups_were_found = table.groups_were_found
    data.split_notes = table.guards + data.split_notes
    return data
