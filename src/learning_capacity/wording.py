"""Numbers and lists as they stand in a sentence."""

import math
from collections.abc import Sequence


def figure(value: float, digits: int = 3) -> str:
    """Round to so many significant digits, with no exponent for any ordinary number."""
    size = abs(value)
    if 1e-7 <= size < 1e-3:
        decimals = digits - 1 - math.floor(math.log10(size))
        return f"{value:.{decimals}f}"
    if 10 ** (digits - 1) - 0.05 <= size < 1e15:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def with_interval(interval: Sequence[float], digits: int = 3) -> str:
    """Word a (value, low, high) as "0.85 (95% interval 0.83 to 0.87)"."""
    value, low, high = (figure(end, digits) for end in interval)
    return f"{value} (95% interval {low} to {high})"


def percent(chance: float) -> str:
    """Word a probability, which is never quite 0 or 1."""
    if chance < 0.01:
        return "under 1%"
    if chance > 0.99:
        return "over 99%"
    return f"{chance:.0%}"


def money(amount: float) -> str:
    """Word an amount in no particular currency."""
    if amount >= 100 or amount % 1 == 0:
        return f"{amount:,.0f}"
    return f"{amount:.3g}"


def roughly(count: float) -> str:
    """Round a forecast number of rows to two digits, which is all that is known of it."""
    return f"{float(f'{count:.2g}'):,.0f}"


def large_number(count: float) -> str:
    """Round a count to two digits, as in "3,400" or "1.2 billion"."""
    rounded = float(f"{count:.2g}")
    for unit, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if rounded >= unit:
            return f"{rounded / unit:,g} {word}"
    return f"{rounded:,g}"


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    """Join words as "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
