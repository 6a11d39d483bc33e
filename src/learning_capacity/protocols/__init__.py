"""Protocols turn rows into cells: which rows train each model, and which score it."""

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
