"""Tells whole numbers that are labels, such as row numbers and regions, from amounts."""

import numpy as np
import pandas as pd

from .column_names import named_like_amount, named_like_code, named_like_row_time, time_words

_FEWEST_ROWS = 20
_FEWEST_CODES = 5
_FEW_CODES = 12
_MOST_CODES = 100
_ROWS_OF_A_CODE = 8
_CLEAR_STANDARD_ERRORS = 3
# The variance between neighbouring values, over that between any two. Codes have about 1.
_SMOOTH = 0.3
_ROUGH = 0.6
_LEAST_EFFECT = 0.05  # of the variance


def are_whole(values: pd.Series) -> bool:
    """Whether the column holds whole numbers, and perhaps blanks."""
    return values.dtype == float and not (values.to_numpy() % 1 > 0).any()


def is_row_number(values: pd.Series) -> bool:
    """Whether the column numbers the rows, in any order, and even if some were removed."""
    if not are_whole(values) or named_like_row_time(str(values.name)):
        return False
    steps = np.diff(np.sort(values.dropna().to_numpy()))
    # An amount that so often differs by 1 would also repeat.
    return bool(steps.all() and np.count_nonzero(steps == 1) >= _FEWEST_ROWS - 1)


def holds_codes(numbers: pd.Series, rows: np.ndarray, target: np.ndarray) -> bool:
    """Whether a feature's numbers are categories. `target` has a row for each of these `rows`.

    A name such as `region` makes them so unless they act as an amount. Under a name such as
    `percent` they never are. Any other name leaves them an amount unless they clearly act as codes.
    """
    name = str(numbers.name)
    if not are_whole(numbers) or time_words(name) or named_like_amount(name):
        return False
    count = numbers.nunique()
    # A value that fills most of the column, such as 0, gives the others no rows to be judged by.
    other_rows = len(rows) * (1 - numbers.value_counts(normalize=True).max())
    are_few = _FEWEST_CODES <= count <= min(_MOST_CODES, 1 + other_rows / _ROWS_OF_A_CODE)
    if not (are_few or (named_like_code(name) and 2 < count < len(numbers) / 2)):
        return False
    between_neighbours, between_any = variances_between(numbers.iloc[rows], target)
    if named_like_code(name):
        return between_neighbours >= _SMOOTH * between_any or between_any < _LEAST_EFFECT
    # The more values an amount has, the more a model would lose with their order.
    least_effect = _LEAST_EFFECT * max(1, count / _FEW_CODES)
    return between_neighbours > max(_ROUGH * between_any, least_effect)


def are_class_codes(numbers: pd.Series, points: np.ndarray) -> bool | None:
    """Whether a target's numbers are arbitrary class codes, and not amounts.

    For amounts, rows with neighbouring values have similar features. For codes, they differ as much
    as any two rows do. `points` has a column per feature. Returns None if the features say nothing
    of the target.
    """
    shares = [variances_between(numbers, column[:, None]) for column in points.T]
    between_neighbours, between_any = np.sum(shares, axis=0)
    if between_any < _LEAST_EFFECT:
        return None
    return bool(between_neighbours > _SMOOTH * between_any)


def variances_between(values: pd.Series, outcomes: np.ndarray) -> tuple[float, float]:
    """Return the shares of the outcomes' variance between neighbouring values, and between any.

    What chance explains is taken off, and a share that is not clearly above 0 is 0.
    """
    is_known = values.notna().to_numpy()
    codes = pd.factorize(values[is_known], sort=values.dtype == float)[0]
    outcomes = outcomes[is_known]
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes) or not np.ptp(outcomes, axis=0).any():
        return 0.0, 0.0
    means = np.column_stack([np.bincount(codes, column) for column in outcomes.T]) / sizes[:, None]
    noise = ((outcomes - means[codes]) ** 2).sum() / (len(codes) - len(sizes))
    variance = outcomes.var(axis=0).sum()

    def share(differences: np.ndarray, weights: np.ndarray) -> float:
        excess = weights * (differences**2).sum(axis=1) - noise
        is_clear = excess.mean() > _CLEAR_STANDARD_ERRORS * noise * np.sqrt(3 / len(excess))
        by_rows = np.average(excess / weights, weights=weights)
        # The step from a common value, such as 0, must not decide alone.
        by_values = np.average(excess / weights, weights=np.minimum(weights, np.median(weights)))
        return max(min(by_rows, by_values), 0) / variance if is_clear else 0.0

    pair_weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    between_neighbours = share(np.diff(means, axis=0), pair_weights) / 2
    return between_neighbours, share(means - outcomes.mean(axis=0), sizes)
