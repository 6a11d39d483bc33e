"""The curves that a config asks for, the jobs that train them, and the jobs of its analyses.

A *cell* is one model to train, with its training rows, its held-out rows and its seed. A *share*
is the part of a curve's cells that one job trains. An *extent* is a dataset's rows, shape and
classes. A source is `GUESSED` if its extent is not known until it is read.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from ...data.source import Extent
from ...errors import InputError
from ...learners.kind import LearnerKind
from ...learners.networks.kinds import Network
from ...protocols import default_protocol
from ...protocols.base import Protocol
from ...protocols.cell import FOLDS, Cell
from ...studies.analyses import Analysis, PacBayes, network_revision
from .curves import CurveSpec, Scoring
from .keys import Config
from .shares import even_shares

# PAC-Bayes networks are trained as this experiment trains them, so that Figure 5 compares equals.
CERTIFIED_EXPERIMENT = "certified"

# Starting a job takes seconds. So a curve that costs less than this is never divided, and such
# curves share a job, up to `_SECONDS_PER_SHARED_JOB`.
_CHEAP_CURVE_SECONDS = 30
_SECONDS_PER_SHARED_JOB = 90
_SECONDS_PER_NETWORK_JOB = 1200
_MOST_JOBS_PER_CURVE = 16


@dataclass(eq=False)
class Share:
    """Some cells of a curve. `selector` picks them from those of `protocol`: see `select_cells`.

    `protocol` is the curve's, or a narrower one that gives the same models for these cells.
    """

    name: str
    curve: CurveSpec
    protocol: Protocol
    selector: str
    extent: Extent
    cells: list[Cell]

    @cached_property
    def seconds(self) -> float:
        return estimated_seconds(self.curve.kind, self.extent, self.cells)

    @property
    def megabytes(self) -> float:
        largest_size = max((cell.n for cell in self.cells), default=1)
        return self.curve.kind.megabytes(self.extent, largest_size)


@dataclass(eq=False, kw_only=True)
class Job:
    """What is known of a job's cost before it runs.

    `seconds` is an estimate for one core, and `megabytes` one for a model beyond its data.
    `speed` is how many times as fast as torch our CPU kernels are. `seconds` allows for it
    already, so a GPU gains that much less.
    `resumes` says whether a job that was cut off goes on where it stopped.
    """

    name: str
    dataset: str | None
    extent: Extent | None
    seconds: float
    megabytes: float = 0.0
    speed: float = 1.0
    uses_torch: bool = True
    resumes: bool = True


@dataclass(eq=False, kw_only=True)
class TrainingJob(Job):
    """Trains one share of a curve, or several cheap curves on one dataset."""

    shares: list[Share]

    @classmethod
    def of(cls, shares: list[Share]) -> "TrainingJob":
        """Return the job that trains these shares in turn. It is named after the first."""
        first = shares[0]
        name = first.name
        if len(shares) > 1:
            name += f"-and-{len(shares) - 1}-more"
        return cls(
            name=name,
            dataset=first.curve.dataset,
            extent=first.extent,
            seconds=sum(share.seconds for share in shares),
            megabytes=max(share.megabytes for share in shares),
            # The largest speed gives the longest estimate of the time on a GPU.
            speed=max(share.curve.kind.SPEED for share in shares),
            uses_torch=first.curve.kind.uses_torch,
            shares=shares,
        )


@dataclass(eq=False, kw_only=True)
class AnalysisJob(Job):
    """Runs an experiment that gives a table of its own, such as SGLD."""

    learner: LearnerKind | None
    settings: Analysis

    @property
    def revision(self) -> str:
        """The revisions of the analysis and of its network. Its finished table depends on them."""
        return f"{self.settings.REVISION}-{network_revision(self.learner) if self.learner else ''}"


def curves_of(config: Config, name: str) -> list[CurveSpec]:
    """Return an experiment's curves: each learner on each dataset under each protocol."""
    experiment = config.experiments[name]
    has_time_order = any(config.datasets[dataset].is_ordered() for dataset in experiment.dataset)
    protocol_names = dict.fromkeys(experiment.protocols or [default_protocol(has_time_order)])
    protocols = [experiment.options[protocol_name] for protocol_name in protocol_names]
    if experiment.threshold and not any(protocol.TAKES_THRESHOLD for protocol in protocols):
        raise InputError(
            f"Bad config: experiments.{name}: in time order, the advice is about older rows, and "
            "takes no threshold. Remove it."
        )
    scoring = Scoring(**{key: getattr(experiment, key) for key in Scoring.field_names()})
    return [
        CurveSpec(
            experiment=name,
            dataset=dataset,
            learner=learner,
            source=config.datasets[dataset],
            kind=config.learner(learner, name),
            protocol=protocol,
            scoring=scoring,
            seed=config.seed,
        )
        for dataset in dict.fromkeys(experiment.dataset)
        for learner in dict.fromkeys(experiment.learner)
        for protocol in protocols
    ]


def shares_of(curve: CurveSpec) -> list[Share]:
    """Divide a curve's cells as its protocol's settings ask, or else by their cost."""
    extent = curve.source.extent()
    if curve.source.GUESSED:  # a guess at the rows must not refuse a size
        extent = extent._replace(rows=max(extent.rows, curve.protocol.fewest_rows()))
    try:
        cells = curve.protocol.on(extent.rows).cells
    except InputError as error:
        raise InputError(f"Bad config: {curve.name}: {error}") from error
    return _named_shares(curve, extent) or _shares_by_cost(curve, extent, cells)


def cheap_curves_together(shares: list[Share]) -> list[list[Share]]:
    """Group the shares into jobs. Cheap curves of one experiment and dataset go together."""
    groups: list[list[Share]] = []
    # The group that may still take a curve, by experiment, dataset and use of torch.
    open_groups: dict[tuple[str, str, bool], list[Share]] = {}
    for share in shares:
        if not _is_whole_and_cheap(share):
            groups.append([share])
            continue
        key = (share.curve.experiment, share.curve.dataset, share.curve.kind.uses_torch)
        group = open_groups.get(key)
        if group and sum(other.seconds for other in group) < _SECONDS_PER_SHARED_JOB:
            group.append(share)
        else:
            open_groups[key] = [share]
            groups.append(open_groups[key])
    return groups


def with_whole_curves(jobs: list[Job]) -> list[Job]:
    """Replace the training jobs by one for each curve, for a machine that runs one job at a time.

    All networks of one size then train as one stack, which a GPU does several times as fast.
    """
    others = [job for job in jobs if not isinstance(job, TrainingJob)]
    shares_by_curve: dict[str, list[Share]] = {}
    for job in jobs:
        if isinstance(job, TrainingJob):
            for share in job.shares:
                shares_by_curve.setdefault(share.curve.name, []).append(share)
    whole_curves = [
        replace(
            shares[0],
            name=name,
            protocol=shares[0].curve.protocol,
            selector="1of1",
            cells=[cell for share in shares for cell in share.cells],
        )
        for name, shares in shares_by_curve.items()
    ]
    return [*(TrainingJob.of([share]) for share in whole_curves), *others]


def analysis_job(config: Config, section: str, name: str, settings: Analysis) -> AnalysisJob:
    """Return the job for the entry `name` of a section of the config, such as `sgld`.

    Its learner must be one of the paper's networks, or the user's own where the analysis takes one.
    """
    network = None
    learner_name = getattr(settings, "learner", None)
    if learner_name:
        network = config.learner(learner_name)
        if isinstance(network, Network):
            if isinstance(settings, PacBayes):
                network = config.learner(learner_name, CERTIFIED_EXPERIMENT)
        elif not settings.TAKES_USERS_NETWORK:
            raise InputError(
                f"Bad config: {section}.{name}.learner must name one of the paper's networks."
            )
        elif not network.runs_users_code:
            raise InputError(
                f"Bad config: {section}.{name}.learner must name a network: one of the paper's, or "
                "a module:factory that returns a TorchLearner."
            )
    dataset = getattr(settings, "dataset", None)
    extent = config.datasets[dataset].extent() if dataset else None
    return AnalysisJob(
        name=f"{section}/{name}",
        dataset=dataset,
        extent=extent,
        seconds=settings.seconds(network, extent),
        resumes=settings.RESUMES,
        learner=network,
        settings=settings,
    )


def estimated_seconds(kind: LearnerKind, extent: Extent, cells: list[Cell]) -> float:
    """Estimate one core's time for these cells."""
    counts: Counter[tuple[int, int]] = Counter()  # by training rows and held-out rows
    for cell in cells:
        # The paper's protocol holds out the rest of the nominal size, and the others one fold.
        test_rows = (cell.nominal_n - cell.n) or (extent.rows // FOLDS)
        counts[cell.n, test_rows] += 1
    return sum(count * kind.seconds(extent, n, test) for (n, test), count in counts.items())


def _named_shares(curve: CurveSpec, extent: Extent) -> list[Share]:
    """Return the shares that the protocol names itself, as with `cells_per_job`."""
    shares = []
    cells_by_protocol: dict[int, list[Cell]] = {}  # many shares have one narrower protocol
    for name, protocol, cell_range in curve.protocol.named_jobs():
        if id(protocol) not in cells_by_protocol:
            cells_by_protocol[id(protocol)] = protocol.on(extent.rows).cells
        share = Share(
            name=f"{curve.name}/{name}",
            curve=curve,
            protocol=protocol,
            selector=f"{cell_range.start}:{cell_range.stop}",
            extent=extent,
            cells=cells_by_protocol[id(protocol)][cell_range],
        )
        shares.append(share)
    return shares


def _shares_by_cost(curve: CurveSpec, extent: Extent, cells: list[Cell]) -> list[Share]:
    """Divide a curve's cells into a share for each job. A costly network's curve gets several."""
    count = curve.protocol.jobs or 1
    seconds = estimated_seconds(curve.kind, extent, cells)
    # Networks gain more from processes than from threads.
    may_divide = curve.kind.uses_torch and not curve.source.GUESSED and not curve.protocol.jobs
    if may_divide and seconds > _CHEAP_CURVE_SECONDS:
        pairs = math.ceil(seconds / (2 * _SECONDS_PER_NETWORK_JOB))  # so that two cores stay busy
        count = min(2 * pairs, _MOST_JOBS_PER_CURVE)
    return [
        Share(
            name=f"{curve.name}/{number}of{count}",
            curve=curve,
            protocol=curve.protocol,
            selector=f"{number}of{count}",
            extent=extent,
            cells=share_cells,
        )
        for number, share_cells in enumerate(even_shares(cells, count), start=1)
    ]


def _is_whole_and_cheap(share: Share) -> bool:
    """Whether it is a whole curve that is known to be cheap, and was not given its own job."""
    curve = share.curve
    if curve.source.GUESSED or curve.kind.runs_users_code or curve.protocol.jobs:
        return False
    return share.selector == "1of1" and share.seconds <= _CHEAP_CURVE_SECONDS
