"""The models that `advise` compares, each with the dataset that it trains on."""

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
    if table.is_mostly_content:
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

    `models` is one model, a list of them, or a dictionary by name.
    """
    built = {name: _build(model, table) for name, model in _by_name(models).items()}
    for command in commands:
        learner = CommandLearner(command, timeout)
        learner.check()
        built[command if learner.name in built else learner.name] = learner
    return built


def are_all_the_users(models: Any) -> bool:
    """Whether none of these is one of our named models."""
    names = [model for model in _by_name(models).values() if isinstance(model, str)]
    return all(":" in name for name in names)


def _by_name(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    if not isinstance(models, list | tuple):
        models = [models]
    by_name: dict[str, Any] = {}
    for model in models:
        if isinstance(model, str):
            name = model if ":" in model else model.casefold()
        else:
            name = traits.name_of(model)
            if name in by_name:
                name += f" {len(by_name) + 1}"
        by_name[name] = model
    return by_name


def _build(model: Any, table: UserTable) -> Any:
    if isinstance(model, str):
        return build_model(model, table.features, table.task)
    return for_table(model, table.features)
