"""The paper's quantitative claims, each with our evidence under both protocols and a verdict."""

# One claim to a line reads best.
# ruff: noqa: E501

from collections.abc import Callable
from functools import partial

import pandas as pd

from ..evidence import Claim, Evidence, every
from ..numbers import PROTOCOL_TITLES, Curve, Numbers
from . import network_claims as networks
from . import table_claims as tables
from .table1 import PUBLISHED

VERDICTS = {True: "holds", False: "does not hold", None: "not decidable at this scale"}
MNIST = ("mnist-printed", "mnist")
IMAGES = (*MNIST, "cifar10")
RULES = (
    "The verdict rests on the measurement without the leak. A claim about several cases holds if "
    "it clearly does in all, and does not hold if it clearly fails in one. 'Near' allows a factor "
    "of 5, 'of the order of' 10, 'the same' and 'similar' 2; 'tiny' is under 5%. Frozen means flat "
    "or falling by the slope γ of log C on log N. N is the paper's nominal size."
)


def paper_claims(numbers: Numbers) -> list[Claim]:
    def claim(
        where: str,
        text: str,
        paper: str,
        judge: Callable[..., Evidence],
        *groups: str | tuple[str, ...],
    ) -> Claim:
        return Claim(
            text, judge, tuple((g,) if isinstance(g, str) else g for g in groups), where, paper
        )

    def share(low: float, high: float) -> Callable[..., Evidence]:
        return partial(networks.share_of_weights, low=low, high=high)

    def sgld(column: str) -> Callable[..., Evidence]:
        return partial(networks.sgld_against_sgd, numbers, column=column)

    def frozen(curves: list[Curve], at_top: bool = True) -> Evidence:
        return every(networks.freezes(curve, at_top=at_top) for curve in curves)

    near_1, ordered = (
        share(0.01 / networks.NEAR, 0.01 * networks.NEAR),
        networks.smaller_capacity_smaller_loss,
    )
    slopes, alike = networks.loss_rises_with_capacity, networks.same_at_small_sizes
    rows = [
        claim("Table 1", f"Accuracy, U and C of {row.model} on {row.data}",
              f"{row.accuracy[0]:.1%}; U {row.energy[0]}; C {row.capacity[0]:,} ± {row.capacity[1]:,}",
              partial(networks.matches_table, key=key), (*IMAGES, "synthetic"))
        for key, row in PUBLISHED.items()
    ]  # fmt: skip
    return [
        claim("Abstract, §3.1", "C/p is near 1% on MNIST", "0.8%; 0.5%", near_1, MNIST),
        claim("Abstract, §3.1", "C/p is near 1% on CIFAR-10", "1.7%; 1.9%", near_1, "cifar10"),
        claim("Table 1", "C/p is tiny on the synthetic data", "1.4% to 0.1%", share(-0.05, 0.05), "synthetic"),
        *rows,
        claim("Fig. 2", "U falls with N", "monotonically", networks.loss_falls, IMAGES),
        claim("§3.1, Fig. 2", "C grows with N on MNIST", "it grows", networks.capacity_grows, MNIST),
        claim("§3.1, Fig. 2", "C grows with N on CIFAR-10", "it grows", networks.capacity_grows, "cifar10"),
        claim("Abstract, §3.1", "C freezes at large N on MNIST", "a plateau", networks.freezes_at_large_sizes, MNIST),
        claim("§3.1", "C freezes at large N on CIFAR-10", "for Wide-ResNet", lambda curves: networks.freezes_at_large_sizes([c for c in curves if c.spec["kind"] == "wide_resnet"]), "cifar10"),
        claim("Abstract, §3.1", "C freezes at small N on MNIST", "a plateau", partial(frozen, at_top=False), MNIST),
        claim("§3.1", "Architectures have the same C at small N", "the same", alike, "mnist"),
        claim("Fig. 3", "All κ give the same C at small N", "the same", alike, "synthetic"),
        claim("§3.1, Fig. 3", "C falls with κ", "1,117; 870; 112; 70", networks.falls_with_kappa, "synthetic"),
        claim("Table 1", "C is larger on CIFAR-10 than on MNIST", "4,571 and 5,805 against 609", networks.harder_data_larger_capacity, "mnist-printed", "cifar10"),
        claim("§3.1, Fig. 2", "A smaller C goes with a smaller loss on MNIST", "LeNet 0.04, 231; FC 0.09, 609", ordered, "mnist"),
        claim("§3.1, Fig. 2", "A smaller C goes with a smaller loss on CIFAR-10", "ALLCNN, at most sizes", ordered, "cifar10"),
        claim("Fig. 1", "C falls with the number of weights", "slope -0.006 ± 0.002", networks.falls_with_weights, "widths"),
        claim("§3.2, Fig. 4", "U against weights shows double descent", "at N = 50,000", networks.double_descent, "widths"),
        claim("Abstract, §3.2", "U rises with C, with no double descent, up to N = 10,000", "slopes above 0, p < 0.005", partial(slopes, at_largest=False), "widths"),
        claim("§3.2, Fig. 4", "U no longer depends on C at the largest N", "not significant", partial(slopes, at_largest=True), "widths"),
        claim("Abstract, §3.3", "C is of the order of the PAC-Bayes dimension", "the same order", partial(networks.like_pac_bayes, numbers), "certified"),
        claim("§3.4", "Tables with a larger C have a larger loss: forest", "in the same order", ordered, "forests"),
        claim("§3.4", "Tables with a larger C have a larger loss: k-NN", "in the same order", ordered, "knn"),
        claim("§3.4", "All tables give a forest the same C at small N", "the same", alike, "forests"),
        claim("§3.4", "A forest does not freeze on most tables", "no plateau", tables.mostly_unfrozen, "forests"),
        claim("§3.4", "k-NN does not freeze on most tables", "no plateau", tables.mostly_unfrozen, "knn"),
        claim("Fig. 6", "MiniBooNE gives a forest the least U and C", "the least", tables.easiest_is_miniboone, "forests"),
        claim("Fig. 6", "MiniBooNE gives k-NN the least U and C", "the least", tables.easiest_is_miniboone, "knn"),
        claim("Fig. 6", "On Numerai a forest's C rises sharply, past k-NN's", "a sharp rise", tables.numerai_rises, "forests", "knn"),
        claim("Fig. 7", "C is near 0.1% of a forest's leaves", "about 0.1%", tables.share_of_leaves, "forests"),
        claim("Fig. 7", "A forest's C grows with its leaves", "it grows", networks.capacity_grows, "forests"),
        claim("App. B", "The sigmoid fits U accurately", "accurate fits", networks.sigmoid_fits, IMAGES),
        claim("App. B", "The polynomial and the sigmoid give a similar C", "similar", networks.fits_agree, IMAGES),
        claim("App. B", "The sigmoid's plateau a is the number of weights", "a = p", networks.plateau_is_weights, IMAGES),
        claim("App. B.1", "SGLD gives a larger U than SGD", "larger", sgld("energy"), IMAGES),
        claim("App. B.1", "SGLD gives a larger C than SGD", "much larger", sgld("capacity"), IMAGES),
        claim("App. B.1", "SGLD's C is a tiny share of the weights", "tiny", sgld("weights"), IMAGES),
        claim("App. D, Fig. 10", "A leaf limit makes a forest freeze", "a plateau", frozen, "small-forests"),
    ]  # fmt: skip


def claims(numbers: Numbers) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    records = []
    for claim in paper_claims(numbers):
        record = {"where": claim.where, "claim": claim.text, "paper": claim.stated}
        verdicts = {}
        for protocol, title in PROTOCOL_TITLES.items():
            groups = [numbers.curves(*names, protocol=protocol) for names in claim.sources]
            text, holds, _ = claim.judge(*groups)
            if any(curve.about["stand_in"] for curves in groups for curve in curves):
                text, holds = f"{text} (stand-in data)", None
            record[title], verdicts[protocol] = text, VERDICTS[holds]
        records.append(
            record | {"verdict as printed": verdicts["paper"], "verdict": verdicts["halving"]}
        )
    table = pd.DataFrame(records)
    shown = table[
        [
            "claim",
            "verdict",
            "where",
            "paper",
            "without the leak",
            "as printed",
            "verdict as printed",
        ]
    ]
    experiments = dict.fromkeys(curve.experiment for curve in numbers.all_curves)
    return shown.rename(columns=str.capitalize), table, f"{RULES} {numbers.footnote(*experiments)}"
