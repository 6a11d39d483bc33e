"""Train a random sample of a record's models again, and check each mean against its models."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from ...data.dataset import Dataset
from ...data.source import Source, Unavailable
from ...errors import InputError
from ...origin import Origin
from ...progress import Progress
from ...results.record import CurveRecord
from ...store.typed_json import as_json, typed
from ...studies.setups import CurveSetup
from .agreement import Differences, means_follow, scatter_by_size
from .folder import Record
from .retraining import Retraining

_SECONDS_PER_TURN = 0.5  # cheap models come several at a time, as fetching their data costs more
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "numba")


@dataclass(eq=False)
class Checked:
    """One curve. `waiting` holds the models not yet trained again, in a random order."""

    experiment: str
    setup: CurveSetup
    record: CurveRecord
    scatter: pd.Series
    waiting: pd.DataFrame
    mean_follows: bool
    skipped: str = ""
    too_slow: int = 0
    slowness: float = 1.0  # of this machine, against the recorded seconds
    found: Differences = field(default_factory=Differences)
    again: Retraining | None = None

    @property
    def name(self) -> str:
        return "/".join([self.experiment, *self.setup.names])

    def origin(self, row: pd.Series) -> Origin:
        return Origin() if pd.isna(row.get("origin")) else self.setup.origins[int(row["origin"])]

    @property
    def agrees(self) -> bool:
        return self.mean_follows and self.found.agrees


class Verification:
    """`skipped` maps the name of each result that could not be tried to the reason."""

    def __init__(self, folder: Path, data_dir: Path, budget: float, seed: int, trust: bool) -> None:
        self.data_dir, self.budget, self.trust = data_dir, budget, trust
        self.deadline, self.rng = time.monotonic() + budget, np.random.default_rng(seed)
        self._data, record = cache(self._load), Record(folder)
        if not record.experiments():
            raise InputError(f"{folder} holds no numbers/*/energy.json. Name a record's folder.")
        self.curves: list[Checked] = []
        self._without_cells = {
            path.relative_to(record.numbers).with_suffix("").as_posix(): "an analysis has no cells"
            for path in sorted(record.numbers.glob("*/*.json"))
            if path.with_suffix(".csv.gz").exists()
        }
        for experiment in record.experiments():
            for setup in record.curves(experiment).values():
                if setup.status == "ok":
                    self.curves.append(self._read(record, experiment, setup))
                else:
                    name = "/".join([experiment, *setup.names])
                    self._without_cells[name] = f"it is recorded as {setup.status}"

    @property
    def skipped(self) -> dict[str, str]:
        untried = (curve for curve in self.curves if not curve.found.z)
        reasons = {c.name: c.skipped or "the budget ran out before its turn" for c in untried}
        return reasons | self._without_cells

    @property
    def pooled(self) -> Differences:
        return sum((curve.found for curve in self.curves), Differences())

    @property
    def agrees(self) -> bool | None:
        """None if no model could be trained again."""
        if not (all(curve.agrees for curve in self.curves) and self.pooled.agrees):
            return False
        return True if self.pooled.z else None

    def run(self, progress: Progress) -> None:
        for curve in self._turns():
            started = time.monotonic()
            while self._train_one(curve) and (
                curve.found.is_in_doubt(1, 12) or time.monotonic() - started < _SECONDS_PER_TURN
            ):
                pass
            progress(min(self.budget - self.deadline + time.monotonic(), self.budget), self.budget)

    def _turns(self) -> Iterator[Checked]:
        """The experiments take turns, and so do the curves of each."""
        queues: dict[str, list[Checked]] = {}
        for place in self.rng.permutation(len(self.curves)):
            queues.setdefault(self.curves[place].experiment, []).append(self.curves[place])
        for queue in cycle(queues.values()):
            queue[:] = [curve for curve in queue if not curve.skipped and len(curve.waiting)]
            is_settled = self.pooled.z and not self.pooled.is_in_doubt(0.3, 40)
            if not any(queues.values()) or (time.monotonic() > self.deadline and is_settled):
                return
            if queue:
                queue.append(queue.pop(0))
                yield queue[-1]

    def _read(self, record: Record, experiment: str, setup: CurveSetup) -> Checked:
        own, cells = (
            typed(CurveRecord, record.entry(experiment, setup)),
            record.cells_of(experiment, setup),
        )
        if cells.empty:
            return Checked(experiment, setup, own, pd.Series(), cells, False, "it has no cells")
        cells = cells[cells["used"]]
        follows = means_follow(cells, own.loss.n, own.loss.energy)
        shuffled = cells.iloc[self.rng.permutation(len(cells))]
        curve = Checked(experiment, setup, own, scatter_by_size(cells), shuffled, follows)
        learner = setup.settings["learner"]
        if (learner.get("command") or learner.get("arguments")) and not self.trust:
            curve.skipped = "it would run a command or a call that the record names; pass --trust"
        return curve

    def _train_one(self, curve: Checked) -> bool:
        longest = self.budget * min(0.1, 3 / len(self.curves))  # so that most curves get a turn
        is_quick = curve.waiting["seconds"] * curve.slowness <= longest
        curve.waiting, curve.too_slow = curve.waiting[is_quick], curve.too_slow + (~is_quick).sum()
        if curve.waiting.empty:
            curve.skipped = "its models are too slow for the budget"
            return False
        rows, threads = _as_first_trained(curve, longest)
        curve.waiting = curve.waiting.drop(rows.index)
        try:
            curve.again = curve.again or Retraining(curve.setup, self._data_of(curve.setup))
            started = time.monotonic()
            fresh = curve.again.train(rows, curve.record.noise_std, threads)
        except InputError as error:
            curve.skipped = str(error)
            return False
        if curve.found.z:  # the first pays for imports and for compiling
            curve.slowness = max((time.monotonic() - started) / max(rows["seconds"].sum(), 0.2), 1)
        for (_, row), (energy, origin) in zip(rows.iterrows(), fresh, strict=True):
            expects_same = _is_same(curve.origin(row), origin)
            curve.found.add(row["energy"], energy, curve.scatter[row["n"]], expects_same)
        return True

    def _data_of(self, setup: CurveSetup) -> Dataset:
        data = self._data(as_json(setup.settings["dataset"]))
        if data is None:
            raise InputError("its data is absent")
        if data.checksum != setup.checksum:
            rows = "" if len(data) == setup.rows else f": {len(data):,} rows, not {setup.rows:,}"
            raise InputError(f"its data differs{rows}")
        return data

    def _load(self, source: str) -> Dataset | None:
        try:
            return typed(Source, json.loads(source)).load(self.data_dir, download=False)
        except Unavailable:
            return None


def _as_first_trained(curve: Checked, seconds: float) -> tuple[pd.DataFrame, int]:
    """The next model, with its stack and its threads where the same digits need those."""
    row = curve.waiting.iloc[0]
    engine, mates = curve.origin(row).engine, curve.waiting[curve.waiting["n"] == row["n"]]
    threads = re.search(r"(\d+) threads", engine)
    count = min(int(threads[1]) if threads else 1, joblib.cpu_count())
    is_stack = (
        re.search(rf"a stack of {len(mates)}\b", engine) and mates["seconds"].sum() <= seconds
    )
    return mates.sort_index() if is_stack else curve.waiting.head(1), count


def _is_same(recorded: Origin, fresh: Origin) -> bool:
    same = (
        getattr(recorded, key) == getattr(fresh, key) for key in ("engine", "precision", "hardware")
    )
    shared = recorded.versions.keys() & fresh.versions.keys() & {*_LIBRARIES}
    return all(same) and all(recorded.versions[name] == fresh.versions[name] for name in shared)
