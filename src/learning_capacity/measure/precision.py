"""Adding replicates until the capacity at the largest size is known to a given share, `rtol`.

The capacity C = -N² dU/dN is read from *chords*, which are slopes of the loss U against 1/N between
two sizes. A *replicate* measures the curve once more, with other rows held out. More of them shrink
the variance *between* replicates, and not that across the rows.
"""

import math

import numpy as np

from ..protocols.cell import FOLDS
from ..stats.measurement import Measurement


def relative_half_width(loss: Measurement) -> float:
    """Return the half-width of C's interval at the largest size, as a share of C."""
    capacity = loss.capacity(loss.n[-1])
    if not capacity.value:
        return math.inf
    return (capacity.high - capacity.low) / 2 / abs(capacity.value)


def reason_to_stop(loss: Measurement, replicates: int, max_replicates: int) -> str:
    """Say why no more replicates should be added, or return "" if they should."""
    largest_size = loss.n[-1]
    contrast = loss.contrast(*loss.capacity_chords(largest_size))  # C there, as a sum of chords
    between_replicates, across_rows = loss.variances(contrast)
    if replicates >= FOLDS and between_replicates <= across_rows:
        return "only more rows would help"
    if replicates >= max_replicates:
        return "max_replicates is spent"
    return ""


def best_smallest_size(loss: Measurement, new_replicates: int) -> int:
    """Return the size down to which new replicates cut C's variance most for each row trained."""
    index, coefficients = loss.capacity_chords(loss.n[-1])
    if loss.clearly_positive(index):  # C is then read on a log scale
        coefficients = coefficients / loss.values[index]
    replicates = np.asarray(loss.freedom)[index] + 1  # from each chord's degrees of freedom
    variances = coefficients**2 * loss.between[index, index]
    savings = variances * new_replicates / (replicates + new_replicates)

    # The top k chords take k + 1 sizes, each of which trains on the whole pool once.
    saving_of_top_chords = savings[::-1].cumsum()
    cost_of_top_chords = np.arange(2, len(savings) + 2)
    chords = int(np.argmax(saving_of_top_chords / cost_of_top_chords)) + 1
    return int(loss.n[-1 - chords])
