"""Data sets: the paper's sources, the synthetic teacher, a user's table, and arrays from Python."""

from ..settings import Kinds
from .source import Source

SOURCES: Kinds[type[Source]] = Kinds(
    "source",
    "source",
    __name__,
    {
        "mnist": "images:Mnist",
        "cifar10": "images:Cifar10",
        "openml": "openml:OpenMl",
        "teacher": "embedded:Teacher",
        "bundled": "embedded:Bundled",
        "npz": "user_files:Npz",
        "table": "user_files:Table",
    },
)
Source.KINDS = SOURCES
