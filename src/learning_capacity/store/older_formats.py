"""All that the package knows of formats 1 and 2. Their files are read in place, and never changed.

They lack some columns, which are filled in here as far as the others allow. They also hashed a
user's model in other ways. Those hashes are not worked out again. Instead, a model inherits any of
their folders once it has shown, by training, that it gives the same predictions.

A *cell* is one model to train, with its training rows, its held-out rows and its seed.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..files import write_bytes
from ..outcome import Outcome

# An older folder's name is a bare hash. Format 3 adds a dot and a suffix.
_OLDER_FOLDER_GLOB = "[0-9a-f]" * 32


def is_usable(row: Mapping[str, str], version: int) -> bool:
    """Whether a stored cell counts. Format 1 gave up on training sets that lacked a class."""
    if version > 1:
        return True
    gave_up = row["status"] == "untrainable" and re.search("class|fold", row["detail"])
    return not gave_up


def fill_missing_columns(outcome: Outcome, version: int, data: Dataset) -> Outcome:
    """Add to a classifier's outcome what its format did not store, and return it.

    With more than two classes, format 1 cannot give the other classes or the predicted one.
    """
    if version > 2 or not len(outcome.right):
        return outcome
    if data.task.outputs <= outcome.rivals.max(initial=1):
        return outcome  # it is of another dataset, and is read only to be compared
    y = data.y[outcome.rows]
    if version == 1 and data.task.outputs == 2:
        _add_other_class(outcome, y)
    if len(outcome.rivals):
        _add_predicted_class(outcome, y, data.ranks)
    return outcome


def older_folders(root: Path) -> list[Path]:
    """Return the folders of cells that format 1 or 2 wrote in a store."""
    # Format 1 gave each `module:factory` a store of its own, inside the command's.
    markers = [*root.glob("format-[12]"), *root.glob("*/format-1")]
    folders = {folder for marker in markers for folder in marker.parent.glob(_OLDER_FOLDER_GLOB)}
    return sorted(folders)


def folders_inherited_by(root: Path, study: str) -> list[Path]:
    """Return the older folders whose cells have proved to be this study's."""
    return [folder for folder in older_folders(root) if (folder / f"heir-{study}").exists()]


def mark_as_inherited(folder: Path, study: str) -> None:
    """Note that the folder's cells have proved to be this study's, which spares a second proof."""
    with suppress(InputError):  # a store may be read-only
        write_bytes(folder / f"heir-{study}", b"")


def _add_other_class(outcome: Outcome, y: np.ndarray) -> None:
    """Of two classes, the other one has the probability that the true one leaves."""
    with np.errstate(divide="ignore"):
        other_log_p = np.log(np.maximum(-np.expm1(outcome.score), 0))
    outcome.rivals = (1 - y).astype(np.int32)
    outcome.rival_scores = other_log_p.astype(np.float32)
    log_odds = (outcome.score - other_log_p) * (2 * y - 1)
    outcome.decisions = log_odds.round(4)  # so that 1 - p ties with an equal p


def _add_predicted_class(outcome: Outcome, y: np.ndarray, ranks: np.ndarray) -> None:
    """A wrong prediction was the likeliest other class. A tie went to the first label."""
    other_classes = outcome.rivals.reshape(len(y), -1)
    other_scores = outcome.rival_scores.reshape(len(y), -1)
    likeliest = np.lexsort((ranks[other_classes], -other_scores))[:, 0]
    wrong_class = other_classes[np.arange(len(y)), likeliest]
    outcome.predicted = np.where(outcome.right, y, wrong_class).astype(np.int32)
