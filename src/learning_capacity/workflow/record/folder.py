"""Reading a record, and putting one result into it. A result never gives way to a worse one."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from ...files import atomic_path, read_json, summary_bytes, write_bytes, write_json
from ...settings import Json
from ...store.typed_json import typed
from ...studies.setups import NAMES, AnalysisSetup, CurveSetup, Setup

_MARK = "record.json"


class Record:
    """What it has read, it keeps. So make another to see a change."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.numbers = folder, folder / "numbers"
        self.entries, self.cells = cache(self._entries), cache(self._cells)

    def experiments(self) -> list[str]:
        return sorted(path.parent.name for path in self.numbers.glob("*/energy.json"))

    def curves(self, experiment: str) -> dict[tuple[str, str, str], CurveSetup]:
        setups = (typed(CurveSetup, entry) for entry in self.entries(experiment))
        return {setup.names: setup for setup in setups}

    def entry(self, experiment: str, setup: CurveSetup) -> Json:
        entries = self.entries(experiment)
        return next(one for one in entries if tuple(one[key] for key in NAMES) == setup.names)

    def cells_of(self, experiment: str, setup: CurveSetup) -> pd.DataFrame:
        table = self.cells(experiment)
        return table[(table[NAMES] == list(setup.names)).all(axis=1)]

    def analysis(self, name: str) -> AnalysisSetup | None:
        about, table = (self.numbers / f"{name}{suffix}" for suffix in (".json", ".csv.gz"))
        return typed(AnalysisSetup, _read(about)) if about.exists() and table.exists() else None

    def check_scale(self, scale: str) -> None:
        """The scales share their experiments' names, so one would overwrite another's results."""
        if self.folder.is_file():
            raise InputError(f"The record must be a folder, and {self.folder} is a file.")
        for path in [*self.folder.glob(_MARK), *self.folder.glob("*.provenance.json")][:1]:
            if (own := _read(path)["scale"]) != scale:
                raise InputError(
                    f"{self.folder} is a record of the {own} scale, and this run has the {scale} "
                    f"scale. Pass --scale {own}, or record into another folder."
                )

    def note_scale(self, scale: str) -> None:
        write_json(self.folder / _MARK, {"scale": scale})

    def put_curve(self, experiment: str, entry: Json, cells: pd.DataFrame, order: list) -> str:
        """`order` has the config's curves. Gives the reason, if the earlier result stays."""
        new = typed(CurveSetup, entry)
        old = self.curves(experiment).get(new.names)
        if old and (why := _worse(new, old, old.settings["learner"] == new.settings["learner"])):
            return why
        by_names = {tuple(one[key] for key in NAMES): one for one in self.entries(experiment)}
        by_names[new.names] = entry
        places = dict.fromkeys([*(tuple(n) for n in order if tuple(n) in by_names), *by_names])
        known = dict(iter(self.cells(experiment).groupby(NAMES)))
        known[new.names] = cells
        parts = [known[names] for names in places if len(known.get(names, ()))]
        # The entry goes last, so that a curve whose writing was cut short is made again.
        folder = self.numbers / experiment
        write_bytes(folder / "cells.csv.gz", summary_bytes(pd.concat(parts or [cells])))
        write_json(folder / "energy.json", [by_names[names] for names in places])
        return ""

    def put_analysis(self, name: str, about: Path, table: Path) -> str:
        new, old = typed(AnalysisSetup, read_json(about)), self.analysis(name)
        if old and (why := _worse(new, old, old.settings == new.settings)):
            return why
        for source, suffix in [(table, ".csv.gz"), (about, ".json")]:
            with atomic_path(self.numbers / f"{name}{suffix}") as partial:
                shutil.copyfile(source, partial)
        return ""

    def _entries(self, experiment: str) -> list[Json]:
        path = self.numbers / experiment / "energy.json"
        return _read(path) if path.exists() else []

    def _cells(self, experiment: str) -> pd.DataFrame:
        path = self.numbers / experiment / "cells.csv.gz"
        if not path.exists():
            return pd.DataFrame(columns=NAMES)
        try:
            return pd.read_csv(path, dtype=dict.fromkeys(NAMES, str))
        except (OSError, EOFError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from None


def _worse(new: Setup, old: Setup, is_same_recipe: bool) -> str:
    if old.status == "ok" and new.status != "ok":
        return "its data is unavailable" if new.status == "unavailable" else "its models failed"
    if old.status == "ok" and is_same_recipe and (new.rows or 0) < (old.rows or 0):
        return f"it has {old.rows:,} rows, and only {new.rows:,} are at hand"
    return ""


def _read(path: Path) -> Any:
    try:
        return read_json(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from None
