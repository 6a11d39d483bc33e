"""Every table and figure: what draws it, and the experiments behind it. The rules read this."""

import pkgutil
from typing import Any, NamedTuple


class Output(NamedTuple):
    """A table, a figure or a page.

    `function` is "module:name" below this package. It takes a `Numbers`, and returns the figure (or
    the table as it is shown), a table of the numbers in it, and a footnote on how they were made.
    """

    function: str
    caption: str
    experiments: tuple[str, ...]
    # Sections of the config, such as "sgld".
    analyses: tuple[str, ...] = ()
    is_table: bool = False
    # Its heading in Snakemake's report.
    category: str = "Learning Capacity"
    # Of a table: so many columns stay in it, and the rest follow below it.
    brief_columns: int | None = None
    # A page is drawn last, shows the other outputs, and is returned as text.
    is_document: bool = False
    # If this is set, the function takes a `View` by that method in place of the `Numbers`.
    method: str | None = None

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The endings of its files, the main one first."""
        if self.is_document:
            return (".html",)
        if self.is_table:
            return (".md", ".tex", ".csv")
        return (".png", ".pdf", ".csv", ".md")

    def draw(self, numbers: Any) -> Any:
        """Call the function."""
        function = pkgutil.resolve_name(f"{__package__}.{self.function}")
        if self.method is None:
            return function(numbers)
        from .paper.methods import METHODS, View  # reading a config needs none of that

        return function(View(numbers, METHODS[self.method]))


TWIN_SUFFIX = "_leak_free"

_IMAGES = ("mnist-printed", "mnist", "cifar10")
_TABLES = ("forests", "knn", "small-forests", "large-forest")
_COIN_FLIPS = ("coin-flips", "coin-flips-knn")
_JUDGED = (*_IMAGES, "synthetic", "widths", "certified", *_TABLES)


def _as_in_the_paper(
    function: str,
    caption: str,
    experiments: tuple[str, ...],
    analyses: tuple[str, ...] = (),
    is_table: bool = False,
) -> Output:
    """Return one of the paper's own outputs, by its method. It gets a twin without the leak."""
    return Output(function, caption, experiments, analyses, is_table, method="paper's method")


PAPER = {
    "table1": _as_in_the_paper(
        "paper.table1:table1",
        "Each network at our largest size, beside the paper's values at N = 50,000.",
        (*_IMAGES, "synthetic"),
        is_table=True,
    ),
    "figure1": _as_in_the_paper(
        "paper.figures.model_size:figure1",
        "Learning capacity against the number of weights, for fully connected networks of one and "
        "two hidden layers on MNIST, with a regression line.",
        ("widths",),
    ),
    "figure2": _as_in_the_paper(
        "paper.figures.curves:figure2",
        "Test loss (a, c) and learning capacity (b, d) against the sample size, on MNIST and "
        "CIFAR-10. Stars are the authors' values: those of Table 1, and others model-read from a "
        "figure of the paper's second version.",
        (*_IMAGES, "widths"),
    ),
    "figure3": _as_in_the_paper(
        "paper.figures.curves:figure3",
        "Test loss (a) and learning capacity (b) of a student network on synthetic data. A larger "
        "κ makes the data simpler. Stars are the authors' values. The data's settings were chosen "
        "to come near their losses.",
        ("synthetic",),
    ),
    "figure4": _as_in_the_paper(
        "paper.figures.model_size:figure4",
        "Test loss of fully connected networks on MNIST, against their number of weights (a), and "
        "against their learning capacity at six sample sizes (b).",
        ("widths",),
    ),
    "figure5": _as_in_the_paper(
        "paper.figures.bayes:figure5",
        "Learning capacity (solid) and the effective dimensionality of a PAC-Bayes posterior "
        "(dotted), for briefly trained networks on MNIST.",
        ("certified",),
        ("pac_bayes",),
    ),
    "figure6": _as_in_the_paper(
        "paper.figures.curves:figure6",
        "Test loss (a, c) and learning capacity (b, d) of a random forest and of k-nearest "
        "neighbours, on tabular datasets. Where Numerai is not at hand, simulated coin flips take "
        "its place, and say nothing of the authors' result on it. A forest seems to learn those "
        "only through the leak.",
        ("forests", "knn", *_COIN_FLIPS),
    ),
    "figure7": _as_in_the_paper(
        "paper.figures.model_size:figure7",
        "A random forest's learning capacity against its number of leaves, as the sample grows.",
        ("forests",),
    ),
    "figure8": _as_in_the_paper(
        "paper.figures.curves:figure8",
        "Test loss (a, c) and learning capacity (b, d) from a constrained polynomial in place of "
        "the sigmoid. The dotted end of a line of C is so uncertain that its band reaches 0.",
        _IMAGES,
    ),
    "figure9": _as_in_the_paper(
        "paper.figures.bayes:figure9",
        "Average energy and learning capacity from Langevin chains (SGLD).",
        (),
        ("sgld",),
    ),
    "figure10": _as_in_the_paper(
        "paper.figures.curves:figure10",
        "Test loss of random forests with (diamonds) and without (circles) a limit on each tree's "
        "leaves (a), and the learning capacity with the limit (b).",
        ("forests", "small-forests"),
    ),
    "two_fits": Output(
        "paper.figures.findings:two_fits",
        "One network's test loss (a) and learning capacity (b), by the paper's protocol, leak "
        "included. Its sigmoid is fitted to our losses twice: with all sizes alike, which is how "
        "we read the paper, and weighted by their standard errors.",
        ("mnist-printed",),
    ),
    "leak": Output(
        "paper.figures.findings:leak",
        "A random forest on labels that are nearly coin flips, by the paper's protocol and without "
        "its leak.",
        ("coin-flips",),
    ),
    "overconfidence": Output(
        "paper.figures.findings:overconfidence",
        "Test loss and learning capacity of the MNIST networks as they are, with a floor under "
        "their probabilities, and after calibration.",
        ("mnist-printed", "mnist"),
    ),
    "memorisation": Output(
        "paper.controls:memorisation",
        "One network by the paper's protocol, on the test rows that it trained on and on the rest.",
        (),
        ("memorisation",),
        is_table=True,
    ),
    "ten_classes": Output(
        "paper.controls:ten_classes",
        "The MNIST networks on two classes, as the paper describes them, and on all ten.",
        ("mnist-printed", "mnist", "ten-classes"),
        is_table=True,
    ),
    "readings": Output(
        "paper.figures.readings:readings",
        "Each curve's learning capacity under both protocols, by all three estimators.",
        (*_JUDGED, *_COIN_FLIPS),
    ),
    "claims": Output(
        "paper.claims.table:claims_table",
        "The paper's quantitative claims, each with two computed verdicts.",
        _JUDGED,
        ("pac_bayes", "sgld"),
        is_table=True,
        brief_columns=4,
    ),
}

SUPPLEMENT = {
    "supplement_images": Output(
        "paper.figures.supplement:images",
        "The networks of Figure 2 under both protocols, with the chords and the authors' values.",
        _IMAGES,
    ),
    "supplement_synthetic": Output(
        "paper.figures.supplement:synthetic",
        "Each κ of Figure 3 under both protocols, with the chords and the authors' values.",
        ("synthetic",),
    ),
    "supplement_widths": Output(
        "paper.figures.supplement:widths",
        "Figure 1 under both protocols, by all three estimators. The bars reach half-way to the "
        "ends of the 95% intervals.",
        ("widths",),
    ),
    "supplement_scaling": Output(
        "paper.figures.scaling:scaling",
        "A law in model size and data, fitted to the networks of Figure 1 without the leak (a), "
        "and how far each lies from it at the largest size (b).",
        ("widths",),
    ),
    "supplement_bounds": Output(
        "paper.figures.supplement:bounds",
        "The PAC-Bayes bounds of the networks of Figure 5.",
        (),
        ("pac_bayes",),
    ),
    "supplement_tables": Output(
        "paper.figures.supplement:tables",
        "Forests, forests with a limit on their leaves, and k-nearest neighbours, on every table.",
        ("forests", "small-forests", "knn"),
    ),
}


def _dynamics(function: str, caption: str, is_table: bool = False) -> Output:
    return Output(
        f"dynamics.{function}",
        caption,
        experiments=(),
        analyses=("dynamics",),
        is_table=is_table,
        category="Capacity control",
    )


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
        "claims:claims_table",
        "The claims about capacity control, each with a computed verdict.",
        is_table=True,
    ),
}

DOCUMENT = Output(
    "reproduction.document:document",
    "The findings, the verdicts, and every table and figure.",
    (*_JUDGED, *_COIN_FLIPS, "ten-classes"),
    ("pac_bayes", "sgld", "memorisation", "dynamics"),
    is_document=True,
)


def _with_twin(name: str, output: Output) -> dict[str, Output]:
    """Return an output, and for one of the paper's own also its twin by the best evidence."""
    if output.method is None:
        return {name: output}
    twin = output._replace(method="best evidence", caption=f"Without the leak. {output.caption}")
    return {name: output, name + TWIN_SUFFIX: twin}


# Each target, with the outputs that it draws, by the names of their files.
TARGETS = {name: _with_twin(name, output) for name, output in PAPER.items()}
TARGETS["supplement"] = SUPPLEMENT
TARGETS["dynamics"] = DYNAMICS
TARGETS["reproduction"] = {"reproduction": DOCUMENT}
OUTPUTS = {name: output for outputs in TARGETS.values() for name, output in outputs.items()}
