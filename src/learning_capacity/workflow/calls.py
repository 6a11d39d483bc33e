"""The arguments that each rule hands to its script. The functions are named after the steps.

A *stamp* is the file in which a finished job notes its `Call.key` and its outputs. A *record* is a
folder of finished results that runs add to, and a curve is *due* unless the record has it up to
date. A *manifest* describes a prepared dataset, and a *receipt* lists where a job stored its
models.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.source import data_folder
from ..files import digest
from ..settings import Json
from ..store.typed_json import as_json
from .code_digest import code_digest
from .config.curves import CurveSpec, Fitting
from .config.drawings import Drawing
from .config.jobs import AnalysisJob, TrainingJob
from .config.study import Study
from .steps.stamps import size_and_time, stamp_is_valid


@dataclass(frozen=True)
class Call:
    """One run of the function `step` in `workflow/steps/`, by the script of the same name.

    `depends_on` is whatever decides its result besides the arguments and the package's code.
    """

    step: str
    arguments: Json
    stamp: Path
    depends_on: Any = None

    @property
    def key(self) -> str:
        """A hash of all that decides the result."""
        return digest(as_json([self.arguments, self.depends_on, code_digest(self.step)]))

    def is_done(self) -> bool:
        """Whether this very call has finished before, and its files are as it left them."""
        return stamp_is_valid(self.stamp, self.key)

    def as_json(self) -> str:
        """Return the text that the script reads from its standard input."""
        return as_json({"arguments": self.arguments, "stamp": self.stamp, "key": self.key})


def prepare_data(study: Study, dataset: str) -> Call:
    """Return the call that prepares a dataset. It runs again when the source's files change."""
    source = study.settings.datasets[dataset]
    data_dir = data_folder(study.settings.data_dir)
    arguments = {
        "source": source.plain(),
        "data_dir": data_dir,
        "download": study.settings.download,
        "manifest": study.manifest(dataset),
    }
    source_files = {path.name: size_and_time(path) for path in source.files(data_dir)}
    return Call("prepare_data", arguments, _stamp(study, f"data/{dataset}"), source_files)


def check_study(study: Study, targets: Sequence[str]) -> Call:
    """Return the call that checks the due curves against their data, before any training."""
    curves = study.due_curves(targets)
    # A user's own experiment must have some data. What a record holds already counts as such.
    need_data = [
        name
        for name in study.settings.user_experiments
        if all(curve in curves for curve in study.curves[name])
    ]
    arguments = {
        "curves": curves,
        "experiments_that_need_data": need_data,
        "data_dir": study.folder / "data",
    }
    return Call("check_study", arguments, _stamp(study, "check_study"))


def train_cells(study: Study, job: TrainingJob) -> Call:
    """Return the call that trains a job's shares, each of which is some models of one curve."""
    assert job.dataset
    shares = [
        {
            "curve": "/".join(share.curve.names),
            "title": share.name,
            "learner": share.curve.kind.plain(),
            "protocol": share.protocol.plain(),
            "selector": share.selector,
        }
        for share in job.shares
    ]
    arguments = {
        "manifest": study.manifest(job.dataset),
        "shares": shares,
        "seed": study.settings.seed,
        "store": study.store,
        "receipt": study.output(job),
        "record": study.settings.record,
        "costly_seconds": study.settings.costly_seconds,
    }
    learners_code = [share.curve.kind.fingerprint() for share in job.shares]
    return Call("train_cells", arguments, _stamp(study, f"train/{job.name}"), learners_code)


def run_analysis(study: Study, job: AnalysisJob) -> Call:
    """Return the call for an experiment that gives a table of its own, such as SGLD."""
    arguments: Json = {
        "name": job.name,
        "settings": job.settings,
        "learner": job.learner,
        "source": None,
        "manifest": None,
        "seed": study.settings.seed,
        "revision": job.revision,
        "store": study.store,
        "checkpoints": study.folder / "checkpoints" / job.name,
        "folder": study.output_folder,
    }
    if job.dataset:
        arguments["source"] = study.settings.datasets[job.dataset]
        arguments["manifest"] = study.manifest(job.dataset)
    return Call("run_analysis", arguments, _stamp(study, f"analyses/{job.name}"))


def aggregate_energy(study: Study, name: str) -> Call:
    """Return the call that measures the loss curves of `name`, an experiment or a single curve."""
    curves = curves_named(study, name)
    experiment = curves[0].experiment
    receipts = {
        curve.name: [study.output(job) for job in study.jobs_for([curve])] for curve in curves
    }
    arguments: Json = {
        "curves": curves,
        "receipts": receipts,
        "data_dir": study.folder / "data",
        "store": study.store,
        "folder": study.output_folder,
        "record": None,
    }
    if study.record:
        arguments["record"] = {
            "curve_order": [curve.names for curve in study.curves[experiment]],
            "fitting": _fitting(study, experiment),
        }
    return Call("aggregate_energy", arguments, _stamp(study, f"aggregate/{name}"))


def fit_capacity(study: Study, experiment: str) -> Call:
    arguments = {
        "folder": study.output_folder / "numbers" / experiment,
        "fitting": _fitting(study, experiment),
    }
    return Call("fit_capacity", arguments, _stamp(study, f"fit/{experiment}"))


def draw_output(study: Study, drawing: Drawing) -> Call:
    arguments = {
        "target": drawing.target,
        "scale": study.settings.scale,
        "experiments": drawing.experiments,
        "analyses": drawing.analyses,
        "folder": study.output_folder,
    }
    return Call("draw_output", arguments, _stamp(study, f"draw/{drawing.target}"))


def curves_named(study: Study, name: str) -> list[CurveSpec]:
    """Return all of an experiment's curves, or the one curve that has this name."""
    experiment = name.partition("/")[0]
    return [curve for curve in study.curves[experiment] if name in (experiment, curve.name)]


def _fitting(study: Study, experiment: str) -> Fitting:
    """Return those of an experiment's settings that change its fits, but not its models."""
    settings = study.settings.experiments[experiment]
    return Fitting(**{key: getattr(settings, key) for key in Fitting.field_names()})


def _stamp(study: Study, name: str) -> Path:
    return study.folder / "stamps" / f"{name}.json"
