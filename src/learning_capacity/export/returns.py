"""Reads what has come back from exported trainings: predictions, a score, or something wrong.

A *cell* identifies one training, and an *outcome* holds its predictions. The cells of one
*replicate* share their test rows.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..estimate.metrics.base import Scale
from ..files import file_digest
from ..learners.command_files import read_predictions
from ..learners.own_output import as_outcome
from ..outcome import Outcome
from ..protocols.cell import Cell
from ..tables.curve_names import parse_name
from .folder import OUT, ExportedJob

# Such as 0.91, "accuracy,0.91", "loss: 1e-2" or {"acc": 91%}, on one line or with a header.
_SCORE = re.compile(
    r"\W*?(?:(?P<name>[^\W\d][\w/ .@-]*?)[\"']?[\s,;:=]+)?[\"']?"
    r"(?P<number>-?\d*[.,]?\d+(?:e[-+]?\d+)?|\b(?:nan|inf)\b) ?(?P<percent>%?)\W*",
    re.IGNORECASE,
)
_LONGEST_SCORE_BYTES = 200


@dataclass
class Returns:
    """Every job is in `outcomes` or in `scores`, or is named in `missing` or in `problems`."""

    outcomes: dict[Cell, Outcome] = field(default_factory=dict)
    # In the leading metric.
    scores: dict[Cell, float] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    # A sentence for each job whose result cannot be used.
    problems: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.outcomes) + len(self.scores)


def read_returns(
    jobs: Sequence[ExportedJob], metric_name: str, scale: Scale, metric_was_named: bool
) -> Returns:
    """Read each job's result. A bare score counts only if the user has named the metric."""
    returns = Returns()
    copies = _copies_among(jobs)
    for exported in jobs:
        cell = exported.job.split.cell
        if not exported.out.is_file():
            returns.missing.append(exported.folder.name)
            continue
        try:
            score = _score_in(exported)
            if score:
                _check_name(score["name"], metric_name, metric_was_named)
                returns.scores[cell] = _value_of(score, scale)
            elif exported in copies:
                raise InputError(f"It is a copy of the file of {copies[exported]}.")
            else:
                returns.outcomes[cell] = _outcome_of(exported)
        except InputError as error:
            returns.problems.append(f"{exported.folder.name}/{OUT} cannot be used. {error}")
    return returns


def _copies_among(jobs: Sequence[ExportedJob]) -> dict[ExportedJob, str]:
    """For each job whose file is the same as another's, return that other job's name."""
    by_content = defaultdict(list)
    for exported in jobs:
        if exported.out.is_file():
            by_content[file_digest(exported.out)].append(exported)
    copies = {}
    for same in by_content.values():
        for exported in same:
            # A perfect model gives the same predictions for the same test rows.
            replicate = exported.job.split.cell.replicate
            others = [other for other in same if other.job.split.cell.replicate != replicate]
            if others and not np.array_equal(others[0].job.split.test, exported.job.split.test):
                copies[exported] = others[0].folder.name
    return copies


def _score_in(exported: ExportedJob) -> re.Match[str] | None:
    """Parse a file that holds just a score, into its `name`, `number` and `percent` sign."""
    if exported.out.stat().st_size > _LONGEST_SCORE_BYTES:
        return None
    return _SCORE.fullmatch(exported.out.read_text("utf-8-sig", errors="replace").strip())


def _check_name(name: str | None, metric_name: str, metric_was_named: bool) -> None:
    """Refuse a score that may be in another metric than the leading one."""
    parsed = parse_name(name) if name else None
    named = parsed.metric if parsed else name
    if named is None and not metric_was_named:
        raise InputError("It holds a score. Say which with --metric.")
    if named not in (None, metric_name) and name != metric_name:
        remedy = f"Pass --metric {named}" if parsed else "Name it as --metric does"
        raise InputError(f"It holds {name!r}, and the metric is {metric_name}. {remedy}.")


def _value_of(score: re.Match[str], scale: Scale) -> float:
    """Return a parsed score as a number, or refuse one outside the metric's range."""
    value = float(score["number"].replace(",", "."))
    if not math.isfinite(value):
        raise InputError(f"Its score is {value}. Did the training diverge?")
    if score["percent"]:
        value /= 100
    low, high = scale.range
    if not low <= value <= high:
        raise InputError(
            f"The {scale.title} runs from {low:g} to {high:g}, and it holds {value:g}. Give a "
            "share, or add a % sign."
        )
    return value


def _outcome_of(exported: ExportedJob) -> Outcome:
    """Read a job's predictions, or refuse them if any is missing or not finite."""
    job = exported.job
    if not exported.out.stat().st_size:
        raise InputError("It is empty.")
    predicted = read_predictions(exported.out, len(job.test))
    if len(predicted) != len(job.test):
        raise InputError(
            f"It has {len(predicted):,} lines, and needs one for each of the {len(job.test):,} "
            "test rows, or just a score."
        )
    outcome = as_outcome(job, predicted)
    if outcome.status != "ok":
        raise InputError("It has a blank, or a number that is not finite.")
    return outcome
