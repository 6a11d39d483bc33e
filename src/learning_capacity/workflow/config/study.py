"""A config as jobs and targets. The rules in `rules/` say how their files depend on each other."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import InputError, suggest
from ...studies.outputs import PAPER, TARGETS
from ..record.currency import Currency
from ..record.folder import Record
from .jobs import AnalysisJob, CurveSpec, Job, Training, analysis_job, curves_of, training_jobs
from .keys import Config
from .resources import within_the_limit

_TAKEN = (
    *("all", "paper", "curves", "sgld", "pac_bayes", *TARGETS, "prepare_data", "check_study"),
    *("train_networks", "train_estimators", "run_analysis", "aggregate_energy", "fit_capacity"),
    *("record_curve", "record_analysis"),
)


class Study:
    def __init__(self, settings: Config) -> None:
        self.settings = settings
        self.store = Path(settings.results_dir) / "store"
        self.folder = Path(settings.results_dir) / settings.scale
        for name in settings.experiments:
            if name in _TAKEN or name.startswith("draw_"):
                raise InputError(f"Bad config: experiments.{name}: the name is taken. Use another.")
        self.curves = {name: curves_of(settings, name) for name in settings.experiments}
        self.jobs: dict[str, list[Training]] = {}  # by the curve's name
        shared: dict[str, list[Training]] = {}
        for curve in (curve for curves in self.curves.values() for curve in curves):
            # Experiments that overlap share their jobs, which keep the first one's name.
            same = repr([curve.dataset, curve.learner, curve.kind.plain(), curve.protocol])
            if same not in shared:
                whole = training_jobs(settings, curve)
                shared[same] = [part for job in whole for part in within_the_limit(job, settings)]
            self.jobs[curve.name] = shared[same]
        self.training = {job.name: job for jobs in shared.values() for job in jobs}
        analyses = (analysis_job(settings, *entry) for entry in settings.analyses())
        self.analyses = {job.name: job for job in analyses}
        self.targets = ["paper", *TARGETS, "curves", *settings.experiments]
        self.expand(settings.targets)
        self.record = Record(Path(settings.record)) if settings.record else None
        self._reasons: dict[str, str] = {}
        if self.record:
            if self.record.folder.resolve().is_relative_to(Path(settings.results_dir).resolve()):
                raise InputError(f"The record must lie outside {settings.results_dir}. Move it.")
            self.record.check_scale(settings.scale)
            self._currency = Currency(self.record, settings)

    def why_due(self, result: CurveSpec | AnalysisJob) -> str:
        """Why the record needs it trained, or "" if not. With no record, everything is due."""
        if self.record and result.name not in self._reasons:
            is_curve = isinstance(result, CurveSpec)
            reason: Any = self._currency.of_curve if is_curve else self._currency.of_analysis
            self._reasons[result.name] = reason(result)
        return self._reasons.get(result.name, "missing")

    def due(self, targets: Iterable[str]) -> tuple[list[CurveSpec], list[AnalysisJob]]:
        curves, analyses = self.curves_behind(targets), self.analyses_behind(targets)
        return list(filter(self.why_due, curves)), list(filter(self.why_due, analyses))

    def due_jobs(self, targets: Iterable[str]) -> list[Job]:
        curves, analyses = self.due(targets)
        return [*dict.fromkeys(job for curve in curves for job in self.jobs[curve.name]), *analyses]

    def expand(self, targets: Iterable[str]) -> list[str]:
        """The single outputs and experiments that these targets stand for."""
        groups = {"paper": list(PAPER), "curves": list(self.curves), "all": self.settings.targets}
        found: list[str] = []
        for target in targets:
            if target not in (*self.targets, "all") or "all" in self.settings.targets:
                raise InputError(f"There is no target {target!r}. {suggest(target, self.targets)}")
            found += self.expand(groups[target]) if target in groups else [target]
        return list(dict.fromkeys(found))

    def experiments_behind(self, targets: Iterable[str]) -> list[str]:
        names: list[str] = []
        for target in self.expand(targets):
            outputs = TARGETS.get(target, {}).values()
            names += (
                [name for output in outputs for name in output.experiments] if outputs else [target]
            )
        return [name for name in dict.fromkeys(names) if name in self.curves]

    def curves_behind(self, targets: Iterable[str]) -> list[CurveSpec]:
        return [curve for name in self.experiments_behind(targets) for curve in self.curves[name]]

    def training_behind(self, targets: Iterable[str]) -> list[Training]:
        jobs = (job for curve in self.curves_behind(targets) for job in self.jobs[curve.name])
        return list(dict.fromkeys(jobs))

    def analyses_behind(self, targets: Iterable[str]) -> list[AnalysisJob]:
        outputs = (o for target in self.expand(targets) for o in TARGETS.get(target, {}).values())
        sections = {section for output in outputs for section in output.analyses}
        return [job for name, job in self.analyses.items() if name.partition("/")[0] in sections]

    def jobs_behind(self, targets: Iterable[str]) -> list[Job]:
        return [*self.training_behind(targets), *self.analyses_behind(targets)]

    def pictures(self, targets: Iterable[str]) -> list[Path]:
        """The main file of each output that these targets draw."""
        found = []
        for target in self.expand(targets):
            own = [f"{name}{one.suffixes[0]}" for name, one in TARGETS.get(target, {}).items()]
            found += own or [f"experiments/{target}.png"]
        return [self.folder / name for name in found]

    def output(self, job: Job) -> Path:
        """The file whose presence says that a job has run."""
        return (
            self.folder
            / ("receipts" if isinstance(job, Training) else "numbers")
            / f"{job.name}.json"
        )
