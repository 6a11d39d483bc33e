"""A record's files: reading them, and adding one result, which never replaces a better one.

RECORD/record.json                          the scale
RECORD/numbers/EXPERIMENT/energy.json       an entry for each curve
RECORD/numbers/EXPERIMENT/cells.csv.gz      a row for each model
RECORD/numbers/SECTION/NAME.{json,csv.gz}   an analysis's setup and table
RECORD/TARGET.provenance.json               what an output was drawn from

A *record* is a folder of finished results that runs add to. `energy` is the held-out loss, and a
*cell* is one model. A *setup* says what a result was made from: its settings, data and code.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...errors import InputError
from ...files import read_json, summary_bytes, write_bytes, write_json
from ...protocols.cell import Cell
from ...settings import Json
from ...store.typed_json import as_plain, typed
from ...studies.setups import NAMES, AnalysisSetup, CurveSetup, Setup

CurveNames = tuple[str, str, str]  # the dataset, the learner and the protocol

_SCALE_FILE = "record.json"
_PROVENANCE_KEYS = ("target", "scale", "experiments", "analyses")
_TYPES_OF_CELL_COLUMNS = {
    **dict.fromkeys(NAMES, "str"),
    **dict.fromkeys(Cell._fields, "int64"),
    "energy": "float64",
    "seconds": "float64",
    "used": "bool",
}
# What reading a file raises if it is cut short, overwritten, or holds something else.
_DAMAGE_ERRORS = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError)


class DamagedRecord(InputError):
    """A file of results cannot be read."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any error from reading and interpreting this file into a message that names it."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE_ERRORS as error:
        cause = " ".join(str(error).split())
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise DamagedRecord(
            f"{path} is damaged ({cause}). Restore it, or delete it and run again."
        ) from None


class CurveResult(NamedTuple):
    """A curve's entry of energy.json, and its rows of cells.csv.gz."""

    entry: Json
    cells: pd.DataFrame

    @classmethod
    def without_models(cls, setup: CurveSetup) -> "CurveResult":
        return cls(as_plain(setup), _no_cells())


def write_curves(folder: Path, results: Sequence[CurveResult]) -> None:
    """Write an experiment's two files."""
    tables = [result.cells for result in results if len(result.cells)]
    cells = pd.concat(tables) if tables else _no_cells()
    # The entries go last, so that a curve whose writing was cut short is made again.
    write_bytes(folder / "cells.csv.gz", summary_bytes(cells))
    write_json(folder / "energy.json", [result.entry for result in results])


class Record:
    """A folder of finished results. It reads each file once, so make another to see a change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.numbers = folder / "numbers"
        self.entries = cache(self._read_entries)
        self._cells = cache(self._read_cells)

    def experiments(self) -> list[str]:
        return sorted(path.parent.name for path in self.numbers.glob("*/energy.json"))

    def energy_path(self, experiment: str) -> Path:
        return self.numbers / experiment / "energy.json"

    def curves(self, experiment: str) -> dict[CurveNames, CurveSetup]:
        """Return the setup of each of an experiment's recorded curves."""
        with reading(self.energy_path(experiment)):
            entries = self.entries(experiment)
            return {names: _curve_setup(entry) for names, entry in entries.items()}

    def cells_of(self, experiment: str, names: CurveNames) -> pd.DataFrame:
        """Return a curve's rows of cells.csv.gz."""
        cells = self._cells(experiment)
        return cells[(cells[NAMES] == list(names)).all(axis=1)]

    def analyses(self) -> list[str]:
        """Return the names, such as sgld/lenet, of the analyses that have a table and a setup."""
        tables = sorted(self.numbers.glob("*/*.csv.gz"))
        names = [f"{path.parent.name}/{path.name.removesuffix('.csv.gz')}" for path in tables]
        return [name for name in names if self.analysis(name)]

    def analysis_files(self, name: str) -> tuple[Path, Path]:
        """Return the paths of an analysis's setup and of its table."""
        return self.numbers / f"{name}.json", self.numbers / f"{name}.csv.gz"

    def analysis(self, name: str) -> AnalysisSetup | None:
        """Return an analysis's setup, if the record has both that and a readable table."""
        setup_path, table_path = self.analysis_files(name)
        if not (setup_path.exists() and table_path.exists()):
            return None
        with reading(table_path):
            pd.read_csv(table_path, usecols=["status"])
        with reading(setup_path):
            return typed(AnalysisSetup, dict(read_json(setup_path)))

    def provenances(self) -> list[Json]:
        """Return the target, the scale, the experiments and the analyses of each drawn output."""
        provenances = []
        for path in sorted(self.folder.glob("**/*.provenance.json")):
            with reading(path):
                content = read_json(path)
                provenances.append({key: content[key] for key in _PROVENANCE_KEYS})
        return provenances

    def check_scale(self, scale: str) -> None:
        """Refuse another scale, whose experiments have the same names and would replace these."""
        if self.folder.is_file():
            raise InputError(f"The record must be a folder, and {self.folder} is a file.")
        paths = [*self.folder.glob(_SCALE_FILE), *self.folder.glob("*.provenance.json")]
        if not paths:
            return
        with reading(paths[0]):
            recorded_scale = read_json(paths[0])["scale"]
        if recorded_scale != scale:
            raise InputError(
                f"{self.folder} is a record of the {recorded_scale} scale, and this run has the "
                f"{scale} scale. Pass --scale {recorded_scale}, or record into another folder."
            )

    def note_scale(self, scale: str) -> None:
        write_json(self.folder / _SCALE_FILE, {"scale": scale})

    def add_curve(
        self, experiment: str, result: CurveResult, order: Sequence[Sequence[str]]
    ) -> str:
        """Add or replace a curve. Return "", or else the reason why the earlier result stays.

        The curves that `order` names come first in the files, and any others after them.
        """
        new = _curve_setup(result.entry)
        old = self.curves(experiment).get(new.names)
        if old:
            is_same_recipe = old.settings["learner"] == new.settings["learner"]
            refusal = _why_worse(new, old, is_same_recipe)
            if refusal:
                return refusal

        results: dict[tuple[str, ...], CurveResult] = {
            names: CurveResult(entry, self.cells_of(experiment, names))
            for names, entry in self.entries(experiment).items()
        }
        results[new.names] = result
        ordered = [results.pop(tuple(names)) for names in order if tuple(names) in results]
        write_curves(self.numbers / experiment, [*ordered, *results.values()])
        return ""

    def add_analysis(self, name: str, new: AnalysisSetup, table: bytes) -> str:
        """Add or replace an analysis. Return "", or else the reason why the earlier one stays."""
        old = self.analysis(name)
        if old:
            refusal = _why_worse(new, old, is_same_recipe=old.settings == new.settings)
            if refusal:
                return refusal
        setup_path, table_path = self.analysis_files(name)
        write_bytes(table_path, table)
        write_json(setup_path, as_plain(new))
        return ""

    def _read_entries(self, experiment: str) -> dict[CurveNames, Json]:
        """Return the entries of an experiment's energy.json, in their order."""
        path = self.energy_path(experiment)
        if not path.exists():
            return {}
        with reading(path):
            return {
                (entry["dataset"], entry["learner"], entry["protocol"]): entry
                for entry in read_json(path)
            }

    def _read_cells(self, experiment: str) -> pd.DataFrame:
        """Return an experiment's cells.csv.gz, or an empty table if it has none."""
        path = self.numbers / experiment / "cells.csv.gz"
        if not path.exists():
            return _no_cells()
        with reading(path):
            # A name such as NA or 007 stays text.
            cells = pd.read_csv(path, converters=dict.fromkeys(NAMES, str))
            if cells.empty:
                return _no_cells()
            return cells.astype(_TYPES_OF_CELL_COLUMNS)


def _no_cells() -> pd.DataFrame:
    return pd.DataFrame(columns=[*NAMES, *Cell._fields, "energy"])


def _curve_setup(entry: Json) -> CurveSetup:
    """Return the setup in an entry of energy.json. Raise if a part of its settings is lost."""
    setup = typed(CurveSetup, entry)
    for part in NAMES:
        if not isinstance(setup.settings[part], dict):
            raise ValueError(f"a curve has no settings for its {part}")
    return setup


def _why_worse(new: Setup, old: Setup, is_same_recipe: bool) -> str:
    """Return why the new result must not replace the old one, or "" if it may.

    Fewer rows count as worse only with `is_same_recipe`, as other settings are a deliberate change.
    """
    if old.status != "ok":
        return ""
    if new.status == "unavailable":
        return "its data is unavailable"
    if new.status == "failed":
        return "its models failed"
    if is_same_recipe and (new.rows or 0) < (old.rows or 0):
        return f"it has {old.rows:,} rows, and only {new.rows:,} are at hand"
    return ""
