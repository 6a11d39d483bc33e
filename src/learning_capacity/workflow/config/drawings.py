"""Which tables and figures a run draws, and from which numbers.

A *record* is a folder of finished results. An output's *provenance* says what it was drawn from.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .study import Study


class Drawing(NamedTuple):
    """An output or an experiment to draw, with the experiments and analyses that it reads."""

    target: str
    experiments: list[str]
    analyses: list[str]


def drawings_of_run(study: Study, targets: Sequence[str]) -> dict[str, Drawing]:
    """Return what a run of these targets draws, by target.

    A record's outputs must follow its numbers, so those that were not asked for are included.
    They keep the experiments and analyses that they were last drawn from.
    """
    drawings = {}
    if study.record:
        for provenance in study.record.provenances():
            target = provenance["target"]
            if target in study.targets:
                drawings[target] = Drawing(
                    target, provenance["experiments"], provenance["analyses"]
                )
    for target in study.with_shown(targets):
        drawings[target] = drawing_by_config(study, target)
    return drawings


def drawing_by_config(study: Study, target: str) -> Drawing:
    """Return the drawing of a single target, from all that the config puts behind it."""
    analyses = [job.name for job in study.analyses_behind([target])]
    return Drawing(target, study.experiments_behind([target]), analyses)
