"""Protocols say which rows train each model, which rows score it, and how scores make a curve."""

from ..settings import Kinds
from .base import Protocol

PROTOCOLS: Kinds[type[Protocol]] = Kinds(
    "protocol",
    "name",
    __name__,
    {
        "paper": "paper:Paper",
        "halving": "halving:Halving",
        "forward": "forward:Forward",
    },
)
Protocol.KINDS = PROTOCOLS


def default_protocol(is_ordered: bool) -> str:
    """Return the name of the protocol for rows that are, or are not, in time order."""
    return "forward" if is_ordered else "halving"
