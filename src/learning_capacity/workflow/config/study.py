"""A config as curves, jobs and targets. The rules in `rules/` say how their files connect.

A target is a name that a user can ask for: a table or figure, an experiment, or a group of those.
A method called `x_behind` returns the x that some targets are made from.

A *record* is a folder of finished results that runs add to. A result is *due* unless the record
holds it up to date. A *share* is the part of a curve's models that one job trains, and a *receipt*
lists where the job stored them.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...errors import InputError, suggest
from ...studies.outputs import PAPER, TARGETS
from ..output_files import DOCUMENT, SHOWN_IN_DOCUMENT, files_by_output
from ..record.folder import Record
from ..record.staleness import StalenessCheck
from .curves import CurveSpec
from .jobs import (
    AnalysisJob,
    Job,
    Share,
    TrainingJob,
    analysis_job,
    cheap_curves_together,
    curves_of,
    shares_of,
)
from .keys import Config
from .resources import split_to_fit_time_limit

# An experiment's name becomes a rule and a folder, so it must not be one already.
_RESERVED_NAMES = {
    "all",
    "paper",
    "curves",
    "sgld",
    "pac_bayes",
    "prepare_data",
    "check_study",
    "train_networks",
    "train_estimators",
    "run_analysis",
    "aggregate_energy",
    "fit_capacity",
    *TARGETS,
}


class Study:
    """All that a config can run.

    `curves` are by experiment, `shares` by curve, and `training` and `analyses` by job name.
    `folder` holds the jobs' working files. The numbers and the figures go to `output_folder`,
    which is the same folder, or else the record.
    """

    def __init__(self, settings: Config) -> None:
        self.settings = settings
        self.store = Path(settings.results_dir) / "store"
        self.folder = Path(settings.results_dir) / settings.scale
        self.output_folder = Path(settings.record or self.folder)
        for name in settings.experiments:
            if name in _RESERVED_NAMES or name.startswith("draw_"):
                raise InputError(f"Bad config: experiments.{name}: the name is taken. Use another.")
        self.targets = ["paper", *TARGETS, "curves", *settings.experiments]
        self._check_default_targets()

        self.curves = {name: curves_of(settings, name) for name in settings.experiments}
        self.shares = self._divide_curves()
        self.training = {job.name: job for job in self._training_jobs()}
        self._job_of_share = {share: job for job in self.training.values() for share in job.shares}
        analyses = [analysis_job(settings, *entry) for entry in settings.analyses()]
        self.analyses = {job.name: job for job in analyses}

        self.record = self._open_record()
        self._staleness = StalenessCheck(self.record, settings) if self.record else None

    def expand(self, targets: Iterable[str]) -> list[str]:
        """Return the single outputs and experiments that these targets stand for."""
        groups = {
            "paper": [*PAPER, "supplement"],
            "curves": list(self.curves),
            "all": self.settings.targets,
        }
        expanded: list[str] = []
        for target in targets:
            if target in groups:
                expanded += self.expand(groups[target])
            elif target in self.targets:
                expanded.append(target)
            else:
                raise self._unknown_target(target)
        return list(dict.fromkeys(expanded))

    def with_shown(self, targets: Iterable[str]) -> list[str]:
        """Expand these targets, and add those that the document shows if it is among them."""
        expanded = self.expand(targets)
        if DOCUMENT in expanded:
            return self.expand([*expanded, *SHOWN_IN_DOCUMENT])
        return expanded

    def experiments_behind(self, targets: Iterable[str]) -> list[str]:
        """Return the experiments that these targets show or name, as far as the config has them."""
        names: list[str] = []
        for target in self.expand(targets):
            if target not in TARGETS:
                names.append(target)
                continue
            for output in TARGETS[target].values():
                names += output.experiments
        return [name for name in dict.fromkeys(names) if name in self.curves]

    def curves_behind(self, targets: Iterable[str]) -> list[CurveSpec]:
        return [curve for name in self.experiments_behind(targets) for curve in self.curves[name]]

    def analyses_behind(self, targets: Iterable[str]) -> list[AnalysisJob]:
        """Return every analysis of the sections, such as sgld, that these targets show."""
        sections: set[str] = set()
        for target in self.expand(targets):
            for output in TARGETS.get(target, {}).values():
                sections.update(output.analyses)
        return [job for name, job in self.analyses.items() if name.partition("/")[0] in sections]

    def training_behind(self, targets: Iterable[str]) -> list[TrainingJob]:
        return self.jobs_for(self.curves_behind(targets))

    def jobs_behind(self, targets: Sequence[str]) -> list[Job]:
        return [*self.training_behind(targets), *self.analyses_behind(targets)]

    def jobs_for(self, curves: Iterable[CurveSpec]) -> list[TrainingJob]:
        """Return the jobs that train these curves."""
        shares = [share for curve in curves for share in self.shares[curve.name]]
        return list(dict.fromkeys(self._job_of_share[share] for share in shares))

    def why_due(self, result: CurveSpec | AnalysisJob) -> str:
        """Return why a run must make this result, or "" if the record holds it already."""
        if self._staleness is None:
            return "missing"
        return self._staleness.reason(result)

    def due_curves(self, targets: Iterable[str]) -> list[CurveSpec]:
        curves = self.curves_behind(self.with_shown(targets))
        return [curve for curve in curves if self.why_due(curve)]

    def due_analyses(self, targets: Iterable[str]) -> list[AnalysisJob]:
        analyses = self.analyses_behind(self.with_shown(targets))
        return [job for job in analyses if self.why_due(job)]

    def due_results(self, targets: Sequence[str]) -> list[CurveSpec | AnalysisJob]:
        return [*self.due_curves(targets), *self.due_analyses(targets)]

    def due_jobs(self, targets: Sequence[str]) -> list[Job]:
        return [*self.jobs_for(self.due_curves(targets)), *self.due_analyses(targets)]

    def main_files(self, targets: Iterable[str]) -> list[str]:
        """Return the main file of each output that these targets draw, within `output_folder`."""
        return [
            files[0]
            for target in self.expand(targets)
            for files in files_by_output(target).values()
        ]

    def manifest(self, dataset: str) -> Path:
        """Return the file that describes a dataset's prepared copy, and lies beside it."""
        return self.folder / "data" / dataset / "manifest.json"

    def declared(self, name: str) -> Path:
        """Return the path by which the rules know a file of `output_folder`.

        Snakemake deletes a rule's outputs before it runs, and when it fails. A record's files must
        survive that, so an empty file stands for each of them.
        """
        if self.record:
            return self.folder / "recorded" / f"{name}.done"
        return self.folder / name

    def output(self, job: Job) -> Path:
        """Return the file whose presence says that a job has run."""
        if isinstance(job, TrainingJob):
            return self.folder / "receipts" / f"{job.name}.json"
        return self.declared(f"numbers/{job.name}.json")

    def _check_default_targets(self) -> None:
        for target in self.settings.targets:
            if target not in self.targets:
                raise self._unknown_target(target)

    def _unknown_target(self, target: str) -> InputError:
        return InputError(f"There is no target {target!r}. {suggest(target, self.targets)}")

    def _divide_curves(self) -> dict[str, list[Share]]:
        """Return each curve's shares. A curve that two experiments ask for is trained once."""
        shares_by_curve = {}
        shares_by_settings: dict[str, list[Share]] = {}
        for curve in self.curves_behind(["curves"]):  # the group of all experiments
            settings = repr([curve.dataset, curve.learner, curve.kind.plain(), curve.protocol])
            if settings not in shares_by_settings:
                shares_by_settings[settings] = [
                    part
                    for share in shares_of(curve)
                    for part in split_to_fit_time_limit(share, self.settings)
                ]
            shares_by_curve[curve.name] = shares_by_settings[settings]
        return shares_by_curve

    def _training_jobs(self) -> list[TrainingJob]:
        """Return the jobs for all distinct shares. Cheap curves go together, except in a record."""
        shares = list(dict.fromkeys(share for shares in self.shares.values() for share in shares))
        if self.settings.record:  # it may need one curve of an experiment and not the next
            return [TrainingJob.of([share]) for share in shares]
        return [TrainingJob.of(group) for group in cheap_curves_together(shares)]

    def _open_record(self) -> Record | None:
        """Return the config's record, if it has one. Refuse one of another scale."""
        if not self.settings.record:
            return None
        results_dir = Path(self.settings.results_dir)
        if self.output_folder.resolve().is_relative_to(results_dir.resolve()):
            raise InputError(f"The record must lie outside {results_dir}. Move it.")
        record = Record(self.output_folder)
        record.check_scale(self.settings.scale)
        return record
