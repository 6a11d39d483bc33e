"""Which of a config's results a record lacks, or holds out of date."""

import math
import warnings
from functools import cache
from pathlib import Path

from ...data.dataset import Dataset
from ...data.source import Unavailable, data_folder, rows_in_name
from ...errors import CapacityWarning
from ...files import cache_folder
from ...store.typed_json import as_plain
from ...studies.setups import CurveSetup, Setup
from ..config.jobs import AnalysisJob, CurveSpec, summing_job
from ..config.keys import Config
from .folder import Record
from .retraining import Retraining

_CLOSE = 1e-3  # above what another processor's rounding does to a small model


class Currency:
    """Its methods give the reason why a result must be trained, or "" if it need not be."""

    def __init__(self, record: Record, config: Config) -> None:
        self.record, self.config, self.folder = record, config, data_folder(config.data_dir)
        self.data = cache(self._data)

    def of_curve(self, curve: CurveSpec) -> str:
        held = self.record.curves(curve.experiment).get(curve.names)
        if held is None:
            return "missing"
        wanted = as_plain(summing_job(self.config, [curve]).entries(*curve.names))
        if held.status == "ok" and self.record.cells_of(curve.experiment, held).empty:
            return "its models are missing"
        if held.settings != wanted and self._goes_further(held, curve, wanted):
            return ""
        why = "" if held.settings == wanted else "its settings have changed"
        if not why and held.status == "ok" and self._has_changed(curve, held):
            why = "its training code has changed"
        is_same_recipe = all(held.settings[key] == wanted[key] for key in ("dataset", "learner"))
        return self._given_the_data(curve.name, held, curve.dataset, why, is_same_recipe)

    def of_analysis(self, job: AnalysisJob) -> str:
        if (held := self.record.analysis(job.name)) is None:
            return "missing"
        parts = (job.settings, job.learner, self.config.datasets.get(job.dataset or ""))
        wanted = as_plain([*(part.plain() if part else {} for part in parts), self.config.seed])
        is_same = [held.settings, held.learner, held.source, held.seed] == wanted
        why = "" if held.revision == job.code else "its code has changed"
        why = why if is_same else "its settings have changed"
        return self._given_the_data(job.name, held, job.dataset, why, is_same)

    def _given_the_data(
        self, name: str, held: Setup, dataset: str | None, why: str, is_same_recipe: bool
    ) -> str:
        if dataset is None:
            return why
        source = self.config.datasets[dataset]
        if held.status == "unavailable":  # a run does not try its download again
            return why or ("its data is now at hand" if self._files(dataset) else "")
        if not (why or source.GUESSED or (held.rows or 0) < (held.whole_rows or 0)):
            return ""
        if (rows := self._rows(dataset)) is None:
            return why
        if is_same_recipe and rows < (held.rows or 0):
            if why or source.GUESSED:
                message = f"{name} keeps its result on {held.rows:,} rows, as {rows:,} are at hand."
                warnings.warn(message, CapacityWarning, stacklevel=1)
            return ""
        data = self.data(dataset) if source.GUESSED else None
        is_other = rows != held.rows or (data is not None and data.checksum != held.checksum)
        return why or ("its data has changed" if is_other else "")

    def _goes_further(self, held: CurveSetup, curve: CurveSpec, wanted: dict) -> bool:
        """Whether it is the same recipe, up to a larger size than the config asks for."""
        keys = ("dataset", "learner", "scoring")
        is_same = all(held.settings.get(key) == wanted[key] for key in keys)
        is_same &= held.settings["protocol"]["seed"] == self.config.seed
        if held.status != "ok" or not is_same or self._has_changed(curve, held):
            return False
        layout = curve.protocol.on(held.rows or 0, whole_rows=held.whole_rows or 0)
        return bool(self.record.cells_of(curve.experiment, held)["n"].max() > 1.5 * layout.sizes[0])

    def _has_changed(self, curve: CurveSpec, held: CurveSetup) -> bool:
        if (revision := curve.kind.revision()) is not None:
            return held.revision != revision
        if (data := self.data(curve.dataset)) is None or data.checksum != held.checksum:
            return False
        again = Retraining(held, data)
        if again.cells.study != held.revision:
            return True
        if not curve.kind.runs_users_code:
            return False
        # It can change through a file or a library, which only training shows.
        cells = self.record.cells_of(curve.experiment, held)
        smallest = cells[cells["used"]].nsmallest(1, "n")
        entry = self.record.entry(curve.experiment, held)
        ((energy, _),) = again.train(smallest, entry["noise_std"])
        return not math.isclose(energy, smallest["energy"].item(), rel_tol=_CLOSE)

    def _files(self, dataset: str) -> list[Path]:
        source = self.config.datasets[dataset]
        return [
            path
            for path in source.files(self.folder) or source.files(cache_folder())
            if path.exists()
        ]

    def _rows(self, dataset: str) -> int | None:
        """At hand. None for data that is generated, or is yet to be downloaded."""
        if not (files := self._files(dataset)):
            return None
        named = None if self.config.datasets[dataset].GUESSED else rows_in_name(files[0])
        return named or len(self.data(dataset) or ()) or None

    def _data(self, dataset: str) -> Dataset | None:
        try:
            return self.config.datasets[dataset].load(self.folder, download=False)
        except Unavailable:
            return None
