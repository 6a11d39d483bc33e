"""The two ways in which every result is read: by the paper's method, and by the best evidence.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity. The leak is
that the paper's protocol tests a model on some rows that it trained on. The protocol "halving" has
no leak.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..curve import Curve, Estimator
from ..numbers import AnalysisResult, Numbers
from .published import LARGE_SIZE

PROTOCOL_TITLES = {"paper": "the paper's protocol", "halving": "without the leak"}
# The same, as the values of a column in a CSV file.
PROTOCOL_VALUES = {"paper": "as printed", "halving": "without the leak"}


class Method(NamedTuple):
    """A protocol, and an estimator of the capacity C."""

    name: str
    protocol: str
    estimator: Estimator
    description: str


PAPERS_METHOD = Method(
    "paper's method",
    protocol="paper",
    estimator="sigmoid",
    description="C is from the paper's sigmoid, which weighs all sizes alike.",
)
BEST_EVIDENCE = Method(
    "best evidence",
    protocol="halving",
    estimator="chords",
    description="C is from the chords, the slopes of U against 1/N between neighbouring sizes. At "
    "the largest size it is extrapolated from the last three.",
)
METHODS = {method.name: method for method in (PAPERS_METHOD, BEST_EVIDENCE)}


@dataclass(frozen=True)
class View:
    """A run's numbers, as one method sees them."""

    numbers: Numbers
    method: Method

    @property
    def is_papers_method(self) -> bool:
        return self.method == PAPERS_METHOD

    def curves(self, *experiments: str, kind: str | None = None) -> list[Curve]:
        """Return these experiments' curves, for one `kind` of learner or for all."""
        return [
            curve.read_by(self.method.estimator)
            for curve in self.numbers.curves(*experiments, protocol=self.method.protocol)
            if kind in (None, curve.learner_settings["kind"])
        ]

    def mnist_networks(self) -> list[Curve]:
        """Return Table 1's two networks: FC-1-100 at the printed learning rate, and LeNet."""
        return self.curves("mnist-printed") + self.curves("mnist", kind="lenet")

    def image_networks(self) -> list[Curve]:
        """Return Table 1's four networks on MNIST and CIFAR-10."""
        return self.mnist_networks() + self.curves("cifar10")

    def large_tables(self, experiment: str) -> list[Curve]:
        """Return the experiment's curves that reach large N, or all of them if none does."""
        curves = self.curves(experiment)
        return [curve for curve in curves if curve.largest_size >= LARGE_SIZE] or curves

    def analyses(self, section: str) -> list[AnalysisResult]:
        """Return the analyses of a section of the config whose models trained."""
        return [result for result in self.numbers.analyses(section) if result.ok]


def data_name(curve: Curve) -> str:
    """Return a dataset's label without its remark in brackets, such as "Higgs" or "κ = 10"."""
    name, _, _ = curve.data_label.partition(" (")
    return name.removeprefix("teacher, ")


def short_name(curve: Curve) -> str:
    """Return what tells a curve from the others of its figure: its network, or its dataset."""
    is_network = "epochs" in curve.learner_settings
    if not is_network or curve.experiment == "synthetic":
        return data_name(curve)
    if curve.experiment == "mnist" and curve.learner_settings["kind"] == "fc":
        return f"{curve.learner_label} at rate {curve.learner_settings['lr']:g}"
    return curve.learner_label
