"""Which trained models enter a curve, and the warnings about those that do not.

A *cell* is one trained model, and its *outcome* is how that training ended. A *replicate* is the
cells that share their held-out rows. U is the held-out loss.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from ..errors import InputError
from ..outcome import Outcome
from ..protocols.cell import Cell
from ..protocols.estimators.base import group_cells

_MOST_MODEL_WARNINGS = 20
# Warnings that agree in so many first characters count as one.
_COMPARED_CHARACTERS = 120
_NUMBER_OR_SPACE = re.compile(r"[-+\d.e]*\d\.?|nan|\s")


def usable_cells(outcomes: Mapping[Cell, Outcome], paired: bool) -> tuple[list[Cell], list[str]]:
    """Return the cells to average, from the smallest up, and the warnings.

    A `paired` estimator compares a replicate's sizes, so it needs each of them to have a model.
    """
    warnings = []
    at_usable_sizes = []
    for cells in group_cells(sorted(outcomes, key=lambda cell: cell.n), lambda cell: cell.n):
        is_usable, warning = _judge_size(cells[0].n, [outcomes[cell] for cell in cells])
        if is_usable:
            at_usable_sizes += cells
        if warning:
            warnings.append(warning)
    kept = [cell for cell in at_usable_sizes if outcomes[cell].status != "diverged"]

    if paired:
        survivors = {(cell.replicate, cell.n) for cell in kept}
        broken = {
            cell.replicate for cell in at_usable_sizes if (cell.replicate, cell.n) not in survivors
        }
        kept = [cell for cell in kept if cell.replicate not in broken]
        if broken:
            warnings.append(
                f"{len(broken)} replicate(s) lost a whole size to divergence and are left out."
            )
    if len({cell.n for cell in kept}) < 3:
        sentences = [
            "Fewer than 3 sizes could be trained, and a curve needs 3.",
            *warnings,
            "Give more rows, or change the model's settings.",
        ]
        raise InputError(" ".join(sentences))
    return kept, warnings + _training_troubles(kept, outcomes) + _model_warnings(outcomes)


def _judge_size(n: int, outcomes: list[Outcome]) -> tuple[bool, str]:
    """Return whether a size can stay in the curve, and a warning if any of its models failed."""
    for outcome in outcomes:
        if outcome.status == "untrainable":
            return False, f"The size n = {n} is left out: it cannot be trained ({outcome.detail})."
    diverged = sum(outcome.status == "diverged" for outcome in outcomes)
    count = f"{diverged} of {len(outcomes)} models"
    if 2 * diverged > len(outcomes):
        return False, f"The size n = {n} is left out: {count} diverged."
    if diverged:
        return True, (
            f"{count} at n = {n} diverged. They are left out, so U "
            "there describes the others; try a lower learning rate."
        )
    return True, ""


def _training_troubles(kept: list[Cell], outcomes: Mapping[Cell, Outcome]) -> list[str]:
    """Warn of models that are used although their training was not clean."""
    sizes_by_trouble = defaultdict(list)
    for cell in kept:
        if outcomes[cell].detail:
            sizes_by_trouble[outcomes[cell].detail].append(cell.n)
    warnings = []
    for trouble, sizes in sizes_by_trouble.items():
        listed = ", ".join(str(n) for n in sorted(set(sizes)))
        warnings.append(
            f"In {len(sizes)} of {len(kept)} models (n = {listed}) {trouble}. "
            "They are included in U."
        )
    return warnings


def _model_warnings(outcomes: Mapping[Cell, Outcome]) -> list[str]:
    """Pass on each of the models' own warnings once. Those that differ in numbers alone are one."""
    first_text: dict[str, str] = {}
    cells = defaultdict(set)
    for cell, outcome in sorted(outcomes.items()):
        for text in outcome.warnings:
            pattern = _NUMBER_OR_SPACE.sub("", text)[:_COMPARED_CHARACTERS]
            first_text.setdefault(pattern, text)
            cells[pattern].add(cell)
    commonest = sorted(first_text, key=lambda pattern: -len(cells[pattern]))
    return [
        f"{len(cells[pattern])} of {len(outcomes)} models warned: {first_text[pattern]}"
        for pattern in commonest[:_MOST_MODEL_WARNINGS]
    ]
