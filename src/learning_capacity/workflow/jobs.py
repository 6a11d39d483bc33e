"""The curves, training jobs and other analyses that a config asks for."""

import math
from dataclasses import dataclass, field
from typing import Any

from ..data.catalogue import Extent, default_label, extent
from ..errors import InputError
from ..learners.kinds import NETWORK_KINDS
from ..protocols import Cell
from ..settings.root import Settings
from ..studies.dynamics.catalogue import PARTS
from .chunks import build_protocol, even_shares
from .cost import analysis_seconds, cells_seconds, dynamics_seconds
from .labels import learner_label

# PAC-Bayes networks are trained as this experiment trains them, so that Figure 5 compares equals.
CERTIFIED_EXPERIMENT = "certified"
_SECONDS_WORTH_SPLITTING, _SECONDS_PER_JOB, _MOST_JOBS = 30, 1200, 16


@dataclass(eq=False)
class Job:
    """`spec` is all that the job's script is told. `seconds` is its rough cost on one core."""

    name: str
    dataset: str | None
    spec: dict[str, Any]
    seconds: float
    uses_torch: bool
    extent: Extent | None
    rows: int = 0  # the training rows of all its cells


@dataclass(eq=False)
class Curve:
    """One learner on one data set under one protocol."""

    experiment: str
    dataset: str
    learner: str
    protocol: str
    learner_spec: dict[str, Any]
    protocol_spec: dict[str, Any]
    jobs: list[Job] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.experiment}/{self.dataset}/{self.learner}/{self.protocol}"


def plain(settings: Any) -> dict[str, Any]:
    """The settings that determine results, as plain data."""
    spec: dict[str, Any] = settings.model_dump(exclude={"label", "gpu", "jobs", "cells_per_job"})
    if spec.get("kind") == "model" and ":" in spec["model"]:
        from ..learners.scikit.named import model_source_hash

        spec["source"] = model_source_hash(spec["model"])
    return spec


def dataset_label(settings: Settings, name: str) -> str:
    return settings.datasets[name].label or default_label(plain(settings.datasets[name]))


def experiment_curves(settings: Settings, name: str) -> list[Curve]:
    experiment, curves = settings.experiments[name], []
    for dataset in dict.fromkeys(experiment.dataset):
        for learner in dict.fromkeys(experiment.learner):
            for protocol in dict.fromkeys(experiment.protocols):
                options = getattr(experiment, protocol)
                resolved = settings.learner(learner, name)
                protocol_spec = plain(options) | {"name": protocol, "seed": settings.seed}
                curve = Curve(name, dataset, learner, protocol, plain(resolved), protocol_spec)
                uses_torch = resolved.kind in NETWORK_KINDS or getattr(resolved, "gpu", False)
                try:
                    curve.jobs = _jobs(
                        curve, options, plain(settings.datasets[dataset]), uses_torch
                    )
                except InputError as error:
                    raise InputError(f"Bad config: {curve.name}: {error}") from error
                curves.append(curve)
    return curves


def _jobs(curve: Curve, options: Any, data_spec: dict[str, Any], uses_torch: bool) -> list[Job]:
    size, spec = extent(data_spec), curve.protocol_spec
    if data_spec["source"] == "table":  # a guess must not refuse a size
        size = size._replace(
            rows=max(size.rows, *spec.get("sizes") or [0], 5 * (spec.get("min_rows") or 0))
        )
    cells = build_protocol(spec, size.rows, size.rows).cells()

    def job(name: str, chunk: dict[str, int], own: list[Cell], **narrowed: Any) -> Job:
        told = {"learner": curve.learner_spec, "protocol": spec | narrowed, "chunk": chunk}
        seconds = cells_seconds(curve.learner_spec, size, own)
        rows = sum(cell.n for cell in own)
        return Job(f"{curve.name}/{name}", curve.dataset, told, seconds, uses_torch, size, rows)

    if per_job := getattr(options, "cells_per_job", None):
        # Such a job is told its own size alone, so a new size leaves it untouched.
        by_size = {n: [cell for cell in cells if cell.nominal_n == n] for n in spec["sizes"]}
        return [
            job(
                f"n{n}-{at}", {"start": at, "stop": at + per_job}, own[at : at + per_job], sizes=[n]
            )
            for n, own in by_size.items()
            for at in range(0, len(own), per_job)
        ]
    parts, total = options.jobs or 1, cells_seconds(curve.learner_spec, size, cells)
    splits_itself = uses_torch and data_spec["source"] != "table" and not options.jobs
    if splits_itself and total > _SECONDS_WORTH_SPLITTING:
        # Networks gain more from processes than from threads.
        parts = min(2 * math.ceil(total / (2 * _SECONDS_PER_JOB)), _MOST_JOBS)
    return [
        job(f"{part + 1}of{parts}", {"part": part, "parts": parts}, own)
        for part, own in enumerate(even_shares(cells, parts))
    ]


def analysis_jobs(settings: Settings, kind: str) -> list[Job]:
    """The jobs of `sgld`, `pac_bayes` or `dynamics`."""
    if kind == "dynamics":
        entries = {part: getattr(settings.dynamics, part) for part in PARTS}
    else:
        entries = getattr(settings, kind)
    jobs = []
    for name, entry in entries.items():
        dataset, learner, label = getattr(entry, "dataset", None), None, None
        if kind != "dynamics":
            recipe_of = CERTIFIED_EXPERIMENT if kind == "pac_bayes" else None
            resolved = settings.learner(entry.learner, recipe_of)
            if resolved.kind not in NETWORK_KINDS:
                raise InputError(f"Bad config: {kind}.{name}.learner must name a network.")
            learner = plain(resolved)
            label = resolved.label or learner_label(learner)
        spec = {
            "kind": kind,
            "name": name,
            "settings": entry.model_dump(mode="json"),
            "learner": learner,
            "seed": settings.seed,
            "learner_label": label,
            "data_label": dataset_label(settings, dataset) if dataset else "",
        }
        size = extent(plain(settings.datasets[dataset])) if dataset else None
        if learner and size:
            seconds = analysis_seconds(kind, spec["settings"], learner, size)
        else:
            seconds = dynamics_seconds(name, spec["settings"], size)
        jobs.append(Job(f"{kind}/{name}", dataset, spec, seconds, True, size))
    return jobs
