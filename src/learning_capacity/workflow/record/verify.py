"""Train a random sample of a record's models again, and check each mean against its models.

A *record* is a folder of finished results, which is committed or copied, and which runs add to.
Its cells.csv.gz has a row for each model, or *cell*. An *origin* is the engine, hardware and
libraries that trained one. A model's z is its change in loss over the scatter between seeds.
"""

import json
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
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
from .folder import DamagedRecord, Record, reading
from .retraining import Retraining

_SECONDS_PER_TURN = 0.5  # cheap models come several at a time, as loading their data costs more
# So that most curves get a turn, one model may take this share of the budget at most, and at most
# so many times a curve's fair share.
_LARGEST_SHARE_OF_BUDGET = 0.1
_MOST_FAIR_SHARES = 3
_LEAST_TIMED_SECONDS = 0.2  # below it, overhead hides this machine's speed
_LIBRARIES_THAT_ROUND = {"numpy", "scipy", "scikit-learn", "torch", "numba"}


@dataclass(eq=False)
class CurveCheck:
    """The state of one curve's verification.

    `waiting` holds its rows of cells.csv.gz that have not been trained again, in a random order.
    `slowness` is this machine's training time over the recorded one.
    """

    experiment: str
    setup: CurveSetup
    waiting: pd.DataFrame
    scatter: pd.Series
    mean_follows: bool
    why_skipped: str = ""
    too_slow: int = 0
    slowness: float = 1.0
    differences: Differences = field(default_factory=Differences)
    retraining: Retraining | None = None

    @property
    def name(self) -> str:
        return "/".join([self.experiment, *self.setup.names])

    @property
    def agrees(self) -> bool:
        return self.mean_follows and self.differences.agrees

    @property
    def has_models_to_try(self) -> bool:
        return not self.why_skipped and not self.waiting.empty

    def origin_of(self, row: pd.Series) -> Origin:
        """Return what trained a recorded model. An older record does not say."""
        if pd.isna(row.get("origin")):
            return Origin()
        return self.setup.origins[int(row["origin"])]


class Verification:
    """The check of the record in `folder`, which `run` carries out in about `budget` seconds.

    Without `trust`, it runs no command that the record names.
    """

    def __init__(
        self, folder: Path, *, data_dir: Path, budget: float, seed: int, trust: bool = False
    ) -> None:
        self.record = Record(folder)
        self.data_dir = data_dir
        self.budget = budget
        self.trust = trust
        self._started = time.monotonic()
        self._rng = np.random.default_rng(seed)
        self._data = cache(self._load_data)
        if not self.record.experiments():
            raise InputError(f"{folder} holds no numbers/*/energy.json. Name a record's folder.")

        self.curves: list[CurveCheck] = []
        self._without_cells = dict.fromkeys(self.record.analyses(), "an analysis has no cells")
        for experiment in self.record.experiments():
            for setup in self.record.curves(experiment).values():
                if setup.status == "ok":
                    self.curves.append(self._start_check(experiment, setup))
                else:
                    name = "/".join([experiment, *setup.names])
                    self._without_cells[name] = f"it is recorded as {setup.status}"

    @property
    def skipped(self) -> dict[str, str]:
        """The reason for each result of which no model was trained again, by its name."""
        untried = {
            curve.name: curve.why_skipped or "the budget ran out before its turn"
            for curve in self.curves
            if not curve.differences.models
        }
        return untried | self._without_cells

    @property
    def pooled(self) -> Differences:
        """The differences of all curves together."""
        return sum((curve.differences for curve in self.curves), Differences())

    @property
    def agrees(self) -> bool | None:
        """Whether the record passed. None if nothing differs but no model could be trained."""
        if not (all(curve.agrees for curve in self.curves) and self.pooled.agrees):
            return False
        return True if self.pooled.models else None

    def run(self, progress: Progress) -> None:
        """Retrain models curve by curve. A turn is short, unless its models leave a doubt."""
        for curve in self._turns():
            turn_started = time.monotonic()
            while self._retrain_next(curve):
                is_in_doubt = curve.differences.needs_more_models(mean_z=1, most_models=12)
                if not is_in_doubt and time.monotonic() - turn_started >= _SECONDS_PER_TURN:
                    break
            progress(min(time.monotonic() - self._started, self.budget), self.budget)

    def _turns(self) -> Iterator[CurveCheck]:
        """Yield curves until the work is done. The experiments take turns, as do their curves."""
        curves_by_experiment: dict[str, deque[CurveCheck]] = {}
        for index in self._rng.permutation(len(self.curves)):
            curve = self.curves[index]
            if curve.has_models_to_try:
                curves_by_experiment.setdefault(curve.experiment, deque()).append(curve)
        experiments = deque(curves_by_experiment.values())
        while experiments and not self._is_finished():
            curves = experiments.popleft()
            curve = curves.popleft()
            yield curve
            if curve.has_models_to_try:
                curves.append(curve)
            if curves:
                experiments.append(curves)

    def _is_finished(self) -> bool:
        """Whether the budget is spent, and the models so far leave no doubt."""
        if time.monotonic() - self._started <= self.budget or not self.pooled.models:
            return False
        return not self.pooled.needs_more_models(mean_z=0.3, most_models=40)

    def _start_check(self, experiment: str, setup: CurveSetup) -> CurveCheck:
        """Check a curve's means, and shuffle its models."""
        cells = self.record.cells_of(experiment, setup.names)
        if cells.empty:
            return CurveCheck(
                experiment,
                setup,
                waiting=cells,
                scatter=pd.Series(),
                mean_follows=False,
                why_skipped="it has no cells",
            )
        cells = cells[cells["used"]]
        with reading(self.record.energy_path(experiment)):
            loss = typed(CurveRecord, self.record.entries(experiment)[setup.names]).loss
            mean_follows = means_follow(cells, loss.n, loss.levels)
            if "origin" in cells and cells["origin"].max() >= len(setup.origins):
                raise ValueError("it lacks an origin that cells.csv.gz refers to")
        curve = CurveCheck(
            experiment,
            setup,
            waiting=cells.iloc[self._rng.permutation(len(cells))],
            scatter=scatter_by_size(cells),
            mean_follows=mean_follows,
        )
        learner = setup.settings["learner"]
        if (learner.get("command") or learner.get("arguments")) and not self.trust:
            curve.why_skipped = (
                "it would run a command or a call that the record names; pass --trust"
            )
        return curve

    def _retrain_next(self, curve: CurveCheck) -> bool:
        """Train a curve's next model again, or its next stack. Return whether there was one."""
        # Drop the models that would take too much of the budget.
        share = min(_LARGEST_SHARE_OF_BUDGET, _MOST_FAIR_SHARES / len(self.curves))
        most_seconds = share * self.budget
        is_affordable = curve.waiting["seconds"] * curve.slowness <= most_seconds
        curve.too_slow += int((~is_affordable).sum())
        curve.waiting = curve.waiting[is_affordable]
        if curve.waiting.empty:
            curve.why_skipped = "its models are too slow for the budget"
            return False

        rows, threads = _next_as_first_trained(curve, most_seconds)
        curve.waiting = curve.waiting.drop(rows.index)
        try:
            retraining = self._retraining_of(curve)
            started = time.monotonic()
            pairs = retraining.compare(rows, threads)
        except DamagedRecord:
            raise
        except InputError as error:
            curve.why_skipped = str(error)
            return False
        if curve.differences.models:  # the first one pays for imports and for compiling
            recorded_seconds = max(rows["seconds"].sum(), _LEAST_TIMED_SECONDS)
            curve.slowness = max((time.monotonic() - started) / recorded_seconds, 1)

        for (_, row), pair in zip(rows.iterrows(), pairs, strict=True):
            curve.differences.add(
                recorded=pair.recorded,
                fresh=pair.fresh,
                scatter=curve.scatter[row["n"]],
                expects_same=_rounds_alike(curve.origin_of(row), pair.origin),
            )
        return True

    def _retraining_of(self, curve: CurveCheck) -> Retraining:
        """Set up a curve's training, once. Refuse it if its data is absent or differs."""
        if curve.retraining:
            return curve.retraining
        setup = curve.setup
        with reading(self.record.energy_path(curve.experiment)):
            source = typed(Source, setup.settings["dataset"])
        data = self._data(as_json(source))
        if data is None:
            raise InputError("its data is absent")
        if len(data) != setup.rows:
            raise InputError(f"its data differs: {len(data):,} rows, not {setup.rows or 0:,}")
        if data.checksum != setup.checksum:
            raise InputError("its data differs")
        curve.retraining = Retraining(self.record, curve.experiment, setup.names, data)
        return curve.retraining

    def _load_data(self, source_json: str) -> Dataset | None:
        try:
            return typed(Source, json.loads(source_json)).load(self.data_dir, download=False)
        except Unavailable:
            return None


def _next_as_first_trained(curve: CurveCheck, most_seconds: float) -> tuple[pd.DataFrame, int]:
    """Return the next rows to train, and the number of threads.

    The same digits need the same threads, and the same stack of models if it is affordable.
    """
    row = curve.waiting.iloc[0]
    engine = curve.origin_of(row).engine
    # The engine is a description in words, which names its threads and its stack.
    named_threads = re.search(r"(\d+) threads", engine)
    threads = min(int(named_threads[1]), joblib.cpu_count()) if named_threads else 1
    same_size = curve.waiting[curve.waiting["n"] == row["n"]]
    was_one_stack = re.search(rf"a stack of {len(same_size)}\b", engine)
    if was_one_stack and same_size["seconds"].sum() <= most_seconds:
        return same_size.sort_index(), threads
    return curve.waiting.head(1), threads


def _rounds_alike(recorded: Origin, fresh: Origin) -> bool:
    """Whether two trainings had the same engine, precision, processor and libraries."""
    libraries = _LIBRARIES_THAT_ROUND & recorded.versions.keys() & fresh.versions.keys()
    return (
        recorded.engine == fresh.engine
        and recorded.precision == fresh.precision
        and recorded.hardware == fresh.hardware
        and all(recorded.versions[name] == fresh.versions[name] for name in libraries)
    )
