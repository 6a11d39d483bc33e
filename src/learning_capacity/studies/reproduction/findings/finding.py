"""A finding of the page, and the numbers that several findings quote."""

from collections.abc import Sequence
from typing import NamedTuple

from ....wording import listed
from ...curve import Curve


class Finding(NamedTuple):
    """A heading, a few sentences, and the name of the output that shows the evidence."""

    heading: str
    text: str
    output: str
    # One sentence for the abstract, if the finding belongs there.
    in_abstract: str = ""


def percentages(shares: Sequence[float]) -> str:
    return listed([f"{share:.1%}" for share in shares])


def shares_of_weights(curves: Sequence[Curve]) -> list[float]:
    return [curve.capacity_per_weight().value for curve in curves]
