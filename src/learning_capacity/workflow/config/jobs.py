"""The curves, training jobs and other analyses that a config asks for."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from ...data.source import Extent
from ...errors import InputError
from ...learners.kind import LearnerKind
from ...learners.networks.kinds import Network
from ...protocols.base import FOLDS, Cell, Protocol
from ...settings import Settings
from ...store.source_files import code_of
from ...studies.analyses import Analysis, PacBayes
from ...studies.setups import Scoring, Summing
from .shares import even_shares

if TYPE_CHECKING:  # it needs pydantic, which a job's environment lacks
    from .keys import Config

# PAC-Bayes networks are trained as this experiment trains them, so that Figure 5 compares equals.
CERTIFIED_EXPERIMENT = "certified"
_SECONDS_WORTH_SPLITTING, _SECONDS_PER_JOB, _MOST_JOBS = 30, 1200, 16


class CurveSpec(Settings):
    """One learner on one data set under one protocol. The first three fields are names."""

    experiment: str
    dataset: str
    learner: str
    kind: LearnerKind
    protocol: Protocol
    metric: str | None = None
    pos_label: Any = None

    @property
    def names(self) -> tuple[str, str, str]:
        return self.dataset, self.learner, self.protocol.name

    @property
    def name(self) -> str:
        return "/".join([self.experiment, *self.names])


@dataclass(eq=False)
class Training:
    """A job that trains a share of a curve's cells. `seconds` is a guess, for one core."""

    resumes: ClassVar[bool] = True

    name: str
    dataset: str
    learner: LearnerKind
    protocol: Protocol
    share: str
    extent: Extent
    cells: list[Cell]

    def __post_init__(self) -> None:
        self.seconds = cost(self.learner, self.extent, self.cells)
        self.uses_torch, self.speed = self.learner.uses_torch, self.learner.SPEED

    @property
    def megabytes(self) -> float:
        return self.learner.megabytes(self.extent, max((c.n for c in self.cells), default=1))

    @property
    def code(self) -> str:
        return f"{self.learner.fingerprint()}-{code_of(type(self.protocol))}"


@dataclass(eq=False)
class AnalysisJob:
    uses_torch: ClassVar[bool] = True
    megabytes: ClassVar[float] = 0.0
    speed: ClassVar[float] = 1.0

    name: str
    dataset: str | None
    learner: Network | None
    settings: Analysis
    extent: Extent | None

    def __post_init__(self) -> None:
        self.seconds = self.settings.seconds(self.learner, self.extent)
        self.resumes = self.settings.RESUMES

    @property
    def code(self) -> str:
        network = self.learner and (self.learner.revision() or self.learner.fingerprint())
        return f"{self.settings.REVISION}-{network or ''}"


Job = Training | AnalysisJob


def curves_of(config: "Config", name: str) -> list[CurveSpec]:
    experiment = config.experiments[name]
    in_time = any(config.datasets[dataset].is_ordered() for dataset in experiment.dataset)
    protocols = dict.fromkeys(experiment.protocols or ["forward" if in_time else "halving"])
    if experiment.threshold and all(experiment.options[each].IN_TIME for each in protocols):
        raise InputError(
            f"Bad config: experiments.{name}: in time order, the advice is about older rows, and "
            "takes no threshold. Remove it."
        )
    return [
        CurveSpec(
            experiment=name,
            dataset=dataset,
            learner=learner,
            kind=config.learner(learner, name),
            protocol=experiment.options[protocol],
            metric=experiment.metric,
            pos_label=experiment.pos_label,
        )
        for dataset in dict.fromkeys(experiment.dataset)
        for learner in dict.fromkeys(experiment.learner)
        for protocol in protocols
    ]


def summing_job(config: "Config", curves: list[CurveSpec]) -> Summing:
    experiment = config.experiments[curves[0].experiment]
    return Summing(
        datasets={curve.dataset: config.datasets[curve.dataset] for curve in curves},
        learners={curve.learner: curve.kind for curve in curves},
        protocols={curve.protocol.name: curve.protocol for curve in curves},
        seed=config.seed,
        scoring=Scoring(**{key: getattr(experiment, key) for key in Scoring.field_names()}),
    )


def training_jobs(config: "Config", curve: CurveSpec) -> list[Training]:
    source, protocol = config.datasets[curve.dataset], curve.protocol
    extent = source.extent()
    if source.GUESSED:  # a guess must not refuse a size
        extent = extent._replace(rows=max(extent.rows, protocol.fewest_rows()))
    try:
        cells = protocol.on(extent.rows).cells
    except InputError as error:
        raise InputError(f"Bad config: {curve.name}: {error}") from error

    def job(name: str, own: Protocol, share: str, cells: list[Cell]) -> Training:
        return Training(
            f"{curve.name}/{name}", curve.dataset, curve.kind, own, share, extent, cells
        )

    if named := protocol.named_jobs():
        narrowed = {id(own): own for _, own, _ in named}
        laid_out = {key: own.on(extent.rows).cells for key, own in narrowed.items()}
        return [
            job(name, own, f"{run.start}:{run.stop}", laid_out[id(own)][run])
            for name, own, run in named
        ]
    parts, total = protocol.jobs or 1, cost(curve.kind, extent, cells)
    splits_itself = curve.kind.uses_torch and not source.GUESSED and not protocol.jobs
    if splits_itself and total > _SECONDS_WORTH_SPLITTING:
        # Networks gain more from processes than from threads.
        parts = min(2 * math.ceil(total / (2 * _SECONDS_PER_JOB)), _MOST_JOBS)
    return [
        job(f"{part}of{parts}", protocol, f"{part}of{parts}", own)
        for part, own in enumerate(even_shares(cells, parts), 1)
    ]


def analysis_job(config: "Config", section: str, name: str, entry: Analysis) -> AnalysisJob:
    dataset, network = getattr(entry, "dataset", None), None
    if learner := getattr(entry, "learner", None):
        network = config.learner(
            learner, CERTIFIED_EXPERIMENT if isinstance(entry, PacBayes) else None
        )
    if not isinstance(network, Network | None):
        raise InputError(f"Bad config: {section}.{name}.learner must name a network.")
    extent = config.datasets[dataset].extent() if dataset else None
    return AnalysisJob(f"{section}/{name}", dataset, network, entry, extent)


def cost(learner: LearnerKind, extent: Extent, cells: list[Cell]) -> float:
    """Seconds on one core. A cell as printed holds out the rest of its nominal size."""
    sizes = Counter((cell.n, cell.nominal_n - cell.n or extent.rows // FOLDS) for cell in cells)
    return sum(count * learner.seconds(extent, *size) for size, count in sizes.items())
