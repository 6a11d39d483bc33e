"""The work behind `estimate`: every model on the same splits of one table."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import Any

from sklearn.base import clone

from ..api import compare, estimate_capacity
from ..data.dataset import codes
from ..errors import CapacityWarning, InputError
from ..learners.networks.learner import TorchLearner
from ..learners.scikit.learner import ModelError
from ..learners.scikit.named import build_model, model_source_hash
from ..learners.scikit.preprocess import TableEncoder
from ..protocols import Halving
from ..report.content import Report
from ..report.terminal import Terminal
from ..tables.user_table import UserTable
from .progress import training_progress


def build_models(names: Sequence[str], table: UserTable) -> dict[str, Any]:
    """All are built before any is trained, so that a misspelt name costs no time."""
    names = [name if ":" in name else name.casefold() for name in names]
    with _printing_to_stderr():
        return {name: build_model(name, table.features, table.task) for name in names}


def measure(
    path: Path,
    table: UserTable,
    models: dict[str, Any],
    replicates: int,
    seed: int,
    store: Path,
    terminal: Terminal,
) -> Report:
    groups = None if table.groups is None else codes(table.groups)
    design = Halving(len(table.target), replicates=replicates, seed=seed, groups=groups)
    sizes = [cell.n for cell in design.cells()]
    # Each version of the user's code has its own store, so an edit retrains that model.
    caches = {name: store / model_source_hash(name)[:16] for name in models}
    results, notes = [], list(table.warnings)
    for name, model in models.items():
        if isinstance(model[-1], TorchLearner) and isinstance(model[0], TableEncoder):
            width = clone(model[0]).fit(table.features).transform(table.features[:1]).shape[1]
            terminal.status(f"{name}: the network gets {width} inputs.")
        try:
            with (
                _printing_to_stderr(),
                warnings.catch_warnings(record=True) as caught,
                training_progress(name, model, table, sizes, terminal) as progress,
            ):
                warnings.simplefilter("always", CapacityWarning)
                result = estimate_capacity(
                    model,
                    table.features,
                    table.y,
                    groups=table.groups,
                    task=table.task,
                    replicates=replicates,
                    seed=seed,
                    cache=caches[name],
                    name=name,
                    progress=progress,
                )
        except InputError as error:
            kept = f"\nFinished models are kept in {store}." * isinstance(error, ModelError)
            raise InputError(f"{name}: {error}{kept}") from error
        found = [f"{name}: {w.message}" for w in caught if issubclass(w.category, CapacityWarning)]
        terminal.warn(found)
        notes += found
        results.append(result)
    method = (
        f"Each model was trained {len(sizes):,} times on nested halves of the rows, and scored on "
        f"a held-out fifth (the halving protocol; replicates: {replicates}, seed: {seed})."
    )
    comparisons = [compare(a, b) for a, b in combinations(results, 2)]
    return Report(path.name, table.summary, notes, results, comparisons, table, method)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep what a user's model prints out of the results, also from C code and from workers."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)
