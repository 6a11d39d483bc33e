"""What the models did on their own training rows, and how long they took."""

import math
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd

from ..errors import InputError
from ..outcome import FIT_SECONDS, Predictions
from .energy import Aggregate
from .forecast.clues import SIZES, Clues
from .metrics.base import Metric

_MOST_REPLICATES, _MOST_MODELS = 10, 10


def training_table(found: Aggregate, metric: Metric) -> pd.DataFrame:
    """n, the metric's `value` on some of the training rows, and the median `seconds` to train."""
    records = []
    for n in found.measurement.n:
        cells, values = [cell for cell in found.kept if cell.n == n], []
        for cell in sorted(cells, key=lambda cell: cell.block)[:_MOST_MODELS]:
            if len((own := found.outcomes[cell].training).rows):
                with suppress(InputError):  # so few rows may not define it
                    values.append(found.parts(metric, own, is_corrected=False).mean())
        facts = [found.outcomes.facts[cell] for cell in cells]
        seconds = np.median([own.facts.get(FIT_SECONDS, own.seconds) for own in facts])
        records.append({"n": n, "value": pd.Series(values, dtype=float).mean(), "seconds": seconds})
    table = pd.DataFrame(records)
    sigma = found.noise_std if metric is found.loss else None
    return table.assign(value=table["value"] / (sigma or 1) ** 2)


def seconds_at(table: pd.DataFrame, n: float) -> float:
    """A fixed cost and a power of n from 1 to 2, through the three largest sizes."""
    sizes, seconds = table[["n", "seconds"]].to_numpy(float).T
    if n <= sizes[-1]:
        return float(np.interp(n, sizes, seconds))
    before, last = np.diff(seconds[-3:]) / np.diff(sizes[-3:])
    is_clear = min(before, last) > 0 and seconds[-1] > 2 * seconds[-3]
    power = 1 + (np.clip(math.log(last / before, sizes[-1] / sizes[-2]), 0, 1) if is_clear else 0)
    growing = max(seconds[-1] - seconds[-2], 0) / (1 - (sizes[-2] / sizes[-1]) ** power)
    return float(seconds[-1] + growing * ((n / sizes[-1]) ** power - 1))


def clues_of(found: Aggregate) -> Clues | None:
    """Only the nested halves of shuffled rows give them."""
    if not found.protocol.NESTED or found.protocol.IN_TIME:
        return None
    replicates = sorted({(cell.bootstrap, cell.fold) for cell in found.kept})[:_MOST_REPLICATES]
    table = np.full((3, SIZES), np.nan)

    def misses(predictions: Predictions) -> np.ndarray:
        return -np.expm1(predictions.score) if found.data.classes else predictions.score

    for place, n in enumerate(found.measurement.n[::-1][:SIZES]):
        blocks, training = defaultdict(list), []
        for cell in found.kept:
            if cell.n == n and (key := (cell.bootstrap, cell.fold)) in replicates:
                blocks[key].append(misses(outcome := found.outcomes[cell]))
                training.append(misses(outcome.training))
        each = [np.array(own) for own in blocks.values()]
        scatters = [own.var(0, ddof=1).mean() for own in each if len(own) > 1]
        squares = [np.mean(own**2) for own in each], np.concatenate(training) ** 2, scatters
        table[:, place] = [np.mean(own) if len(own) else np.nan for own in squares]
    held_out, fit, scatter = (row[np.isfinite(row)] for row in table)
    return Clues(held_out, fit, scatter, found.data.classes)
