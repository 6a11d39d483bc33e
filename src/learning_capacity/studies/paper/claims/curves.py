"""The claims of Figures 2 and 3, about the curves of networks.

U is the held-out loss at the sample size N, and C = -N² dU/dN is the learning capacity. A `View`
reads the results by one method: the paper's, or the best evidence. A `Case` holds (True), fails
(False) or cannot tell (None), by 95% intervals.
"""

from functools import partial
from itertools import pairwise

from ....protocols.paper import PAPER_SIZES
from ....wording import listed
from ...comparisons import is_above
from ...curve import Curve, largest_common_size
from ...formatting import ranged
from ..methods import View, short_name
from . import shapes
from .claim import Case, Claim

# Below this size, the paper finds the same C for every architecture.
_CAPACITIES_PART_FROM = 1000


def _allcnn_and_wide_resnet(view: View) -> list[Curve]:
    return view.curves("cifar10", kind="allcnn") + view.curves("cifar10", kind="wide_resnet")


def _wide_resnet_ends_lower(view: View) -> list[Case]:
    """Test whether the Wide-ResNet's loss is under ALLCNN's at the largest size."""
    pair = _allcnn_and_wide_resnet(view)
    if len(pair) != 2:
        return []
    size = largest_common_size(pair)
    allcnn, wide_resnet = (curve.loss(size) for curve in pair)
    text = f"at N = {size:,.0f}, its U is {ranged(wide_resnet)}, and ALLCNN's {ranged(allcnn)}"
    return [Case("", text, is_above(allcnn, wide_resnet), pair)]


def _allcnn_is_lower_at_most_sizes(view: View, quantity: str, from_size: int) -> list[Case]:
    """Test whether ALLCNN's "loss" or "capacity" is under the Wide-ResNet's, at most sizes."""
    pair = _allcnn_and_wide_resnet(view)
    if len(pair) != 2:
        return []
    sizes = [
        size
        for size in PAPER_SIZES
        if size >= from_size and all(curve.reaches(size) for curve in pair)
    ]
    if not sizes:
        return [Case("", "none of the paper's sizes was reached", None, pair, lacks="more sizes")]
    # Each is a method that gives the quantity at a size.
    allcnn, wide_resnet = (getattr(curve, quantity) for curve in pair)
    answers = [is_above(wide_resnet(size), allcnn(size)) for size in sizes]
    holds = None
    if 2 * answers.count(True) > len(sizes):
        holds = True
    elif 2 * answers.count(False) >= len(sizes):
        holds = False
    text = (
        f"from N = {sizes[0]:,} to {sizes[-1]:,}, ALLCNN's {quantity} is clearly smaller at "
        f"{answers.count(True)} of {len(sizes)} sizes, and clearly larger at {answers.count(False)}"
    )
    return [Case("", text, holds, pair)]


def _falls_with_kappa(view: View) -> list[Case]:
    """Test whether C falls as κ, which makes the synthetic data simpler, grows."""
    curves = view.curves("synthetic")
    if len(curves) < 2:
        return []
    curves.sort(key=lambda curve: curve.setup.settings["dataset"].get("kappa", 0))
    size = largest_common_size(curves)
    by_name = {short_name(curve): curve.capacity(size) for curve in curves}
    text = "C is " + ", ".join(f"{ranged(value)} at {name}" for name, value in by_name.items())
    # A negative C means that the loss rises, which says nothing of how many weights are in use.
    left_out = [name for name, capacity in by_name.items() if capacity.value < 0]
    capacities = [capacity for name, capacity in by_name.items() if name not in left_out]
    if any(is_above(later, earlier) for earlier, later in pairwise(capacities)):
        return [Case("", text, False, curves)]
    if left_out:
        text += f". Our loss has stopped falling at {listed(left_out)}"
        return [Case("", text, None, curves, lacks="a loss that still falls")]
    return [Case("", text, is_above(capacities[0], capacities[-1]), curves)]


_figure2 = partial(Claim, output="figure2")
_figure3 = partial(Claim, output="figure3")

CLAIMS = [
    _figure2(
        text="U falls with N on MNIST",
        where="§3.1, Fig. 2",
        stated="in general",
        rule=shapes.FALLS_RULE,
        test=lambda view: [shapes.loss_falls(curve) for curve in view.mnist_networks()],
    ),
    _figure2(
        text="U falls with N on CIFAR-10",
        where="§3.1, Fig. 2",
        stated="in general",
        rule=shapes.FALLS_RULE,
        test=lambda view: [shapes.loss_falls(curve) for curve in view.curves("cifar10")],
        needs_full_size=False,
    ),
    _figure2(
        text="ALLCNN has a smaller loss than the Wide-ResNet at most sizes",
        where="Fig. 2",
        stated="at most sizes, except very large ones",
        rule="It is smaller at more than half of those of the paper's sizes that we reach.",
        test=partial(_allcnn_is_lower_at_most_sizes, quantity="loss", from_size=0),
        needs_full_size=False,
    ),
    _figure2(
        text="The Wide-ResNet has the smaller loss at the largest N",
        where="Fig. 2",
        stated="at very large sizes",
        rule="At the largest N, its U is under ALLCNN's.",
        test=_wide_resnet_ends_lower,
    ),
    _figure2(
        text="C grows with N for FC-1-100 on MNIST",
        where="Abstract, §3.1, Fig. 2",
        stated="it grows",
        rule=shapes.GROWS_RULE,
        test=lambda view: [shapes.capacity_grows(curve) for curve in view.curves("mnist-printed")],
    ),
    _figure2(
        text="C grows with N for LeNet on MNIST",
        where="§3.1, Fig. 2",
        stated="it grows",
        rule=shapes.GROWS_RULE,
        test=lambda view: list(map(shapes.capacity_grows, view.curves("mnist", kind="lenet"))),
    ),
    _figure2(
        text="C grows with N on CIFAR-10",
        where="§3.1, Fig. 2",
        stated="it grows",
        rule=shapes.GROWS_RULE,
        test=lambda view: [shapes.capacity_grows(curve) for curve in view.curves("cifar10")],
        needs_full_size=False,
    ),
    _figure2(
        text="C freezes at large N on MNIST",
        where="Abstract, §3.1",
        stated="a plateau for every network",
        rule=shapes.FREEZES_RULE,
        test=lambda view: [shapes.freezes(curve) for curve in view.mnist_networks()],
    ),
    _figure2(
        text="C freezes at large N for the Wide-ResNet on CIFAR-10",
        where="§3.1",
        stated="a plateau for the Wide-ResNet, but not for ALLCNN",
        rule=shapes.FREEZES_RULE,
        test=lambda view: list(map(shapes.freezes, view.curves("cifar10", kind="wide_resnet"))),
    ),
    _figure2(
        text="C looks frozen at small N on MNIST, seen on a linear axis",
        where="Abstract, §3.1",
        stated="a plateau",
        rule=shapes.FREEZES_AT_SMALL_SIZES_RULE,
        test=lambda view: list(map(shapes.freezes_at_small_sizes, view.mnist_networks())),
    ),
    _figure2(
        text="Architectures have the same C at small N on MNIST, seen on a linear axis",
        where="§3.1",
        stated="the same",
        rule=f"{shapes.ALIKE_RULE} Both networks have LeNet's learning rate.",
        test=lambda view: shapes.alike_at_small_sizes(view.curves("mnist")),
    ),
    _figure2(
        text="C looks frozen at small N on CIFAR-10, seen on a linear axis",
        where="Abstract, §3.1",
        stated="a plateau",
        rule=shapes.FREEZES_AT_SMALL_SIZES_RULE,
        test=lambda view: list(map(shapes.freezes_at_small_sizes, view.curves("cifar10"))),
    ),
    _figure2(
        text="Architectures have the same C at small N on CIFAR-10, seen on a linear axis",
        where="§3.1",
        stated="the same",
        rule=shapes.ALIKE_RULE,
        test=lambda view: shapes.alike_at_small_sizes(view.curves("cifar10")),
    ),
    _figure2(
        text="A smaller C goes with a smaller loss on MNIST",
        where="§3.1, Fig. 2",
        stated="LeNet has 0.04 and 231; FC-1-100 has 0.09 and 609",
        rule=f"{shapes.ORDERED_RULE} Both networks have LeNet's learning rate.",
        test=lambda view: shapes.ordered_like_the_losses(view.curves("mnist")),
    ),
    _figure2(
        text="ALLCNN has a smaller C than the Wide-ResNet at most sizes",
        where="§3.1, Fig. 2",
        stated="the smaller C goes with the smaller loss",
        rule=f"It is smaller at more than half of the sizes from N = {_CAPACITIES_PART_FROM:,} up.",
        test=partial(
            _allcnn_is_lower_at_most_sizes, quantity="capacity", from_size=_CAPACITIES_PART_FROM
        ),
        needs_full_size=False,
    ),
    _figure3(
        text="All κ give the same C at small N, seen on a linear axis",
        where="Fig. 3",
        stated="the same",
        rule=shapes.ALIKE_RULE,
        test=lambda view: shapes.alike_at_small_sizes(view.curves("synthetic")),
    ),
    _figure3(
        text="C freezes at large N on the synthetic data",
        where="Abstract, §3.1",
        stated="a plateau",
        rule=shapes.FREEZES_RULE,
        test=lambda view: [shapes.freezes(curve) for curve in view.curves("synthetic")],
    ),
    _figure3(
        text="C falls with κ",
        where="§3.1, Fig. 3",
        stated="1,117; 870; 112; 70",
        rule="At the largest N, C is higher at the least κ than at the greatest. No step rises. A "
        "negative C leaves it open.",
        test=_falls_with_kappa,
    ),
]
