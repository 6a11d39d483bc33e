"""The models that `advise` compares, each with the dataset that it trains on."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.pipeline import Pipeline

from ..learners.own_code import CommandLearner, is_fit_predict
from ..learners.scikit import traits
from ..learners.scikit.named import build_model
from ..learners.scikit.preprocess import encoder_for
from ..tables.user_table import UserTable
from ..tasks import TASKS

# Boosting grows a tree for each class in each round.
_MOST_BOOSTED_CLASSES = 20


def default_models(table: UserTable) -> list[str]:
    """Name the models to compare when the user names none."""
    if table.is_mostly_content:
        return ["linear"]
    _, labels = TASKS[table.task].encode(table.target)
    if len(labels) > _MOST_BOOSTED_CLASSES:
        return ["linear", "forest"]
    return ["linear", "forest", "boosting"]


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
    """Put the table's preprocessing before a model, unless it takes the data frame itself."""
    if isinstance(model, str):
        return build_model(model, table.features, table.task)
    if isinstance(model, Pipeline) or is_fit_predict(model):
        return model
    return Pipeline([("prepare", encoder_for(table.features)), ("model", model)])
