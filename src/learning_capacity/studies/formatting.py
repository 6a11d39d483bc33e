"""Estimates as they stand in tables and captions."""

from ..stats.interval import Interval


def number(value: float, digits: str = ".3g") -> str:
    """Format a value: whole and with commas from 100 up, and else by `digits`."""
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:{digits}}"
    return text.replace("-", "−", 1) if value < 0 else text


def ranged(interval: Interval, digits: str = ".3g") -> str:
    """Format an estimate as "808 (295 to 2,211)"."""
    value, low, high = (number(end, digits) for end in interval)
    return f"{value} ({low} to {high})"


def ranged_percent(share: Interval) -> str:
    """Format a share as "1% (0.37% to 2.8%)"."""
    value, low, high = (number(100 * end, ".2g") for end in share)
    return f"{value}% ({low}% to {high}%)"


def plus_minus(interval: Interval, digits: str) -> str:
    """Format an estimate as "0.077 ± 0.006"."""
    return f"{interval.value:{digits}} ± {(interval.high - interval.low) / 2:{digits}}"
