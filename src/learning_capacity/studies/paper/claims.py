"""The paper's quantitative claims, each with its rule, and with evidence from both splits and estimators."""

# One claim to a line reads best.
# ruff: noqa: E501

from collections.abc import Callable, Sequence
from functools import partial

from ...stats.regime import FLAT_SLOPE
from ..evidence import SETTINGS, Claim, Evidence, only_if
from ..numbers import Curve, Numbers
from . import curve_claims as shape
from . import fit_claims as fits
from . import network_claims as networks
from . import sweep_claims as sweep
from . import table_claims as tables
from .published import PAPER_SLOPE, PAPER_TREES, PUBLISHED, published_key
from .recipe import LARGE_SIZE

MNIST = ("mnist-printed", "mnist")
IMAGES = (*MNIST, "cifar10")
_FROZEN = f"C is compared across a threefold step {{}}. Frozen means that it clearly changes by less than a factor of {3**FLAT_SLOPE:.2f}, and not frozen that it clearly rises or falls by more."
_FROZEN_LARGE = _FROZEN.format("up to the largest N")
_FLAT_AXIS = f" A difference of under {shape.VISIBLE:.0%} of C at the largest N would hardly show on a linear axis, and contradicts nothing."
_FROZEN_SMALL = _FROZEN.format(f"from N = {shape.SMALLEST_SIZE}, the paper's smallest") + _FLAT_AXIS
_LARGE = f" Only tables that reach N = {LARGE_SIZE:,} count."
_PLOTTED = " It needs all three tables of two classes that the paper plots."
_NEAR_1 = f"At the largest N, C/p lies within a factor of {shape.NEAR} of 1%."
_GROWS = "C at the largest N is clearly above C at the smallest."
_FALLS = "U is clearly lower at the largest N than at the paper's smallest, and clearly rises in under a third of the steps between."
_ALIKE = f"At the smallest N, each C is clearly above 1/{shape.SIMILAR} of every other.{_FLAT_AXIS}"
_ORDERED = "At the largest common N, every pair whose U clearly differ has its C clearly in the same order."
_ROW = "Our interval overlaps the paper's, allowing for its rounding, and is narrower than twice the upper end of that. A better accuracy or loss than the paper's is not held against it."
_MOST = f"{_FROZEN_LARGE} It holds if more than half of the paper's {tables.PAPER_TABLES} tables are not frozen, and fails if half are.{_LARGE}"
_LEAST = "At the largest common N, its U and C are clearly under those of the other tables."
_OWN_CHAINS = "our own step and prior, and an ensemble of samples against single models"


def paper_claims(numbers: Numbers) -> list[tuple[str, Claim]]:
    """In the paper's order, each with its figure."""

    def claim(
        figure: str,
        where: str,
        text: str,
        paper: str,
        rule: str,
        judge: Callable[..., Evidence],
        *groups: str | tuple[str, ...],
        of: Callable[[Curve], bool] = lambda curve: True,
        any_size: bool = False,
    ) -> tuple[str, Claim]:
        sources = tuple((g,) if isinstance(g, str) else g for g in groups)
        return figure, Claim(text, judge, sources, where, paper, rule, of, any_size)

    def sgld(text: str, paper: str, rule: str, column: str) -> tuple[str, Claim]:
        chains = {
            (run.settings["dataset"], run.settings["learner"])
            for run in numbers.analyses("sgld")
            if run.ok
        }

        def judge(curves: Sequence[Curve]) -> Evidence:
            found = networks.sgld_against_sgd(numbers, curves, column)
            return only_if(False, found, _OWN_CHAINS, SETTINGS)

        return claim(
            "figure9",
            "App. B.1",
            text,
            paper,
            rule,
            judge,
            IMAGES,
            of=lambda c: (c.dataset, c.learner) in chains,
        )

    def row(key: tuple[str, str], what: str, *columns: str) -> tuple[str, Claim]:
        own, judge = PUBLISHED[key], partial(networks.matches_table, columns=columns)
        stated = {
            "accuracy": f"{100 * own.accuracy[0]:.1f} ± {100 * own.accuracy[1]:.1f}%",
            "energy": f"U = {own.energy[0]} ± {own.energy[1]}",
            "capacity": f"C = {own.capacity[0]:,} ± {own.capacity[1]:,}",
        }
        text, paper = (
            f"Table 1's {what} for {own.model} on {own.data}",
            "; ".join(map(stated.__getitem__, columns)),
        )
        source = MNIST if key[0] == "mnist" else ("cifar10",)
        return claim("table1", "Table 1", text, paper, _ROW, judge, source, of=lambda c: published_key(c) == key)  # fmt: skip

    parts = {"C": "capacity", "loss": "energy", "accuracy": "accuracy"}
    mnist, cifar = ([key for key in PUBLISHED if key[0] == data] for data in ("mnist", "cifar10"))
    rows = [row(key, *part) for part in parts.items() for key in mnist]
    rows += [row(key, "row", *parts.values()) for key in cifar]
    near_1 = partial(shape.share_of_weights, low=0.01 / shape.NEAR, high=0.01 * shape.NEAR)
    tiny = partial(shape.share_of_weights, low=-networks.TINY, high=networks.TINY)
    ordered, alike, slopes = (
        shape.smaller_capacity_smaller_loss,
        shape.same_at_small_sizes,
        sweep.loss_rises_with_capacity,
    )
    large, plotted = tables.on_large_tables, tables.on_plotted_tables
    return [
        claim("table1", "Abstract, §3.1", "C/p is near 1% for Table 1's networks on MNIST", "0.8%; 0.5%", _NEAR_1, near_1, MNIST),
        claim("table1", "Abstract, §3.1", "C/p is near 1% on CIFAR-10", "1.7%; 1.9%", _NEAR_1, near_1, "cifar10"),
        claim("table1", "Table 1", "C/p is tiny on the synthetic data", "1.4% to 0.1%", f"At the largest N, C is under {networks.TINY:.0%} of the network's true number of weights.", tiny, "synthetic"),
        *rows,
        claim("table1", "Table 1", "Table 1's C on the synthetic data", "1,117; 870; 112; 70", _ROW, partial(networks.matches_table, columns=["capacity"]), "synthetic"),
        claim("table1", "Table 1", "C is larger on CIFAR-10 than on MNIST", "4,571 and 5,805 against 609", "At the largest common N, each C on CIFAR-10 is clearly above that of FC-1-100.", networks.harder_data_larger_capacity, "mnist-printed", "cifar10"),
        claim("figure1", "Fig. 1", "C falls with the number of weights", f"slope {PAPER_SLOPE}", "It holds if the slope is clearly under 0, and else fails if its interval excludes the paper's.", sweep.falls_with_weights, "widths"),
        claim("figure2", "§3.1, Fig. 2", "U falls with N on MNIST", "in general", _FALLS, shape.loss_falls, MNIST),
        claim("figure2", "§3.1, Fig. 2", "U falls with N on CIFAR-10, at the sizes that we ran", "in general", _FALLS, shape.loss_falls, "cifar10", any_size=True),
        claim("figure2", "Fig. 2", "ALLCNN has a smaller loss than the Wide-ResNet, at the sizes that we ran", "at most sizes", "It is clearly smaller at more than half of the sizes, from the paper's smallest up.", shape.allcnn_has_the_smaller_loss, "cifar10", any_size=True),
        claim("figure2", "Abstract, §3.1, Fig. 2", "C grows with N for FC-1-100 on MNIST", "it grows", _GROWS, shape.capacity_grows, MNIST, of=lambda c: c.spec["kind"] == "fc"),
        claim("figure2", "§3.1, Fig. 2", "C grows with N for LeNet on MNIST", "it grows", _GROWS, shape.capacity_grows, MNIST, of=lambda c: c.spec["kind"] == "lenet"),
        claim("figure2", "§3.1, Fig. 2", "C grows with N on CIFAR-10, at the sizes that we ran", "it grows", _GROWS, shape.capacity_grows, "cifar10", any_size=True),
        claim("figure2", "Abstract, §3.1", "C freezes at large N on MNIST", "a plateau", _FROZEN_LARGE, shape.all_freeze, MNIST),
        claim("figure2", "§3.1", "C freezes at large N on CIFAR-10", "for Wide-ResNet", _FROZEN_LARGE, shape.all_freeze, "cifar10", of=lambda c: c.spec["kind"] == "wide_resnet"),
        claim("figure2", "Abstract, §3.1", "C freezes at small N on MNIST", "a plateau", _FROZEN_SMALL, partial(shape.all_freeze, at_large_sizes=False), MNIST),
        claim("figure2", "§3.1", "Architectures have the same C at small N on MNIST", "the same", _ALIKE, alike, "mnist"),
        claim("figure2", "§3.1, Fig. 2", "A smaller C goes with a smaller loss on MNIST", "LeNet 0.04, 231; FC 0.09, 609", _ORDERED, ordered, "mnist"),
        claim("figure2", "§3.1, Fig. 2", "A smaller C goes with a smaller loss on CIFAR-10, at the largest size that we ran", "ALLCNN has both, though at N = 50,000 the Wide-ResNet's loss is the smaller", _ORDERED, ordered, "cifar10", any_size=True),
        claim("figure3", "Fig. 3", "All κ give the same C at small N", "the same", _ALIKE, alike, "synthetic"),
        claim("figure3", "Abstract, §3.1", "C freezes at large N on the synthetic data", "a plateau", _FROZEN_LARGE, shape.all_freeze, "synthetic"),
        claim("figure3", "§3.1, Fig. 3", "C falls with κ", "1,117; 870; 112; 70", "At the largest N, C is clearly larger at the least κ than at the greatest, and no step clearly rises.", networks.falls_with_kappa, "synthetic"),
        claim("figure4", "§3.2, Fig. 4", "U against weights shows double descent", "at N = 50,000", f"It holds if at one depth U clearly falls, rises and falls again with the width, by a margin that allows for all pairs of widths (Tukey's). That whole shape is our test, and more than §3.2 asks, which speaks only of a fall. So it fails only if no fall of {sweep.SMALLEST_FALL:.0%} of U is possible at either.", sweep.double_descent, "widths"),
        claim("figure4", "§3.2, Fig. 4", "U rises significantly with C at each of five sizes up to N = 10,000", "slopes above 0, p < 0.005", f"At each of five sizes the slope is above 0 with p < {sweep.PAPER_P_VALUE}. It fails where the slope is as clearly negative, or the correlation is clearly too weak for that p even after allowing for the error in C.", partial(slopes, at_largest=False), "widths"),
        claim("figure4", "§3.2, Fig. 4", "The slope of U on C is not significant at the largest N", "not significant", f"It fails at p < {sweep.PAPER_P_VALUE}. It holds at p > 0.05, if at least {sweep.LEAST_RELIABILITY:.0%} of the variance of C between networks is not error.", partial(slopes, at_largest=True), "widths"),
        claim("figure5", "Abstract, §3.3", "C is of the order of the PAC-Bayes dimension of a briefly trained network", "the same order", f"At each size the two lie within a factor of {shape.SAME_ORDER}, with the C of briefly trained networks and with that of fully trained ones. The dimension is always that of the briefly trained networks, which the bound certifies.", partial(networks.like_pac_bayes, numbers), "certified", "mnist"),
        claim("figure6", "§3.4", "Tables with a larger C have a larger loss: forest", "in the same order", _ORDERED + _PLOTTED, plotted(ordered), "forests"),
        claim("figure6", "§3.4", "Tables with a larger C have a larger loss: k-NN", "in the same order", _ORDERED + _PLOTTED, plotted(ordered), "knn"),
        claim("figure6", "§3.4", "All tables give a forest the same C at small N", "the same", _ALIKE + _PLOTTED, plotted(alike), "forests"),
        claim("figure6", "§3.4", "All tables give k-NN the same C at small N", "the same", _ALIKE + _PLOTTED, plotted(alike), "knn"),
        claim("figure6", "§3.4", "A forest does not freeze on most tables", "no plateau", _MOST, large(tables.mostly_unfrozen), "forests"),
        claim("figure6", "§3.4", "k-NN does not freeze on most tables", "no plateau", _MOST, large(tables.mostly_unfrozen), "knn"),
        claim("figure6", "Fig. 6", "MiniBooNE gives a forest the least U and C", "the least", _LEAST + _PLOTTED, plotted(tables.easiest_is_miniboone), "forests"),
        claim("figure6", "Fig. 6", "MiniBooNE gives k-NN the least U and C", "the least", _LEAST + _PLOTTED, plotted(tables.easiest_is_miniboone), "knn"),
        claim("figure6", "Fig. 6", "On Numerai a forest's C rises sharply, past k-NN's", "a sharp rise", "The forest's C ends clearly above ten times its start, and clearly above k-NN's.", tables.numerai_rises, "forests", "knn"),
        claim("figure7", "Fig. 7", "C is near 0.1% of a forest's leaves", "about 0.1%, on its three tables of two classes", f"In forests of {PAPER_TREES:,} trees, the share at the largest N lies within a factor of {shape.NEAR} of 0.1%. It needs those three tables.", tables.share_of_leaves, ("forests", "large-forest")),
        claim("figure7", "Fig. 7", "As N grows, a forest's C grows with its leaves", "it grows", _GROWS + _LARGE, large(shape.capacity_grows), "forests"),
        claim("figure8", "App. B", "The sigmoid fits U accurately", "accurate fits", f"The unweighted fit from N = {shape.SMALLEST_SIZE} up has R² ≥ {fits.ACCURATE}, and comes within {fits.VISIBLE_MISS:.0%} of U's interval at the largest N. With the first alone, it is accurate on a linear axis but not in proportion, and the claim is left open. It fails if R² stays too low with every U moved to the nearest end of its interval.", fits.sigmoid_fits, IMAGES),
        claim("figure8", "App. B", "The polynomial and the sigmoid give a similar C", "similar", f"From N = {fits.FITS_FROM:,} up, they are clearly within a factor of {shape.SIMILAR} at half of the sizes, the largest among them, and clearly beyond it at none.", fits.fits_agree, IMAGES),
        sgld("SGLD gives a larger U than SGD", "larger", "At the largest common N, it is clearly larger.", "energy"),
        sgld("SGLD gives a larger C than SGD", "much larger", "At the largest common N, it is clearly larger.", "capacity"),
        sgld("SGLD's C is a tiny share of the weights", "tiny", f"At the largest N, it is under {networks.TINY:.0%} of them.", "weights"),
        claim("figure10", "App. D, Fig. 10", "A leaf limit holds a forest's C far under that of one without", "saturation against quick growth", f"At the largest N, C with the limit is clearly under 1/{shape.SIMILAR} of C without it.{_LARGE}", tables.limit_holds_capacity_down, "small-forests", "forests"),
        claim("figure10", "App. D, Fig. 10", "A leaf limit makes a forest freeze", "a plateau", _FROZEN_LARGE + _LARGE, large(shape.all_freeze), "small-forests"),
    ]  # fmt: skip
