"""More data or a larger model? What each would bring, for the same compute."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..wording import figure, large_number
from .surface import Surface

# Each option multiplies the compute of the largest run by this.
FACTOR = 4


def outlook(law: Surface, more_rows: Sequence[float] = ()) -> pd.DataFrame:
    """Forecast the largest run, three ways to grow it, and its size on any `more_rows`."""
    top = np.argmax(law.runs.size * law.runs.n)  # the run with the most compute
    size = law.runs.size[top]
    n = law.runs.n[top]
    options = [
        ("the largest run", size, n),
        ("more data", size, FACTOR * n),
        ("a larger model", FACTOR * size, n),
        ("some of each", FACTOR**0.5 * size, FACTOR**0.5 * n),
        *(("as you asked", size, rows) for rows in more_rows),
    ]
    table = pd.DataFrame(options, columns=["option", "size", "n"])
    return table.assign(**law.forecast(table["size"], table["n"])._asdict())


def describe(law: Surface) -> str:
    """Say what the next compute would bring in data, and what in size."""
    now, by_data, by_size, by_both = outlook(law).itertuples()
    start = (
        f"The largest run, of size {large_number(now.size)} with n = {large_number(now.n)}, has "
        f"a {law.metric.title} of about {figure(now.value)}."
    )
    if law.runs.is_ladder:  # size and data grew in step
        return (
            f"Cannot tell whether more data or a larger model would help more. {start} Doubling "
            f"both should give {figure(by_both.value)}."
        )
    best = min((by_data, by_size, by_both), key=lambda option: law.metric.shortfall(option.value))
    return (
        f"For the same compute, {best.option} should help most. {start} With {FACTOR} times the "
        f"data it should be {figure(by_data.value)}, with {FACTOR} times the size "
        f"{figure(by_size.value)}, and with twice of each {figure(by_both.value)}."
    )
