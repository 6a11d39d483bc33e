"""All that the package knows of formats 1 and 2. Their files are read in place, and never changed.

They lack some columns, which are filled in here as far as the others allow. They also named a
user's model in other ways. Those names are not worked out again: any of their folders may pass
to a model that proves, by training, to give the same predictions.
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

_STUDY = "[0-9a-f]" * 32


def still_stands(row: Mapping[str, str], version: int) -> bool:
    """Format 1 gave up on a training set that was short of a class. That is tried again."""
    gave_up = row["status"] == "untrainable" and re.search("class|fold", row["detail"])
    return version > 1 or not gave_up


def completed(outcome: Outcome, version: int, data: Dataset) -> Outcome:
    """Beyond two classes, format 1 cannot give the rivals or the predicted class."""
    # A cell that is only being tried may be of another task.
    if version > 2 or not len(outcome.right) or data.classes <= outcome.rivals.max(initial=1):
        return outcome
    y = data.y[outcome.rows]
    if version == 1 and data.classes == 2:
        with np.errstate(divide="ignore"):
            other = np.log(np.maximum(-np.expm1(outcome.score), 0))
        outcome.rivals, outcome.rival_scores = (1 - y).astype(np.int32), other.astype(np.float32)
        # Rounded, so that 1 - p ties with an equal p.
        outcome.decisions = ((outcome.score - other) * (2 * y - 1)).round(4)
    if len(outcome.rivals):
        rivals, scores = (
            part.reshape(len(y), -1) for part in (outcome.rivals, outcome.rival_scores)
        )
        best = np.lexsort((data.ranks[rivals], -scores))[:, 0]
        wrong = rivals[np.arange(len(y)), best]
        outcome.predicted = np.where(outcome.right, y, wrong).astype(np.int32)
    return outcome


def older_folders(root: Path) -> list[Path]:
    """The studies that an older format named. The present one ends its names otherwise."""
    # Format 1 gave each `module:factory` a store of its own, inside the command's.
    markers = [*root.glob("format-[12]"), *root.glob("*/format-1")]
    return sorted({folder for marker in markers for folder in marker.parent.glob(_STUDY)})


def inherited_by(root: Path, study: str) -> list[Path]:
    return [folder for folder in older_folders(root) if (folder / f"heir-{study}").exists()]


def pass_on(folder: Path, study: str) -> None:
    """Note that the folder's cells have proved to be this study's, which spares a second proof."""
    with suppress(InputError):  # a store may be read-only
        write_bytes(folder / f"heir-{study}", b"")
