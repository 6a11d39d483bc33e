"""Which of a config's results a record lacks, or holds out of date.

A recorded result notes what a cell's key is made from: its settings, its code's revision and its
data. It is current while those are what the config gives now. As in the store, a user's model must
also pass a recheck.

A *record* is a folder of finished results, which is committed or copied, and which runs add to.
A *cell* is one trained model, and the *store* keeps the cells' predictions under their keys.
"""

import math
import warnings
from functools import cache
from pathlib import Path

from ...data.dataset import Dataset
from ...data.source import Unavailable, data_folder, rows_in_name
from ...errors import CapacityWarning
from ...files import cache_folder
from ...measure import recheck
from ...measure.cells import Cells
from ...store.typed_json import as_plain
from ...studies.setups import CurveSetup, Setup
from ..config.curves import CurveSpec
from ..config.jobs import AnalysisJob
from ..config.keys import Config
from .folder import Record
from .retraining import Retraining

# A recorded curve that reaches this many times the config's largest size is kept.
_MUCH_LARGER = 1.5


class StalenessCheck:
    """Compares a record with a config."""

    def __init__(self, record: Record, config: Config) -> None:
        self.record = record
        self.config = config
        self.data_dir = data_folder(config.data_dir)
        self._reasons: dict[str, str] = {}
        self._data = cache(self._load_data)

    def reason(self, result: CurveSpec | AnalysisJob) -> str:
        """Return why a result must be trained, or "" if the record's is current."""
        if result.name not in self._reasons:
            if isinstance(result, CurveSpec):
                self._reasons[result.name] = self._reason_for_curve(result)
            else:
                self._reasons[result.name] = self._reason_for_analysis(result)
        return self._reasons[result.name]

    def _reason_for_curve(self, curve: CurveSpec) -> str:
        """Return why the curve must be measured again, or "" if the recorded one will do."""
        recorded = self.record.curves(curve.experiment).get(curve.names)
        if recorded is None:
            return "missing"
        if recorded.status == "ok" and self.record.cells_of(curve.experiment, curve.names).empty:
            return "its models are missing"
        if recorded.status == "unavailable" and self._is_user_experiment_without_data(curve):
            return "its data was unavailable"

        settings = curve.settings()
        reason = ""
        if recorded.settings != settings:
            if self._reaches_further(recorded, curve):
                return ""
            reason = "its settings have changed"
        elif recorded.status == "ok" and self._learner_has_changed(recorded, curve):
            reason = "its training code has changed"
        is_same_recipe = all(
            recorded.settings[part] == settings[part] for part in ("dataset", "learner")
        )
        return self._allow_for_data(curve, recorded, reason, is_same_recipe)

    def _reason_for_analysis(self, job: AnalysisJob) -> str:
        """Return why the analysis must run again, or "" if the recorded one will do."""
        recorded = self.record.analysis(job.name)
        if recorded is None:
            return "missing"
        learner = job.learner.plain() if job.learner else {}
        source = self.config.datasets[job.dataset].plain() if job.dataset else {}
        has_same_settings = (
            recorded.settings == as_plain(job.settings.plain())
            and recorded.learner == as_plain(learner)
            and recorded.source == as_plain(source)
            and recorded.seed == self.config.seed
        )
        reason = ""
        if not has_same_settings:
            reason = "its settings have changed"
        elif job.learner and job.learner.runs_users_code:
            reason = "its network is your own, and may have changed"
        elif recorded.revision != job.revision:
            reason = "its code has changed"
        return self._allow_for_data(job, recorded, reason, is_same_recipe=has_same_settings)

    def _allow_for_data(
        self, result: CurveSpec | AnalysisJob, recorded: Setup, reason: str, is_same_recipe: bool
    ) -> str:
        """Return the reason to train, once the data at hand is taken into account.

        `reason` is the one found so far, or "". Other data is a reason of its own. Fewer rows than
        were recorded cancel any reason, if the data's and the learner's settings are the recorded
        ones (`is_same_recipe`).
        """
        if result.dataset is None:
            return reason
        if recorded.status == "unavailable":  # a run does not try its download again
            if not reason and self._files_at_hand(result.dataset):
                return "its data is now at hand"
            return reason

        is_user_file = self.config.datasets[result.dataset].GUESSED
        recorded_rows = recorded.rows or 0
        was_subset = recorded_rows < (recorded.whole_rows or 0)
        if not (reason or is_user_file or was_subset):
            return ""  # a whole public dataset does not change, so it is not read
        rows = self._rows_at_hand(result.dataset)
        if rows is None:
            return reason
        if is_same_recipe and rows < recorded_rows:
            if reason or is_user_file:
                warnings.warn(
                    f"{result.name} keeps its result on {recorded_rows:,} rows, as {rows:,} are "
                    "at hand.",
                    CapacityWarning,
                    stacklevel=1,
                )
            return ""
        if reason:
            return reason
        data = self._data(result.dataset) if is_user_file else None
        has_other_values = data is not None and data.checksum != recorded.checksum
        if rows != recorded_rows or has_other_values:
            return "its data has changed"
        return ""

    def _reaches_further(self, recorded: CurveSetup, curve: CurveSpec) -> bool:
        """Whether the record has the same recipe, up to a much larger size than is asked for."""
        settings = curve.settings()
        for part in ("dataset", "learner", "scoring"):
            if recorded.settings.get(part) != settings[part]:
                return False
        if recorded.status != "ok" or recorded.settings["protocol"].get("seed") != curve.seed:
            return False
        if self._learner_has_changed(recorded, curve):
            return False
        layout = curve.protocol.on(recorded.rows or 0, whole_rows=recorded.whole_rows or 0)
        largest_recorded = self.record.cells_of(curve.experiment, curve.names)["n"].max()
        return bool(largest_recorded > _MUCH_LARGER * max(layout.sizes))

    def _learner_has_changed(self, recorded: CurveSetup, curve: CurveSpec) -> bool:
        """Whether the same settings now give other models. Without the same data, none can tell."""
        if curve.kind.revision() is not None:
            return recorded.revision != curve.kind.revision()
        data = self._data(curve.dataset)
        if data is None or data.checksum != recorded.checksum:
            return False
        retraining = Retraining(self.record, curve.experiment, curve.names, data)
        # A learner with no revision number is recorded by the hash of itself and its data.
        if Cells(retraining.learner, data).study != recorded.revision:
            return True
        if not recheck.is_enabled():
            return False
        cells = self.record.cells_of(curve.experiment, curve.names)
        # Code can change behind an equal hash, so the cheapest model is trained again.
        (losses,) = retraining.compare(cells[cells["used"]].nsmallest(1, "n"))
        return not math.isclose(losses.fresh, losses.recorded, rel_tol=recheck.TOLERANCE)

    def _is_user_experiment_without_data(self, curve: CurveSpec) -> bool:
        """Whether the curve's experiment is the user's own, and none of its datasets was had."""
        if curve.experiment not in self.config.user_experiments:
            return False
        datasets = self.config.experiments[curve.experiment].dataset
        setups = self.record.curves(curve.experiment).values()
        return all(setup.status == "unavailable" for setup in setups if setup.dataset in datasets)

    def _files_at_hand(self, dataset: str) -> list[Path]:
        """Return those of a dataset's files that are on this machine."""
        source = self.config.datasets[dataset]
        paths = source.files(self.data_dir) or source.files(cache_folder())
        return [path for path in paths if path.exists()]

    def _rows_at_hand(self, dataset: str) -> int | None:
        """Return a dataset's rows, or None if it is generated or is yet to be downloaded."""
        files = self._files_at_hand(dataset)
        if not files:
            return None
        if not self.config.datasets[dataset].GUESSED and rows_in_name(files[0]):
            return rows_in_name(files[0])
        data = self._data(dataset)
        return len(data) if data else None

    def _load_data(self, dataset: str) -> Dataset | None:
        try:
            return self.config.datasets[dataset].load(self.data_dir, download=False)
        except Unavailable:
            return None
