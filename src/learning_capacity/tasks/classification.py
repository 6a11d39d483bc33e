"""Classification: the target is one of a few labels."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ..errors import InputError, suggest
from ..outcome import Outcome, Predictions, classified
from .base import Task

_CLASSES_ALWAYS_ALLOWED = 20
_CLASSES_DESCRIBED = 5
_LONGEST_LABEL = 40
_POSITIVE_NAMES = ("1", "1.0", "true", "yes")
# Where one of two classes has under this share of the rows, accuracy says little about it.
_RARE_SHARE = 0.2
# Above this share of test rows with a new label, the two files must spell their labels otherwise.
_MOST_UNSEEN_SHARE = 0.1


class Classification(Task):
    """`labels[code]` is the user's own label for a class."""

    name = "classification"
    default_metric = "log_loss"
    plain_metric = "accuracy"
    table_note = "The baseline ignores the features and predicts the class frequencies."
    has_probabilities = True
    is_stratified = True

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels

    @staticmethod
    def encode(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Number the classes in order of appearance, so that renaming them changes nothing."""
        y, labels = pd.factorize(targets)
        if len(labels) > max(_CLASSES_ALWAYS_ALLOWED, len(y) // 2):
            raise InputError(
                f"The target has {len(labels)} classes in {len(y)} rows. If it is a quantity, "
                'use a regressor and task="regression".'
            )
        return y.astype(np.int64), pd.Series(labels).infer_objects().to_numpy()

    @staticmethod
    def describe(targets: np.ndarray) -> str:
        shares = pd.Series(targets).value_counts(normalize=True)
        listed = ", ".join(
            f"{_shortened(label)!r} {share:.1%}"
            for label, share in shares.iloc[:_CLASSES_DESCRIBED].items()
        )
        ending = ", …" if len(shares) > _CLASSES_DESCRIBED else "."
        return f"has {len(shares)} classes: {listed}{ending}"

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each class's position among the sorted labels, which is scikit-learn's order."""
        return pd.factorize(self.labels, sort=True)[0]

    def decode(self, y: np.ndarray) -> np.ndarray:
        return self.labels[y]

    def outcome(self, rows: np.ndarray, output: np.ndarray, y: np.ndarray) -> Outcome:
        return classified(rows, output, y, ranks=self.ranks)

    def baseline(self, y: np.ndarray, weights: np.ndarray | None, rows: np.ndarray) -> Predictions:
        counts = np.bincount(y, weights)
        with np.errstate(divide="ignore"):
            log_shares = np.log(counts / counts.sum())
        # All rows of a class get the same prediction, so build one per class and repeat it.
        codes = np.arange(self.outputs)
        per_class = self.outcome(codes, np.tile(log_shares, (self.outputs, 1)), codes)
        per_row = {
            name: array.reshape(self.outputs, -1)[y[rows]].ravel()
            for name, array in per_class.arrays().items()
        }
        return Predictions(**per_row | {"rows": rows})

    def losses(self, predictions: Predictions, cap: float) -> np.ndarray:
        log_p = smooth_votes(predictions.score, predictions.voters, self.outputs)
        return np.minimum(-log_p, cap)

    def errors(self, predictions: Predictions) -> np.ndarray:
        """One minus the probability of the true class."""
        return -np.expm1(predictions.score)

    def is_at_chance(
        self, predictions: Predictions, y: np.ndarray, weights: np.ndarray | None
    ) -> bool:
        counts = np.bincount(y, weights)
        shares = counts / counts.sum()
        accuracy = np.average(predictions.right, weights=weights)
        loss = -np.average(predictions.score, weights=weights)
        entropy = special.entr(shares).sum()
        return bool(accuracy <= shares.max() + 0.02 and loss >= 0.99 * entropy)

    def agree(self, stored: Predictions, fresh: Predictions, tolerance: float) -> bool:
        return bool(
            np.allclose(stored.score, fresh.score, rtol=tolerance, atol=tolerance)
            and np.array_equal(stored.voters, fresh.voters)
            and np.mean(stored.right != fresh.right) <= tolerance
        )

    def mean_score(self, scores: np.ndarray) -> float:
        return float(np.mean(scores))

    def noise_std(self, stated: float | None, loss: float, y: np.ndarray) -> None:
        return None

    def positive_class(self, y: np.ndarray, label: object = None) -> int | None:
        """By default it is the class named 1, true or yes, and else the rarer."""
        if self.outputs != 2:
            return super().positive_class(y, label)
        if label is not None:
            return self._code_of(label)
        counts = np.bincount(y, minlength=2)

        def precedence(code: int) -> tuple[bool, int, int]:
            is_named_positive = str(self.labels[code]).lower() in _POSITIVE_NAMES
            return is_named_positive, -counts[code], self.ranks[code]

        return max((0, 1), key=precedence)

    def familiar_metric(self, y: np.ndarray) -> str:
        if self.outputs == 2 and np.bincount(y).min() < _RARE_SHARE * len(y):
            return "roc_auc"
        return self.plain_metric

    def is_flawless(self, score: float) -> bool:
        return bool(score == 1)

    def class_of_each_segment(self, segments: np.ndarray, y: np.ndarray) -> dict[int, int]:
        pairs = pd.DataFrame({"segment": segments, "y": y}).drop_duplicates()
        if pairs["segment"].is_unique and pairs["y"].is_unique:
            return pairs.set_index("segment")["y"].to_dict()
        return {}

    def check_test_targets(self, y_train: np.ndarray, y_test: np.ndarray) -> list[str]:
        unseen = y_test[~np.isin(y_test, y_train)]
        if not len(unseen):
            return []
        commonest = str(self.labels[np.bincount(unseen).argmax()])
        finding = (
            f"{len(unseen):,} test rows have a label that no training row has, such as "
            f"{commonest!r}."
        )
        if len(unseen) > _MOST_UNSEEN_SHARE * len(y_test):
            raise InputError(f"{finding} Name the classes alike in both.")
        return [f"{finding} They count as mistakes."]

    def _code_of(self, label: object) -> int:
        """Find a class by its label, or by that label as text."""
        labels = self.labels.tolist()
        if label in labels:
            return labels.index(label)
        names = [str(name) for name in labels]
        if isinstance(label, bool):  # as YAML reads a bare Yes or No
            spellings = ("true", "yes", "on") if label else ("false", "no", "off")
            label = next((name for name in names if name.lower() in spellings), label)
        if str(label) not in names:
            raise InputError(f"There is no class {label!r}. {suggest(str(label), names)}")
        return names.index(str(label))


def smooth_votes(log_p: np.ndarray, voters: np.ndarray, classes: int) -> np.ndarray:
    """Replace a share p of k votes by (k p + 1/m) / (k + 1), for m classes.

    Votes give probabilities of 0. Clipping those would decide the capacity, even its sign.
    """
    if not voters.any():
        return log_p
    smoothed = np.log((voters * np.exp(log_p) + 1 / classes) / (voters + 1))
    return np.where(voters > 0, smoothed, log_p)


def _shortened(label: object) -> str:
    text = str(label)
    if len(text) <= _LONGEST_LABEL:
        return text
    return text[: _LONGEST_LABEL - 1] + "…"
