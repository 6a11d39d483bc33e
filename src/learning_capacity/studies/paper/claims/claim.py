"""A claim of the paper, and the cases that test it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ...curve import Curve
from ..methods import View
from ..recipe import Departure

MORE_REPEATS = "more repeats"


@dataclass(frozen=True)
class Case:
    """What one network, table or size says of a claim."""

    # It follows "for", as in "confirmed for LeNet". It is empty if a claim has only this case.
    name: str
    # What was measured, in words.
    text: str
    # Whether the claim clearly holds here, or clearly fails. None is "cannot tell".
    holds: bool | None
    # The curves that the measurement rests on.
    curves: Sequence[Curve] = ()
    # What it would take to tell.
    lacks: str = MORE_REPEATS
    # How its run departs from the paper's, beyond what its curves show.
    departure: Departure | None = None
    # What a reader should see beside the verdict.
    remark: str = ""
    # How many like cases it stands for.
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement of the paper, with the test that we put it to."""

    text: str
    # The output that shows the evidence, such as "figure2".
    output: str
    # Where the paper says it, and the value or the words that it gives there.
    where: str
    stated: str
    # What `test` does, in words.
    rule: str
    test: Callable[[View], list[Case]]
    # Whether it gives a value, or describes the shape or the order of curves.
    about: Literal["a value", "a shape"] = "a shape"
    # Whether a network must have been trained up to the paper's largest size to test it.
    needs_full_size: bool = True
