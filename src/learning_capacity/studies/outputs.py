"""Every table and figure: what draws it, and the experiments behind it. The rules read this."""

import pkgutil
from typing import Any, NamedTuple


class Output(NamedTuple):
    """`function` is "module:name" below this package.

    It takes a `Numbers`, and returns the figure (or the table as it is shown), a table of the
    numbers in it, and a footnote. `analyses` are sections of the config.
    """

    function: str
    caption: str
    experiments: tuple[str, ...]
    analyses: tuple[str, ...] = ()
    is_table: bool = False
    text: str = "Learning Capacity"  # its heading in Snakemake's report
    brief: int | None = None  # of a table: so many columns stay in it, and the rest follow below
    is_document: bool = False  # it is drawn last, shows the others, and is returned as text

    @property
    def suffixes(self) -> tuple[str, ...]:
        if self.is_document:
            return (".html",)
        return (".md", ".tex", ".csv") if self.is_table else (".png", ".pdf", ".csv")

    @property
    def files(self) -> list[str]:
        module = f"studies/{self.function.partition(':')[0].replace('.', '/')}"
        return [f"{module}.py", f"{module}.html"] if self.is_document else [f"{module}.py"]

    def draw(self, numbers: Any) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.function}")(numbers)


def _dynamics(function: str, caption: str, is_table: bool = False) -> Output:
    return Output(f"dynamics.{function}", caption, (), ("dynamics",), is_table, "Capacity control")


IMAGE_EXPERIMENTS = ("mnist-printed", "mnist", "cifar10")
_FORESTS = ("forests", "small-forests")
_ALL = (*IMAGE_EXPERIMENTS, "synthetic", "widths", "certified", *_FORESTS, "knn", "large-forest")

PAPER = {
    "table1": Output(
        "paper.table1:table1",
        "Accuracy, loss, weights and capacity at the largest size, beside the paper's values.",
        (*IMAGE_EXPERIMENTS, "synthetic"),
        is_table=True,
    ),
    "figure1": Output(
        "paper.size_figures:figure1",
        "Capacity against the number of weights, for one and two hidden layers.",
        ("widths",),
    ),
    "figure2": Output(
        "paper.curve_figures:figure2", "U(N) and C(N) of the four image models.", IMAGE_EXPERIMENTS
    ),
    "figure3": Output(
        "paper.curve_figures:figure3",
        "U(N) and C(N) on the synthetic teacher's data.",
        ("synthetic",),
    ),
    "figure4": Output(
        "paper.size_figures:figure4",
        "Test loss against weights, and against capacity at six sizes.",
        ("widths",),
    ),
    "figure5": Output(
        "paper.bayes_figures:figure5",
        "Capacity beside the PAC-Bayes effective dimensionality, and the bounds.",
        ("certified", "mnist"),
        ("pac_bayes",),
    ),
    "figure6": Output(
        "paper.curve_figures:figure6",
        "U(N) and C(N) of a forest and of k-NN on tables.",
        ("forests", "knn"),
    ),
    "figure7": Output(
        "paper.size_figures:figure7",
        "A forest's capacity against its number of leaves.",
        ("forests", "large-forest"),
    ),
    "figure8": Output(
        "paper.curve_figures:figure8",
        "U(N) and C(N) from the constrained polynomial.",
        IMAGE_EXPERIMENTS,
    ),
    "figure9": Output(
        "paper.bayes_figures:figure9",
        "U(N) and C(N) from SGLD, by Eq. 17 as printed and by the log-loss.",
        (),
        ("sgld",),
    ),
    "figure10": Output(
        "paper.curve_figures:figure10",
        "Forests with and without a limit on their leaves.",
        _FORESTS,
    ),
    "leak": Output(
        "paper.findings_figures:leak",
        "A forest on near coin flips, as printed and without the leak.",
        ("coin-flips",),
    ),
    "overconfidence": Output(
        "paper.findings_figures:overconfidence",
        "U and C as they are, with a floor under the probabilities, and after calibration.",
        ("mnist-printed", "mnist"),
    ),
    "memorisation": Output(
        "paper.findings_figures:memorisation",
        "One network as printed, on the test rows that it trained on and on those that it did not.",
        (),
        ("memorisation",),
        is_table=True,
    ),
    "readings": Output(
        "paper.readings:readings",
        "C of every curve under both splits and both estimators.",
        (*_ALL, "coin-flips"),
    ),
    "claims": Output(
        "paper.verdicts:claims",
        "The paper's quantitative claims, each with a computed verdict.",
        _ALL,
        ("pac_bayes", "sgld"),
        is_table=True,
        brief=4,
    ),
}

DYNAMICS = {
    "dynamics_separation": _dynamics(
        "circle_figures:separation",
        "When each run separates the two circles, and the runs that do not.",
    ),
    "dynamics_norm": _dynamics(
        "circle_figures:norm",
        "The product of the layers' norms, with the band in which the runs separate.",
    ),
    "dynamics_direction": _dynamics(
        "circle_figures:direction", "The distance of V from the final V of the unconstrained run."
    ),
    "dynamics_margin": _dynamics(
        "circle_figures:margin", "The smallest training margin of the network as it is."
    ),
    "dynamics_normalised_margin": _dynamics(
        "circle_figures:normalised_margin",
        "The smallest training margin with every layer normalised.",
    ),
    "dynamics_support": _dynamics(
        "circle_figures:support",
        "The margin of one run, with every change of support vector marked.",
    ),
    "dynamics_normalisation": _dynamics(
        "image_figures:normalisation",
        "Test against training loss, before and after normalising layers.",
    ),
    "dynamics_width": _dynamics(
        "image_figures:width",
        "The generalisation gap against width, beside the Rademacher margin bound.",
    ),
    "dynamics_link": _dynamics(
        "image_figures:link",
        "The learning capacity of the networks, beside their norm, margin and bound.",
    ),
    "dynamics_claims": _dynamics(
        "claims:claims",
        "The claims about capacity control, each with a computed verdict.",
        is_table=True,
    ),
}

DOCUMENT = Output(
    "reproduction.document:document",
    "The findings, and every table and figure beside the paper's values.",
    (*_ALL, "coin-flips"),
    ("pac_bayes", "sgld", "memorisation", "dynamics"),
    is_document=True,
)

# Each target, with the outputs that it draws, by the names of their files.
TARGETS = {name: {name: output} for name, output in PAPER.items()}
TARGETS |= {"dynamics": DYNAMICS, "reproduction": {"reproduction": DOCUMENT}}
