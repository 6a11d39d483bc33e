"""The models that `advise` compares: which ones by default, and how they are built.

A model is an object, a built-in name such as "linear", or the user's "module:factory".
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..learners.own_code import CommandLearner
from ..learners.scikit import traits
from ..learners.scikit.named import build_model, for_table
from ..tables.user_table import UserTable
from ..tasks import TASKS

# Boosting grows a tree for each class in each round.
_MOST_BOOSTED_CLASSES = 20
# With more rows than this, extra trees take minutes, and boosting has all but caught up with them.
_MOST_ROWS_FOR_EXTRA_TREES = 100_000


def default_models(table: UserTable) -> list[str]:
    """Name the models to compare when the user names none."""
    if table.is_mostly_content:  # texts and images are at least half of its columns
        return ["linear"]
    _, labels = TASKS[table.task].encode(table.target)
    return default_models_for(len(table.target), classes=len(labels))


def default_models_for(rows: int, classes: int) -> list[str]:
    """Name the default models for a table of numbers and categories. A quantity has 0 classes."""
    if classes > _MOST_BOOSTED_CLASSES:
        return ["linear", "mlp", "extra-trees"]
    # For a quantity, extra trees are the slowest of the models and hardly ever the best.
    if classes and rows <= _MOST_ROWS_FOR_EXTRA_TREES:
        return ["linear", "boosting", "mlp", "extra-trees"]
    return ["linear", "boosting", "mlp"]


def build_models(
    models: Any, commands: Sequence[str], table: UserTable, timeout: float | None
) -> dict[str, Any]:
    """Build every model before any is trained, so that a misspelt name costs no time.

    `models` is one model, a list of them, or a dictionary by name. `commands` are programs to run
    as models, each run within `timeout` seconds.
    """
    built = {name: _build(model, table) for name, model in _by_name(models).items()}
    for command in commands:
        learner = CommandLearner(command, timeout)
        learner.check()
        name = command if learner.name in built else learner.name
        built[name] = learner
    return built


def are_all_the_users(models: Any) -> bool:
    """Whether every model is the user's own, and none is a built-in name."""
    names = [model for model in _by_name(models).values() if isinstance(model, str)]
    return all(_is_factory(name) for name in names)


def _is_factory(name: str) -> bool:
    """Whether the name has the form "module:factory"."""
    return ":" in name


def _by_name(models: Any) -> dict[str, Any]:
    """Key the models by their names in the report. A second object of a class gets a number."""
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    if not isinstance(models, list | tuple):
        models = [models]
    by_name: dict[str, Any] = {}
    for model in models:
        if isinstance(model, str):
            name = model if _is_factory(model) else model.casefold()
        else:
            name = traits.name_of(model)
            if name in by_name:
                name += f" {len(by_name) + 1}"
        by_name[name] = model
    return by_name


def _build(model: Any, table: UserTable) -> Any:
    """Return an unfitted model that takes the table's raw features, encoding them if need be."""
    if isinstance(model, str):
        return build_model(model, table.features, table.task)
    return for_table(model, table.features)
