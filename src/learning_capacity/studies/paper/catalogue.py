"""The paper's outputs, and the experiments behind each. The Snakefile reads this."""

from typing import NamedTuple


class Output(NamedTuple):
    caption: str
    experiments: tuple[str, ...]
    analyses: tuple[str, ...] = ()
    is_table: bool = False

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (".md", ".tex", ".csv") if self.is_table else (".png", ".pdf", ".csv")


IMAGE_EXPERIMENTS = ("mnist-printed", "mnist", "cifar10")
_FORESTS = ("forests", "small-forests")

OUTPUTS = {
    "table1": Output(
        "Accuracy, loss, weights and capacity at the largest size, beside the paper's values.",
        (*IMAGE_EXPERIMENTS, "synthetic"),
        is_table=True,
    ),
    "figure1": Output(
        "Capacity against the number of weights, for one and two hidden layers.", ("widths",)
    ),
    "figure2": Output("U(N) and C(N) of the four image models.", IMAGE_EXPERIMENTS),
    "figure3": Output("U(N) and C(N) on the synthetic teacher's data.", ("synthetic",)),
    "figure4": Output("Test loss against weights, and against capacity at six sizes.", ("widths",)),
    "figure5": Output(
        "Capacity beside the PAC-Bayes effective dimensionality, and the bounds.",
        ("certified",),
        ("pac_bayes",),
    ),
    "figure6": Output("U(N) and C(N) of a forest and of k-NN on tables.", ("forests", "knn")),
    "figure7": Output("A forest's capacity against its number of leaves.", ("forests",)),
    "figure8": Output("U(N) and C(N) from the constrained polynomial.", IMAGE_EXPERIMENTS),
    "figure9": Output(
        "U(N) and C(N) from SGLD, by Eq. 17 as printed and corrected.", (), ("sgld",)
    ),
    "figure10": Output("Forests with and without a limit on their leaves.", _FORESTS),
    "claims": Output(
        "The paper's quantitative claims, each with a computed verdict.",
        (*IMAGE_EXPERIMENTS, "synthetic", "widths", "certified", *_FORESTS, "knn"),
        ("pac_bayes", "sgld"),
        is_table=True,
    ),
}
