"""The default `boosting`: the mean of two LightGBM models, whose trees grow with the data.

One takes the best splits, and the other random ones, which suit smooth problems. They stop early
on different rows, so that every row trains and the learning curve is steadier.
"""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from .early_stopping import EarlyStopped, EarlyStoppedClassifier, EarlyStoppedRegressor, Rows

_MOST_ROUNDS = 1000
# On fewer rows than this, where rounds are cheap, it takes smaller steps and more of them.
_ROWS_FOR_FULL_PACE = 3500
_SLOWEST_PACE = 0.5
_FEWEST_LEAVES = 4
_MOST_LEAVES = 127
_SHARED_SETTINGS = {
    "min_data_in_leaf": 5,
    "lambda_l2": 1.0,
    "max_bin": 127,
    "num_threads": 1,  # the cores train other models
    "force_col_wise": True,
    "verbose": -1,
}
_BEST_SPLITS = {"learning_rate": 0.15, "feature_fraction_bynode": 0.7, "early_stopping_round": 12}
_RANDOM_SPLITS = {"learning_rate": 0.2, "extra_trees": True, "early_stopping_round": 15}


class _Boosting(EarlyStopped):
    @abstractmethod
    def _objective(self) -> dict[str, Any]:
        """Return LightGBM's settings for the loss."""

    def _train(self, rows: Rows) -> None:
        root = math.sqrt(len(rows.y))
        self.boosters_ = [
            self._boost(*rows.split(), _BEST_SPLITS, leaves=root / 3),
            self._boost(*rows.split(validate_on_first=True), _RANDOM_SPLITS, leaves=root / 2),
        ]

    def _boost(self, train: Rows, validation: Rows, settings: dict[str, Any], leaves: float) -> Any:
        """Train LightGBM with early stopping. Few rows get a lower rate and more patience."""
        import lightgbm

        pace = np.clip(math.sqrt(len(train.y) / _ROWS_FOR_FULL_PACE), _SLOWEST_PACE, 1)
        parameters = {
            **_SHARED_SETTINGS,
            **settings,
            "learning_rate": settings["learning_rate"] * pace,
            "early_stopping_round": round(settings["early_stopping_round"] / pace),
            **self._objective(),
            "num_leaves": round(np.clip(leaves, _FEWEST_LEAVES, _MOST_LEAVES)),
            "seed": self.random_state % 2**31,
        }
        dataset = lightgbm.Dataset(train.x, train.y, weight=train.weights)
        held_back = dataset.create_valid(validation.x, validation.y, weight=validation.weights)
        # A handful of validation rows may never show the overfitting.
        rounds = min(len(train.y), _MOST_ROUNDS)
        return lightgbm.train(parameters, dataset, rounds, [held_back], keep_training_booster=True)

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return np.mean([booster.predict(x, num_threads=1) for booster in self.boosters_], axis=0)


class BoostingClassifier(_Boosting, EarlyStoppedClassifier):
    def _objective(self) -> dict[str, Any]:
        if len(self.classes_) <= 2:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": len(self.classes_)}

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        probabilities = super()._outputs(x)
        if probabilities.ndim == 1:  # of the second class
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities


class BoostingRegressor(_Boosting, EarlyStoppedRegressor):
    def _objective(self) -> dict[str, Any]:
        return {"objective": "regression"}
