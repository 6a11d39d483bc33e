"""A hash of the code that a step depends on, so that the step runs again after an edit.

No trained model depends on it: a training job that runs again finds its cells in the store.
"""

from functools import cache
from pathlib import Path

from ..files import digest, file_digest

PACKAGE = Path(__file__).resolve().parents[1]
_SUFFIXES = (".py", ".html", ".npz")

# A step depends on its own file, and on the whole package except what only later steps use.
_AFTER_DRAWING = {"_workflow", "workflow", "cli", "report", "api.py"}
_AFTER_FITTING = _AFTER_DRAWING | {"plots", "studies"}
_AFTER_TRAINING = _AFTER_FITTING | {"estimate", "results", "stats"}
_AFTER_PREPARING = _AFTER_TRAINING | {"learners", "measure", "protocols", "store"}
_IGNORED_BY_STEP = {
    "prepare_data": _AFTER_PREPARING,
    "check_study": _AFTER_TRAINING,
    "train_cells": _AFTER_TRAINING,
    "run_analysis": _AFTER_PREPARING,  # its table depends on its revision instead
    "aggregate_energy": _AFTER_FITTING,
    "fit_capacity": _AFTER_FITTING,
    "draw_output": _AFTER_DRAWING,
}


@cache
def code_digest(step: str) -> str:
    """Return a hash of the files that a step depends on."""
    step_file = PACKAGE / "workflow" / "steps" / f"{step}.py"
    parts = [part for part in sorted(PACKAGE.iterdir()) if part.name not in _IGNORED_BY_STEP[step]]
    files = [step_file]
    for part in parts:
        files += sorted(part.rglob("*")) if part.is_dir() else [part]
    return digest([file_digest(file) for file in files if _is_source(file)])


def _is_source(file: Path) -> bool:
    return file.suffix in _SUFFIXES and not file.name.startswith(".")  # as an editor's lock does
