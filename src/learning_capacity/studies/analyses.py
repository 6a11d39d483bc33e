"""The experiments that give a table of their own: their settings, their cost, and what runs them.

Nothing here imports torch, so a config can be read without it.

Each `seconds` estimates one core's time from the `extent`, which is the dataset's rows, shape and
classes. A row pass is one row going forward and back through a network.
"""

import inspect
import math
import pkgutil
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from ..data.dataset import Dataset
from ..data.source import Extent
from ..errors import InputError
from ..files import digest
from ..learners.kind import FLOPS, LearnerKind
from ..learners.networks.kinds import SECONDS_PER_STEP, FullyConnected, Network
from ..protocols.halving import Halving
from ..settings import Kinds, Name, Positive, Rule, Settings

if TYPE_CHECKING:
    import pandas as pd

ANALYSES: Kinds[type["Analysis"]] = Kinds(
    "analysis",
    "analysis",
    __package__,
    {
        "sgld": "analyses:Sgld",
        "pac_bayes": "analyses:PacBayes",
        "memorisation": "analyses:Memorisation",
        "trajectories": "analyses:Trajectories",
        "normalisation": "analyses:Normalisation",
        "width": "analyses:Width",
        "link": "analyses:Link",
    },
)

# Nothing is known of a user's network before it is built. Its cost is taken to be this one's.
_TYPICAL_NETWORK = FullyConnected(hidden=[1000], epochs=20)
# A signature is rounded to so many digits, as the last ones differ from machine to machine.
_SIGNATURE_DIGITS = 3


def _ascending(values: list[Any]) -> list[Any]:
    """Sort a list of the config, and refuse an empty one or one with repeats."""
    if not values or len(set(values)) < len(values):
        raise InputError("give at least one value, and none twice")
    return sorted(values)


Row = dict[str, float | str]  # of an analysis's table
Whole = Annotated[int, Rule(gt=0)]
Several = Annotated[int, Rule(ge=2)]
Counts = Annotated[list[Whole], Rule(_ascending)]
Amounts = Annotated[list[Positive], Rule(_ascending)]
Chance = Annotated[float, Rule(gt=0, lt=0.5)]


def most_training_rows(rows: int) -> int:
    """Return how many of a dataset's rows may train, so that a fifth is left to test."""
    return rows * 4 // 5


def network_revision(network: LearnerKind, data: Dataset | None = None) -> str:
    """Return what changes when the network's code does.

    A user's own network is known only on its data, by its code and by a short trial of it.
    """
    revision = network.revision() or network.fingerprint()
    if data is None or not network.runs_users_code:
        return revision
    from .classifier import users_learner

    learner = users_learner(network, data, purpose="This experiment")
    signature = [f"{value:.{_SIGNATURE_DIGITS}g}" for value in learner.signature(data).values()]
    return digest([learner.identity(data), signature])


def _for_cost(network: LearnerKind) -> Network:
    """Return the network itself if its cost is known, and else a typical one."""
    return network if isinstance(network, Network) else _TYPICAL_NETWORK


class Analysis(Settings):
    """An entry of the config that gives a table. If it names a dataset or a learner, it gets it."""

    KINDS = ANALYSES
    RUNNER: ClassVar[str]  # "module:function" below this package
    # Finished tables hang on this and not on the code. Raise it when a change alters the results.
    REVISION: ClassVar[int] = 0
    RESUMES: ClassVar[bool] = False  # whether a job that was cut off goes on where it was
    IF_DIVERGED: ClassVar[str] = "Lower the learner's lr."  # the remedy in a warning
    TAKES_USERS_NETWORK: ClassVar[bool] = False

    analysis: str

    def run(self, *, device: str = "cpu", **available: Any) -> "pd.DataFrame":
        """Run it, and return its table.

        The runner takes what it needs of: network, data, seed, device, store and checkpoints.
        """
        from ..learners.networks.devices import resolve_device, training_context

        runner = pkgutil.resolve_name(f"{__package__}.{self.RUNNER}")
        available["device"] = resolve_device(device)
        needed = available.keys() & inspect.signature(runner).parameters
        with training_context(available["device"], threads=None):
            return runner(self, **{name: available[name] for name in needed})

    def seconds(self, network: Any, extent: Any) -> float:
        """Estimate one core's time. Either argument is None where the entry names none."""
        raise NotImplementedError


class Sgld(Analysis):
    """U(N) from Langevin chains. The sizes, chains, epochs and batch default to the paper's."""

    RUNNER = "sgld.run:run_sgld"
    IF_DIVERGED = "Lower step_size."
    TAKES_USERS_NETWORK = True
    RESUMES = True

    analysis: str = "sgld"
    dataset: Name
    learner: Name  # only its architecture is used, not its training recipe
    chains: Several = 10  # also the number of folds
    smallest: Whole = 100
    largest: Whole = 50_000
    size_count: Whole = 63
    epochs: Whole = 20  # per size; each of the last `samples` of them ends in a sample
    samples: Whole = 10
    batch_size: Several = 64
    step_size: Positive = 0.05  # the rate on the mean loss, as in SGD
    prior_std: Positive = 0.1  # of a Gaussian prior about each chain's initial weights

    def __post_init__(self) -> None:
        if self.samples > self.epochs:
            raise InputError("an epoch gives one sample, so lower samples or raise epochs.")
        if self.smallest > self.largest:
            raise InputError("smallest is above largest. Swap them.")
        if self.smallest < 2 * self.chains:
            raise InputError(f"every chain needs rows: raise smallest to {2 * self.chains}.")

    def seconds(self, network: LearnerKind, extent: Extent) -> float:
        ratio = (self.largest / self.smallest) ** (1 / max(self.size_count - 1, 1))
        sizes = (self.smallest * ratio**step for step in range(self.size_count))
        rows = sum(size for size in sizes if size <= extent.rows + 0.5)
        # Each row trains every chain but the one that holds it out.
        row_passes = rows * self.epochs * (self.chains - 1)
        # Drawing the noise and scoring the samples cost about as much as the gradients.
        return 2 * row_passes * _for_cost(network).seconds_per_row(extent)


class PacBayes(Analysis):
    """The PAC-Bayes bound of a trained network, and its effective dimensionality."""

    RUNNER = "pac_bayes.run:run_pac_bayes"
    TAKES_USERS_NETWORK = True

    analysis: str = "pac_bayes"
    dataset: Name
    learner: Name
    # Training rows. The theorem needs 8.
    sizes: Annotated[list[Annotated[int, Rule(ge=8)]], Rule(min_length=1)]
    repeats: Whole = 1
    # The prior's precision is searched from epsilon_min to epsilon_max, in factors of e^0.1.
    epsilon_min: Positive = 1.0
    epsilon_max: Positive = 100_000.0
    # The chances that the theorem fails, and that the sampled training error does.
    delta: Chance = 0.025
    sampling_delta: Chance = 0.01
    # Pairs of a row and a network drawn from the posterior: per candidate, and for the result.
    search_draws: Whole = 20_000
    draws: Whole = 200_000
    # At most this many training rows enter the curvature. None takes them all.
    curvature_rows: Whole | None = None

    def __post_init__(self) -> None:
        if self.epsilon_min > self.epsilon_max:
            raise InputError("epsilon_min is above epsilon_max. Swap them.")

    def seconds(self, network: LearnerKind, extent: Extent) -> float:
        epochs_for_curvature = 5
        candidates_tried = 20
        draws_per_training_pass = 3
        known = _for_cost(network)
        trained = (known.epochs + epochs_for_curvature) * sum(self.sizes)
        draws = len(self.sizes) * (self.draws + candidates_tried * self.search_draws)
        row_passes = trained + draws / draws_per_training_pass
        return self.repeats * row_passes * known.seconds_per_row(extent)


class Memorisation(Analysis):
    """One model by the paper's protocol, scored apart on the test rows that it trained on."""

    RUNNER = "paper.memorisation:run_memorisation"
    RESUMES = True

    analysis: str = "memorisation"
    dataset: Name
    learner: Name
    size: Annotated[int, Rule(ge=100)] = 50_000  # nominal
    epochs: Whole = 200

    def seconds(self, network: Network, extent: Extent) -> float:
        row_passes = most_training_rows(self.size) * self.epochs
        return row_passes * network.seconds_per_row(extent) / network.SPEED


# The four experiments on capacity control. Their defaults suit a laptop.


class AdamRun(Settings):
    """Training by Adam, as in the text's own experiment."""

    rate: Positive = 0.01
    steps: Whole = 600
    initial_norm: Positive = 1.0


class DescentRun(Settings):
    """Training by gradient descent, as in the theory. From unit norms, it would hardly move."""

    rate: Positive = 0.08
    steps: Whole = 6000
    initial_norm: Positive = 3.0
    longest_step: Positive = 0.005


class Trajectories(Analysis):
    """The norm, the direction and the margin during training on two circles."""

    RUNNER = "dynamics.trajectories:run_trajectories"

    analysis: str = "trajectories"
    seeds: Whole = 8
    train_rows: Annotated[int, Rule(ge=8)] = 800
    test_rows: Several = 200
    width: Whole = 10
    matrices: Annotated[list[Several], Rule(_ascending)] = field(default_factory=lambda: [4, 7])
    penalties: Amounts = field(default_factory=lambda: [0.005, 0.05, 0.5, 1.5, 3, 5, 10])
    fixed_rho: Positive = 1000.0  # Π ρ_k where it is held fixed
    records: Whole = 60  # steps kept in the table, after the first
    adam: AdamRun = AdamRun()
    descent: DescentRun = DescentRun()

    def seconds(self, network: None, extent: None) -> float:
        """The networks are tiny, so memory and calls set the pace."""
        other_variants = 4
        seconds_per_unit = 4e-9
        units = self.seeds * (len(self.penalties) + other_variants) * self.train_rows * self.width
        per_layer = 2 * SECONDS_PER_STEP + units * seconds_per_unit
        return (self.adam.steps + self.descent.steps) * sum(self.matrices) * per_layer


class Training(Settings):
    """How the networks on images are trained."""

    optimiser: Literal["adam", "descent"] = "adam"
    rate: Positive = 0.01
    steps: Whole = 300
    longest_step: Positive = 0.1  # descent lowers its rate rather than step further
    batch_size: Whole | None = None  # None is the full batch


class _OnImages(Analysis):
    """What the three experiments on images share."""

    dataset: Name
    pool: Whole = 1  # average over squares of this many pixels a side
    matrices: Several = 2
    training: Training = Training()

    def _seconds(self, extent: Extent, widths: list[int], sizes: list[int]) -> float:
        """Estimate the time for one network of each width at each of these training sizes."""
        sizes = [min(n, most_training_rows(extent.rows)) for n in sizes]
        inputs = math.prod(extent.shape) / self.pool**2
        rows_per_step = sum(min(n, self.training.batch_size or n) for n in sizes)
        # Those of the first matrix, the square ones between, and the last.
        weights = sum(
            width * (inputs + width * (self.matrices - 2) + extent.classes) for width in widths
        )
        # A weight costs 6 operations for a row in training, and 2 in scoring.
        training = 6 * self.training.steps * rows_per_step
        scoring = 2 * len(sizes) * extent.rows
        return weights * (training + scoring) / FLOPS


class Normalisation(_OnImages):
    """The test loss against the training loss, before and after the layers are normalised."""

    RUNNER = "dynamics.normalisation:run_normalisation"

    analysis: str = "normalisation"
    matrices: Several = 3
    seeds: Whole = 4
    train_rows: Whole = 2000  # all other rows are held out
    width: Whole = 128
    initial_norms: Amounts = field(default_factory=lambda: [1, 2, 4, 8, 12, 16, 24, 32])

    def __post_init__(self) -> None:
        if len(self.initial_norms) < 3:
            raise InputError("initial_norms needs at least 3 values to test a line")

    def seconds(self, network: None, extent: Extent) -> float:
        runs = self.seeds * len(self.initial_norms)
        return self._seconds(extent, [self.width], [self.train_rows] * runs)


class Width(_OnImages):
    """The generalisation gap against the width, beside the margin bound."""

    RUNNER = "dynamics.width:run_width"

    analysis: str = "width"
    seeds: Whole = 5
    train_rows: Whole = 2000  # all other rows are held out
    widths: Counts = field(default_factory=lambda: [2, 4, 8, 16, 32, 64, 128, 256, 512])
    initial_norm: Positive = 1.0

    def seconds(self, network: None, extent: Extent) -> float:
        return self._seconds(extent, self.widths, [self.train_rows] * self.seeds)


class Link(_OnImages):
    """The learning capacity of the same networks, beside their norm, margin and bound."""

    RUNNER = "dynamics.link:run_link"
    RESUMES = True

    analysis: str = "link"
    replicates: Several = 5
    max_rows: Whole = 2048
    widths: Counts = field(default_factory=lambda: [8, 32, 128])
    initial_norm: Positive = 1.0

    @property
    def protocol(self) -> Halving:
        return Halving(replicates=self.replicates, max_rows=self.max_rows)

    def seconds(self, network: None, extent: Extent) -> float:
        sizes = [cell.n for cell in self.protocol.on(extent.rows).cells]
        return self._seconds(extent, self.widths, sizes)


class Dynamics(Settings):
    """The config's section `dynamics`."""

    trajectories: Trajectories = Trajectories()
    normalisation: Normalisation
    width: Width
    link: Link
