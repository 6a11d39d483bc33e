"""A network's signature: a few of its outputs after a few steps of training on fixed rows.

It is stored with each cell, and shows a change in the network that its source code hides, such as
one in a library. Training a whole model again would not do, since a long training turns a rounding
error into another model.
"""

from dataclasses import asdict

import numpy as np

from ...data.dataset import Dataset
from ..base import recorded_warnings
from .devices import resolve_device, training_context
from .loop import LoopTrainer
from .modules import blaming_the_network
from .problem import Problem
from .recipe import Design, Recipe
from .stacked import train_epochs

_EPOCHS = 2
_VALUES = 16
_TOLERANCE = 1e-4  # relative to the largest value


def compute_signature(design: Design, data: Dataset, device_name: str) -> dict[str, float]:
    """Return the signature as named facts."""
    device = resolve_device(device_name)
    with (
        training_context(device, threads=1),
        recorded_warnings(),
        blaming_the_network("on a first batch"),
    ):
        problem = Problem(design, data, device)
        rows = problem.trial_rows
        # Stored signatures are those of the plain recipe.
        recipe = Recipe(**asdict(design.recipe) | {"epochs": min(design.recipe.epochs, _EPOCHS)})
        trainee = problem.trainee(rows, np.arange(len(problem.trial)), seed=0)
        trainer = LoopTrainer(trainee, problem.loss(trainee, rows), recipe)
        train_epochs(trainer, [trainee], recipe)
        predictions = problem.predict(trainee.module, rows, trainee.train[:_VALUES])
    values = problem.targets.summary(predictions).tolist()
    return {f"signature {index}": value for index, value in enumerate(values)}


def has_signature(facts: dict[str, float], signature: dict[str, float]) -> bool:
    """Whether stored facts hold this signature, up to rounding."""
    current = np.array(list(signature.values()))
    stored = np.array([facts.get(name, np.inf) for name in signature])
    scale = np.abs(current[np.isfinite(current)]).max(initial=0)
    return np.allclose(stored, current, rtol=0, atol=_TOLERANCE * scale, equal_nan=True)
